"""The two ways to record a process: for the launcher, and in a `with` block."""

from __future__ import annotations

import contextlib
import importlib
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from .._format._writer import Writer, process_header, rank, write_all
from .._hooks import _install
from .._record import _session
from .._record._session import Session
from ._launcher import NOTHING_COMPILED, OUTPUT_VARIABLE, PARTS_VARIABLE

_CACHE_OPTIONS = {
    "torch._inductor.config": ("fx_graph_cache", "fx_graph_remote_cache"),
    "torch._functorch.config": ("enable_autograd_cache", "enable_remote_autograd_cache"),
}


class _LauncherFile:
    """Opened at the first record, since most processes of a command compile nothing."""

    def __init__(self, output: str, parts: str) -> None:
        self._output, self._parts = output, Path(parts)
        self._path: Path | None = None

    def append(self, data: bytes) -> None:
        if not self._parts.exists():
            raise OSError("the recorded command has ended")
        if self._path is None:
            try:
                (self._parts / "first").mkdir()
                self._path = Path(self._output)
            except FileExistsError:
                unique = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(4).hex()}"
                self._path = self._parts / f"{unique}.fxlens"
        # No descriptor is kept, as a program may close those that it does not know.
        with self._path.open("ab") as file:
            file.write(data)


def _start_for_launcher() -> None:
    output, parts = os.environ.get(OUTPUT_VARIABLE), os.environ.get(PARTS_VARIABLE)
    if output and parts:
        _session.active = Session(Writer(_LauncherFile(output, parts).append, process_header))
    else:
        _session.active = None


def record_for_launcher() -> None:
    _install.install()
    _start_for_launcher()


# A forked child must not write into its parent's section.
os.register_at_fork(after_in_child=_start_for_launcher)


@contextlib.contextmanager
def recording(path: str | os.PathLike[str], use_caches: bool) -> Iterator[None]:
    file = Path(path)
    if rank() is not None and os.environ.get("WORLD_SIZE", "1") != "1":
        file = file.with_name(f"{file.stem}.rank{rank()}{file.suffix}")
    with contextlib.ExitStack() as stack:
        descriptor = stack.enter_context(file.open("wb", buffering=0)).fileno()
        for module, options in {} if use_caches else _CACHE_OPTIONS.items():
            config = importlib.import_module(module)
            stack.enter_context(config.patch({o: False for o in options if hasattr(config, o)}))
        _install.install()
        outer, process = _session.active, os.getpid()
        if outer is not None:
            outer.note("recorder", f"What ran inside fxlens.record() is in {file}.")
        session = Session(Writer(lambda data: write_all(descriptor, data), process_header))
        _session.active = session
        try:
            yield
        finally:
            if os.getpid() == process:
                _session.active = outer
                if not session.writer.started:
                    session.note("empty", NOTHING_COMPILED)
                session.close()
