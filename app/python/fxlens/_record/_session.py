"""The state of one process's recording: its graphs, and the stages and passes that are running."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any, Literal, TypeVar, cast

from torch.fx import Graph, Node

from .._format._encoding import Encoder
from .._format._writer import Record, Writer
from .._graphs._history import Body, History, Lineage, Numbering, body_of
from . import _code, _counters
from ._errors import causes_of, error_record, steers_dynamo
from ._gates import Gates
from ._misses import Misses
from ._options import RecordOptions
from ._patterns import Rule
from ._scopes import Scope, ThreadState, graph_of
from ._stack import frames, pass_name_of, running_tracers, takes_just_a_graph
from ._watcher import MutedThreads, Watcher

#: The session that the hooks report to. Without one they only call PyTorch's own code.
active: Session | None = None
#: The hooks that do not fit this PyTorch, each with a sentence on it.
unfit_hooks: dict[str, str] = {}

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


class Session:
    def __init__(self, writer: Writer, options: RecordOptions | None = None) -> None:
        self.options = options or RecordOptions()
        self.writer, self.encoder, self.lineage = writer, Encoder(writer), Lineage()
        self.watcher: Watcher | None = None
        self.muted = MutedThreads()
        self.gates = Gates(self.options.skip)
        #: The same in all processes of a command, and another in each run.
        self.run_id = os.urandom(16).hex()
        self._lock = threading.RLock()
        self._local = threading.local()
        self._histories: weakref.WeakSet[History] = weakref.WeakSet()
        self._graph_ids, self._pass_ids, self._rule_ids = (itertools.count() for _ in range(3))
        self._rules: dict[int, tuple[Any, Rule]] = {}
        #: By compile id and stage: the source of a graph whose nodes do not name theirs.
        self._sources: dict[tuple[str | None, str | None], Record] = {}
        self._said: set[str] = set()
        self._takes_graphs = True
        #: None once it is closed. A pass may outlast that, or be forked into another process.
        self._process: int | None = os.getpid()
        self._cache_hits = _counters.cache_hits()

    @property
    def thread(self) -> ThreadState:
        try:
            return cast(ThreadState, self._local.state)
        except AttributeError:
            state = self._local.state = ThreadState()
            return state

    @property
    def scope(self) -> Scope | None:
        scopes = self.thread.scopes
        return scopes[-1] if scopes else None

    @property
    def is_open(self) -> bool:
        return self._process == os.getpid()

    @property
    def may_use_caches(self) -> bool:
        """A graph from which something is left out must never pass for the whole one."""
        return self.options.use_caches and not self.options.skip and self.gates.ask is None

    def close(self) -> None:
        self._process = None
        for history in list(self._histories):
            history.close()

    def write(self, record: Record) -> None:
        global active
        with self._lock:
            if self._process != os.getpid():
                return
            try:
                self.writer.write(record)
            except OSError as error:
                self._process = None
                if active is self:
                    active = None
                    print(f"fxlens: the recording stops here: {error}", file=sys.stderr)

    def note(self, kind: str, text: str, **more: Any) -> None:
        self.write({"type": "note", "kind": kind, "text": text, **more})

    def fault(self, where: str, error: Exception) -> None:
        if os.environ.get("FXLENS_DEBUG"):
            traceback.print_exception(type(error), error, error.__traceback__)
        if where not in self._said:
            self._said.add(where)
            self.note("recorder", f"The recorder failed in {where}, and went on: {error!r}")

    def _report_unfit_hooks(self) -> None:
        for name in [name for name in unfit_hooks if name not in self._said]:
            self._said.add(name)
            self.note("hook", unfit_hooks[name])

    @guarded
    def check_caches(self) -> None:
        self._cache_hits, before = _counters.cache_hits(), self._cache_hits
        if self._cache_hits > before:
            text = "PyTorch took a compiled graph from its cache, so it ran no passes on it."
            self.note("cache_hit", text, compile=_counters.compile_id())
            # A hit adds the firings of the cached compilation to PyTorch's count.
            self.thread.counted, self.thread.firings = _counters.counted_firings(), 0

    # Graphs

    def body(self, graph: Graph | None) -> Body | None:
        """If this session follows the graph."""
        body = body_of(graph)
        return body if body and body.history.encoder is self.encoder else None

    def follow_known(self, graph: Graph, numbering: Numbering, storages: dict[int, int]) -> None:
        """Follows a graph that the reader has already, as graph 0, and no other from now on."""
        history = History(0, graph, self.encoder, self.lineage, numbering=numbering)
        history.storages.reserve(storages)
        history.snapshot()
        self._histories.add(history)
        self._takes_graphs = False

    def _follow(self, graph: Graph, name: str | None, stage: str | None) -> Body:
        phase = name if name in ("forward", "backward") else None
        history = History(-1, graph, self.encoder, self.lineage, phase)
        self._histories.add(history)
        with self._lock:
            try:
                history.observer = self.watcher.follows(history) if self.watcher else None
                snapshot = history.snapshot()
                if history.observer is not None:
                    history.observer.started(snapshot)
            except BaseException:
                history.close()
                raise
            history.id, compilation = next(self._graph_ids), _counters.compile_id()
            snapshot["from"] = snapshot["from"] or self._sources.get((compilation, stage))
            about = {
                "id": history.id,
                "name": name or history.root.name,
                "stage": stage,
                "compile": compilation,
            }
            self.write({"type": "graph", **about, **snapshot})
            self._write_facts(history)
        return history.root

    @guarded
    def _write_facts(self, history: History) -> None:
        if facts := history.new_facts():
            self.write({"type": "facts", "graph": history.id, **facts})

    def step(self, scope: Scope, whole: bool = True, by_user: bool = False, **firing: Any) -> None:
        """Writes what has changed as a step of the scope. A firing is a step even with no edits."""
        if scope.body is None or scope.body.history.closed:
            return
        history = scope.body.history
        with self._lock:
            touched = history.touched
            try:
                edits = history.catch_up(whole)
            except BaseException:
                history.close()  # its shadows are half updated; the next pass starts another
                raise
            self._write_facts(history)
            if not firing:
                self.gates.note_change(history, touched, edits)
            observer = history.observer
            rebinds = observer is not None and whole and observer.has_new_attributes()
            if not edits and not firing and not rebinds:
                return
            part = self._part_scope(scope) if scope.part and not firing else None
            owner = part or scope
            step = {"type": "step", "graph": history.id, "in": owner.id, "stage": scope.stage}
            step.update(
                {"pass": owner.name or "between passes", "source": _code.source_of(owner.code)}
            )
            self.write({**step, **firing, "edits": edits})
            history.state += 1
            if observer is not None:
                passes = scope.passes()
                by_user = by_user or (not firing and any(each.is_users() for each in passes))
                # A backend is a pass too, but the stages inside it must each make sense.
                inner = [each.id for each in passes if each.slot != "backend"]
                observer.stepped(edits, by_user, inner[-1] if inner else scope.id)
            if part:
                self.write({"type": "end", "pass": part.id, "seconds": 0})

    def step_so_far(self, body: Body) -> None:
        """Gives the changes so far to the innermost scope that works on the graph."""
        for scope in reversed(self.thread.scopes):
            if scope.body and scope.body.history is body.history:
                self.step(scope)
                scope.part = None
                return
        self.step(Scope(body, self.scope.stage if self.scope else None))

    def follow(self, given: Any, name: str | None, stage: str | None) -> Body | None:
        """Brings the graph up to date, or starts to follow it. None for a scratch graph."""
        graph = graph_of(given)
        body = self.body(graph)
        if body is not None:
            self.step_so_far(body)
        if graph is None or (body is not None and not body.history.closed):
            return body
        if self.thread.in_rule or running_tracers():
            return None
        for scope in reversed(self.thread.scopes):  # it may be a subgraph that a pass has just made
            if scope.body is not None:
                self.step_so_far(scope.body)
                break
        self._report_unfit_hooks()
        return self.body(graph) or (
            self._follow(graph, name, stage) if self._takes_graphs else None
        )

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
    ) -> Scope | None:
        """With `can_skip`, the caller must not call a pass whose scope `is_skipped`."""
        stage = stage or (self.scope.stage if self.scope else None)
        body = self.follow(given, stage, stage)
        code = code or (rules[0].code if rules else _code.code_of(function))
        scope = Scope(body, stage, self.scope, name=name, function=function, code=code, slot=slot)
        scope.has_users_rules = bool(rules)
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

    def _write_pass(self, scope: Scope, around: Scope | None, **more: Any) -> None:
        assert scope.body is not None
        history = scope.body.history
        while around and not (
            around.id is not None and around.body and around.body.history is history
        ):
            around = around.parent
        with self._lock:
            scope.id = next(self._pass_ids)
            record = {"type": "pass", "id": scope.id, "graph": history.id}
            record.update(subgraph=scope.body.id or None, parent=around and around.id)
            record.update(stage=scope.stage, name=scope.name, source=_code.source_of(scope.code))
            self.write({**record, "builtin": not _code.is_users(scope.code) or None, **more})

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
        part = None
        for frame in frames():
            if frame.f_code is scope.code:
                break
            if part is None and takes_just_a_graph(frame):
                part = frame.f_code, pass_name_of(frame)
        if part != scope.part:
            self.step(scope)
            scope.part = part

    def _part_scope(self, scope: Scope) -> Scope:
        assert scope.part is not None
        code, name = scope.part
        part = Scope(scope.body, scope.stage, name=name, code=code)
        self._write_pass(part, scope)
        return part

    # Rules

    def rule_of(self, entry: Any) -> Rule:
        key = id(entry)  # an entry has no hash, and some are made for one run and hold its graph
        if key not in self._rules:
            forget = weakref.ref(entry, lambda _: self._rules.pop(key, None))
            self._rules[key] = forget, Rule.of_entry(entry)
        return self._rules[key][1]

    def rule_id(self, rule: Rule, set_name: str | None) -> int:
        with self._lock:
            if rule.id is None:
                record = rule.record(self.encoder, set_name)
                rule.id = next(self._rule_ids)
                self.write({**record, "id": rule.id})
        return rule.id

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
