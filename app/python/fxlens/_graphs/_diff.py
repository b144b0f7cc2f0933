"""Finds the edits that take the file's graph to the live one, in an order that is valid."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Sequence
from fractions import Fraction
from operator import is_
from typing import Any, Protocol

from torch.fx import Node

from .._format._encoding import Encoder
from ._shadow import CALL, ORIGIN, VALUE, Shadow, ShadowGraph, Storages, fingerprint

Edit = list[Any]


class Followed(Protocol):
    """What a comparison needs of a history."""

    encoder: Encoder
    storages: Storages
    has_fractions: bool

    @property
    def root(self) -> ShadowGraph: ...
    def node_id(self, node: Node) -> int: ...
    def origin_of(self, node: Node) -> int | None: ...
    def read_value(self, node: Node, shadow: Shadow) -> None: ...
    def call_was_read(self, node: Node, shadow: Shadow) -> None: ...


def _longest_ascending(shadows: Sequence[Shadow]) -> set[Shadow]:
    """The nodes that can stay where they are."""
    ranks: list[int | Fraction] = []
    tails: list[Shadow] = []
    previous: dict[Shadow, Shadow] = {}
    for shadow in shadows:
        length = bisect.bisect_left(ranks, shadow.rank)
        if length:
            previous[shadow] = tails[length - 1]
        ranks[length : length + 1], tails[length : length + 1] = [shadow.rank], [shadow]
    kept = set()
    last = tails[-1] if tails else None
    while last is not None:
        kept.add(last)
        last = previous.get(last)
    return kept


def _same(left: Any, right: Any, any_nodes: bool = False) -> bool:
    """Of encoded arguments. Unlike `==`, it tells 1 from 1.0 and True, and 0.0 from -0.0."""
    if type(left) is not type(right):
        return False
    if isinstance(left, list):
        return len(left) == len(right) and all(_same(a, b, any_nodes) for a, b in zip(left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and (
            (any_nodes and "n" in left) or all(_same(left[k], right[k], any_nodes) for k in left)
        )
    return repr(left) == repr(right) if isinstance(left, float) else bool(left == right)


class Diff:
    """One comparison. It brings the shadows up to date as it goes."""

    def __init__(self, history: Followed) -> None:
        self._history = history
        self._encoder = history.encoder
        self._opening: list[Edit] = []
        self._closing: list[Edit] = []
        self._new: list[tuple[Node, Shadow, Shadow | None]] = []  # with the node that it precedes
        self._suspects: dict[Node, Shadow] = {}
        self._gone: list[Shadow] = []
        self._rewired: set[Node] = set()

    def compare_all(self, body: ShadowGraph) -> None:
        shadows = body.shadows
        nodes = list(body.graph.nodes)
        known: list[Shadow] = []
        waiting: list[Node] = []
        runs: list[tuple[list[Node], Shadow | None]] = []
        ordered = True
        for node in nodes:
            shadow = shadows.get(node)
            if shadow is None:
                waiting.append(node)
                continue
            if waiting:
                runs.append((waiting, shadow))
                waiting = []
            if known and shadow.rank < known[-1].rank:
                ordered = False
            known.append(shadow)
            if not shadow.seen or not all(map(is_, shadow.seen, fingerprint(node))):
                self._suspects[node] = shadow
        if waiting:
            runs.append((waiting, None))

        if len(known) < len(shadows):
            alive = set(nodes)
            self._remove(body, [node for node in shadows if node not in alive])
        if not ordered:
            self._move(known)
        for run, before in runs:
            self._add(body, run, before)
        if runs or not ordered or self._history.has_fractions:
            for rank, node in enumerate(nodes):
                shadows[node].rank = rank

    def compare_touched(self, touched: Iterable[Node]) -> None:
        """Right only if no known node has moved."""
        bodies = {body.graph: body for body in self._history.root.with_descendants()}
        for node in touched:
            body = bodies.get(node.graph)
            if body is None:
                continue
            shadow = body.shadows.get(node)
            if node._erased:
                self._remove(body, [node] if shadow else [])
            elif shadow is None:
                self._add_around(body, node)
            elif shadow.seen:  # else it was added a moment ago
                self._suspects[node] = shadow

    def open_subgraph(self, parent: ShadowGraph, body: ShadowGraph) -> None:
        self._opening.append(["insert_subgraph", body.id, parent.id, body.name])

    def close_subgraph(self, body: ShadowGraph) -> None:
        for each in reversed(body.with_descendants()):
            self._remove(each, list(each.shadows))
            self._closing.append(["erase_subgraph", each.id])
            each.unmark()

    def _remove(self, body: ShadowGraph, nodes: list[Node]) -> None:
        self._gone.extend(body.shadows.pop(node) for node in nodes)
        for node in nodes:  # FX erases no node that has users, but a pass can get round that
            self._rewired.update(node.users)

    def _move(self, known: list[Shadow]) -> None:
        kept = _longest_ascending(known)
        before = None
        for shadow in reversed(known):
            if shadow not in kept:
                self._opening.append(["move", shadow.id, before])
            before = shadow.id

    def _add(self, body: ShadowGraph, nodes: list[Node], before: Shadow | None) -> None:
        for node in nodes:
            shadow = body.shadows[node] = Shadow(self._history.node_id(node), body)
            self._new.append((node, shadow, before))

    def _add_around(self, body: ShadowGraph, node: Node) -> None:
        """Adds the whole run of new nodes that this one is in."""
        root, shadows = body.graph._root, body.shadows
        while node._prev is not root and node._prev not in shadows:
            node = node._prev
        after, run = shadows.get(node._prev), []
        while node is not root and node not in shadows:
            run.append(node)
            node = node._next
        before = shadows.get(node)
        self._add(body, run, before)
        low = after.rank if after else (before.rank if before else 0) - 1
        gap = Fraction(before.rank - low if before else 1) / (len(run) + 1)
        for position, each in enumerate(run, 1):
            shadows[each].rank = low + gap * position
        self._history.has_fractions = True

    def edits(self) -> list[Edit]:
        for body in self._history.root.with_descendants() if self._rewired else ():
            for node in self._rewired & body.shadows.keys():
                if body.shadows[node].seen:
                    body.shadows[node].seen = ()
                    self._suspects[node] = body.shadows[node]

        stale = {node: self._stale_parts(node, each) for node, each in self._suspects.items()}
        for shadow in [*self._gone, *(s for n, s in self._suspects.items() if VALUE in stale[n])]:
            self._history.storages.release(shadow.storages)
        changes: list[Edit] = []
        for node, shadow in self._suspects.items():
            changes += self._changes(node, shadow, stale[node])
        inserts = self._inserts()
        return [*self._opening, *inserts, *changes, *self._erasures(), *self._renames()]

    @staticmethod
    def _stale_parts(node: Node, shadow: Shadow) -> list[slice]:
        now, seen = fingerprint(node), shadow.seen
        parts = (CALL, VALUE, ORIGIN)
        return [part for part in parts if not seen or not all(map(is_, seen[part], now[part]))]

    def _changes(self, node: Node, shadow: Shadow, stale: list[slice]) -> list[Edit]:
        edits: list[Edit] = []
        if CALL in stale:
            call, inputs = shadow.call, shadow.inputs
            self._read_call(node, shadow)
            if not _same(call, shadow.call, any_nodes=True):
                edits.append(["call", shadow.id, *shadow.call])
            else:
                pairs = enumerate(zip(inputs, shadow.inputs))
                edits += [["input", shadow.id, i, new.id] for i, (old, new) in pairs if old != new]
        if VALUE in stale:
            value = shadow.value
            self._history.read_value(node, shadow)
            if value != shadow.value:
                edits.append(["value", shadow.id, shadow.value])
        if ORIGIN in stale:
            origin, shadow.origin = shadow.origin, self._history.origin_of(node)
            if origin != shadow.origin:
                edits.append(["origin", shadow.id, shadow.origin])
        shadow.seen = fingerprint(node)
        return edits

    def _read_call(self, node: Node, shadow: Shadow) -> None:
        inputs: list[Shadow] = []

        def mention(other: Node) -> Any:
            found = shadow.body.shadows.get(other)
            if found is None:  # erased, or of another graph
                return {"py": other.name}
            inputs.append(found)
            return {"n": found.id}

        encoder = self._encoder
        args = [encoder.argument(given, mention) for given in node._args]
        kwargs: list[Any] = []
        for name, given in node._kwargs.items():
            kwargs += [name, encoder.argument(given, mention)]
        shadow.call = [encoder.target(node.op), encoder.target(node.target), args, kwargs]
        shadow.inputs = inputs
        self._history.call_was_read(node, shadow)

    def read_new_nodes(self) -> list[tuple[Node, Shadow, list[Any]]]:
        """Each with its form in the file."""
        read = []
        for node, shadow, _ in self._new:
            self._read_call(node, shadow)
            self._history.read_value(node, shadow)
            shadow.origin = self._history.origin_of(node)
            shadow.seen = fingerprint(node)
            self._name(shadow, node.name)
            read.append(
                (node, shadow, [shadow.id, shadow.name, *shadow.call, shadow.value, shadow.origin])
            )
        return read

    def _inserts(self) -> list[Edit]:
        inserts: list[Edit] = []
        completions: list[Edit] = []
        absent = {shadow for _, shadow, _ in self._new}
        for (_, shadow, form), (_, _, before) in zip(self.read_new_nodes(), self._new):
            if not absent.isdisjoint(shadow.inputs):  # a pass may leave the graph unsorted
                form[4:6] = [[], []]
                completions.append(["call", shadow.id, *shadow.call])
            absent.remove(shadow)
            inserts.append(["insert", shadow.body.id, before and before.id, form])
        return inserts + completions

    def _erasures(self) -> list[Edit]:
        self._gone.sort(key=lambda shadow: shadow.rank, reverse=True)
        detachments: list[Edit] = []
        erased: set[Shadow] = set()
        for shadow in self._gone:
            erased.add(shadow)
            if not erased.isdisjoint(shadow.inputs):
                detachments.append(["call", shadow.id, *shadow.call[:2], [], []])
            del shadow.body.names[shadow.name]
        return [*detachments, *(["erase", shadow.id] for shadow in self._gone), *self._closing]

    @staticmethod
    def _name(shadow: Shadow, wish: str) -> None:
        """Makes do with another name while the wish is taken."""
        names = shadow.body.names
        if names.get(shadow.name) is shadow:
            del names[shadow.name]
        while wish in names:
            wish = f"{wish}_{shadow.id}"
        shadow.name, names[wish] = wish, shadow

    def _renames(self) -> list[Edit]:
        candidates = [*self._suspects.items(), *((node, shadow) for node, shadow, _ in self._new)]
        edits: list[Edit] = []
        # The first round frees every old name, and the second takes those that were not free yet.
        for _ in range(2):
            candidates = [(node, shadow) for node, shadow in candidates if node.name != shadow.name]
            for node, shadow in candidates:
                name = shadow.name
                self._name(shadow, node.name)
                if shadow.name != name:
                    edits.append(["rename", shadow.id, shadow.name])
        return edits
