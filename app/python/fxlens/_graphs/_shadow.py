"""What the file says of a graph so far, kept beside the live objects."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from torch.fx import Graph, GraphModule, Node

from .._format._encoding import ORIGIN_KEYS, VALUE_KEYS
from .._format._tags import free_entries

if TYPE_CHECKING:
    from typing_extensions import Self

#: The attribute of a followed `fx.Graph` that holds its ShadowGraph. This way a history lives just
#: as long as its graph, and never keeps a model's weights alive.
MARK = "_fxlens_body"

_META_KEYS = (*VALUE_KEYS, *ORIGIN_KEYS)
CALL = slice(0, 4)
VALUE = slice(4, 4 + len(VALUE_KEYS))
ORIGIN = slice(VALUE.stop, -1)


def fingerprint(node: Node) -> tuple[Any, ...]:
    """FX replaces these objects rather than change them, so comparing identity finds an edit."""
    meta, free = map(node.meta.get, _META_KEYS), free_entries(node.meta)
    return (node.op, node.target, node._args, node._kwargs, *meta, len(free), *free, node.name)


class Shadow:
    """One node."""

    __slots__ = (
        "body",
        "call",
        "id",
        "inputs",
        "name",
        "origin",
        "rank",
        "seen",
        "storages",
        "value",
    )

    def __init__(self, number: int, body: ShadowGraph) -> None:
        self.id, self.body = number, body
        self.rank: int | Fraction = 0  # ascends in program order
        self.seen: tuple[Any, ...] = ()
        self.name = ""
        self.call: list[Any] = []  # op, target, args and kwargs, encoded
        self.inputs: list[Shadow] = []  # one for each mention
        self.value: Any = None
        self.storages: list[int] = []
        self.origin: int | None = None


class ShadowGraph:
    """One `fx.Graph`: the root or a subgraph."""

    def __init__(self, number: int, name: str, graph: Graph) -> None:
        self.id, self.name, self.graph = number, name, graph
        self.module: GraphModule | None = graph.owning_module
        self.children: dict[str, Self] = {}
        self.shadows: dict[Node, Shadow] = {}
        self.names: dict[str, Shadow] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a pickled or copied graph takes none of this along

    def mark(self) -> None:
        vars(self.graph)[MARK] = self

    def unmark(self) -> None:
        if vars(self.graph).get(MARK) is self:
            del vars(self.graph)[MARK]

    def with_descendants(self) -> list[Self]:
        """Parents first."""
        bodies = [self]
        for body in bodies:
            bodies.extend(body.children.values())
        return bodies

    def submodules(self) -> dict[str, GraphModule]:
        members = {} if self.module is None else self.module._modules
        return {name: each for name, each in members.items() if isinstance(each, GraphModule)}


class Storages:
    """Numbers the storages of a graph's tensors.

    Propagating fake tensors makes every storage anew. A node keeps its number through that, so that
    only a change in what aliases what is an edit.
    """

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}
        self._addresses: dict[int, int] = {}
        self._uses: Counter[int] = Counter()
        self._fresh = itertools.count()

    def reserve(self, numbers: dict[int, int]) -> None:
        """Gives these addresses these numbers."""
        self._numbers.update(numbers)
        self._addresses.update((number, address) for address, number in numbers.items())
        self._fresh = itertools.count(max(numbers.values(), default=-1) + 1)

    def release(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._uses[number] -= 1
            if not self._uses[number]:
                del self._uses[number], self._numbers[self._addresses.pop(number)]

    def claim(self, address: int, wish: int | None) -> int:
        number = self._numbers.get(address)
        if number is None:
            number = next(self._fresh) if wish is None or wish in self._addresses else wish
            self._numbers[address], self._addresses[number] = number, address
        self._uses[number] += 1
        return number
