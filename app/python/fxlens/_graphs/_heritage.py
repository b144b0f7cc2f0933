"""What a graph hands down to those that are derived from it."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import torch
from torch.fx import Graph, Node

from .._format._encoding import attribute_path, value_of


class Heritage(NamedTuple):
    #: Which piece of a split graph it is.
    piece: str | None = None
    #: What the program calls each input of the graph that AOTAutograd was given.
    inputs: tuple[str | None, ...] = ()
    #: The positions of those that nothing reads after this piece, which may so overwrite them.
    spent: frozenset[int] = frozenset()

    def name_of(self, node: Node) -> str | None:
        """`layers.0.q_proj.weight` for `primals_14`."""
        if node.op != "placeholder" or not isinstance(value_of(node), torch.Tensor):
            return None
        described = node.meta.get("desc")
        if type(described).__name__ == "PlainAOTInput":
            at = getattr(described, "idx", len(self.inputs))
            return self.inputs[at] if at < len(self.inputs) else None
        if described is not None:
            return getattr(described, "target", None)
        source = getattr(getattr(node.meta.get("grapharg"), "source", None), "name", None)
        return source and attribute_path(source() if callable(source) else source)

    def with_inputs(self, placeholders: list[Node]) -> Heritage:
        """Those of AOTAutograd's graphs refer to the inputs that are known already."""
        if any("desc" in node.meta for node in placeholders):
            return self
        return self._replace(inputs=tuple(map(self.name_of, placeholders)))


def _storage_of(node: Node) -> int | None:
    value = value_of(node)
    is_plain = isinstance(value, torch.Tensor) and torch._C._has_storage(value)
    return value.untyped_storage()._cdata if is_plain else None


def heritage_of_pieces(root: Graph, pieces: dict[str, Graph]) -> dict[str, Heritage]:
    """`root` calls the pieces of a split."""
    inputs = root.find_nodes(op="placeholder")
    outputs = [end for each in pieces.values() for end in each.find_nodes(op="output")]
    crossing = [*inputs, *(node for end in outputs for node in end.all_input_nodes)]
    sharers = Counter(map(_storage_of, crossing))
    ranks = {node: at for at, node in enumerate(root.nodes)}
    found = {}
    for place, call in enumerate(root.find_nodes(op="call_module"), 1):
        if call.target not in pieces:
            continue
        own = map(_storage_of, pieces[call.target].find_nodes(op="placeholder"))
        spent = frozenset(
            at
            for at, (given, storage) in enumerate(zip(call.args, own))
            if isinstance(given, Node)
            and given.op.startswith("call_")
            and all(ranks[user] <= ranks[call] for user in given.users)
            and storage is not None
            and sharers[storage] == 1
        )
        found[call.target] = Heritage(f"{place} of {len(pieces)}, {call.target}", spent=spent)
    return found
