"""The state of one process's recording: the stages, passes and rules that are running."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any, Literal, TypeVar, cast

from torch.fx import Node

from .._format._writer import Record, Writer
from . import _code, _counters
from ._errors import causes_of, error_record, steers_dynamo
from ._journal import Journal, unfit_hooks
from ._misses import Misses
from ._options import RecordOptions
from ._patterns import Rule
from ._scopes import Scope, graph_of
from ._stack import frames, pass_name_of, running_tracers, takes_a_graph, takes_just_a_graph
from ._watcher import MutedThreads

#: The session that the hooks report to. Without one they only call PyTorch's own code.
active: Session | None = None

#: Up to this size, a firing of a user's rule is followed by a comparison of the whole graph, which
#: also finds what it wrote into the metadata of distant nodes.
_SMALL_GRAPH = 2000
_NEXT_STAGE = {"pre_grad": "joint", "joint": "post_grad"}

Function = TypeVar("Function", bound=Callable[..., Any])


def guarded(function: Function) -> Function:
    """A fault of the recorder becomes a note, and the function returns None."""

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            if active is not None:
                active.fault(function.__qualname__, error)
            return None

    return cast(Function, run)


class Session(Journal):
    def __init__(self, writer: Writer, options: RecordOptions | None = None) -> None:
        super().__init__(writer, options)
        #: The same in all processes of a command, and another in each run.
        self.run_id = os.urandom(16).hex()
        self.muted = MutedThreads()
        self._cache_hits = _counters.cache_hits()

    def _lost_file(self, error: OSError) -> None:
        global active
        if active is self:
            active = None
            print(f"fxlens: the recording stops here: {error}", file=sys.stderr)

    @property
    def may_use_caches(self) -> bool:
        """A graph from which something is left out must never pass for the whole one."""
        return self.options.use_caches and not self.options.skip and self.gates.ask is None

    @guarded
    def check_caches(self) -> None:
        self._cache_hits, before = _counters.cache_hits(), self._cache_hits
        if self._cache_hits > before:
            text = "PyTorch took a compiled graph from its cache, so it ran no passes on it."
            self.note("cache_hit", text, compile=_counters.compile_id())
            # A hit adds the firings of the cached compilation to PyTorch's count.
            self.thread.counted, self.thread.firings = _counters.counted_firings(), 0

    # Stages and passes

    def _push(self, scope: Scope) -> Scope:
        thread = self.thread
        if not thread.scopes:
            thread.counted, thread.firings = _counters.counted_firings(), 0
        scope.parent = self.scope
        thread.scopes.append(scope)
        self._watch_parts(scope)
        return scope

    @guarded
    def begin_stage(
        self, given: Any, stage: str | None = None, graph_name: str | None = None
    ) -> Scope | None:
        return self._push(Scope(self.follow(given, graph_name, stage), stage))

    @guarded
    def begin_pass(
        self,
        given: Any,
        name: str,
        function: Any,
        slot: str | None = None,
        rules: Sequence[Rule] = (),
        stage: str | None = None,
        code: CodeType | None = None,
        can_skip: bool = False,
        unchecked: Record | None = None,
    ) -> Scope | None:
        """With `can_skip`, the caller must not call a pass whose scope `is_skipped`."""
        stage = stage or (self.scope.stage if self.scope else None)
        body = self.follow(given, stage, stage)
        code = code or (rules[0].code if rules else _code.code_of(function))
        scope = Scope(body, stage, self.scope, name=name, function=function, code=code, slot=slot)
        scope.has_users_rules, scope.unchecked = bool(rules), unchecked
        if body is not None:
            scope.misses = Misses(body.history)
            numbers = [self.rule_id(rule, name) for rule in rules]
            self.gates.number_pass(scope, rules)
            self._write_pass(scope, self.scope, slot=slot, nth=scope.nth, rules=numbers or None)
            self._gate_pass(scope, can_skip)
        self._push(scope)
        if self.watcher is not None:
            guarded(self.watcher.pass_begins)(scope, given)
        scope.started = time.perf_counter()
        return scope

    @guarded
    def _gate_pass(self, scope: Scope, can_skip: bool) -> None:
        left_out = self.gates.before_pass(scope, can_skip)
        if left_out and can_skip:
            scope.is_skipped = True
            self.step(scope, **left_out)
        elif left_out:
            self.note("skip", f"{scope.name} cannot be left out, so it ran.", **left_out)

    @contextlib.contextmanager
    def running(self, scope: Scope | None) -> Iterator[None]:
        """Ends the scope after the block, however that ends."""
        try:
            yield
        except BaseException as error:
            self.end(scope, error)
            raise
        else:
            self.end(scope, None)

    @guarded
    def returned(self, scope: Scope | None, result: Any) -> None:
        """A pass may return another graph in place of the one that it was given."""
        graph = graph_of(result)
        if scope is not None and self.watcher is not None:
            scope.result = result
        if scope is None or scope.body is None or graph is None or graph.owning_module is None:
            return
        if scope.body.history.closed or graph is scope.body.graph:
            return
        other = self.body(graph)
        if other is not None:
            self.step_so_far(other)
            if other.history is scope.body.history:
                return
            other.history.close()
        scope.body.history.adopt(scope.body, graph.owning_module)

    @guarded
    def end(self, scope: Scope | None, error: BaseException | None) -> None:
        if scope is None:
            return
        self.end_plain_run()
        seconds = round(time.perf_counter() - scope.started, 6)
        thread = self.thread
        thread.scopes.remove(scope)
        self._write_misses(scope)
        if self.watcher is not None:
            guarded(self.watcher.pass_ends)(scope, error is not None)
        guarded(self.step)(scope)
        if error is not None:
            self.report(error, scope)
        if scope.id is not None:
            omitted = scope.misses.omitted or None if scope.misses else None
            self.write({"type": "end", "pass": scope.id, "seconds": seconds, "omitted": omitted})
            guarded(self.gates.after_pass)(scope)
        if scope.body is not None:
            scope.body.history.before_edit = None
            if scope.stage in _NEXT_STAGE and (compilation := _counters.compile_id()):
                history = scope.body.history
                source = {"graph": history.id, "after": history.state}
                self._sources[compilation, _NEXT_STAGE[scope.stage]] = source
        if scope.parent is not None:
            self._watch_parts(scope.parent)
        else:
            thread.reported.clear()
            self._check_counter(scope)

    @guarded
    def _check_counter(self, scope: Scope) -> None:
        self.check_caches()
        seen, counted = self.thread.firings, _counters.counted_firings() - self.thread.counted
        if seen != counted and "lazy_init" not in running_tracers():
            text = f"The recorder saw {seen} firings, but pattern_matcher_count rose by {counted}."
            self.note(
                "counter",
                text,
                graph=scope.body and scope.body.history.id,
                compile=_counters.compile_id(),
            )
        self._report_unfit_hooks()

    @guarded
    def report(self, error: BaseException, scope: Scope | None) -> None:
        """Writes an exception once, where it was first seen."""
        reported = self.thread.reported
        if steers_dynamo(error) or any(c is seen for c in causes_of(error) for seen in reported):
            return
        reported.append(error)
        record = error_record(error)
        while scope is not None and scope.body is None:
            scope = scope.parent
        if scope is not None and scope.body is not None:
            history = scope.body.history
            record.update({"graph": history.id, "after": history.state, "in": scope.id})
        self.write(record)
        if text := self.gates.blame():
            self.note("skip", text, graph=record.get("graph"), after=record.get("after"))

    # A user's pass that calls several others

    def _watch_parts(self, scope: Scope) -> None:
        if scope.body is not None:
            users = (
                scope.id is not None and scope.function is not None and _code.is_users(scope.code)
            )
            watch = functools.partial(self._before_edit, scope) if users else None
            scope.body.history.before_edit = watch

    @guarded
    def _before_edit(self, scope: Scope) -> None:
        if scope is not self.scope or self.thread.in_rule:
            return
        self.end_plain_run()
        part = None
        is_part = takes_a_graph if scope.is_compiler else takes_just_a_graph
        for frame in frames():
            if frame.f_code is scope.code:
                break
            if part is None and _code.is_users(frame.f_code) and is_part(frame):
                part = frame.f_code, pass_name_of(frame)
        if part != scope.part:
            self.step(scope)
            scope.part = part

    # Rules

    @guarded
    def may_fire(
        self, scope: Scope, rule: Rule, anchor: Node, matched: Sequence[Node]
    ) -> Record | Literal[False]:
        """What to pass on to `fired`. False if the firing is to be left out."""
        keys = self.gates.before_firing(scope, rule, anchor, matched)
        if keys and not keys.get("skipped"):
            return keys
        if keys:
            self.fired(scope, rule, anchor, matched, **keys)
        return False

    @guarded
    def fired(
        self, scope: Scope, rule: Rule, anchor: Node, matched: Sequence[Node], **more: Any
    ) -> None:
        if scope.body is None:
            return
        history = scope.body.history
        history.touched.update(dict.fromkeys(matched))
        unsure = any(name.startswith("torch.fx.") for name in unfit_hooks)
        self.step(
            scope,
            whole=unsure or (rule.is_users and history.size() <= _SMALL_GRAPH),
            by_user=rule.is_users,
            rule=rule.name,
            definition=self.rule_id(rule, scope.name),
            source=rule.source,
            anchor=history.id_of(anchor),
            matched=history.ids_of(matched),
            **more,
        )

    @guarded
    def _write_misses(self, scope: Scope) -> None:
        if scope.misses is None:
            return
        scope.misses.settle()
        for rule, misses in scope.misses.kept.items():
            for miss in misses:
                about = {"rule": rule.name, "definition": self.rule_id(rule, scope.name)}
                self.write({"type": "miss", "in": scope.id, **about, **miss})
