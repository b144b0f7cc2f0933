"""Times what Inductor would run with a fusion and without it, where the worker is in doubt."""

from __future__ import annotations

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node, map_arg
from torch.utils._python_dispatch import _disable_current_modes

from .._check._run._lowering import compile_alone
from .._timing._offsets import fill_offsets, size_divided_by
from .._timing._stopwatch import microseconds_of, random_like
from . import _store
from ._operator import GEMM
from ._steps import StepMaker, with_hints


def _is_number(node: Node) -> bool:
    return isinstance(node.meta["val"], (int, float, torch.SymInt, torch.SymFloat))


class _Slice:
    """Some nodes of a graph as a module of their own. Equal slices have equal texts."""

    def __init__(
        self, named: dict[str, Node], names: dict[str, list[str]], given: dict[str, Node]
    ) -> None:
        """`given` has the nodes before any fusion, which show what holds the offsets of groups."""
        calls = [named[name] for name in names["nodes"] if not _is_number(named[name])]
        graph = Graph()
        self._inputs: list[tuple[Any, Any]] = []
        self._grouped: list[int | None] = []
        copies: dict[Node, Any] = dict.fromkeys(calls)
        for node in (operand for call in calls for operand in call.all_input_nodes):
            if node in copies:
                continue
            if _is_number(node):
                copies[node] = with_hints(node.meta["val"])
            else:
                copies[node] = graph.placeholder(f"input{len(self._inputs)}")
                self._inputs.append((with_hints(node.meta["val"]), node.meta["val"].device))
                self._grouped.append(size_divided_by(given.get(node.name, node)))
        for node in calls:
            arguments = (node.args, node.kwargs)
            copies[node] = graph.call_function(node.target, *map_arg(arguments, copies.get))
            if node.target is GEMM:
                exact = map_arg(arguments, lambda operand: with_hints(operand.meta["val"]))
                copies[node].meta["eager_input_vals"] = exact
        graph.output(tuple(copies[named[n]] for n in names["results"] if not _is_number(named[n])))
        self._graph = graph
        self.text = f"{graph}{[(t.shape, t.stride(), t.dtype) for t, _ in self._inputs]}"

    def compiled(self) -> Any:
        tensors = [random_like(*each) for each in self._inputs]
        for tensor, size in zip(tensors, self._grouped):
            if size:
                fill_offsets(tensor, size)
        call = compile_alone(GraphModule({}, self._graph), tensors, {"triton.cudagraphs": False})
        return lambda: call(list(tensors))


class Trials:
    """For the `trials` of one answer of the worker. The graph itself does not change."""

    def __init__(self, graph: Graph, steps: list[Any], device: Any, folder: Path) -> None:
        self._graph, self._steps, self._device, self._folder = graph, steps, device, folder
        self._before = {node.name: node for node in graph.nodes}

    @functools.cached_property
    def _after(self) -> dict[str, Node]:
        fused = Graph()
        nodes: dict[str, Node] = {}
        for node in self._graph.nodes:
            nodes[node.name] = fused.node_copy(node, lambda operand: nodes[operand.name])
        maker = StepMaker(fused, nodes, self._folder.name)
        for step in self._steps:
            maker.make(step)
        return nodes

    def microseconds(self, trial: dict[str, Any]) -> list[float]:
        """Without the fusion and with it. They are measured once, and kept with the kernels.

        Each is the shortest of its runs, as other work on the card can only add to it.
        """
        with _disable_current_modes(), torch.no_grad():
            slices = [
                _Slice(self._before, trial["before"], self._before),
                _Slice(self._after, trial["after"], self._before),
            ]
            digest = hashlib.sha256("".join(each.text for each in slices).encode()).hexdigest()
            file = self._folder / f"trial-{digest[:32]}"
            if not file.exists():
                times = [microseconds_of(each.compiled(), self._device) for each in slices]
                _store.write(file, json.dumps(list(map(min, times))))
        return list(json.loads(file.read_text()))
