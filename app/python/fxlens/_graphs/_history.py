"""Follows one graph and its subgraphs through their passes."""

from __future__ import annotations

import itertools
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import torch
from torch.fx import Graph, GraphModule, Node

from .._format._encoding import Encoder, value_of
from .._format._writer import Record
from ._diff import Diff, Edit
from ._facts import Facts
from ._heritage import Heritage, heritage_of_pieces
from ._pairing import pair_nodes
from ._shadow import MARK, Shadow, ShadowGraph, Storages


class Body(ShadowGraph):
    """One `fx.Graph` of a history."""

    def __init__(self, history: History, number: int, name: str, graph: Graph) -> None:
        super().__init__(number, name, graph)
        self.history = history


def body_of(graph: Any) -> Body | None:
    return getattr(graph, MARK, None)


class Ancestor(NamedTuple):
    """The recorded node that another was copied or traced from."""

    graph: int
    state: int
    node: int
    heritage: Heritage


class Lineage:
    """Knows the ancestors of nodes in graphs that are not followed yet."""

    def __init__(self) -> None:
        self._ancestors: weakref.WeakKeyDictionary[Node, Ancestor] = weakref.WeakKeyDictionary()
        #: By `id(graph)`, which is how PyTorch's tracing names a graph.
        self.bodies: weakref.WeakValueDictionary[int, Body] = weakref.WeakValueDictionary()

    def of(self, node: Node) -> Ancestor | None:
        return self._ancestors.get(node)

    def descends(
        self, node: Node, history: History, shadow: Shadow, piece: Heritage | None = None
    ) -> None:
        heritage = history.heritage if piece is None else piece
        self._ancestors[node] = Ancestor(history.id, history.state, shadow.id, heritage)

    def copied(self, copy: Node, original: Node) -> None:
        body = self.bodies.get(id(original.graph))
        if body is not None and original in body.shadows:
            self.descends(copy, body.history, body.shadows[original])
        elif original in self._ancestors:
            self._ancestors[copy] = self._ancestors[original]

    def traced(self, node: Node, source: Any) -> None:
        """`source` is PyTorch's NodeSource for the node that an Interpreter is running."""
        body = self.bodies.get(source.graph_id)
        if body is not None and source.name in body.names:
            self.descends(node, body.history, body.names[source.name])


class Numbering:
    """Hands out the ids of nodes and subgraphs. A graph sent to the server has its own."""

    def __init__(self, next_node: int = 0, next_subgraph: int = 0) -> None:
        self.given: dict[Node | Graph, int] = {}
        self.nodes, self.subgraphs = itertools.count(next_node), itertools.count(next_subgraph)

    def take(self, thing: Node | Graph, fresh: Iterator[int]) -> int:
        return self.given.pop(thing) if thing in self.given else next(fresh)


class Observer(Protocol):
    """Keeps a history's live objects, where the file keeps their spelling."""

    def read(self, node: Node, shadow: Shadow) -> None: ...
    def started(self, snapshot: Record) -> None: ...
    def has_new_attributes(self) -> bool: ...
    def stepped(self, edits: list[Edit], is_users: bool, outermost: int | None) -> None: ...


