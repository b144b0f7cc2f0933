"""The one way to a recording's file. It destroys nothing but an earlier recording."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import itertools
import json
import multiprocessing
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._format._writer import Record
from ._processes import identity_of

HEADER_START = b'{"type":"fxlens"'


def is_worth_keeping(records: bytes) -> bool:
    """Whether they may take the place of an earlier recording."""
    return b'{"type":"graph"' in records or b'{"type":"note","kind":"cache_hit"' in records


def writer_identity() -> Record:
    """For a header. Tasks of one job may take turns, and then no lock keeps them apart."""
    parent, variable = multiprocessing.parent_process(), os.environ.get
    job = identity_of(parent.pid if parent and parent.pid else os.getpid())
    if variable("SLURM_STEP_NUM_TASKS", "1") != "1":
        job = f"{variable('SLURM_JOB_ID')}.{variable('SLURM_STEP_ID')}"
    return {"job": job, "task": f"{variable('SLURM_PROCID', '0')}.{os.getpid() if parent else 0}"}


def _headers_in(file: Path) -> Iterator[Record]:
    with contextlib.suppress(FileNotFoundError), file.open("rb") as lines:
        for line in lines:
            if line.startswith(HEADER_START):
                with contextlib.suppress(ValueError):
                    yield json.loads(line)


def require_replaceable(file: Path) -> None:
    def refuse(cause: str) -> OSError:
        return FileExistsError(errno.EEXIST, cause, str(file))

    if not file.exists():
        return
    if not file.is_file():
        raise refuse("it is not a file")
    with file.open("r+b") as opened:  # so a read-only file is refused
        if opened.read(len(HEADER_START)) not in (b"", HEADER_START):
            raise refuse("it is not a recording; choose another name, or delete it first")
    if any(header.get("kind") == "workspace" for header in _headers_in(file)):
        raise refuse("it is a workspace; choose another name, or delete it first")


def _lock(file: Path) -> int | None:
    """A descriptor that holds the lock, or None if another writer has it."""
    while True:
        was_there = file.exists()
        descriptor = os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # Some cluster file systems have no locks. There the file alone is the claim.
            if isinstance(error, BlockingIOError) or was_there:
                os.close(descriptor)
                return None
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), file.stat()):
                return descriptor
        os.close(descriptor)  # its last holder has just removed it


class Output:
    """A claim on a path, until `release`. If another writer has that path, `path` is a new one.

    Raises OSError if the path is one of the `inputs`, or holds anything but a recording.
    """

    def __init__(self, path: str | os.PathLike[str], inputs: Iterable[str] = ()) -> None:
        self.path = self._wanted = Path(os.path.realpath(path))
        if self.path.exists() and any(
            os.path.exists(each) and self.path.samefile(each) for each in inputs
        ):
            raise FileExistsError(errno.EEXIST, "it is one of the command's inputs", str(path))
        require_replaceable(self.path)
        self._process = os.getpid()
        self._lock_file = self.path.with_name(f".{self.path.name[:200]}.lock")
        self._lock = _lock(self._lock_file)
        own = writer_identity()
        if self._lock is None or any(
            header.get("job") == own["job"] and header.get("task") != own["task"]
            for header in _headers_in(self.path)
        ):
            self._step_aside()

    @property
    def stepped_aside(self) -> bool:
        return self.path != self._wanted

    def _step_aside(self) -> None:
        self.release()
        for number in itertools.count(os.getpid()):
            self.path = self._wanted.with_name(f"{self._wanted.stem}.{number}{self._wanted.suffix}")
            with contextlib.suppress(FileExistsError):
                self.path.touch(exist_ok=False)
                return

    def holds_earlier(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    def open_draft(self, draft: Path) -> int:
        """A new file that no more people can read than the one that it is to replace."""
        earlier = self.path.stat() if self.path.exists() else None
        flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
        descriptor = os.open(draft, flags, 0o600 if earlier else 0o666)
        if earlier:
            with contextlib.suppress(OSError):
                os.fchown(descriptor, -1, earlier.st_gid)
            with contextlib.suppress(OSError):  # some file systems have no modes
                os.fchmod(descriptor, stat.S_IMODE(earlier.st_mode))
        return descriptor

    def replace_with(self, draft: Path) -> None:
        try:
            require_replaceable(self.path)
        except OSError:  # something else has been put there since the claim
            self._step_aside()
        draft.replace(self.path)

    def release(self) -> None:
        if self._lock is not None and os.getpid() == self._process:
            self._lock_file.unlink(missing_ok=True)
            os.close(self._lock)
            self._lock = None
