"""Names a callable, and finds where it is written."""

from __future__ import annotations

import functools
import inspect
import linecache
import os
import textwrap
from types import CodeType
from typing import Any

import torch

_TORCH = os.path.dirname(torch.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(inspect.getfile(lambda: None))) + os.sep
_EXECUTORCH = os.sep.join(("site-packages", "executorch", "exir", ""))
_MAX_CODE_CHARACTERS = 4000


def is_users(code: CodeType | None) -> bool:
    if code is None:
        return False
    return not code.co_filename.startswith((_TORCH, _OURS)) and _EXECUTORCH not in code.co_filename


def is_ours(code: CodeType) -> bool:
    return code.co_filename.startswith(_OURS)


def captured(function: Any, name: str) -> Any:
    """A variable of a function's closure, or None."""
    names = getattr(getattr(function, "__code__", None), "co_freevars", ())
    return function.__closure__[names.index(name)].cell_contents if name in names else None


def unwrapped(function: Any) -> Any:
    """What is behind decorators and `partial`."""
    for _ in range(50):
        if isinstance(function, functools.partial):
            function = function.func
        elif inspect.isfunction(function) and hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        elif (
            inspect.isfunction(function)
            and function.__qualname__.startswith("_wrap_bound_method.")
            and captured(function, "fn")
        ):
            function = captured(function, "fn")
        else:
            break
    return function


def code_of(function: Any) -> CodeType | None:
    """For an object, the method that does its work."""
    function = unwrapped(function)
    if inspect.ismethod(function):
        function = unwrapped(function.__func__)
    if inspect.isfunction(function):
        return function.__code__
    for owner in type(function).__mro__:
        # An ExportPass may override just one of its many `call_` methods.
        others = (name for name in vars(owner) if name.startswith("call_"))
        for method in ("call", "call_operator", "forward", "__call__", *others):
            found = unwrapped(vars(owner).get(method))
            if inspect.isfunction(found):
                return found.__code__
    return None


def name_of(function: Any) -> str:
    function = unwrapped(function)
    if inspect.ismethod(function):
        owner = function.__self__
        kind = owner.__name__ if inspect.isclass(owner) else type(owner).__name__
        return kind if function.__name__ == "__call__" else f"{kind}.{function.__name__}"
    if not inspect.isroutine(function):
        return type(function).__name__
    # A factory's inner function is often just `fn` or `_`, and the factory says more.
    parts = [part for part in function.__qualname__.split(".") if part != "<locals>"]
    vague = function.__name__ in ("fn", "_", "inner", "wrapper", "pattern", "handler")
    return ".".join(parts[-2:]) if vague else str(function.__name__)


def source_of(code: CodeType | None) -> str | None:
    return None if code is None else f"{code.co_filename}:{code.co_firstlineno}"


def text_of(code: CodeType | None) -> str | None:
    if code is None:
        return None
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    try:
        block = inspect.getblock(lines)
    except Exception:  # the tokenizer may choke on a lambda in the middle of a statement
        block = lines[:1]
    return textwrap.dedent("".join(block))[:_MAX_CODE_CHARACTERS] or None
