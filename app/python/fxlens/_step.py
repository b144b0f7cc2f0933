"""`fxlens.step`. It loads nothing unless the process is being recorded."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def _is_recorded() -> bool:
    return getattr(sys.modules.get("fxlens._record._session"), "active", None) is not None


class Step:
    def __init__(self, name: str, module: Any, caller: CodeType) -> None:
        if not isinstance(name, str):
            raise TypeError('fxlens.step takes a name first: fxlens.step("fold", module)')
        self._name, self._module, self._caller = name, module, caller
        self._blocks: list[contextlib.AbstractContextManager[Any]] = []

    def _around(
        self, function: Any, things: list[Any]
    ) -> contextlib.AbstractContextManager[Callable[[Any], None]]:
        if not _is_recorded():
            return contextlib.nullcontext(lambda _: None)
        from ._hooks._function_hooks import step

        return step(self._name, things, function, self._caller)

    def __enter__(self) -> None:
        if self._module is None:
            raise TypeError("`with fxlens.step(name, module)` needs the module or the graph")
        block = self._around(None, [self._module])
        block.__enter__()
        self._blocks.append(block)

    def __exit__(self, *error: Any) -> None:
        self._blocks.pop().__exit__(*error)

    def __call__(self, function: Function) -> Function:
        @functools.wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            with self._around(function, [self._module, *args, *kwargs.values()]) as returned:
                result = function(*args, **kwargs)
                returned(result)
                return result

        return cast(Function, run)
