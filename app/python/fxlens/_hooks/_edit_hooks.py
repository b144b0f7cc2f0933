"""Hooks on FX's own edits. They note which nodes to look at, and where new nodes come from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from torch.fx import Graph, Node
from torch.fx import traceback as fx_traceback

from .._graphs._history import Body
from .._graphs._shadow import MARK
from .._record._session import Session, guarded

Original = Callable[..., Any]


def _will_edit(body: Body, nodes: Iterable[Node]) -> None:
    history = body.history
    if history.before_edit is not None:
        history.before_edit()
    history.touched.update(dict.fromkeys(nodes))


def create_node(
    session: Session, original: Original, graph: Graph, /, *args: Any, **kw: Any
) -> Any:
    body = getattr(graph, MARK, None)
    if body is not None:
        _will_edit(body, ())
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
    _: Session, original: Original, graph: Graph, node: Node, /, *args: Any, **kw: Any
) -> Any:
    body = getattr(graph, MARK, None)
    if body is not None and isinstance(node, Node):
        _will_edit(body, (node,))
    return original(graph, node, *args, **kw)


def _body_around(node: Any) -> Body | None:
    return getattr(getattr(node, "graph", None), MARK, None)


def edit_node(_: Session, original: Original, node: Node, /, *args: Any, **kw: Any) -> Any:
    body = _body_around(node)
    if body is not None and node in body.shadows:
        _will_edit(body, (node,))
    return original(node, *args, **kw)


def edit_users(_: Session, original: Original, node: Node, /, *args: Any, **kw: Any) -> Any:
    body = _body_around(node)
    if body is not None:
        _will_edit(body, node.users)
    return original(node, *args, **kw)


def move_node(
    _: Session, original: Original, place: Node, node: Node, /, *args: Any, **kw: Any
) -> Any:
    body = _body_around(node)
    if body is not None and node in body.shadows:
        _will_edit(body, ())
        body.history.reordered = True
    return original(place, node, *args, **kw)
