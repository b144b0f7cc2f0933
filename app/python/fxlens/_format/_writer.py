"""Writes the sections of a .fxlens file. The format is described in docs/format.md."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Hashable
from typing import Any

from .._version import __version__
from ._command import public_command

Record = dict[str, Any]

#: Ends a section whose header has `closes`, so that a reader can tell if it is cut off.
CLOSE: Record = {"type": "close"}

_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode


def line_of(record: Record) -> bytes:
    """Leaves out the keys whose value is None."""
    text = _encode({key: value for key, value in record.items() if value is not None})
    return (text + "\n").encode("utf-8", "replace")


def header(kind: str, **more: Any) -> Record:
    return {"type": "fxlens", "version": 1, "kind": kind, "recorder": __version__, **more}


def rank() -> int | None:
    text = os.environ.get("RANK", "")
    return int(text) if text.isdecimal() else None


def process_header() -> Record:
    return header(
        "recording",
        torch=str(getattr(sys.modules.get("torch"), "__version__", "")) or None,
        python=".".join(map(str, sys.version_info[:3])),
        interpreter=sys.executable or None,
        pid=os.getpid(),
        rank=rank(),
        command=public_command(getattr(sys, "orig_argv", None) or [sys.executable, *sys.argv[:1]]),
        closes=True,
        started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
    )


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class Table:
    """Numbers things in order of first use."""

    def __init__(self) -> None:
        self.indices: dict[Hashable, int] = {}
        self.unwritten: list[Any] = []

    def add(self, key: Hashable, item: Any) -> int:
        index = self.indices[key] = len(self.indices)
        self.unwritten.append(item)
        return index


class Writer:
    """One section. Nothing is buffered, so a killed process loses at most the line in hand."""

    def __init__(self, send: Callable[[bytes], None], make_header: Callable[[], Record]) -> None:
        self._send = send
        self._make_header = make_header
        self.started = False
        self.texts, self.tensors, self.origins = Table(), Table(), Table()

    def text(self, text: str) -> int:
        index = self.texts.indices.get(text)
        return self.texts.add(text, text) if index is None else index

    def write(self, record: Record) -> None:
        tables = {"texts": self.texts, "tensors": self.tensors, "origins": self.origins}
        shared = {name: table.unwritten for name, table in tables.items() if table.unwritten}
        data = b"" if self.started else line_of(self._make_header())
        if shared:
            data += line_of({"type": "shared", **shared})
        data += line_of(record)
        self.started = True
        for table in tables.values():
            table.unwritten = []
        self._send(data)
