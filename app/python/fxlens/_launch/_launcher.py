"""Runs a command so that each of its Python processes records, and merges what they wrote."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Container, Iterable
from pathlib import Path
from types import FrameType
from typing import Any

from .._format._command import public_command
from .._format._writer import CLOSE, Record, header, line_of, write_all
from .._record._options import RecordOptions
from ._output import HEADER_START, Output, is_worth_keeping, writer_identity
from ._processes import ProcessTree

#: Tell the command's processes where to write, and what.
OUTPUT_VARIABLE = "FXLENS_RECORD_OUTPUT"
PARTS_VARIABLE = "FXLENS_RECORD_PARTS"
OPTIONS_VARIABLE = "FXLENS_RECORD_OPTIONS"
#: In the folder of parts: the start of the output, until a process has a graph to add to it.
DRAFT = "draft"

NOTHING_COMPILED = (
    "No graph was compiled or given to a pass. A function that is compiled already is not compiled "
    "again. A Python that does not get fxlens's PYTHONPATH is not recorded: one with -I or -E, in "
    "a container, or behind a script that replaces that variable."
)


def unmet_skips(skips: Iterable[str], met: Container[str]) -> list[Record]:
    text = "Nothing was left out for {}, as no such firing or pass came up."
    unmet = [each for each in dict.fromkeys(skips) if each not in met]
    return [{"type": "note", "kind": "skip", "text": text.format(each)} for each in unmet]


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


def with_package(environment: dict[str, str], site: Path) -> dict[str, str]:
    """Copies this package into `site`, from where each Python with that environment starts it."""
    sources = _package_sources()
    for name, text in sources.items():
        (site / "fxlens" / name).parent.mkdir(parents=True, exist_ok=True)
        (site / "fxlens" / name).write_text(text, "utf-8")
    (site / "sitecustomize.py").write_text(sources["_launch/_sitecustomize.py"], "utf-8")
    paths = [str(site), *filter(None, [environment.get("PYTHONPATH")])]
    return {**environment, "PYTHONPATH": os.pathsep.join(paths)}


def _sections(lines: Iterable[bytes]) -> list[tuple[Record, list[bytes]]]:
    """Each header with its lines. A torn tail is left out, and its section stays unclosed."""
    sections: list[tuple[Record, list[bytes]]] = []
    for line in lines:
        if not line.endswith(b"\n"):
            return sections
        if line.startswith(HEADER_START):
            sections.append((json.loads(line), []))
        if sections:
            sections[-1][1].append(line)
    if sections:
        sections[-1][1].append(line_of(CLOSE))
    return sections


def split_variables(command: list[str]) -> tuple[dict[str, str], list[str]]:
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

    def __init__(
        self, command: list[str], output: str, options: RecordOptions, **popen: Any
    ) -> None:
        self._given, self._skips = output, options.skip
        started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        self._header = header(
            "recording", command=public_command(command), started=started, **writer_identity()
        )
        inputs = [*command, *(word.partition("=")[2] for word in command)]
        variables, command = split_variables(command)
        self._cleanup = contextlib.ExitStack()
        try:
            self._output = Output(output, inputs)
            self._cleanup.callback(self._output.release)
            self.parts = self._folder(self._output.path.parent)
            draft = self._output.open_draft(self.parts / DRAFT)
            write_all(draft, line_of(self._header))
            #: What the first process to compile writes, whatever that file is called by then.
            self.growing = self._cleanup.enter_context(os.fdopen(draft, "rb"))
            environment = self._environment({**os.environ, **variables}, options)
        except OSError as error:
            self._cleanup.close()
            raise CannotRecord(f"{output}: cannot be written: {error.strerror}") from error
        try:
            self.processes = ProcessTree(command, env=environment, **popen)
        except OSError as error:
            self._cleanup.close()
            culprit = error.filename or command[0]
            raise CannotRecord(f"{culprit}: cannot be run: {error.strerror}") from error

    def _folder(self, parent: Path | None) -> Path:
        prefix = "fxlens-" if parent is None else f"{self._output.path.name[:200]}.parts-"
        folder = tempfile.mkdtemp(prefix=prefix, dir=parent)
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def _environment(self, given: dict[str, str], options: RecordOptions) -> dict[str, str]:
        # A copy, as the folder that holds this package may hold a different PyTorch too. Beside the
        # output, a shared file system takes it to the other hosts of a job.
        site = self._folder(None) if os.pathsep in str(self.parts) else self.parts / "site"
        return {
            **with_package(given, site),
            OUTPUT_VARIABLE: str(self._output.path),
            PARTS_VARIABLE: str(self.parts),
            OPTIONS_VARIABLE: json.dumps(dataclasses.asdict(options)),
        }

    def finish(self) -> str:
        """Completes the output once the command has ended. Returns a summary."""
        self.growing.seek(0)
        # Read afresh: on NFS, only opening a file shows what another host has added to it.
        with contextlib.suppress(OSError):
            self._output.path.open("rb").close()
        sections = _sections(self.growing)[1:]
        for part in self.parts.glob("*.fxlens"):
            with part.open("rb") as file:
                sections += _sections(file)
        sections.sort(key=lambda s: (s[0].get("rank", -1), s[0].get("started"), s[0].get("pid")))
        lines = [line for _, section in sections for line in section]
        graphs, steps = (
            sum(line.startswith(start) for line in lines)
            for start in (b'{"type":"graph"', b'{"type":"step"')
        )
        notes = [json.loads(line)["text"] for line in lines if line.startswith(b'{"type":"note"')]

        lines.append(line_of(self._header))
        if not graphs and not notes:
            notes.append(NOTHING_COMPILED)
            lines.append(line_of({"type": "note", "kind": "empty", "text": NOTHING_COMPILED}))
        skipping = (json.loads(line) for line in lines if b'"skips":' in line)
        met = {each for record in skipping for each in record.get("skips", ())}
        for note in unmet_skips(self._skips, met):
            notes.append(note["text"])
            lines.append(line_of(note))
        status = self.processes.status
        ending = {"signal": -status} if status < 0 else {"status": status}
        lines.append(line_of({"type": "exit", **ending}))
        counts = f"{graphs} graph{'s' * (graphs != 1)}, {steps} step{'s' * (steps != 1)}"
        if self._output.holds_earlier() and not any(map(is_worth_keeping, lines)):
            result = f"nothing was recorded, so {self._given} still holds the earlier recording"
        else:
            merged = self.parts / "merged"
            with os.fdopen(self._output.open_draft(merged), "wb") as whole:
                whole.writelines(lines)
                whole.flush()
                os.fsync(whole.fileno())
            self._output.replace_with(merged)
            result = f"recorded {counts} in {self._given}"
            if self._output.stepped_aside:
                result = f"recorded {counts} in {self._output.path}, as another writer has "
                result += self._given
            if any(_has_fault(section) for _, section in sections):
                result += ". The check found a wrong result, which `fxlens verify` shows."
        self._cleanup.close()
        return "\n".join(f"fxlens: {text}" for text in [*dict.fromkeys(notes), result])


def _has_fault(section: list[bytes]) -> bool:
    """A later verdict on a step replaces an earlier one."""
    verdicts = {}
    for check in (json.loads(line) for line in section if line.startswith(b'{"type":"check",')):
        first, last = check.get("steps", (0, 0))
        for step in range(first, last + 1):
            verdicts[check["graph"], check["stage"], step] = check["verdict"]
    return "differs" in verdicts.values()


def _has_terminal_focus() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def record_in_foreground(command: list[str], output: str, options: RecordOptions) -> int:
    """Returns the command's exit status, or dies of the signal that killed it."""
    run: Run | None = None
    passed: list[int] = []

    def pass_on(number: int, _frame: FrameType | None) -> None:
        if run and number in (signal.SIGINT, signal.SIGQUIT) and _has_terminal_focus():
            return  # a terminal sends these to the command itself
        passed.append(number)
        if run:
            run.processes.send_to_command(number)

    for name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        if signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:  # as under nohup
            signal.signal(getattr(signal, name), pass_on)
    try:
        run = Run(command, output, options, close_fds=False)
    except CannotRecord as error:
        print(error, file=sys.stderr)
        return 2
    for number in list(passed):
        run.processes.send_to_command(number)
    run.processes.has_ended(wait=True)
    status = run.processes.status
    if set(passed) - {signal.SIGUSR1, signal.SIGUSR2}:
        run.processes.end()  # a launcher that is ended may leave its workers behind
    try:
        summary = run.finish()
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
