"""Hooks on functions that are passes, though no manager runs them."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any

from .._record import _code, _counters, _session
from .._record._scopes import Scope, graph_of
from .._record._session import Session, guarded
from .._record._stack import is_making_patterns, is_pytorchs_doing
from ._pass_hooks import run_pass

Original = Callable[..., Any]

_QUANTIZES = "Quantization changes weights, and results too by design."


def quantization(
    session: Session, original: Original, module: Any, /, *args: Any, **kw: Any
) -> Any:
    """The check must not run these graphs, as that would feed their observers."""
    unchecked = {"message": _QUANTIZES, "weights": True}
    scope = session.begin_pass(module, original.__name__, original, unchecked=unchecked)
    return run_pass(session, scope, functools.partial(original, module, *args, **kw))


@guarded
def _begin_rebuilding(session: Session, module: Any, name: str, function: Any) -> Scope | None:
    """Within a pass, what counts is the graph which that returns."""
    around = session.scope
    if (around and around.body and not around.is_compiler) or is_making_patterns():
        return None
    stage = None if around and around.stage or _counters.compile_id() is None else "pre_grad"
    return session.begin_pass(module, name, function, stage=stage)


def transformer(session: Session, original: Original, this: Any, /, *args: Any, **kw: Any) -> Any:
    if is_pytorchs_doing():
        return original(this, *args, **kw)
    scope = _begin_rebuilding(session, this.module, type(this).__name__, this)
    return run_pass(session, scope, functools.partial(original, this, *args, **kw))


def split(session: Session, original: Original, module: Any, /, *args: Any, **kw: Any) -> Any:
    scope = _begin_rebuilding(session, module, original.__name__, original)
    result = run_pass(session, scope, functools.partial(original, module, *args, **kw))
    if scope is not None and scope.body is not None and scope.body is scope.body.history.root:
        guarded(scope.body.history.hand_over_pieces)()
    return result


@contextlib.contextmanager
def step(
    name: str, things: list[Any], function: Any, caller: CodeType
) -> Iterator[Callable[[Any], None]]:
    """For `fxlens.step`, on the first of the things that has a graph. It yields a function to call
    with what the pass returns."""
    session = _session.active
    given = next((each for each in things if guarded(graph_of)(each) is not None), None)
    if session is None or given is None or session.muted.has_current():
        yield lambda _: None
        return
    scope = session.begin_pass(given, name, None, code=_code.code_of(function) or caller)
    with session.running(scope):
        yield functools.partial(session.returned, scope)


def _record_calls(kind: type) -> None:
    original = vars(kind).get("__call__")
    if not inspect.isfunction(original) or not _code.is_users(_code.code_of(original)):
        return

    @functools.wraps(original)
    def call(this: Any, /, *args: Any, **kw: Any) -> Any:
        session = _session.active
        around = session and session.scope
        if (
            session is None
            or session.muted.has_current()
            or (around and (around.function is this or around.name == type(this).__name__))
            or not args
            or graph_of(args[0]) is None
        ):
            return original(this, *args, **kw)
        scope = session.begin_pass(args[0], type(this).__name__, this, can_skip=True)
        with session.running(scope):
            return None if scope and scope.is_skipped else original(this, *args, **kw)

    kind.__call__ = call  # type: ignore[method-assign]


@guarded
def watch_custom_passes(module: ModuleType) -> None:
    """A CustomGraphPass may call others, as vLLM's does. Each is a pass, even an idle one."""
    base = module.CustomGraphPass

    def on_subclass(kind: Any, /, **kw: Any) -> None:
        super(base, kind).__init_subclass__(**kw)
        guarded(_record_calls)(kind)

    base.__init_subclass__ = classmethod(on_subclass)
    kinds = base.__subclasses__()
    for kind in kinds:
        kinds.extend(each for each in kind.__subclasses__() if each not in kinds)
        _record_calls(kind)
