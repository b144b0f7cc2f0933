"""Takes back what a run does to the program's own tensors and objects.

A custom operator may keep a counter or fill a cache that its schema does not mention. The check
calls it again, and with other operands, so all of that is undone when the check's work ends.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import gc
import inspect
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch.utils._python_dispatch import TorchDispatchMode

from . import _operators
from ._inputs import is_plain, laid_over, storage_key
from ._memory import require_room
from ._operators import Unchecked
from ._program import tensors_in
from ._python_state import is_own, python_state_kept


class Undo(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        #: By their storages.
        self.tensors: dict[int, Tensor] = {}

    def before_write(self, tensor: Tensor) -> None:
        if storage_key(tensor) in self.tensors:
            return
        if not is_plain(tensor):
            raise Unchecked("The call writes a tensor that cannot be put back as it was.")
        require_room([tensor], 1)
        storage = tensor.untyped_storage()
        before, layout = storage.clone(), laid_over(storage, tensor)
        self.tensors[storage_key(tensor)] = tensor
        if not tensor.is_inference():
            self.enter_context(torch.autograd._unsafe_preserve_version_counter(tensor))

        def restore() -> None:
            if storage.nbytes() != before.nbytes():
                storage.resize_(before.nbytes())
            storage.copy_(before)
            if (tensor.shape, tensor.stride()) != (layout.shape, layout.stride()):
                tensor.data = layout

        self.callback(restore)


@functools.cache
def _functions_of(code: CodeType) -> list[Any]:
    """A frame does not tell its function, which holds the cells of its closure."""
    return [each for each in gc.get_referrers(code) if inspect.isfunction(each)]


class _Watch(TorchDispatchMode):
    """Looks inside custom operators."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.undo = Undo()
        #: While a custom operator runs, the storages that it was given or has made.
        self._own: set[int] | None = None
        self._entered: set[CodeType] = set()
        self._implementation: FrameType | None = None

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # else Dynamo would give up for good on a function that the operator calls

    def __torch_dispatch__(
        self, target: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, own, traits = kwargs or {}, self._own, _operators.traits_of(target)
        if own is not None and traits is not None:
            for tensor in tensors_in(_operators.written(traits, args, kwargs)):
                if storage_key(tensor) not in own:
                    self.undo.before_write(tensor)
        given = set(map(storage_key, tensors_in((args, kwargs))))
        if _operators.is_custom(target) and not types:
            result = self._inside(target, given if own is None else own, args, kwargs)
        else:
            result = target(*args, **kwargs)
        if own is not None:
            own.update(set(map(storage_key, tensors_in(result))) - given)
        return result

    def _inside(self, target: Any, own: set[int], args: Any, kwargs: Any) -> Any:
        outer, self._own = self._own, own
        try:
            with self._seeing_frames():
                if not tensors_in((args, kwargs)):  # then nothing says which backend to go to
                    return target(*args, **kwargs)
                backends = torch._C._dispatch_keyset_full_after(DispatchKey.BackendSelect)
                keys = torch._ops._compute_keyset(args, kwargs, backends)
                with self:
                    return target.redispatch(keys, *args, **kwargs)
        finally:
            self._own = outer

    @contextlib.contextmanager
    def _seeing_frames(self) -> Iterator[None]:
        """PyTorch does not tell which Python function implements an operator."""
        if sys.getprofile() is not None:
            yield
            return
        sys.setprofile(self._on_event)
        try:
            yield
        finally:
            sys.setprofile(None)

    def _on_event(self, frame: FrameType, event: str, _: Any) -> None:
        code = frame.f_code
        if event == "return" and frame is self._implementation:
            self._implementation = None
        # What it calls in turn may be building new objects, which must stay whole.
        if event != "call" or self._implementation or code.co_name == "__init__":
            return
        if is_own(code):
            self._implementation = frame
            if code not in self._entered:
                self._entered.add(code)
                roots = [*_functions_of(code), frame.f_locals.get("self")]
                self.undo.enter_context(python_state_kept(roots))


_watch: contextvars.ContextVar[_Watch] = contextvars.ContextVar("watch")


@contextlib.contextmanager
def side_effects_undone() -> Iterator[None]:
    """Those of the operators that go through `watched`. Within, they may build on each other."""
    watch = _Watch()
    token = _watch.set(watch)
    try:
        with watch.undo:
            yield
    finally:
        _watch.reset(token)


def watched(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Calls a custom operator, or code that calls some."""
    if _operators.higher_order_name(function) is not None:  # a mode does not see inside it
        function = function.py_kernels[DispatchKey.CompositeExplicitAutograd]
    with _watch.get():
        return function(*args, **kwargs)
