"""Times a small graph under torch.compile, on random inputs."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._inductor import config
from torch.fx import GraphModule, Interpreter
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

from .._format._encoding import target_name
from .._format._writer import Record
from ._offsets import fill_offsets, size_divided_by
from ._stopwatch import microseconds_of, name_of, random_like

_FLEX_GEMM = "torch.ops.higher_order.flex_gemm"


class NoSuchDevice(Exception):
    """A time from another device would say nothing."""


class _Evaluator(Interpreter):
    """Runs a graph on one device. No Python is generated from it, as its names come from a file."""

    def __init__(self, module: GraphModule, device: torch.device, own_backend: bool) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self._device, self._own_backend = device, own_backend

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        if target_name(target) == _FLEX_GEMM:
            return self._flex_gemm(*args)
        return target(
            *args, **({**kwargs, "device": self._device} if "device" in kwargs else kwargs)
        )

    def _flex_gemm(self, product: Any, body: GraphModule, operands: Any, *options: Any) -> Any:
        def run_body(*given: Any) -> Any:
            return _Evaluator(body, self._device, self._own_backend).run(*given)

        if not self._own_backend:
            return run_body(*operands)
        try:
            from torch._higher_order_ops.flex_gemm import flex_gemm_hop
        except ImportError:
            raise NotImplementedError(f"PyTorch {torch.__version__} has no flex_gemm") from None
        return flex_gemm_hop(product, run_body, tuple(operands), *map(dict, options))


def _device_named(wanted: str | None) -> torch.device:
    cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    devices = [*(torch.device("cuda", index) for index in cards), torch.device("cpu")]
    for device in devices:
        if wanted in (None, name_of(device)):
            return device
    seen = ", ".join(dict.fromkeys(map(name_of, devices[:-1]))) or "no GPU"
    raise NoSuchDevice(f"its PyTorch sees {seen}, and the kernel ran on {wanted}")


def _traced(
    module: GraphModule, device: torch.device, own_backend: bool, group_rows: Sequence[int]
) -> tuple[Callable[..., Any], list[torch.Tensor]]:
    """The graph as a function of its tensors, and such tensors. Its sizes become constants."""
    values = [node.meta.get("val") for node in module.graph.find_nodes(op="placeholder")]
    if not all(isinstance(value, (torch.Tensor, int, float)) for value in values):
        raise ValueError("the size or the type of an input is not known")
    tensors = [random_like(value, device) for value in values if isinstance(value, torch.Tensor)]

    def region(*given: torch.Tensor) -> Any:
        remaining = iter(given)
        inputs = [next(remaining) if isinstance(each, torch.Tensor) else each for each in values]
        return tree_leaves(_Evaluator(module, device, own_backend).run(*inputs))

    traced = make_fx(region, tracing_mode="fake")(*tensors)
    for node, tensor in zip(traced.graph.find_nodes(op="placeholder"), tensors):
        if size := size_divided_by(node):
            fill_offsets(tensor, size, group_rows)
    return traced, tensors


def time_region(
    module: GraphModule, device_name: str | None, own_backend: bool, group_rows: Sequence[int] = ()
) -> Record:
    """With `own_backend` a flex_gemm stays one. Otherwise its body stands in its place."""
    device = _device_named(device_name)
    try:
        # A pool of compilers would take longer to start than these few kernels to compile.
        with torch.no_grad(), config.patch(compile_threads=1):
            region, tensors = _traced(module, device, own_backend, group_rows)
            compiled = torch.compile(region, fullgraph=True, dynamic=False)
            times = microseconds_of(lambda: compiled(*tensors), device)
    finally:
        torch.compiler.reset()
    return {
        "type": "timing",
        "device": name_of(device),
        "torch": str(torch.__version__),
        "us": statistics.median(times),
        "min_us": min(times),
        "max_us": max(times),
    }
