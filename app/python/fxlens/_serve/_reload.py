"""Loads the file of a user's pass afresh, and takes back what its last load registered."""

from __future__ import annotations

import contextlib
import importlib
import linecache
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import torch

from .._record import _code
from .._record._stack import frames

_STANDARD = (os.path.dirname(os.__file__), os.path.dirname(torch.__file__))

_undo = contextlib.ExitStack()


def load(file: str, source: str | None) -> ModuleType:
    """`source` is the file's text, if it was sent."""
    _undo.close()
    path = Path(file).expanduser().absolute()
    if source is None:
        source = path.read_text("utf-8")
    source = source.removeprefix("\ufeff")
    linecache.checkcache()
    linecache.cache[str(path)] = (len(source), None, source.splitlines(True), str(path))
    importlib.invalidate_caches()
    sys.dont_write_bytecode = True  # a cached file is trusted if it is of the same second and size
    sys.argv = [str(path)]
    sys.path.insert(0, str(path.parent))
    _undo.callback(sys.path.remove, str(path.parent))

    module = ModuleType(path.stem if path.stem not in sys.modules else f"{path.stem}_")
    module.__file__ = str(path)
    _undo.callback(_forget_modules, path.parent, set(sys.modules))
    sys.modules[module.__name__] = module
    with _undoable_registrations(path.parent):
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    return module


def _is_neighbour(file: str, folder: Path) -> bool:
    """The user's own modules are reloaded too, but not installed ones that lie there as well."""
    installed = "site-packages" in file or "dist-packages" in file or file.startswith(_STANDARD)
    return file.startswith(f"{folder}{os.sep}") and file.endswith(".py") and not installed


def _forget_modules(folder: Path, before: set[str]) -> None:
    for name in sys.modules.keys() - before:
        module = sys.modules[name]
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and _is_neighbour(file, folder):
            del sys.modules[name]


def _called_from(folder: Path) -> bool:
    files = (frame.f_code for frame in frames())
    callers = (c.co_filename for c in files if _code.is_users(c) and c.co_filename.endswith(".py"))
    caller = next((f for f in callers if not f.startswith(_STANDARD)), "")
    return _is_neighbour(caller, folder)


@contextlib.contextmanager
def _undoable_registrations(folder: Path) -> Iterator[None]:
    """PyTorch refuses to define an operator twice, or to add a pattern twice to one of its sets."""
    from torch._inductor.fx_passes import joint_graph, post_grad

    make_library = torch.library.Library.__init__

    def noting(library: Any, *args: Any, **kwargs: Any) -> None:
        make_library(library, *args, **kwargs)
        if _called_from(folder):
            _undo.callback(_destroy, library)

    sets = [*joint_graph.pass_patterns, *post_grad.pass_patterns]
    entries = {id(e) for each in sets for listed in each.patterns.values() for e in listed}
    seen = [set(getattr(each, "seen_patterns", ())) for each in sets]
    try:
        with mock.patch.object(torch.library.Library, "__init__", noting):
            yield
    finally:
        for each, old in zip(sets, seen):
            for key in set(getattr(each, "seen_patterns", ())) - old:
                _undo.callback(each.seen_patterns.pop, key, None)
            for listed in each.patterns.values():
                for entry in [e for e in listed if id(e) not in entries]:
                    _undo.callback(_remove, listed, entry)


def _remove(entries: list[Any], entry: Any) -> None:
    entries[:] = [each for each in entries if each is not entry]


def _destroy(library: Any) -> None:
    if getattr(library, "m", None) is not None:
        library._destroy()
