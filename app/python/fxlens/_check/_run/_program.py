"""A graph at one moment, in a form that later edits do not reach."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from ..._format._encoding import target_name, value_of
from . import _operators

#: The attribute of a lowering pattern's match that holds the Program of the matched nodes.
MATCHED = "_fxlens_matched"
_KEPT_META = ("stack_trace", "from_node", "original_aten", "seq_nr", "desc", "partitioner_tag")

#: The ids of instructions that are no nodes of the recording are negative.
new_id: Callable[[], int] = itertools.count(-1, -1).__next__


@dataclass(frozen=True)
class Ref:
    id: int


def mapped(value: Any, function: Callable[[Any], Any]) -> Any:
    """With the function applied to each leaf."""
    if isinstance(value, tuple):
        items = [mapped(item, function) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, list):
        return [mapped(item, function) for item in value]
    if isinstance(value, dict):
        return {key: mapped(item, function) for key, item in value.items()}
    if isinstance(value, slice):
        return slice(*mapped((value.start, value.stop, value.step), function))
    return function(value)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    mapped(value, found.append)
    return found


def tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        return [value]
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


@dataclass(eq=False)
class Instruction:
    """`op` is FX's, but a `get_attr` is a `constant`, whose target is the thing itself. So is
    that of a `call_module`. A subgraph is a Program."""

    id: int
    name: str
    op: str
    target: Any
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def inputs(self) -> tuple[int, ...]:
        refs = leaves((self.args, self.kwargs))
        return tuple(dict.fromkeys(ref.id for ref in refs if isinstance(ref, Ref)))

    @property
    def owner(self) -> int:
        """The node that it is, or that it was traced from."""
        return int(self.meta.get("owner", self.id))

    @property
    def is_call(self) -> bool:
        return self.op.startswith("call_")

    def operators(self) -> list[str]:
        """For a wrapper such as `auto_functionalized`, what it wraps."""
        if not self.is_call:
            return []
        if isinstance(self.target, Program):
            return [name for each in self.target.instructions for name in each.operators()]
        if self.op == "call_module":
            return [type(self.target).__name__]
        return [target_name(_operators.wrapped(self.target, self.args)).removeprefix("torch.ops.")]

    def rewired(self, ids: dict[int, int]) -> Instruction:
        def moved(leaf: Any) -> Any:
            return Ref(ids.get(leaf.id, leaf.id)) if isinstance(leaf, Ref) else leaf

        return replace(self, args=mapped(self.args, moved), kwargs=mapped(self.kwargs, moved))


def attribute_of(module: Any, path: str) -> Any:
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), module)


def instruction_of(node: Node, module: Any, id_of: Callable[[Node], int]) -> Instruction:
    def leaf(value: Any) -> Any:
        return Ref(id_of(value)) if isinstance(value, Node) else value

    op, target = node.op, node.target
    args, kwargs = mapped(node.args, leaf), mapped(node.kwargs, leaf)
    meta = {key: node.meta[key] for key in _KEPT_META if key in node.meta}
    if op == "placeholder":
        meta["val"] = value_of(node)
    elif op in ("get_attr", "call_module"):
        op, target = "constant" if op == "get_attr" else op, attribute_of(module, target)
    elif isinstance(target, functools.partial) and hasattr(next(iter(target.args), 0), MATCHED):
        # A lowering pattern's handler takes no tensors, so the nodes that it matched stand in.
        target, args, kwargs = getattr(target.args[0], MATCHED), tuple(leaves((args, kwargs))), {}
        meta["lowering_pattern"] = True
    return Instruction(id_of(node), node.name, op, target, args, kwargs, meta)


class Program:
    def __init__(self, instructions: Iterable[Instruction]) -> None:
        self.instructions = list(instructions)
        self.placeholders = [each for each in self.instructions if each.op == "placeholder"]
        self.output = next((each for each in self.instructions if each.op == "output"), None)

    @staticmethod
    def of(module: GraphModule) -> Program:
        ids = {node: new_id() for node in module.graph.nodes}
        read = [instruction_of(node, module, ids.__getitem__) for node in ids]
        for each in read:
            if isinstance(each.target, GraphModule):
                each.target = Program.of(each.target)
        return Program(read)

    @staticmethod
    def of_match(match: Any) -> Program:
        """It takes the leaves of the match's arguments, as the handler's node will."""
        given = leaves((tuple(match.args), match.kwargs))
        inputs = [Instruction(new_id(), f"arg{at}", "placeholder", at) for at in range(len(given))]
        ids = {node: each.id for node, each in zip(given, inputs) if isinstance(node, Node)}
        body: list[Instruction] = []

        def id_of(node: Node) -> int:
            if node not in ids:
                ids[node] = new_id()
                body.append(instruction_of(node, node.graph.owning_module, id_of))
            return ids[node]

        return Program.returning([*inputs], Ref(id_of(match.nodes[-1])), body)

    @staticmethod
    def returning(
        inputs: Iterable[Instruction], results: Any, body: Iterable[Instruction] = ()
    ) -> Program:
        return Program([*inputs, *body, Instruction(new_id(), "output", "output", "", (results,))])

    @functools.cached_property
    def by_id(self) -> dict[int, Instruction]:
        return {each.id: each for each in self.walk()}

    @property
    def results(self) -> list[Any]:
        return leaves(self.output.args[0]) if self.output else []

    def walk(self) -> Iterator[Instruction]:
        """With those of its subgraphs."""
        for each in self.instructions:
            yield each
            if isinstance(each.target, Program):
                yield from each.target.walk()

    def constants(self) -> list[torch.Tensor]:
        found = (each.target for each in self.walk() if each.op == "constant")
        return [each for each in found if isinstance(each, torch.Tensor)]

    @functools.cached_property
    def is_aten(self) -> bool:
        """Whether each call says by itself what it reads and writes."""
        return all(
            isinstance(each.target, Program)
            or (each.op == "call_function" and _operators.is_low_level(each.target))
            for each in self.walk()
            if each.is_call
        )

    @functools.cached_property
    def schedule(self) -> list[tuple[Instruction, list[int]]]:
        """What is worth running, each with the values that die there. A pass may leave a graph
        unsorted, so inputs are pulled forward."""
        own = {each.id: each for each in self.instructions}
        live: set[int] = set()
        waiting = [each.id for each in self.instructions if self._must_run(each)]
        while waiting:
            number = waiting.pop()
            if number not in live and number in own:
                live.add(number)
                waiting.extend(own[number].inputs)
        order: dict[int, Instruction] = {}
        for each in self.instructions:
            stack = [each] if each.id in live else []
            while stack:
                live.discard(stack[-1].id)
                missing = next((n for n in stack[-1].inputs if n in live), None)
                if missing is None:
                    done = stack.pop()
                    order[done.id] = done
                else:
                    stack.append(own[missing])
        last_use = {n: each.id for each in order.values() for n in (each.id, *each.inputs)}
        dying: dict[int, list[int]] = {number: [] for number in order}
        for number, user in last_use.items():
            dying[user].append(number)
        return [(each, dying[each.id]) for each in order.values()]

    @staticmethod
    def _must_run(each: Instruction) -> bool:
        return each.op == "output" or (each.is_call and not _operators.is_pure(each.target))

    @functools.cached_property
    def live(self) -> dict[int, Instruction]:
        found = {each.id: each for each, _ in self.schedule}
        for each in list(found.values()):
            if isinstance(each.target, Program):
                found.update(each.target.live)
        return found

    def ancestors(self, ids: Iterable[int]) -> set[int]:
        """With themselves."""
        found: set[int] = set()
        waiting = list(ids)
        while waiting:
            number = waiting.pop()
            if number not in found and number in self.by_id:
                found.add(number)
                waiting.extend(self.by_id[number].inputs)
        return found

    def writers(self) -> dict[str, list[int]]:
        """For each placeholder that is written, directly or through a view, what writes it."""
        bases = {each.id: each.name for each in self.placeholders}
        found: dict[str, list[int]] = {}
        for each in self.instructions:
            traits = _operators.traits_of(each.target)
            if traits is None:
                continue
            for target in leaves(_operators.written(traits, each.args, each.kwargs)):
                if isinstance(target, Ref) and target.id in bases:
                    found.setdefault(bases[target.id], []).append(each.id)
            if (traits.is_view or traits.writes) and each.inputs and each.inputs[0] in bases:
                bases[each.id] = bases[each.inputs[0]]
        return found

    def module(self) -> GraphModule:
        """With the calls of lowering patterns spelt out."""
        root, graph = torch.nn.Module(), Graph()

        def copy(program: Program, nodes: dict[int, Any]) -> Any:
            for each, _ in program.schedule:
                if each.op == "placeholder":
                    continue
                args, kwargs = mapped(
                    (each.args, each.kwargs), lambda x: nodes[x.id] if isinstance(x, Ref) else x
                )
                target = each.target
                if each.op == "output":
                    return args[0]
                if each.is_call and isinstance(target, Program):
                    inner = dict(zip((p.id for p in target.placeholders), args))
                    nodes[each.id] = copy(target, inner)
                elif each.op in ("constant", "call_module"):
                    name = f"{each.name}_{len(graph.nodes)}"
                    setattr(root, name, target.module() if isinstance(target, Program) else target)
                    op = "get_attr" if each.op == "constant" else each.op
                    nodes[each.id] = graph.create_node(op, name, args, kwargs)
                else:
                    nodes[each.id] = graph.create_node(each.op, target, args, kwargs, each.name)
            return None

        graph.output(copy(self, {p.id: graph.placeholder(p.name) for p in self.placeholders}))
        return GraphModule(root, graph)
