"""Holds the processes of a command at their gates, as the window orders; see docs/format.md."""

from __future__ import annotations

import contextlib
import itertools
import json
import queue
import selectors
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .._format._writer import Record, line_of

_GATE_START = b'{"type":"gate"'
#: The keys of a gate that the window has no use for.
_PRIVATE = ("key", "is_rank", "names", "within", "users", "changed")
#: How long a rank waits for the one that is shown, so that the window stays with that.
_LEAD_SECONDS = 1.0
#: A socket's whole path may have about 100 bytes.
_LONGEST_FOLDER = 60


class Arbiter:
    """The first rank to reach a gate gets the choice, and all others then get the same one. So no
    rank waits for another, even if their graphs differ: only for the user, and then all do."""

    def __init__(self, send: Callable[[Record], None], breakpoints: list[str]) -> None:
        self._send, self._breakpoints = send, breakpoints
        self._changed = threading.Condition()
        self._skips: dict[str, bool] = {}
        self._until = "breakpoint" if breakpoints else "anything"
        self._stop: Record | None = None
        self._pass: str | None = None
        self._lead: int | None = None
        self._is_closed = False

    def _hit(self, gate: Record) -> str | None:
        return next((name for name in self._breakpoints if name in gate["names"]), None)

    def _stops_at(self, gate: Record) -> bool:
        if self._until == "anything" or self._hit(gate):
            return True
        if self._until == "pass":
            return bool(gate["at"] == "end" and gate["within"][0] == self._pass)
        # Of PyTorch's many passes, a step shows those that changed something.
        shows = {"firing": True, "pass": gate["users"], "end": gate["changed"]}
        return self._until == "step" and bool(shows[gate["at"]])

    def answer(self, process: int, gate: Record) -> Record:
        key = gate["key"] = gate["key"] if gate["is_rank"] else f"{process} {gate['key']}"
        due = time.monotonic() + _LEAD_SECONDS
        with self._changed:
            while key not in self._skips and not self._is_closed:
                if self._stop is not None:
                    self._changed.wait()
                    due = time.monotonic() + _LEAD_SECONDS
                elif not self._stops_at(gate):
                    self._skips[key] = False
                elif self._lead not in (None, process) and time.monotonic() < due:
                    self._changed.wait(due - time.monotonic())
                else:
                    self._stop, self._lead = gate, process
                    shown = {key: gate[key] for key in gate if key not in _PRIVATE}
                    more = {"type": "stopped", "process": process, "hit": self._hit(gate)}
                    self._send({**shown, **more})
            return {"skip": self._skips.get(key, False), "breakpoints": self._breakpoints}

    def obey(self, order: Record) -> None:
        with self._changed:
            self._breakpoints = order.get("breakpoints", self._breakpoints)
            if self._stop is None and order.get("pause"):
                self._until = "anything"
            if self._stop is not None and "until" in order:
                stop, self._stop = self._stop, None
                self._skips[stop["key"]] = bool(order.get("skip") and stop.get("can_skip"))
                self._pass = next(iter(stop["within"][stop["at"] == "end" :]), None)
                self._until = order["until"]
                if self._until == "pass" and self._pass is None:
                    self._until = "step"
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()


class Debugger:
    """Passes on the records of each process as they come, and answers at its gates."""

    def __init__(
        self, request: Record, send: Callable[[bytes], None], on_silence: Callable[[], None]
    ) -> None:
        self._send, self._on_silence = send, on_silence
        self._patience = request.get("patience")
        self._is_open, self._sending = True, threading.Lock()
        self._arbiter = Arbiter(self._tell, request.get("breakpoints", []))

    @contextlib.contextmanager
    def listening(self, orders: queue.SimpleQueue[Record]) -> Iterator[str]:
        """Gives the path for the processes to connect to."""
        short = "/tmp" if len(tempfile.gettempdir().encode()) > _LONGEST_FOLDER else None
        with (
            tempfile.TemporaryDirectory(dir=short) as folder,
            socket.socket(socket.AF_UNIX) as listener,
        ):
            path = str(Path(folder) / "link")
            listener.bind(path)
            listener.listen()
            threads = [
                threading.Thread(target=self._accept, args=(listener,), daemon=True),
                threading.Thread(target=self._obey, args=(orders,), daemon=True),
            ]
            for thread in threads:
                thread.start()
            try:
                yield path
            finally:
                with self._sending:
                    self._is_open = False
                self._arbiter.close()
                orders.put({})
                for thread in threads:
                    thread.join()

    def _tell(self, record: Record, more: bytes = b"") -> None:
        with self._sending:
            if self._is_open:
                self._send(line_of(record) + more)

    def _obey(self, orders: queue.SimpleQueue[Record]) -> None:
        try:
            while self._is_open:
                self._arbiter.obey(orders.get(timeout=self._patience))
        except queue.Empty:  # a link that is cut closes no pipe
            self._on_silence()

    def _accept(self, listener: socket.socket) -> None:
        numbers = itertools.count()
        with selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            while self._is_open:
                if selector.select(0.1):
                    process = listener.accept()[0], next(numbers)
                    threading.Thread(target=self._follow, args=process, daemon=True).start()

    def _follow(self, connection: socket.socket, process: int) -> None:
        with contextlib.suppress(OSError), connection, connection.makefile("rb") as lines:
            for line in lines:
                if not line.endswith(b"\n") or not self._is_open:
                    return
                if line.startswith(_GATE_START):
                    connection.sendall(line_of(self._arbiter.answer(process, json.loads(line))))
                else:
                    self._tell({"type": "live", "process": process}, line)
