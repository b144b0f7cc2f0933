"""Keeps the check and the program that it runs in from noticing each other."""

from __future__ import annotations

import contextlib
import random
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

_AUTOCAST_DEVICES = ("cpu", "cuda", "xpu", "mps")


def _generators() -> list[torch.Generator]:
    """Asks no device that is not in use yet."""
    found = [torch.default_generator]
    for backend in (torch.cuda, torch.xpu):
        found += backend.default_generators if backend.is_initialized() else ()
    return found


class RandomState:
    """That of PyTorch's default generators."""

    def __init__(self) -> None:
        self._states = [(each, each.get_state()) for each in _generators()]

    def restore(self) -> None:
        for generator, state in self._states:
            generator.set_state(state)

    def restore_another(self) -> None:
        for generator, _ in self._states:
            generator.manual_seed(0x5EED)


class Modes:
    """Grad mode and autocast, as the caller had them."""

    def __init__(self) -> None:
        self.grad = torch.is_grad_enabled()
        self._autocast = {
            device: (torch.is_autocast_enabled(device), torch.get_autocast_dtype(device))
            for device in _AUTOCAST_DEVICES
        }
        self._caches = torch.is_autocast_cache_enabled()

    @property
    def autocast(self) -> dict[str, torch.dtype]:
        return {device: dtype for device, (enabled, dtype) in self._autocast.items() if enabled}

    def _set(self) -> None:
        torch._C._set_grad_enabled(self.grad)
        torch.set_autocast_cache_enabled(self._caches)
        for device, (enabled, dtype) in self._autocast.items():
            torch.set_autocast_enabled(device, enabled)
            torch.set_autocast_dtype(device, dtype)

    def plain(self) -> Modes:
        modes = Modes()
        modes.grad = False
        modes._autocast = {name: (False, dtype) for name, (_, dtype) in self._autocast.items()}
        return modes

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Also undoes what a graph does to them."""
        outer = Modes()
        self._set()
        torch.set_autocast_cache_enabled(False)  # the cache is the program's
        try:
            yield
        finally:
            outer._set()


@contextlib.contextmanager
def _random_state_kept() -> Iterator[None]:
    numpy = sys.modules.get("numpy.random")
    states = RandomState(), random.getstate(), numpy and numpy.get_state()
    try:
        yield
    finally:
        states[0].restore()
        random.setstate(states[1])
        if numpy:
            numpy.set_state(states[2])


@contextlib.contextmanager
def _without_dynamo() -> Iterator[None]:
    set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame
    callback = set_eval_frame(None)
    try:
        yield
    finally:
        set_eval_frame(callback)


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """No gradients, autocast, modes or hooks of the program's, and its generators are kept."""
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        enter(_without_dynamo())
        enter(torch._C.DisableTorchFunction())
        enter(_disable_current_modes())
        enter(torch.inference_mode(False))
        enter(Modes().plain().entered())
        enter(torch.autograd.set_multithreading_enabled(False))
        enter(torch.autograd.set_detect_anomaly(False) if torch.is_anomaly_enabled() else _NOTHING)
        enter(_own_saved_tensors())
        enter(_random_state_kept())
        enter(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        yield


_NOTHING = contextlib.nullcontext()


def _own_saved_tensors() -> Any:
    """The program's hooks, such as those of a checkpoint around the call, count what is saved."""
    if torch._C._autograd._top_saved_tensors_default_hooks(True) is None:
        return _NOTHING
    return torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda saved: saved)


def is_real_call(values: Any) -> bool:
    """Not while a CUDA graph is captured, and not a call on fake tensors."""
    if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
        return False
    fake = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE)
    return fake is None and not any(isinstance(v, torch._subclasses.FakeTensor) for v in values)
