"""Steps in before the functions and objects that a user's pass calls in turn.

The recorder learns of these only once they edit the graph, which is too late to leave one out or to
stop before it. So those that a skip or a breakpoint names are wrapped while the outer pass runs.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from .._record import _code
from .._record._scopes import Scope, graph_of
from .._record._session import Session, guarded


def _result_when_skipped(function: Any, given: Any) -> Any:
    """Nothing, the graph, or else a count of changes: whichever the function's text returns."""
    code = _code.code_of(function)
    assert code is not None
    try:
        parts = list(ast.walk(ast.parse(_code.text_of(code) or "")))
    except SyntaxError:  # the text of a long function is cut off
        return None
    returned = {ast.unparse(p.value) for p in parts if isinstance(p, ast.Return) and p.value}
    if returned <= {"None"}:
        return None
    return given if returned & set(code.co_varnames[: code.co_argcount]) else 0


def _as_pass(session: Session, name: str, function: Any) -> Callable[..., Any]:
    def run(*args: Any, **kw: Any) -> Any:
        given = next((each for each in args if session.body(graph_of(each))), None)
        if given is None or session.thread.in_rule or session.muted.has_current():
            return function(*args, **kw)
        scope = session.begin_pass(given, name, function, can_skip=True)
        with session.running(scope):
            if scope is not None and scope.is_skipped:
                return _result_when_skipped(function, given)
            return function(*args, **kw)

    return run


def _forward(graph: Any) -> Any:
    return (...).__call__(graph)  # type: ignore[operator]  # a function takes the constant's place


def _takes_one_argument(function: FunctionType) -> bool:
    kinds = [each.kind for each in inspect.signature(function).parameters.values()]
    return kinds == [inspect.Parameter.POSITIONAL_OR_KEYWORD] and not function.__closure__


def _wrap_function(session: Session, function: FunctionType, undo: contextlib.ExitStack) -> None:
    """Its code is replaced, as the caller may hold the function itself, in a list of passes."""
    code = function.__code__
    run = _as_pass(session, function.__name__, FunctionType(code, function.__globals__))
    constants = tuple(run if each is ... else each for each in _forward.__code__.co_consts)
    function.__code__ = _forward.__code__.replace(
        co_consts=constants, co_varnames=code.co_varnames[:1]
    )
    undo.callback(setattr, function, "__code__", code)


def _wrap_class(session: Session, kind: type, undo: contextlib.ExitStack) -> None:
    own = vars(kind).get("__call__")
    kind.__call__ = _as_pass(session, kind.__name__, kind.__call__)  # type: ignore[method-assign]
    if own is None:
        undo.callback(delattr, kind, "__call__")
    else:
        undo.callback(setattr, kind, "__call__", own)


@guarded
def _wrap_all(session: Session, names: set[str], undo: contextlib.ExitStack) -> None:
    modules = [vars(module) for module in list(sys.modules.values()) if type(module) is ModuleType]
    things = (_code.unwrapped(each[name]) for each in modules for name in names if name in each)
    for thing in {id(each): each for each in things}.values():
        function = thing.__call__ if inspect.isclass(thing) else thing
        if not inspect.isfunction(function) or not _code.is_users(_code.code_of(function)):
            continue
        if inspect.isclass(thing):
            _wrap_class(session, thing, undo)
        elif _takes_one_argument(function):
            _wrap_function(session, thing, undo)


@contextlib.contextmanager
def watching_inner_passes(session: Session, scope: Scope | None) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        if scope is not None and scope.is_users() and (names := session.gates.names()):
            _wrap_all(session, names - {scope.name}, undo)
        yield
