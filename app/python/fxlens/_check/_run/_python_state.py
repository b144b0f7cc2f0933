"""Takes back what a function does to the Python objects that it can reach, as far as that can be.

Lists, dicts, sets, attributes, globals and closures are put back. What it prints or sends is not.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import inspect
import sysconfig
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

import torch

from ..._record import _code
from ._operators import Unchecked

_MOST_OBJECTS = 200_000
_LIBRARIES = ("<frozen ", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
_MISSING = object()


def names_used(code: CodeType) -> set[str]:
    inner = (names_used(each) for each in code.co_consts if inspect.iscode(each))
    return {*code.co_names, *code.co_freevars}.union(*inner)


def is_own(code: CodeType) -> bool:
    return _code.is_users(code) and not code.co_filename.startswith(_LIBRARIES)


def _refill(container: Any, content: Any) -> None:
    now = list(container.items() if isinstance(container, dict) else container)
    flat = (
        (lambda items: [x for pair in items for x in pair]) if isinstance(container, dict) else list
    )
    if len(now) == len(content) and all(a is b for a, b in zip(flat(now), flat(content))):
        return
    container.clear()
    if isinstance(container, dict):
        for key, value in content:
            container[key] = value
    else:
        (container.update if isinstance(container, set) else container.extend)(content)


def _put_back(scope: dict[str, Any], name: str, value: Any) -> None:
    if value is _MISSING:
        scope.pop(name, None)
    else:
        scope[name] = value


def _visit(thing: Any, undo: list[Callable[[], None]]) -> list[Any]:
    """Notes how to restore the thing, and returns what it refers to."""
    if isinstance(thing, torch.Tensor):
        if torch.nn.parameter.is_lazy(thing):
            raise Unchecked("A lazy module is set up by its first call.")
        if thing.requires_grad and thing.is_leaf:
            undo.append(functools.partial(setattr, thing, "grad", thing.grad))
        return []
    if isinstance(thing, (list, set, collections.deque, dict)):
        content = list(thing.items() if isinstance(thing, dict) else thing)
        undo.append(functools.partial(_refill, thing, content))
        return list(thing.values()) if isinstance(thing, dict) else content
    if isinstance(thing, tuple):
        return list(thing)
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if inspect.ismethod(thing):
        return [thing.__func__, thing.__self__]
    if inspect.isfunction(thing):
        return _visit_function(thing, undo)
    if inspect.ismodule(thing) or inspect.isclass(thing) or not hasattr(thing, "__dict__"):
        return []
    home = type(thing).__module__.partition(".")[0]
    if home in ("logging", "threading", "_io") or (
        home == "torch" and not isinstance(thing, (torch.nn.Module, torch.optim.Optimizer))
    ):
        return []
    methods = (each for each in vars(type(thing)).values() if inspect.isfunction(each))
    return [vars(thing), *(each for each in methods if is_own(each.__code__))]


def _visit_function(function: Any, undo: list[Callable[[], None]]) -> list[Any]:
    found = [getattr(function, "__wrapped__", None)]
    if not is_own(function.__code__):
        return found
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # it is empty
            found.append(cell.cell_contents)
            undo.append(functools.partial(setattr, cell, "cell_contents", found[-1]))
    for name in names_used(function.__code__):
        found.append(function.__globals__.get(name, _MISSING))
        undo.append(functools.partial(_put_back, function.__globals__, name, found[-1]))
    return [*found, vars(function), function.__defaults__]


@contextlib.contextmanager
def python_state_kept(roots: list[Any]) -> Iterator[None]:
    undo: list[Callable[[], None]] = []
    seen: dict[int, Any] = {}
    waiting = list(roots)
    while waiting:
        thing = waiting.pop()
        if id(thing) not in seen and not isinstance(thing, (str, int, float)):
            seen[id(thing)] = thing
            waiting += _visit(thing, undo)
        if len(seen) > _MOST_OBJECTS:
            raise Unchecked("The function can reach too many objects to put them back afterwards.")
    try:
        yield
    finally:
        for restore in undo:
            restore()
