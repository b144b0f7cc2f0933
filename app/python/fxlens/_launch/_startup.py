"""Runs as each Python of a recorded command starts, so it imports little."""

import sys

from .._hooks._imports import after_import


def record_once_torch_loads() -> None:
    after_import("torch", _record_process)


def _record_process(_torch: object) -> None:
    try:
        from ._activation import record_for_launcher

        record_for_launcher()
    except Exception as error:
        print(f"fxlens: this process is not recorded: {error!r}", file=sys.stderr)
