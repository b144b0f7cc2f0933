"""What one process writes into its recording: graphs, their steps, and the passes and rules."""

from __future__ import annotations

import abc
import contextlib
import itertools
import os
import threading
import traceback
import weakref
from collections.abc import Iterator
from typing import Any

from torch.fx import Graph

from .._format._encoding import Encoder
from .._format._writer import Record, Writer
from .._graphs._history import Body, History, Lineage, Numbering, body_of
from . import _code, _counters
from ._gates import Gates
from ._options import RecordOptions
from ._patterns import Rule
from ._scopes import Scope, ThreadState, graph_of
from ._stack import running_tracers
from ._titles import Titles
from ._watcher import Watcher

#: The hooks that do not fit this PyTorch, each with a sentence on it.
unfit_hooks: dict[str, str] = {}


class Journal(abc.ABC):
    def __init__(self, writer: Writer, options: RecordOptions | None = None) -> None:
        self.options = options or RecordOptions()
        self.writer, self.encoder, self.lineage = writer, Encoder(writer), Lineage()
        self.watcher: Watcher | None = None
        self.gates = Gates(self.options.skip)
        self._lock = threading.RLock()
        self.thread = ThreadState()
        self._histories: weakref.WeakSet[History] = weakref.WeakSet()
        self._graph_ids, self._pass_ids, self._rule_ids = (itertools.count() for _ in range(3))
        self._rules: dict[int, tuple[Any, Rule]] = {}
        #: By compile id and stage: the source of a graph whose nodes do not name theirs.
        self._sources: dict[tuple[str | None, str | None], Record] = {}
        self.titles = Titles()
        #: The pass of a plain function, which lasts until something shows that it has returned.
        self.plain_run: Any = None
        self._said: set[str] = set()
        self._takes_graphs = True
        #: None once it is closed. A pass may outlast that, or be forked into another process.
        self._process: int | None = os.getpid()

    @property
    def scope(self) -> Scope | None:
        scopes = self.thread.scopes
        return scopes[-1] if scopes else None

    @property
    def is_open(self) -> bool:
        return self._process == os.getpid()

    def close(self) -> None:
        self._process = None
        for history in list(self._histories):
            history.close()

    def write(self, record: Record) -> None:
        with self._lock:
            if self._process != os.getpid():
                return
            try:
                self.writer.write(record)
            except OSError as error:
                self._process = None
                self._lost_file(error)

    @abc.abstractmethod
    def _lost_file(self, error: OSError) -> None: ...

    def note(self, kind: str, text: str, **more: Any) -> None:
        self.write({"type": "note", "kind": kind, "text": text, **more})

    def fault(self, where: str, error: Exception) -> None:
        if os.environ.get("FXLENS_DEBUG"):
            traceback.print_exception(type(error), error, error.__traceback__)
        if where not in self._said:
            self._said.add(where)
            self.note("recorder", f"The recorder failed in {where}, and went on: {error!r}")

    @contextlib.contextmanager
    def _going_on(self, where: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fault(where, error)

    def _report_unfit_hooks(self) -> None:
        for name in [name for name in unfit_hooks if name not in self._said]:
            self._said.add(name)
            self.note("hook", unfit_hooks[name])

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
            with self._going_on("the title of a graph"):
                about.update(self.titles.of(graph, stage, history.heritage.piece))
            self.write({"type": "graph", **about, **snapshot})
            self._write_facts(history)
        return history.root

    def _write_facts(self, history: History) -> None:
        with self._going_on("the facts of a graph"):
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
            if scope.unchecked:
                check = {"type": "check", "graph": history.id, "stage": "pass"}
                steps = [history.state, history.state]
                self.write({**check, "steps": steps, "verdict": "not_checked", **scope.unchecked})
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
        self.end_plain_run()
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

    def end_plain_run(self) -> None:
        run, self.plain_run = self.plain_run, None
        if run is not None:
            with self._going_on("the end of a function's pass"):
                run.end()

    # Passes and rules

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

    def _part_scope(self, scope: Scope) -> Scope:
        assert scope.part is not None
        code, name = scope.part
        part = Scope(scope.body, scope.stage, name=name, code=code)
        self._write_pass(part, scope)
        return part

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
