"""The processes that a command starts, wherever their groups and sessions take them."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

#: How long processes may take to end before the next, harsher signal.
GRACE_SECONDS = 3
_PR_SET_CHILD_SUBREAPER = 36


def _status_of(pid: int | str) -> list[bytes]:
    """The fields of /proc/PID/stat from the third on. Empty if there is no such file."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return []


def identity_of(pid: int) -> str:
    """Unlike the id alone, it is another in each run of a container."""
    return "-".join([str(pid), *(start.decode() for start in _status_of(pid)[19:20])])


def _living_children() -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for entry in Path("/proc").glob("[0-9]*"):
        if (status := _status_of(entry.name)) and status[0] != b"Z":
            children.setdefault(int(status[1]), []).append(int(entry.name))
    return children


def _adopt_orphans() -> None:
    """A process whose parent ends becomes our child instead of init's, and so stays in the tree."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


class ProcessTree:
    """A command and its descendants. A process can follow only one at a time."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        _adopt_orphans()
        # A shell that became this process may have left it children, as in `> >(tee log)`.
        self._strangers = set(_living_children().get(os.getpid(), []))
        self._has_own_group = bool(options.get("start_new_session"))
        self.root = subprocess.Popen(command, **options)

    def has_ended(self, wait: bool = False) -> bool:
        """Whether the command itself has. It also reaps the orphans that have ended."""
        while self.root.returncode is None:
            try:
                pid, status = os.waitpid(-1, 0 if wait else os.WNOHANG)
            except ChildProcessError:  # SIGCHLD is ignored, so no status is kept
                pid, status = self.root.pid, 0
            if pid == 0:
                return False
            if pid == self.root.pid:
                self.root.returncode = os.waitstatus_to_exitcode(status)
        return True

    @property
    def status(self) -> int:
        """The command's exit status, or minus the signal that ended it or is to."""
        return -signal.SIGKILL if self.root.returncode is None else self.root.returncode

    def send_to_command(self, number: int) -> None:
        """And to its process group if it has one of its own, as a terminal does."""
        if self.root.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(-self.root.pid if self._has_own_group else self.root.pid, number)

    def _members(self) -> list[int]:
        children = _living_children()
        members = [pid for pid in children.get(os.getpid(), []) if pid not in self._strangers]
        for pid in members:
            members.extend(children.pop(pid, []))
        return members

    def _send(self, number: int) -> None:
        targets = self._members()
        if not targets:  # perhaps as there is no /proc
            self.send_to_command(number)
        for target in targets:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(target, number)

    def _is_gone(self) -> bool:
        return self.has_ended() and not self._members()

    def end(self) -> None:
        """Asks every process to end, and kills those that linger."""
        self._send(signal.SIGTERM)
        killing = time.monotonic() + GRACE_SECONDS
        # A process that is stuck in a driver outlives SIGKILL, so the wait has an end.
        while not self._is_gone() and time.monotonic() < killing + GRACE_SECONDS:
            if time.monotonic() > killing:
                self._send(signal.SIGKILL)
            time.sleep(0.05)
