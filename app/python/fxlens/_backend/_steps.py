"""Makes in an FX graph the steps that `fxlens-gpu fuse` made in its copy of it."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._inductor.pattern_matcher import stable_topological_sort
from torch._inductor.virtualized import V
from torch.fx import map_arg

from ._operator import GEMM

#: What a new node keeps of the product that it comes from.
_INHERITED = ("stack_trace", "nn_module_stack", "source_fn_stack", "partitioner_tag", "custom")


class StepMaker:
    """`nodes` go by the worker's names, and it adds the new ones, which FX may name otherwise."""

    def __init__(self, graph: Any, nodes: dict[str, Any], folder: str) -> None:
        self._graph, self._nodes, self._folder = graph, nodes, folder

    def make(self, step: dict[str, Any]) -> None:
        """If it raises, the graph is as it was."""
        anchor = self._nodes[step["anchor"]]
        added = []
        try:
            for call in step["added"]:
                with self._graph.inserting_before(self._nodes[call["before"]]):
                    node = self._graph.call_function(*self._call(call))
                added.append(node)
                self._nodes[call["name"]] = node
                node.meta.update({k: anchor.meta[k] for k in _INHERITED if k in anchor.meta})
                _evaluate(node)
            changes = [(self._nodes[call["name"]], self._call(call)) for call in step["changed"]]
            removed = [self._nodes[name] for name in step["removed"]]
            kept = {*added, *(node for node, _ in changes), *removed}
            if any(user not in kept for node in removed for user in node.users):
                raise ValueError("a node that it removes is still in use")
        except Exception:
            for node in reversed(added):
                self._graph.erase_node(node)
            raise
        for node, (target, args, kwargs) in changes:
            node.target, node.args, node.kwargs = target, args, kwargs
        for node in removed:
            self._graph.erase_node(node)
        stable_topological_sort(self._graph)

    def _call(self, call: dict[str, Any]) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
        if "inputs" in call:
            node, names = self._nodes[call["name"]], iter(call["inputs"])
            args, kwargs = map_arg((node.args, node.kwargs), lambda _: self._nodes[next(names)])
            return node.target, args, kwargs
        target: Any = operator.getitem
        if call["target"] != "operator.getitem":
            target = operator.attrgetter(call["target"])(torch.ops)
        args = self._argument(call["args"])
        if target is GEMM:
            args[0] = f"{self._folder}/{args[0]}"
        return target, tuple(args), {k: self._argument(v) for k, v in call["kwargs"].items()}

    def _argument(self, given: Any) -> Any:
        if isinstance(given, list):
            return [self._argument(item) for item in given]
        if isinstance(given, dict):
            return self._nodes[given["node"]] if "node" in given else getattr(torch, given["dtype"])
        return given


def with_hints(value: Any) -> Any:
    """With the sizes of the call that is being compiled. It adds no guard."""
    if isinstance(value, torch.Tensor):
        shape, strides = ([with_hints(n) for n in each] for each in (value.shape, value.stride()))
        return torch.empty_strided(shape, strides, dtype=value.dtype, device="meta")
    return value.node.hint if isinstance(value, (torch.SymInt, torch.SymFloat)) else value


def _evaluate(node: Any) -> None:
    args, kwargs = map_arg((node.args, node.kwargs), lambda operand: operand.meta["val"])
    with V.fake_mode, enable_python_dispatcher():
        node.meta["val"] = node.target(*args, **kwargs)
    if node.target is GEMM:
        # Inductor then gives each tensor just the strides for which the kernel was made.
        node.meta["eager_input_vals"] = (args, kwargs)
