"""Where the tuned kernels are kept: in Inductor's cache, beside the graphs that name them."""

from __future__ import annotations

import hashlib
import os
import tempfile
import uuid
from pathlib import Path

from torch._inductor.runtime.runtime_utils import cache_dir


def root() -> Path:
    return Path(cache_dir(), "fxlens")


def folder_for(*identity: object) -> Path:
    """Kernels that were made by another worker, or for another card, go elsewhere."""
    folder = root() / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def generation() -> str:
    """A part of each cached graph's key, so that no graph outlives the kernels that it names."""
    file = root() / "generation"
    if not file.exists():
        start_generation()
    return file.read_text()


def start_generation() -> None:
    root().mkdir(parents=True, exist_ok=True)
    write(root() / "generation", uuid.uuid4().hex)


def write(file: Path, text: str) -> None:
    """Another rank may be reading it."""
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
        draft.write(text)
    os.replace(draft.name, file)
