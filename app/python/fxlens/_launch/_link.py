"""A recorded process's line to the server that debugs its command."""

from __future__ import annotations

import json
import socket
import threading
from typing import BinaryIO

from .._format._writer import Record, line_of

#: Names the server's socket, a file in a folder that only the user can enter.
LINK_VARIABLE = "FXLENS_RECORD_LINK"


class Link:
    """It connects at the first record. Once anything goes wrong, the compile goes on without it."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._socket: socket.socket | None = None
        self._answers: BinaryIO | None = None
        self._is_lost = False
        self._sending, self._asking = threading.Lock(), threading.Lock()

    def send(self, data: bytes) -> None:
        with self._sending:
            if self._is_lost:
                return
            self._is_lost = True  # unless it gets through
            try:
                if self._socket is None:
                    self._socket = socket.socket(socket.AF_UNIX)
                    self._socket.settimeout(None)  # whatever the program's default is
                    self._socket.connect(self._path)
                    self._answers = self._socket.makefile("rb")
                # The program may have given SIGPIPE its default action back.
                self._socket.sendall(data, getattr(socket, "MSG_NOSIGNAL", 0))
            except OSError:
                return
            self._is_lost = False

    def ask(self, gate: Record) -> Record:
        with self._asking:
            self.send(line_of({"type": "gate", **gate}))
            answer = b""
            try:
                if not self._is_lost and self._answers is not None:
                    answer = self._answers.readline()
            except OSError:
                return {}
            finally:  # also after Ctrl+C, when the answer would be taken for the next one
                self._is_lost = not answer.endswith(b"\n")
            return {} if self._is_lost else dict(json.loads(answer))
