"""Hooks on FX's `replace_pattern`: firings and misses."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from torch.fx import Graph, Node

from .._record import _code
from .._record._misses import users_message
from .._record._patterns import Rule
from .._record._scopes import Scope, graph_of
from .._record._session import Session, guarded
from .._record._stack import frames

Original = Callable[..., Any]


@dataclass
class _Replacing:
    """One `replace_pattern`, which finds all its matches before it replaces any."""

    function: Any
    filters: list[Any]
    rule: Rule | None = None
    #: Each with the miss that it is, unless it gets replaced.
    matches: dict[Node, dict[str, Any]] = field(default_factory=dict)
    calls: int = 0
    #: By anchor, what the gates add to a firing's step.
    keys: dict[Node, dict[str, Any]] = field(default_factory=dict)


@guarded
def _note_pattern(session: Session, given: Any) -> None:
    """Some libraries make their patterns with the passes that they run on a model."""
    body = session.body(graph_of(given))
    if body is not None and body is body.history.root and not body.history.is_pattern:
        body.history.is_pattern = True
        session.write({"type": "facts", "graph": body.history.id, "pattern": True})


@guarded
def _begin_replacing(session: Session, given: Any, pattern: Any, filters: Any) -> Scope | None:
    around = session.scope
    name = around.name if around and around.name and _code.is_users(around.code) else None
    scope = session.begin_pass(given, name or "replace_pattern", None, can_skip=True)
    if scope is not None and scope.body is not None:
        scope.matching = _Replacing(pattern, filters if isinstance(filters, list) else [])
    return scope


def replace_pattern(
    session: Session, original: Original, given: Any, pattern: Any, /, *args: Any, **kw: Any
) -> Any:
    filters = args[1] if len(args) > 1 else kw.get("match_filters")
    scope = _begin_replacing(session, given, pattern, filters)
    _note_pattern(session, args[0] if args else kw.get("replacement"))
    with session.running(scope):
        if scope is not None and scope.is_skipped:
            return []
        if scope is not None and scope.matching is not None:
            filters = [*(filters or ()), functools.partial(_last_filter, session, scope)]
            if len(args) > 1:
                args = (args[0], filters, *args[2:])
            else:
                kw["match_filters"] = filters
        result = original(given, pattern, *args, **kw)
        _keep_refused(scope)
        return result


def _matched(nodes: dict[Node, Any], anchor: Node) -> list[Node]:
    matched = [node for part, node in nodes.items() if part.op != "placeholder"]
    return sorted(matched, key=lambda node: node is anchor)


def _last_filter(session: Session, scope: Scope, found: Any, *_graphs: Graph) -> bool:
    """The only place at which a match can be left out."""
    run, anchor = scope.matching, found.nodes_map[found.anchors[0]]
    keys = run.rule and session.may_fire(scope, run.rule, anchor, _matched(found.nodes_map, anchor))
    if keys is False:
        run.matches.pop(anchor, None)
    run.keys[anchor] = keys or {}
    return keys is not False


def _replacing(session: Session, graph: Any) -> tuple[Scope, _Replacing] | None:
    scope = session.scope
    if (
        scope
        and scope.body
        and isinstance(scope.matching, _Replacing)
        and scope.body.graph is graph
    ):
        return scope, scope.matching
    return None


@guarded
def _define_subgraph_rule(session: Session, matcher: Any, graph: Any) -> _Replacing | None:
    found = _replacing(session, graph)
    if found is None or found[1].rule is not None:
        return None
    scope, run = found
    traced = graph_of(run.function) is not None
    caller = next((frame.f_code for frame in frames() if _code.is_users(frame.f_code)), None)
    name = f"pattern in {caller.co_name}" if traced and caller else None
    rule = Rule("subgraph", run.function, next(iter(run.filters), None), matcher.pattern, name)
    if traced:
        rule.code, rule.source, rule.is_users = caller, _code.source_of(caller), bool(caller)
    run.rule = rule
    run.calls = sum(node.op not in ("placeholder", "output") for node in matcher.pattern.nodes)
    if rule.is_users:
        session.rule_id(rule, scope.name)
    return run


def subgraph_match(
    session: Session, original: Original, matcher: Any, graph: Graph, /, *args: Any, **kw: Any
) -> Any:
    _note_pattern(session, getattr(matcher, "pattern", None))
    run = _define_subgraph_rule(session, matcher, graph)
    matches = original(matcher, graph, *args, **kw)
    if run is not None:
        _note_matches(session, run, graph, matches)
    return matches


@guarded
def _note_matches(session: Session, run: _Replacing, graph: Graph, matches: list[Any]) -> None:
    body = session.body(graph)
    if body is None or run.rule is None:
        return
    history, names = body.history, " or ".join(map(_code.name_of, run.filters))
    for each in matches:
        anchor = each.nodes_map[each.anchors[0]]
        number = history.id_of(anchor)
        run.matches[anchor] = {
            "graph": history.id,
            "after": history.state,
            "anchor": number,
            "node": number,
            "fitted": run.calls,
            "total": run.calls,
            "reason": "extra_check",
            "message": f"The filter {names} refuses.",
            "source": _code.source_of(run.rule.check_code),
        }


@guarded
def _keep_refused(scope: Scope | None) -> None:
    run = scope.matching if scope else None
    if scope and scope.misses and run and run.rule and run.filters:
        scope.misses.kept.setdefault(run.rule, []).extend(run.matches.values())


def subgraph_contained(
    session: Session,
    original: Original,
    matcher: Any,
    nodes: dict[Node, Any],
    /,
    *args: Any,
    **kw: Any,
) -> Any:
    contained = original(matcher, nodes, *args, **kw)
    if not contained:
        _note_leak(session, matcher, nodes)
    return contained


@guarded
def _note_leak(session: Session, matcher: Any, nodes: dict[Node, Any]) -> None:
    anchor = nodes[matcher.pattern_anchors[0]]
    found = _replacing(session, anchor.graph)
    if found is None:
        return
    scope, run = found
    inside = {node: part for part, node in nodes.items() if part.op != "placeholder"}
    for node, part in inside.items():
        others = [user for user in node.users if user not in inside]
        if (
            others
            and part not in matcher.pattern_returning_nodes
            and scope.body
            and scope.misses
            and run.rule
        ):
            history = scope.body.history
            miss = {
                "reason": "multiple_users",
                "node": history.id_of(node),
                "culprits": history.ids_of(others),
            }
            text = users_message(node, len(part.users))
            scope.misses.keep(run.rule, anchor, run.calls, run.calls, {**miss, "message": text})
            return


def pattern_replaced(
    session: Session, original: Original, replaced: Any, /, *args: Any, **kw: Any
) -> Any:
    """`replace_pattern` makes one of these objects after each replacement."""
    result = original(replaced, *args, **kw)
    _note_replaced(session, replaced)
    return result


@guarded
def _note_replaced(session: Session, replaced: Any) -> None:
    anchor = replaced.nodes_map[replaced.anchor]
    found = _replacing(session, anchor.graph)
    if found is not None and found[1].rule is not None:
        found[1].matches.pop(anchor, None)
        matched, keys = _matched(replaced.nodes_map, anchor), found[1].keys.get(anchor, {})
        session.fired(found[0], found[1].rule, anchor, matched, **keys)
