"""The two ways to record a process: for the launcher, and in a `with` block."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from .._format._writer import CLOSE, Writer, process_header, rank, write_all
from .._hooks import _install
from .._record import _session
from .._record._options import RecordOptions
from .._record._session import Session
from ._launcher import (
    DRAFT,
    NOTHING_COMPILED,
    OPTIONS_VARIABLE,
    OUTPUT_VARIABLE,
    PARTS_VARIABLE,
    unmet_skips,
)
from ._link import LINK_VARIABLE, Link
from ._output import Output, is_worth_keeping, require_replaceable, writer_identity


class _LauncherFile:
    """Opened at the first record, since most processes of a command compile nothing."""

    def __init__(self, output: str, parts: str) -> None:
        self._output, self._parts = Path(output), Path(parts)
        unique = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(4).hex()}"
        self._path = self._parts / f"{unique}.fxlens"
        self._has_raced = False
        self._won: os.stat_result | None = None

    def append(self, data: bytes) -> None:
        if not self._parts.exists():
            raise OSError("the recorded command has ended")
        # No descriptor is kept, as a program may close those that it does not know.
        with self._path.open("ab") as file:
            if self._won and not os.path.samestat(self._won, os.fstat(file.fileno())):
                raise OSError(f"another program has replaced {self._path}")
            file.write(data)
        if not self._has_raced and is_worth_keeping(data):
            self._has_raced = True
            self._race_for_output()

    def _race_for_output(self) -> None:
        """Only one process can take the launcher's draft. It goes on in the output itself."""
        draft = self._path.with_suffix(".draft")
        try:
            require_replaceable(self._output)
            (self._parts / DRAFT).rename(draft)
        except OSError:
            return
        with draft.open("ab") as file:
            file.write(self._path.read_bytes())
        self._path.unlink()
        self._won = draft.stat()
        self._path = draft.replace(self._output)


def _new_session(writer: Writer, options: RecordOptions) -> Session:
    session = Session(writer, options)
    if options.judges or options.profile:
        from .._check._checker import Checker
        from .._hooks import _check_hooks

        _check_hooks.install()
        session.watcher = Checker(session)
    return session


def _start_for_launcher() -> None:
    output, parts = os.environ.get(OUTPUT_VARIABLE), os.environ.get(PARTS_VARIABLE)
    if output and parts:
        options = RecordOptions.among(json.loads(os.environ.get(OPTIONS_VARIABLE, "{}")))
        file = _LauncherFile(output, parts)
        link = Link(os.environ[LINK_VARIABLE]) if LINK_VARIABLE in os.environ else None

        def append(data: bytes) -> None:
            file.append(data)
            if link is not None:
                link.send(data)

        session = _session.active = _new_session(Writer(append, process_header), options)
        session.run_id, session.gates.ask = parts, link.ask if link else None
    else:
        _session.active = None


def _end_last_pass() -> None:
    if _session.active is not None:
        _session.active.end_plain_run()


def record_for_launcher() -> None:
    _install.install()
    _start_for_launcher()
    atexit.register(_end_last_pass)


# A forked child must not write into its parent's section.
os.register_at_fork(after_in_child=_start_for_launcher)


class _BlockFile:
    """Holds records back for as long as the earlier recording is worth more."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._held = b""
        self.descriptor: int | None = None
        if not output.holds_earlier():
            self._open()

    def _open(self) -> None:
        path = self._output.path
        draft = path.with_name(f".{path.name[:200]}.{os.urandom(4).hex()}.part")
        self.descriptor = self._output.open_draft(draft)
        try:
            write_all(self.descriptor, self._held)
            self._output.replace_with(draft)
        finally:
            draft.unlink(missing_ok=True)

    def append(self, data: bytes) -> None:
        if self.descriptor is not None:
            write_all(self.descriptor, data)
            return
        self._held += data
        if is_worth_keeping(data):
            self._open()

    def close(self) -> None:
        if self.descriptor is not None:
            os.close(self.descriptor)


@contextlib.contextmanager
def recording(path: str | os.PathLike[str], options: RecordOptions) -> Iterator[None]:
    wanted = Path(path)
    if rank() is not None and os.environ.get("WORLD_SIZE", "1") != "1":
        wanted = wanted.with_name(f"{wanted.stem}.rank{rank()}{wanted.suffix}")
    with contextlib.ExitStack() as stack:
        output = Output(wanted)
        stack.callback(output.release)
        file = stack.enter_context(contextlib.closing(_BlockFile(output)))
        _install.install()
        outer, process = _session.active, os.getpid()
        if outer is not None:
            outer.note("recorder", f"What ran inside fxlens.record() is in {output.path.name}.")
        writer = Writer(file.append, lambda: {**process_header(), **writer_identity()})
        session = _session.active = _new_session(writer, options)
        try:
            yield
        finally:
            if os.getpid() == process:
                session.end_plain_run()
                _session.active = outer
                if not writer.started:
                    session.note("empty", NOTHING_COMPILED)
                for note in unmet_skips(options.skip, session.gates.met):
                    session.write(note)
                    _say(note["text"])
                session.write(CLOSE)
                session.close()
                if file.descriptor is None:
                    _say(f"nothing was recorded, so {wanted} still holds the earlier recording")
                elif output.stepped_aside:
                    _say(f"another writer has {wanted}, so this recording is in {output.path}")


def _say(text: str) -> None:
    print(f"fxlens: {text}", file=sys.stderr)
