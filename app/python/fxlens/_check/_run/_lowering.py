"""Compiles a small graph with Inductor's lowerings and scheduler alone: no passes run."""

from __future__ import annotations

import contextlib
import contextvars
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.fx import GraphModule


def changed_options(config: Any) -> dict[str, Any]:
    """The plain settings in one of PyTorch's config modules that are not at their defaults."""
    changed = {}
    for name, entry in config._config.items():
        if name.startswith("_") or getattr(entry, "alias", None) or "cache" in name:
            continue
        value = entry.user_override
        value = value.get(None) if isinstance(value, contextvars.ContextVar) else value
        if value is not None and _is_literal(value) and value != entry.default:
            changed[name] = copy.deepcopy(value)
    return changed


def _is_literal(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_literal, [*value, *value.values()]))
    if isinstance(value, (list, tuple)):
        return all(map(_is_literal, value))
    return value is None or type(value) in (bool, int, float, str)


@contextlib.contextmanager
def _counts_kept() -> Iterator[None]:
    from torch._dynamo.utils import counters
    from torch._inductor import metrics

    counted = copy.deepcopy(counters)
    measured = {name: value for name, value in vars(metrics).items() if type(value) is int}
    try:
        yield
    finally:
        counters.clear()
        counters.update(counted)
        vars(metrics).update(measured)


def compile_alone(
    module: GraphModule, inputs: Sequence[Any], options: dict[str, Any] | None = None
) -> Callable[[list[Any]], Sequence[Any]]:
    """For just these sizes. The module takes tensors and returns a tuple."""
    from torch._inductor import config
    from torch._inductor.debug import DebugContext
    from torch._inductor.graph import GraphLowering
    from torch._inductor.virtualized import V
    from torch.fx.experimental.symbolic_shapes import ShapeEnv
    from torch.fx.passes.fake_tensor_prop import FakeTensorProp

    mode = torch._subclasses.FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)
    fakes = [mode.from_tensor(each, static_shapes=True) for each in inputs]
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        enter(_counts_kept())
        enter(config.patch({**(options or {}), "trace.enabled": False, "fallback_random": False}))
        enter(torch._guards.tracing(torch._guards.TracingContext(mode)))
        enter(V.set_fake_mode(mode))
        enter(DebugContext())
        FakeTensorProp(module, mode).propagate_dont_convert_inputs(*fakes)
        graph = GraphLowering(module, fakes, shape_env=mode.shape_env, is_inference=True)
        enter(V.set_graph_handler(graph))
        if hasattr(V, "set_extern_kernel_nodes"):
            enter(V.set_extern_kernel_nodes([]))
        graph.run(*fakes)
        call: Callable[[list[Any]], Sequence[Any]] = graph.compile_to_module().call
        return call
