"""Finds the programs that CMake builds."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path


def _candidates(name: str) -> Iterator[str]:
    # The wheel's come first: their environment need not be activated, as in a notebook's kernel.
    for wheel in metadata.distributions(name="fxlens-programs"):
        yield from (str(file.locate()) for file in wheel.files or () if file.name == name)
    yield name
    yield str(Path(__file__, "../../../../build/bin", name).resolve())


def find_program(name: str, variable: str) -> Path:
    """The one that `variable` names, or else the wheel's, PATH's, or this checkout's."""
    named = os.environ.get(variable)
    for candidate in [named] if named else _candidates(name):
        if found := shutil.which(candidate):
            return Path(found).resolve()
    raise FileNotFoundError(
        f"{variable} names {named}, which is no program"
        if named
        else f"{name} is not on PATH, and {variable} does not name it"
    )
