"""Every state that a followed graph has been in, kept as what each step changed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from torch.fx import GraphModule, Node

from ..._format._writer import Record
from ..._graphs._history import History, body_of
from ..._graphs._shadow import Shadow
from ..._record._kernels import Lowered
from ._program import Instruction, Program, attribute_of, instruction_of, new_id


@dataclass(frozen=True)
class _Subgraph:
    """An instruction's target, until a state says what the subgraph holds."""

    id: int


@dataclass
class Step:
    instructions: dict[int, Instruction]
    #: The edits that insert, move, erase or rename a node.
    edits: list[list[Any]]
    is_users: bool
    #: The outermost pass around it. Only between those must a graph make sense.
    outermost: int | None
    changes_calls: bool
    #: Whether it put another constant or module under a name that the graph had.
    rebinds: bool = False

    def lowering_patterns(self) -> set[int]:
        """The nodes that it made for such handlers."""
        made = (self.instructions.get(edit[1]) for edit in self.edits if edit[0] == "insert")
        return {each.id for each in made if each and each.meta.get("lowering_pattern")}

    def moved(self) -> list[int]:
        return [edit[1] for edit in self.edits if edit[0] == "move"]


class Trail:
    def __init__(self, history: History) -> None:
        self.history = history
        self.steps: list[Step] = []
        #: What Inductor made of the last state.
        self.lowered: Lowered | None = None
        self._read: dict[int, Instruction] = {}
        self._attributes: dict[int, Any] = {}
        self._rebound = False
        self._start = Step({}, [], False, None, True)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a pickled or copied graph takes none of this along

    @property
    def graph(self) -> int:
        return self.history.id

    @property
    def last(self) -> int:
        return len(self.steps)

    def read(self, node: Node, shadow: Shadow) -> None:
        shadows = shadow.body.shadows
        read = instruction_of(
            node, shadow.body.module, lambda n: shadows[n].id if n in shadows else new_id()
        )
        if node.op in ("get_attr", "call_module"):
            self._attributes[shadow.id] = read.target
        if isinstance(read.target, GraphModule):
            body = body_of(read.target.graph)
            if body is not None and body.history is self.history:
                read.target = _Subgraph(body.id)
        self._read[shadow.id] = read

    def started(self, snapshot: Record) -> None:
        bodies = snapshot["subgraphs"]
        edits = [["insert", body["id"], None, form] for body in bodies for form in body["nodes"]]
        self._start = replace(self._start, instructions=self._read, edits=_order_of(edits))
        self._read = {}

    def has_new_attributes(self) -> bool:
        """Whether a constant or a module was replaced under its name, which is no edit."""
        for body in self.history.root.with_descendants():
            for op in ("get_attr", "call_module"):
                for node in body.graph.find_nodes(op=op, sort=False):
                    shadow, now = body.shadows.get(node), attribute_of(body.module, node.target)
                    if shadow and now is not self._attributes.get(shadow.id):
                        self.read(node, shadow)
                        self._rebound = self._rebound or not isinstance(now, GraphModule)
        return self._rebound

    def weights_changed(self) -> None:
        """In place. The next step says so, even if it has no edits."""
        self._rebound = True

    def stepped(self, edits: list[list[Any]], is_users: bool, outermost: int | None) -> None:
        changes = self._rebound or any(e[0] not in ("value", "origin", "rename") for e in edits)
        step = Step(self._read, _order_of(edits), is_users, outermost, changes, self._rebound)
        self.steps.append(step)
        self._read, self._rebound = {}, False

    def program(self, state: int) -> Program:
        instructions: dict[int, Instruction] = {}
        order = _Order()
        for step in [self._start, *self.steps[:state]]:
            instructions.update(step.instructions)
            for kind, number, *rest in step.edits:
                if kind == "rename":
                    instructions[number] = replace(instructions[number], name=rest[0])
                else:
                    getattr(order, kind)(number, *rest)

        def resolved(each: Instruction) -> Instruction:
            if not isinstance(each.target, _Subgraph):
                return each
            return replace(each, target=body(each.target.id))

        def body(subgraph: int) -> Program:
            return Program(resolved(instructions[number]) for number in order.of(subgraph))

        return body(self.history.root.id)


def _order_of(edits: list[list[Any]]) -> list[list[Any]]:
    kept = [edit for edit in edits if edit[0] in ("insert", "move", "erase", "rename")]
    return [["insert", e[3][0], e[1], e[2]] if e[0] == "insert" else e for e in kept]


class _Order:
    """A ring of node ids for each subgraph, closed by the complement of the subgraph's id."""

    def __init__(self) -> None:
        self._next: dict[int, int] = {}
        self._previous: dict[int, int] = {}
        self._subgraphs: dict[int, int] = {}

    def insert(self, number: int, subgraph: int, before: int | None) -> None:
        following = ~subgraph if before is None else before
        preceding = self._previous.get(following, following)
        self._next[preceding], self._next[number] = number, following
        self._previous[following], self._previous[number] = number, preceding
        self._subgraphs[number] = subgraph

    def erase(self, number: int) -> None:
        preceding, following = self._previous.pop(number), self._next.pop(number)
        self._next[preceding], self._previous[following] = following, preceding

    def move(self, number: int, before: int | None) -> None:
        self.erase(number)
        self.insert(number, self._subgraphs[number], before)

    def of(self, subgraph: int) -> list[int]:
        numbers = [self._next.get(~subgraph, ~subgraph)]
        while numbers[-1] != ~subgraph:
            numbers.append(self._next[numbers[-1]])
        return numbers[:-1]
