"""Hooks on FX's own edits. They note which nodes to look at, and where new nodes come from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from torch.fx import Graph, Node
from torch.fx import traceback as fx_traceback

from .._graphs._history import Body
from .._graphs._shadow import MARK
from .._record._session import Session, guarded
from . import _plain_functions

Original = Callable[..., Any]


#: A write to any other attribute of a node is no reason to start a pass.
_CALL_ATTRIBUTES = ("op", "target", "args", "kwargs")


def _will_edit(session: Session, graph: Graph | None, nodes: Iterable[Node]) -> Body | None:
    """Returns the graph's body, if it is followed."""
    scope = session.scope
    if graph is not None and (scope is None or scope.is_compiler):
        _plain_functions.before_edit(session, graph)
    return _touch(graph, nodes)


def _touch(graph: Graph | None, nodes: Iterable[Node]) -> Body | None:
    body: Body | None = getattr(graph, MARK, None)
    if body is not None:
        if body.history.before_edit is not None:
            body.history.before_edit()
        body.history.touched.update(dict.fromkeys(nodes))
    return body


def create_node(
    session: Session, original: Original, graph: Graph, /, *args: Any, **kw: Any
) -> Any:
    body = _will_edit(session, graph, ())
    node = original(graph, *args, **kw)
    if body is not None:
        body.history.touched[node] = None
    elif getattr(fx_traceback, "current_meta", None):
        _note_traced(session, node)
    return node


@guarded
def _note_traced(session: Session, node: Node) -> None:
    sources = fx_traceback.current_meta.get("from_node")
    if sources and hasattr(sources[-1], "graph_id"):
        session.lineage.traced(node, sources[-1])


def node_copy(
    session: Session, original: Original, graph: Graph, node: Node, /, *args: Any, **kw: Any
) -> Any:
    copy = original(graph, node, *args, **kw)
    _note_copied(session, copy, node)
    return copy


@guarded
def _note_copied(session: Session, copy: Node, node: Node) -> None:
    session.lineage.copied(copy, node)


def erase_node(
    session: Session, original: Original, graph: Graph, node: Node, /, *args: Any, **kw: Any
) -> Any:
    if isinstance(node, Node):
        _will_edit(session, graph, (node,))
    return original(graph, node, *args, **kw)


def set_attribute(
    session: Session, original: Original, node: Node, name: str, /, *args: Any, **kw: Any
) -> Any:
    graph = getattr(node, "graph", None)
    body = getattr(graph, MARK, None)
    if body is None or node in body.shadows:
        if name in _CALL_ATTRIBUTES:
            _will_edit(session, graph, (node,))
        elif body is not None:
            _touch(graph, (node,))
    return original(node, name, *args, **kw)


def edit_node(session: Session, original: Original, node: Node, /, *args: Any, **kw: Any) -> Any:
    _will_edit(session, node.graph, (node,))
    return original(node, *args, **kw)


def edit_users(session: Session, original: Original, node: Node, /, *args: Any, **kw: Any) -> Any:
    _will_edit(session, node.graph, node.users)
    return original(node, *args, **kw)


def move_node(
    session: Session, original: Original, place: Node, node: Node, /, *args: Any, **kw: Any
) -> Any:
    graph = getattr(node, "graph", None)
    if graph is not None and node._prev is not node:  # else it is new, and takes its first place
        body = _will_edit(session, graph, ())
        if body is not None and node in body.shadows:
            body.history.reordered = True
    return original(place, node, *args, **kw)
