"""Answers the window's requests over standard input and output; see docs/format.md."""

from __future__ import annotations

import codecs
import contextlib
import io
import json
import os
import queue
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from .._format._writer import Record, line_of
from .._launch._launcher import Run
from .._launch._link import LINK_VARIABLE
from .._launch._processes import GRACE_SECONDS, ProcessTree
from .._record._options import RecordOptions
from ._debugger import Debugger
from ._measure import Measurement


class _Output(io.TextIOBase):
    """Stands in for `sys.stdout` and `sys.stderr`."""

    encoding = "utf-8"

    def __init__(self, server: _Server) -> None:
        self._server = server

    def write(self, text: str) -> int:
        if text:
            self._server.send({"type": "output", "text": text})
        return len(text)

    def fileno(self) -> int:
        return 2


class _Server:
    def __init__(self) -> None:
        # User code gets neither end of the line, not even through a C library.
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.dup(1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._sending = threading.RLock()
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._orders: queue.SimpleQueue[Record] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._ended = threading.Event()
        self._has_command = False

    def send_bytes(self, data: bytes) -> None:
        with self._sending, contextlib.suppress(BrokenPipeError):  # the input ends too
            rest = memoryview(data)
            # No write may block, as a link that is cut takes nothing and closes nothing.
            while rest and not self._ended.is_set():
                if select.select([], [self._output], [], 0.1)[1]:
                    rest = rest[os.write(self._output, rest[: select.PIPE_BUF]) :]

    def send(self, record: Record) -> None:
        self.send_bytes(line_of(record))

    def _listen(self) -> None:
        for line in self._input:
            kind = None
            with contextlib.suppress(ValueError, AttributeError):
                kind = json.loads(line).get("type") if len(line) < 100 else None
            if kind == "stop":
                self._stop.set()
            elif line.startswith(b'{"type":"order"'):
                self._orders.put(json.loads(line))
            else:
                self._stop.clear()
                self._lines.put(line)
        self._end()

    def _end(self, *_signal: object) -> None:
        self._ended.set()
        if not self._has_command:  # else the command is ended first
            os._exit(0)

    def serve(self) -> int:
        sys.stdout = sys.stderr = _Output(self)
        signal.signal(signal.SIGTERM, self._end)
        signal.signal(signal.SIGHUP, self._end)
        threading.Thread(target=self._listen, daemon=True).start()
        self.send_bytes(b"\n" + line_of({"type": "ready", "version": 1}))
        section: list[bytes] = []
        while not self._ended.is_set():
            line = self._lines.get()
            try:
                request = json.loads(line)
                kind = request["type"]
            except (ValueError, TypeError, KeyError):
                kind = None
            if kind in ("run", "try_rules", "time", "record", "measure"):
                self.send({"type": "done", "ok": self._answer(request, section)})
                section = []
            elif line.strip():
                section.append(line)
        return 0

    def _answer(self, request: Record, section: list[bytes]) -> bool:
        try:
            if request["type"] in ("record", "measure"):
                self._run_command(request)
                return True
            records = [json.loads(line) for line in section]
            if request["type"] == "time":
                from . import _time_graph

                self.send(_time_graph.run(request, records))
                return True
            if request["type"] == "try_rules":
                from . import _try_rules

                return _try_rules.run(request, records, self.send_bytes)
            from . import _run_pass

            return _run_pass.run(request, records, self.send_bytes)
        except Exception as error:
            text = str(error)
            if isinstance(error, ModuleNotFoundError) and error.name == "torch":
                text = f"{sys.executable} has no PyTorch. Choose a Python that has it."
            trace = traceback.format_exc()
            kind = type(error).__name__
            self.send({"type": "error", "exception": kind, "message": text, "traceback": trace})
            return False

    def _run_command(self, request: Record) -> None:
        with contextlib.ExitStack() as stack:
            self._has_command = True
            stack.callback(setattr, self, "_has_command", False)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            # The command's output goes to a pipe, where Python would hold it back.
            os.environ.setdefault("PYTHONUNBUFFERED", "1")
            command = list(map(os.path.expanduser, request["command"]))
            popen = {
                "cwd": os.path.expanduser(request.get("directory") or "."),
                "stdout": subprocess.PIPE,
                "stderr": subprocess.STDOUT,
                "start_new_session": True,
            }
            if request["type"] == "measure":
                measurement = Measurement(command, request, folder, **popen)
                self._follow(measurement.processes, io.BytesIO())
                self.send(measurement.result())
                return
            file = folder / "run.fxlens"
            with self._debugging(request):
                run = Run(command, str(file), RecordOptions.among(request), **popen)
                self._follow(run.processes, run.growing)
            run.finish()
            self.send_bytes(file.read_bytes())

    @contextlib.contextmanager
    def _debugging(self, request: Record) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if request.get("live"):
                debugger = Debugger(request, self.send_bytes, self._end)
                os.environ[LINK_VARIABLE] = stack.enter_context(debugger.listening(self._orders))
                stack.callback(os.environ.pop, LINK_VARIABLE)
            yield

    def _follow(self, processes: ProcessTree, growing: BinaryIO) -> None:
        relay = threading.Thread(target=self._relay, args=(processes.root,), daemon=True)
        relay.start()
        self._wait(processes, growing)
        relay.join(1)  # a process that the command left behind may keep the pipe open

    def _relay(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout is not None
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while data := os.read(process.stdout.fileno(), 1 << 16):
            if self._has_command:
                self.send({"type": "output", "text": decoder.decode(data)})

    def _announce_graphs(self, growing: BinaryIO) -> None:
        """Tells the user that compiling is under way, and so when the command may be stopped."""
        for line in growing.readlines():
            if not line.endswith(b"\n"):
                growing.seek(-len(line), os.SEEK_CUR)
            elif line.startswith(b'{"type":"graph"'):
                graph = json.loads(line)
                place = f" of compilation {graph['compile']}" if "compile" in graph else ""
                text = f"fxlens: recording the graph {graph['name']}{place}\n"
                self.send({"type": "output", "text": text})

    def _wait(self, processes: ProcessTree, growing: BinaryIO) -> None:
        while not (self._stop.is_set() or self._ended.is_set()):
            if processes.has_ended():
                return
            self._announce_graphs(growing)
            time.sleep(0.05)
        if not self._ended.is_set():
            processes.send_to_command(signal.SIGINT)
            due = time.monotonic() + GRACE_SECONDS
            while not (processes.has_ended() or self._ended.is_set()) and time.monotonic() < due:
                time.sleep(0.05)
        processes.end()


def serve() -> int:
    return _Server().serve()
