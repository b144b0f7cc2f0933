"""Runs a command so that each of its Python processes records, and merges what they wrote."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import FrameType
from typing import Any

from .._format._writer import Record, header, line_of

#: Tell the command's processes where to write.
OUTPUT_VARIABLE = "FXLENS_RECORD_OUTPUT"
PARTS_VARIABLE = "FXLENS_RECORD_PARTS"

_CACHE_SWITCHES = (
    "TORCHINDUCTOR_FX_GRAPH_CACHE",
    "TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE",
    "TORCHINDUCTOR_AUTOGRAD_CACHE",
    "TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE",
)
NOTHING_COMPILED = (
    "No graph was compiled or given to a pass. A function that is compiled already is not compiled "
    "again. A Python that does not get fxlens's PYTHONPATH is not recorded: one with -I or -E, in "
    "a container, or behind a script that replaces that variable."
)


class CannotRecord(Exception):
    """The command was not started."""


def _package_sources() -> dict[str, str]:
    sent: dict[str, str] | None = getattr(globals()["__loader__"], "sources", None)  # see boot.py
    if sent:
        return sent
    package = Path(__file__).parents[1]
    return {
        str(file.relative_to(package)): file.read_text("utf-8") for file in package.rglob("*.py")
    }


def _sections(file: Path) -> list[tuple[Record, list[bytes]]]:
    """Each header with its lines, less a torn tail."""
    sections: list[tuple[Record, list[bytes]]] = []
    with contextlib.suppress(FileNotFoundError), file.open("rb") as lines:
        for line in lines:
            if not line.endswith(b"\n"):
                break
            if line.startswith(b'{"type":"fxlens"'):
                sections.append((json.loads(line), []))
            if sections:
                sections[-1][1].append(line)
    return sections


def _split_variables(command: list[str]) -> tuple[dict[str, str], list[str]]:
    """Takes the leading `NAME=value`s, so that a PYTHONPATH among them does not replace ours."""
    words, variables = command[command[0] == "env" :], {}
    while words and (assignment := re.fullmatch(r"(\w+)=(.*)", words[0], re.DOTALL)):
        variables[assignment[1]] = assignment[2]
        words = words[1:]
    return (variables, words) if variables and words else ({}, command)


class Run:
    """One recorded command.

    The first process to compile appends to the output itself, so that the file opens even if this
    process is killed along with it. Any others write into a folder beside it.
    """

    def __init__(self, command: list[str], output: str, use_caches: bool, **options: Any) -> None:
        self.output = Path(os.path.realpath(output))
        self.header = header(
            "recording", command=command, started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        )
        if self.output.exists() and not self.output.is_file():
            raise CannotRecord(f"{output}: cannot be written: it is not a file")
        variables, command = _split_variables(command)
        self._folders = contextlib.ExitStack()
        try:
            self.parts = self._folder(self.output.parent)
            environment = self._environment({**os.environ, **variables}, use_caches)
        except OSError as error:
            self._folders.close()
            raise CannotRecord(f"{output}: cannot be written: {error.strerror}") from error

        # An earlier recording is kept until the command is known to run.
        earlier = self.parts / "earlier"
        with contextlib.suppress(FileNotFoundError):
            self.output.rename(earlier)
        try:
            self.output.write_bytes(line_of(self.header))
            self.process = subprocess.Popen(command, env=environment, **options)
        except OSError as error:
            self.output.unlink(missing_ok=True)
            with contextlib.suppress(FileNotFoundError):
                earlier.rename(self.output)
            self._folders.close()
            culprit = error.filename or command[0]
            raise CannotRecord(f"{culprit}: cannot be run: {error.strerror}") from error
        earlier.unlink(missing_ok=True)

    def _folder(self, parent: Path | None) -> Path:
        prefix = "fxlens-" if parent is None else f"{self.output.name[:200]}.parts-"
        folder = tempfile.mkdtemp(prefix=prefix, dir=parent)
        self._folders.callback(shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def _environment(self, given: dict[str, str], use_caches: bool) -> dict[str, str]:
        # A copy, as the folder that holds this package may hold a different PyTorch too. Beside the
        # output, a shared file system takes it to the other hosts of a job.
        site = self._folder(None) if os.pathsep in str(self.parts) else self.parts / "site"
        sources = _package_sources()
        for name, text in sources.items():
            (site / "fxlens" / name).parent.mkdir(parents=True, exist_ok=True)
            (site / "fxlens" / name).write_text(text, "utf-8")
        (site / "sitecustomize.py").write_text(sources["_launch/_sitecustomize.py"], "utf-8")
        paths = [str(site), *filter(None, [given.get("PYTHONPATH")])]
        return {
            **given,
            **dict.fromkeys(() if use_caches else _CACHE_SWITCHES, "0"),
            "PYTHONPATH": os.pathsep.join(paths),
            OUTPUT_VARIABLE: str(self.output),
            PARTS_VARIABLE: str(self.parts),
        }

    def finish(self) -> str:
        """Completes the output once the command has ended. Returns a summary."""
        sections = _sections(self.output)[1:]
        for part in self.parts.glob("*.fxlens"):
            sections += _sections(part)
        sections.sort(key=lambda s: (s[0].get("rank", -1), s[0].get("started"), s[0].get("pid")))
        lines = [line for _, section in sections for line in section]
        graphs, steps = (
            sum(line.startswith(start) for line in lines)
            for start in (b'{"type":"graph"', b'{"type":"step"')
        )
        notes = [json.loads(line)["text"] for line in lines if line.startswith(b'{"type":"note"')]

        lines.append(line_of(self.header))
        if not graphs and not notes:
            notes.append(NOTHING_COMPILED)
            lines.append(line_of({"type": "note", "kind": "empty", "text": NOTHING_COMPILED}))
        status = self.process.returncode
        ending = {"signal": -status} if status < 0 else {"status": status}
        lines.append(line_of({"type": "exit", **ending}))
        merged = self.parts / "merged"
        merged.write_bytes(b"".join(lines))
        merged.replace(self.output)
        self._folders.close()
        counts = f"{graphs} graph{'s' * (graphs != 1)}, {steps} step{'s' * (steps != 1)}"
        return "\n".join(
            f"fxlens: {text}" for text in [*dict.fromkeys(notes), f"recorded {counts}"]
        )


def _has_terminal_focus() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def record_in_foreground(command: list[str], output: str, use_caches: bool) -> int:
    """Returns the command's exit status, or dies of the signal that killed it."""
    run: Run | None = None
    early: list[int] = []

    def pass_on(number: int, _frame: FrameType | None) -> None:
        if run is None:
            early.append(number)
        elif number not in (signal.SIGINT, signal.SIGQUIT) or not _has_terminal_focus():
            run.process.send_signal(number)  # those two a terminal sends to the command itself

    for name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        if signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:  # as under nohup
            signal.signal(getattr(signal, name), pass_on)
    try:
        run = Run(command, output, use_caches, close_fds=False)
    except CannotRecord as error:
        print(error, file=sys.stderr)
        return 2
    for number in early:
        run.process.send_signal(number)
    status = run.process.wait()
    try:
        summary = f"{run.finish()} in {output}"
    except OSError as error:
        summary = f"fxlens: {output}: cannot be completed: {error.strerror}; see {run.parts}"
    with contextlib.suppress(OSError):
        # Unbuffered, so that a closed pipe does not change the exit status.
        os.write(2, f"{summary}\n".encode(errors="replace"))
    if status >= 0:
        return status

    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the command's core dump is the one to keep
    if -status != signal.SIGKILL:
        signal.signal(-status, signal.SIG_DFL)
    os.kill(os.getpid(), -status)
    return 128 - status
