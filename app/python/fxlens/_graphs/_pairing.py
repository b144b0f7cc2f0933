"""Pairs the nodes of a graph that a pass built anew with those of the graph that it was given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from torch.fx import Node


def _operation(node: Node) -> Hashable:
    return node.op, node.target if isinstance(node.target, str) else id(node.target)


def pair_nodes(
    old: Iterable[Node], new: Iterable[Node], ancestor_of: Callable[[Node], Node | None]
) -> dict[Node, Node]:
    """Each new node with its old one, which has the same operator. A wrong pair only makes a step
    larger than it need be."""
    free, nodes = dict.fromkeys(old), list(new)
    pairs: dict[Node, Node] = {}
    by_name = {node.name: node for node in free}
    by_inputs: dict[Any, list[Node]] = {}
    for node in free:
        by_inputs.setdefault((_operation(node), *node.all_input_nodes), []).append(node)

    def take(node: Node, candidates: Iterable[Node | None]) -> bool:
        for each in candidates:
            if each is not None and each in free and _operation(each) == _operation(node):
                del free[each]
                pairs[node] = each
                return True
        return False

    def alike(node: Node) -> list[Node]:
        return by_inputs.get((_operation(node), *map(pairs.get, node.all_input_nodes)), [])

    for node in nodes:
        take(node, [ancestor_of(node)])
    for node in nodes:
        if node not in pairs:
            take(node, alike(node))

    # Retracing renumbers names. So where an operator is left as often on both sides, order decides.
    left = [node for node in nodes if node not in pairs]
    counts, old_counts = Counter(map(_operation, left)), Counter(map(_operation, free))
    queues: dict[Hashable, list[Node]] = {}
    for node in reversed(free):
        queues.setdefault(_operation(node), []).append(node)
    for node in left:
        operation = _operation(node)
        if counts[operation] == old_counts[operation]:
            take(node, [queues[operation].pop()])
        else:
            take(node, [*alike(node), by_name.get(node.name)])
    return pairs
