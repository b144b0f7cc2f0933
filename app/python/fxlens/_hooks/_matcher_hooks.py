"""Hooks on Inductor's pattern matcher: firings and misses."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from torch.fx import Graph, Node

from .._record import _code, _counters
from .._record._misses import Attempt, Misses
from .._record._patterns import Rule, is_anchored_at, tell_apart
from .._record._scopes import Scope
from .._record._session import Session, guarded
from .._record._stack import frames, running_tracers

Original = Callable[..., Any]


class _SetRun:
    """One `PatternMatcherPass.apply`. Its loop is followed from the calls that it makes."""

    def __init__(self, session: Session, misses: Misses, entries: list[Any]) -> None:
        self._session, self.misses = session, misses
        self._entries: dict[int, list[tuple[Any, Rule]]] = {}
        for entry in entries:
            self._entries.setdefault(id(entry.pattern), []).append((entry, session.rule_of(entry)))
        self._turns: dict[int, tuple[Node, int]] = {}
        self._checks: dict[int, tuple[Any, Any]] = {}
        self._checking: Attempt | None = None
        self.left_out = 0

    @guarded
    def matched(self, pattern: Any, node: Node, result: Any) -> None:
        attempt = self._checking
        if attempt is not None:
            if attempt.rule.kind == "replacement" and node is attempt.anchor and not attempt.second:
                attempt.second = pattern, result
                if result:
                    self._watch(attempt)
            return
        entries = self._entries.get(id(pattern))
        if entries is None or self._session.thread.in_rule:
            return
        turn = 0
        if len(entries) > 1:  # rules may share a pattern, and each tries it in its turn
            last, turn = self._turns.get(id(pattern), (None, 0))
            turn = min(turn + 1, len(entries) - 1) if last is node else 0
            self._turns[id(pattern)] = node, turn
        entry, rule = entries[turn]
        self.misses.tried(rule, node, result)
        if result and id(entry) not in self._checks:
            self._checks[id(entry)] = entry, entry.extra_check
            entry.extra_check = functools.partial(self._check, entry.extra_check)

    @guarded
    def skipped(self, node: Node) -> None:
        """Tries the user's rules where the matcher will not, to learn what they lose by that."""
        if self._session.thread.in_rule:
            return
        for entries in self._entries.values():
            for entry, rule in entries:
                if rule.is_users and is_anchored_at(entry.pattern, node):
                    entry.pattern.match(node)

    def _watch(self, attempt: Attempt) -> None:
        if attempt.rule.check_code and self.misses.would_keep(attempt) and sys.getprofile() is None:
            sys.setprofile(attempt.watch_check)

    def _check(self, check: Original, match: Any) -> Any:
        # The result may be symbolic, so it is not looked at: a refusal is a check with no firing.
        attempt, thread = self.misses.latest, self._session.thread
        if attempt is None or attempt.result is not match:
            return check(match)
        attempt.checked, self._checking = True, attempt
        thread.in_rule += 1
        if attempt.rule.kind != "replacement":
            self._watch(attempt)
        try:
            return check(match)
        except BaseException:
            guarded(self.misses.settle)(attempt.rule)
            raise
        finally:
            attempt.check_ended()
            thread.in_rule -= 1
            self._checking = None

    def restore_checks(self) -> None:
        for entry, check in self._checks.values():
            entry.extra_check = check


def _variable_naming(thing: Any, rules: list[Rule], caller: FrameType) -> str | None:
    files = {rule.code.co_filename for rule in rules if rule.code}
    loaded = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    modules = [module for module in loaded if vars(module).get("__file__") in files]
    for namespace in [caller.f_globals, *map(vars, modules)]:
        for name, value in list(namespace.items()):
            if value is thing:
                return str(name)
    return None


@guarded
def _begin_set(session: Session, patterns: Any, given: Any) -> Scope | None:
    thread, around = session.thread, session.scope
    slot, thread.slot = thread.slot, None
    entries = list({id(e): e for each in patterns.patterns.values() for e in each}.values())
    if not entries:
        return None
    users = [rule for rule in map(session.rule_of, entries) if rule.is_users]
    guarded(tell_apart)(users)
    name = patterns.pass_name
    if not name and slot and "custom" not in slot:
        name = slot
    caller = next(frame for frame in frames() if not _code.is_ours(frame.f_code))
    enclosing = around.name if around is not None else None
    if not name and (users or not enclosing):
        name = _variable_naming(patterns, users, caller)
    name = str(name or slot or enclosing or caller.f_code.co_name)
    slot = slot if slot != name else None
    scope = session.begin_pass(given, name, None, slot, users, can_skip=True)
    if scope is not None and scope.misses is not None:
        scope.matching = guarded(_SetRun)(session, scope.misses, entries)
    return scope


def pattern_set(
    session: Session, original: Original, patterns: Any, given: Any, /, *args: Any, **kw: Any
) -> Any:
    scope = _begin_set(session, patterns, given)
    with session.running(scope):
        if scope is not None and scope.is_skipped:
            return 0
        run = scope.matching if scope is not None else None
        try:
            count = original(patterns, given, *args, **kw)
        finally:
            if run is not None:
                run.restore_checks()
        # A caller may go on until nothing fires.
        return count - run.left_out if run is not None and run.left_out else count


def match(
    session: Session, original: Original, pattern: Any, node: Node, /, *args: Any, **kw: Any
) -> Any:
    result = original(pattern, node, *args, **kw)
    scope = session.scope
    if scope is not None and isinstance(scope.matching, _SetRun):
        scope.matching.matched(pattern, node, result)
    return result


def unsupported(session: Session, original: Original, node: Node, /, *args: Any, **kw: Any) -> Any:
    skips = original(node, *args, **kw)
    if skips and session.scope is not None and isinstance(session.scope.matching, _SetRun):
        session.scope.matching.skipped(node)
    return skips


@guarded
def _begin_firing(session: Session, entry: Any, graph: Graph) -> tuple[Scope, Rule] | None:
    scope, body = session.scope, session.body(graph)
    if body is None:
        return None
    rule = session.rule_of(entry)
    if scope is not None and scope.body is body and isinstance(scope.matching, _SetRun):
        scope.matching.misses.settle(rule)
        return scope, rule
    session.step_so_far(body)
    in_scope = scope is not None and scope.body is not None and scope.body.history is body.history
    return (scope if scope is not None and in_scope else Scope(body, None)), rule


def firing(
    session: Session,
    original: Original,
    entry: Any,
    found: Any,
    graph: Graph,
    node: Node,
    /,
    *args: Any,
    **kw: Any,
) -> Any:
    begun, thread = _begin_firing(session, entry, graph), session.thread
    matched = getattr(found, "nodes", ())
    keys = begun and session.may_fire(*begun, node, matched)
    if begun is not None and keys is False:
        if isinstance(begun[0].matching, _SetRun):
            begun[0].matching.left_out += 1
            guarded(_counters.uncount_firing)(len(matched))
        return None
    thread.in_rule += 1
    try:
        result = original(entry, found, graph, node, *args, **kw)
    finally:
        thread.in_rule -= 1
        if begun is not None:
            session.fired(*begun, node, matched, **(keys or {}))
    if begun is not None or "lazy_init" not in running_tracers():  # that one resets the counter
        thread.firings += 1
    return result
