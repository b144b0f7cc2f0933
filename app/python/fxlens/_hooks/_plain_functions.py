"""Makes a pass of a function that edits a graph with no pass manager around it.

Nothing announces such a function, so it is found on the stack at its first edit. Its pass ends when
the graph is recompiled, when other code edits a graph or begins a pass, or with the recording.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from torch.fx import Graph, GraphModule

from .._record._scopes import Scope
from .._record._session import Session, guarded
from .._record._stack import editing_frame, is_making_patterns, pass_name_of

_NOT_RUN = (
    "The function was first seen at its first edit, and may have changed weights before that. "
    "Put `fxlens.step` around it to have it run."
)
_MAY_FOLD = "It no longer reads `{}`, and may have folded that into other weights."


def _weights_of(graph: Graph) -> set[str]:
    """The constants and the modules that are in use."""
    nodes = (node for op in ("get_attr", "call_module") for node in graph.find_nodes(op=op))
    return {node.target for node in nodes if node.users}


def _is_on_its_own(session: Session, graph: Graph) -> bool:
    """A pass accounts for its own graph, and any other is its scratch. A compiler may well work on
    a copy."""
    thread = session.thread
    if thread.in_rule or (thread.scopes and not thread.scopes[-1].is_compiler):
        return False
    body = session.body(graph)
    if body is None:
        return bool(graph._root._prev.op == "output")  # else it is still being built
    return not any(each.body and each.body.history is body.history for each in thread.scopes)


class _Run:
    """From a function's first edit of a graph to its last."""

    def __init__(self, session: Session, scope: Scope, graph: Graph) -> None:
        self._session, self.scope, self.graph = session, scope, graph
        self._weights = _weights_of(graph)
        self.last_edit = scope.started

    def end(self) -> None:
        scope = self.scope
        if dropped := self._weights - _weights_of(self.graph):
            scope.unchecked = {"message": _MAY_FOLD.format(min(dropped)), "weights": True}
        elif not self._session.options.judges:
            scope.unchecked = None
        scope.started += time.perf_counter() - self.last_edit
        self._session.thread.scopes.append(scope)
        self._session.end(scope, None)


@guarded
def before_edit(session: Session, graph: Graph) -> None:
    frame = editing_frame() if _is_on_its_own(session, graph) else None
    run = session.plain_run
    if frame is None:
        if run is not None and run.graph is graph:
            session.end_plain_run()
        return
    if run is not None and run.graph is graph and run.scope.code is frame.f_code:
        run.last_edit = time.perf_counter()
        return
    if is_making_patterns():
        return
    unchecked = {"message": _NOT_RUN} if _weights_of(graph) else None
    scope = session.begin_pass(
        graph, pass_name_of(frame), None, code=frame.f_code, unchecked=unchecked
    )
    if scope is not None:
        session.thread.scopes.remove(scope)  # nothing that comes next is known to be within it
        session.plain_run = _Run(session, scope, graph)


def recompile(
    session: Session, original: Callable[..., Any], module: GraphModule, /, *args: Any, **kw: Any
) -> Any:
    if session.plain_run is not None and session.plain_run.graph is module.graph:
        session.end_plain_run()
    return original(module, *args, **kw)