class History:
    def __init__(
        self,
        number: int,
        graph: Graph,
        encoder: Encoder,
        lineage: Lineage,
        phase: str | None = None,
        numbering: Numbering | None = None,
    ) -> None:
        self.id, self.encoder, self.lineage, self.phase = number, encoder, lineage, phase
        self._numbering = numbering or Numbering()
        self.state = 0
        self.closed = False
        self.heritage = Heritage()
        self.is_pattern = False
        self.storages = Storages()
        self.has_fractions = False
        self._replacements: dict[Any, Any] = {}  # the ShapeEnv's own
        self._settled = 0
        self._facts = Facts()
        self._shape_env: Any = None
        # The edit hooks keep these, as a shortcut for the comparison after a firing.
        self.touched: dict[Node, None] = {}
        self.reordered = False
        self.before_edit: Callable[[], None] | None = None
        self.observer: Observer | None = None
        owner = graph.owning_module
        self.root = self._body("GraphModule" if owner is None else type(owner).__name__, graph)

    def _body(self, name: str, graph: Graph) -> Body:
        body = Body(self, self._numbering.take(graph, self._numbering.subgraphs), name, graph)
        self._mark(body)
        return body

    def _mark(self, body: Body) -> None:
        body.mark()
        self.lineage.bodies[id(body.graph)] = body

    def _unmark(self, body: Body) -> None:
        body.unmark()
        if self.lineage.bodies.get(id(body.graph)) is body:
            del self.lineage.bodies[id(body.graph)]

    def close(self) -> None:
        self.closed = True
        self.before_edit = None
        for body in self.root.with_descendants():
            self._unmark(body)

    def hand_over_pieces(self) -> None:
        """Ends the history of a graph that was split. Each piece goes on as a graph of its own."""
        pieces = self.root.children
        for node, shadow in self.root.shadows.items():
            self.lineage.descends(node, self, shadow)
        graphs = {name: piece.graph for name, piece in pieces.items()}
        for name, heritage in heritage_of_pieces(self.root.graph, graphs).items():
            for node, shadow in pieces[name].shadows.items():
                self.lineage.descends(node, self, shadow, heritage)
        self.close()

    def origin_of(self, node: Node) -> int | None:
        return self.encoder.origin(node, self.phase, self.heritage.name_of(node))

    def node_id(self, node: Node) -> int:
        return self._numbering.take(node, self._numbering.nodes)

    def call_was_read(self, node: Node, shadow: Shadow) -> None:
        self._facts.note(node, shadow.body is self.root)
        if self.observer is not None:
            self.observer.read(node, shadow)

    def read_value(self, node: Node, shadow: Shadow) -> None:
        wishes, claimed = iter(shadow.storages), []

        def claim(address: int) -> int:
            claimed.append(self.storages.claim(address, next(wishes, None)))
            return claimed[-1]

        shadow.value = self.encoder.value(value_of(node), claim)
        shadow.storages = claimed

    def new_facts(self) -> Record:
        """The own part of a `facts` record, which is empty if there is nothing new."""
        if self._shape_env is not None:
            self._facts.note_guards(self._shape_env, self.encoder.expression)
        return self._facts.take()

    def snapshot(self) -> Record:
        """The `graph` record's own part. To be called once, first."""
        size = next(self._input_sizes(), None)
        self._shape_env = getattr(size, "shape_env", None)
        self._replacements = getattr(self._shape_env, "replacements", {})
        diff = Diff(self)
        self._compare_all(diff)
        of_root = [each for each in map(self.lineage.of, self.root.shadows) if each]
        votes = Counter((each.graph, each.state) for each in of_root)
        source = votes.most_common(1)[0][0] if votes else None
        heritage = next((each.heritage for each in of_root if each[:2] == source), Heritage())
        with torch._C.DisableTorchFunction():
            self.heritage = heritage.with_inputs(self.root.graph.find_nodes(op="placeholder"))
            read = diff.read_new_nodes()

        bodies = self.root.with_descendants()
        parents: dict[ShadowGraph, int] = {
            child: body.id for body in bodies for child in body.children.values()
        }
        nodes: dict[ShadowGraph, list[Any]] = {body: [] for body in bodies}
        for node, shadow, form in read:
            ancestor = self.lineage.of(node)
            derived = ancestor and source and ancestor.graph == source[0]
            nodes[shadow.body].append([*form, [ancestor.node]] if ancestor and derived else form)
        return {
            "from": source and {"graph": source[0], "after": source[1]},
            "hints": self._hints() or None,
            "subgraphs": [
                {"id": body.id, "parent": parents.get(body), "name": body.name, "nodes": forms}
                for body, forms in nodes.items()
            ],
        }

    def _input_sizes(self) -> Iterator[Any]:
        """The SymNodes among them."""
        for node in self.root.graph.find_nodes(op="placeholder"):
            value = value_of(node)
            is_tensor = isinstance(value, torch.Tensor) and not value.is_nested
            for size in value.shape if is_tensor else [value]:
                if isinstance(size, torch.SymInt) and hasattr(size.node, "shape_env"):
                    yield size.node

    def _hints(self) -> dict[str, int]:
        known = (size for size in self._input_sizes() if isinstance(size._hint, int))
        return {str(size.expr): size._hint for size in known if size.expr.is_Symbol}

    def _follow_guards(self) -> None:
        """A guard may settle a symbol, which changes the sizes of tensors that nothing touched."""
        settled = len(self._replacements)
        if settled != self._settled:
            for body in self.root.with_descendants():
                for shadow in body.shadows.values():
                    shadow.seen = ()
        self._settled = settled

    def size(self) -> int:
        return sum(len(body.shadows) for body in self.root.with_descendants())

    def catch_up(self, whole: bool) -> list[Edit]:
        """The edits since the last call. Unless `whole`, it looks only at the touched nodes."""
        diff = Diff(self)
        if whole or self.reordered or any(node.op == "get_attr" for node in self.touched):
            self._compare_all(diff)
        else:
            diff.compare_touched(self.touched)
        self.touched, self.reordered = {}, False
        with torch._C.DisableTorchFunction():
            return diff.edits()

    def _compare_all(self, diff: Diff) -> None:
        self._follow_guards()
        bodies = [self.root]
        followed = {self.root.graph}
        for body in bodies:
            if body.module is None:
                body.module = body.graph.owning_module
            elif body.module.graph is not body.graph:
                self.adopt(body, body.module)
            followed.add(body.graph)
            diff.compare_all(body)
            children = {}
            for name, module in body.submodules().items():
                if module.graph in followed:  # one module under two names
                    continue
                followed.add(module.graph)
                child = body.children.pop(name, None)
                if child is None:
                    child = self._body(name, module.graph)
                    diff.open_subgraph(body, child)
                child.module = module
                children[name] = child
            for child in body.children.values():
                diff.close_subgraph(child)
            body.children = children
            bodies.extend(children.values())
        self.has_fractions = False

    def adopt(self, body: Body, module: GraphModule) -> None:
        """Follows a graph that a pass built in place of the body's, so that the pass is a step."""
        body.module = module
        if module.graph is body.graph:
            return
        old = dict(sorted(body.shadows.items(), key=lambda item: item[1].rank))
        by_id = {shadow.id: node for node, shadow in old.items()}
        for node, shadow in old.items():
            self.lineage.descends(node, self, shadow)  # in case the old graph is used again

        def ancestor_of(node: Node) -> Node | None:
            ancestor = self.lineage.of(node)
            return by_id.get(ancestor.node) if ancestor and ancestor.graph == self.id else None

        pairs = pair_nodes(old, module.graph.nodes, ancestor_of)
        shadows = {node: old.pop(former) for node, former in pairs.items()}
        for shadow in shadows.values():
            shadow.seen = ()
        self._unmark(body)
        body.graph, body.shadows = module.graph, {**shadows, **old}
        self._mark(body)

    def id_of(self, node: Any) -> int | None:
        body = body_of(getattr(node, "graph", None))
        shadow = body.shadows.get(node) if body and body.history is self else None
        return shadow.id if shadow else None

    def ids_of(self, nodes: Any) -> list[int]:
        return list(dict.fromkeys(n for n in map(self.id_of, nodes) if n is not None))
