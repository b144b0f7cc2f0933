"""The check of one recording. It keeps each graph's past, and steps in at its first call."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from torch.fx import Graph

from .._graphs._history import History
from .._record import _counters
from .._record._kernels import Lowered
from .._record._scopes import Scope
from .._record._session import Session, guarded
from ._report import Report
from ._run._isolation import Modes, is_real_call, isolated
from ._run._side_effects import side_effects_undone
from ._run._trail import Trail
from ._stages._outside import OutsidePass

#: The attribute of a followed `fx.Graph` that holds its Trail, even after its history has ended.
_TRAIL = "_fxlens_trail"

#: A graph with symbolic sizes is checked on so many different ones.
_MOST_SIZES = 3

#: Gets the real call's result, or None and what it raised.
Finish = Callable[[Any, "Exception | None"], None]


class Checked(Protocol):
    def prepare(self, arguments: Sequence[Any], modes: Modes) -> Finish | None:
        """Keeps what the call is about to change."""


@dataclass
class ThreadState:
    #: The calls of Dynamo's graphs that are being checked, outermost first.
    calls: list[Any] = field(default_factory=list)
    #: While the user's function is being checked, the calls of its graphs so far.
    traced: list[Any] | None = None
    #: Whether the user's functions are to run as if they were not compiled.
    is_eager: bool = False


class Checker:
    def __init__(self, session: Session) -> None:
        self.session, options = session, session.options
        #: Else it only times kernels.
        self.judges = options.judges
        self.report = Report(session, options.reproducer_data)
        self._local = threading.local()
        self._has_begun = False
        self._outside: dict[Scope, OutsidePass] = {}

    @property
    def thread(self) -> ThreadState:
        state: ThreadState = vars(self._local).setdefault("state", ThreadState())
        return state

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        with self.session.muted.with_current(), isolated(), side_effects_undone():
            yield

    # What the session tells

    def follows(self, history: History) -> Trail:
        if self.judges and not self._has_begun:
            self._has_begun = True
            tracing = self.session.options.check_tracing or None
            self.session.write({"type": "checking", "tracing": tracing})
        trail = vars(history.root.graph)[_TRAIL] = Trail(history)
        return trail

    def lowers(self, history: History, lowered: Lowered) -> None:
        if isinstance(history.observer, Trail):
            history.observer.lowered = lowered

    def pass_begins(self, scope: Scope, given: Any) -> None:
        trail = scope.body.history.observer if scope.body else None
        if not self.judges or not isinstance(trail, Trail) or scope.outermost() is not scope:
            return
        if scope.stage is None and _counters.compile_id() is None:
            outside = self._outside[scope] = OutsidePass(self.report, trail, given)
            with self.working():
                outside.begin(scope.is_users())

    def pass_ends(self, scope: Scope, has_failed: bool) -> None:
        outside = self._outside.pop(scope, None)
        if outside is not None and not has_failed:
            with self.working():
                outside.look_at_weights(scope.result)
            self.session.step(scope)
            with self.working():
                outside.check()

    # For the hooks

    def trail_of(self, graph: Graph, name: str, stage: str) -> Trail | None:
        """A graph that no pass has touched is followed from here on."""
        trail = vars(graph).get(_TRAIL)
        if trail is None or trail.history.encoder is not self.session.encoder:
            body = self.session.follow(graph, name, stage)
            trail = body.history.observer if body and body is body.history.root else None
        return trail if isinstance(trail, Trail) else None

    def around(self, checked: Checked, compiled: Any, boxed: bool = False) -> Callable[..., Any]:
        """Calls `compiled`, and checks the first real call, and the first few with other symbolic
        sizes. A boxed call gets its arguments in a list, and empties that."""
        waiting: list[Checked] = [checked]
        seen: set[tuple[int, ...]] = set()
        del checked

        def call(*args: Any, **kwargs: Any) -> Any:
            session = self.session
            if not waiting or kwargs or not session.is_open or session.muted.has_current():
                return compiled(*args, **kwargs)
            arguments = list(args[0] if boxed else args)
            sizes = tuple(each for each in arguments if type(each) is int)
            is_new = sizes not in seen and len(seen) < _MOST_SIZES
            # While tracing is checked, every call is, so that no other fault passes for Dynamo's.
            if not (is_new or self.thread.traced is not None) or not is_real_call(arguments):
                del arguments
                return compiled(*args)
            is_again = bool(seen)
            seen.add(sizes)
            is_last = not sizes or len(seen) == _MOST_SIZES or not self.judges
            subject = waiting.pop() if is_last and not session.options.check_tracing else waiting[0]
            finish = self._guarded(is_again, subject.prepare, arguments, Modes())
            del arguments
            if finish is None:
                return compiled(*args)
            try:
                result = compiled(*args)
            except Exception as error:
                self._guarded(is_again, finish, None, error)
                raise
            self._guarded(is_again, finish, result, None)
            return result

        return call

    @guarded
    def _guarded(self, is_again: bool, work: Callable[..., Any], *arguments: Any) -> Any:
        self.report.only_faults = is_again
        try:
            with self.working():
                return work(*arguments)
        finally:
            self.report.only_faults = False
