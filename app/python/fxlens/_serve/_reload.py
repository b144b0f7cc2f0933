"""Loads the file of a user's pass afresh, and takes back what its last load registered."""

from __future__ import annotations

import contextlib
import importlib.abc
import importlib.util
import linecache
import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from unittest import mock

import torch

from .._record import _code
from .._record._stack import frames

_STANDARD = (os.path.dirname(os.__file__), os.path.dirname(torch.__file__))


class _Kept(NamedTuple):
    anchor: Any
    packet: Any
    schema: str


_undo = contextlib.ExitStack()
_kept: dict[tuple[str, str], _Kept] = {}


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
    root, package = _package_of(path)
    # A package's own folder comes last, as its modules may have the names of installed ones.
    for place, folder in [(0, root), *([(len(sys.path) + 1, path.parent)] if package else [])]:
        sys.path.insert(place, str(folder))
        _undo.callback(sys.path.remove, str(folder))

    if package:
        name = ".".join(package if path.stem == "__init__" else [*package, path.stem])
        sys.modules.pop(name, None)
    else:
        name = path.stem if path.stem not in sys.modules else f"{path.stem}_"
        name = name.replace(".", "_")
    _undo.callback(_forget_modules, path, set(sys.modules))
    # It is imported like any module, since its package may well import it first.
    finder = _SentFile(name, path, source)
    sys.meta_path.insert(0, finder)
    _undo.callback(sys.meta_path.remove, finder)
    with _undoable_registrations(path):
        return importlib.import_module(name)


def _package_of(path: Path) -> tuple[Path, list[str]]:
    """The folder to import the file from, and the packages that lead from there to it."""
    root = path.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    # The outermost package may have no __init__.py, as with ExecuTorch.
    known = {Path(entry) for entry in sys.path}
    if root != path.parent and root not in known:
        above = next((folder for folder in root.parents if folder in known), root)
        if all(part.isidentifier() for part in root.relative_to(above).parts):
            root = above
    return root, list(path.parent.relative_to(root).parts)


class _SentFile(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports one module from the text that was sent, which need not be on this machine."""

    def __init__(self, name: str, path: Path, source: str) -> None:
        self._name, self._path, self._source = name, path, source

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != self._name:
            return None
        folders = [str(self._path.parent)] if self._path.stem == "__init__" else None
        return importlib.util.spec_from_file_location(
            name, self._path, loader=self, submodule_search_locations=folders
        )

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self._source, str(self._path), "exec", dont_inherit=True), vars(module))


def _is_reloaded(file: str, path: Path) -> bool:
    """The user's modules beside the file are too, but not installed ones that lie there as well."""
    installed = "site-packages" in file or "dist-packages" in file or file.startswith(_STANDARD)
    is_beside = file.startswith(f"{path.parent}{os.sep}") and file.endswith(".py")
    return file == str(path) or (is_beside and not installed)


def _forget_modules(path: Path, before: set[str]) -> None:
    for name in sys.modules.keys() - before:
        module = sys.modules[name]
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and _is_reloaded(file, path):
            del sys.modules[name]


def _called_from(path: Path) -> bool:
    files = (frame.f_code for frame in frames())
    callers = (c.co_filename for c in files if _code.is_users(c) and c.co_filename.endswith(".py"))
    caller = next((f for f in callers if not f.startswith(_STANDARD)), "")
    return _is_reloaded(caller, path)


@contextlib.contextmanager
def _undoable_registrations(path: Path) -> Iterator[None]:
    """PyTorch refuses to define an operator twice, or to add a pattern twice to one of its sets."""
    from torch._inductor.fx_passes import joint_graph, post_grad

    make_library, define = torch.library.Library.__init__, torch.library.Library.define
    undone: list[Any] = []

    def noting(library: Any, *args: Any, **kwargs: Any) -> None:
        make_library(library, *args, **kwargs)
        if _called_from(path) and sys._getframe(1).f_code is not _keep_operator.__code__:
            undone.append(library)
            _undo.callback(_destroy, library)

    def defining(library: Any, schema: str, *args: Any, **kwargs: Any) -> Any:
        result = define(library, schema, *args, **kwargs)
        if any(each is library for each in undone):
            _keep_operator(library.ns, schema.partition("(")[0].rpartition("::")[2].strip())
        return result

    sets = [*joint_graph.pass_patterns, *post_grad.pass_patterns]
    entries = {id(e) for each in sets for listed in each.patterns.values() for e in listed}
    seen = [set(getattr(each, "seen_patterns", ())) for each in sets]
    try:
        with mock.patch.multiple(torch.library.Library, __init__=noting, define=defining):
            yield
    finally:
        for each, old in zip(sets, seen):
            for key in set(getattr(each, "seen_patterns", ())) - old:
                _undo.callback(each.seen_patterns.pop, key, None)
            for listed in each.patterns.values():
                for entry in [e for e in listed if id(e) not in entries]:
                    _undo.callback(_remove, listed, entry)


def _keep_operator(namespace: str, name: str) -> None:
    """A module that is not reloaded may hold an operator of the file's. So that stays valid, and is
    the very same object after the next load, unless its schema changes."""
    packet_name, _, overload = name.partition(".")
    operators = getattr(torch.ops, namespace)
    packet = getattr(operators, packet_name)
    schema = str(torch._C._get_schema(f"{namespace}::{packet_name}", overload))
    kept = _kept.get((namespace, name))
    if kept is None:
        # The dispatcher frees an operator with its last registration. Nothing calls this one.
        anchor = torch.library.Library(namespace, "FRAGMENT")
        anchor.impl(name, torch.library.fallthrough_kernel, "TESTING_ONLY_GenericWrapper")
        _kept[namespace, name] = _Kept(anchor, packet, schema)
    elif kept.schema == schema:
        setattr(operators, packet_name, kept.packet)
    else:
        vars(packet).pop(overload or "default", None)
        _kept[namespace, name] = _Kept(kept.anchor, packet, schema)
        print(f"{namespace}::{name} has a new schema. Modules that stay loaded keep the old one.")


def _remove(entries: list[Any], entry: Any) -> None:
    entries[:] = [each for each in entries if each is not entry]


def _destroy(library: Any) -> None:
    if getattr(library, "m", None) is not None:
        library._destroy()
