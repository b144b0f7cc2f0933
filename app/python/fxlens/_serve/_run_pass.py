"""Runs a user's pass on a graph that the window sent, and answers with its steps."""

from __future__ import annotations

import contextlib
import functools
import gc
import inspect
import re
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import torch
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch._inductor.pattern_matcher import PatternMatcherPass, fwd_only
from torch._inductor.virtualized import V
from torch.fx import GraphModule

from .._format._writer import Record, Writer, header
from .._graphs._history import Numbering
from .._hooks import _install
from .._hooks._pass_hooks import pattern_set_of
from .._record import _code, _session
from .._record._errors import error_record
from .._record._session import Session
from . import _reload
from ._rebuild import Rebuilt


@functools.cache
def warm_up() -> None:
    """Pays for the imports that tracing a first pattern would."""
    _install.install()
    fwd_only(lambda x: x.sin() + x, [torch.empty(2)])
    gc.collect()
    gc.freeze()  # PyTorch's millions of objects would slow each collection


def _find(module: ModuleType, name: str) -> Any:
    try:
        found = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [
            key
            for key, value in vars(module).items()
            if isinstance(value, PatternMatcherPass)
            or (callable(value) and getattr(value, "__module__", None) == module.__name__)
        ]
        listed = f"; it has {', '.join(own)}" if own else ""
        raise NameError(f"{module.__file__} has no {name}{listed}") from None
    found = found() if inspect.isclass(found) else found
    if not callable(found) and isinstance(found, PatternMatcherPass):
        return found.apply
    if not callable(found):
        raise TypeError(f"{name} is a {type(found).__name__}, which cannot be called")
    return found


def _arguments(function: Any, module: GraphModule) -> tuple[list[Any], dict[str, Any]]:
    """Inductor's passes take a Graph and most others a GraphModule, and few say which."""
    parameters = inspect.signature(function).parameters
    required = [
        p for p in parameters.values() if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
    ]
    first = next(iter(parameters.values()), None)
    if first is None:
        raise TypeError(f"{_code.name_of(function)} takes no argument, but a pass takes a graph")
    annotation = str(first.annotation)
    code = _code.text_of(_code.code_of(function)) or ""
    if isinstance(function, CustomGraphPass):
        wants_graph = True
    elif "Module" in annotation or "Graph" in annotation:
        wants_graph = "Module" not in annotation
    elif used := re.search(
        rf"\b{first.name}\.(graph|recompile|nodes|find_nodes|erase_node)\b", code
    ):
        wants_graph = used[1] not in ("graph", "recompile")
    else:
        wants_graph = first.name in ("graph", "g", "fx_graph")
    given: list[Any] = [module.graph if wants_graph else module]
    if len(required) > 1 and required[1].name != "is_inference":  # a backend
        given.append([node.meta.get("val") for node in module.graph.find_nodes(op="placeholder")])
    flag = parameters.get("is_inference")
    return given, {"is_inference": True} if flag and flag.default is flag.empty else {}


@contextlib.contextmanager
def following(
    session: Session, request: Record, section: list[Record], users: ModuleType
) -> Iterator[GraphModule]:
    """The request's graph, with fake tensors. The session records what is done to it."""
    numbering = Numbering(request["next_node"], request["next_subgraph"])
    rebuilt = Rebuilt(section, numbering, users)
    session.encoder.symbol_names = rebuilt.fakes.symbol_names
    session.follow_known(rebuilt.modules[0].graph, numbering, rebuilt.fakes.storage_numbers())
    mode = rebuilt.fakes.mode
    _session.active = session
    try:
        with torch._guards.tracing(torch._guards.TracingContext(mode)), V.set_fake_mode(mode):
            yield rebuilt.modules[request.get("subgraph") or 0]
    finally:
        _session.active = None
        session.close()


def run(request: Record, section: list[Record], send: Callable[[bytes], None]) -> bool:
    warm_up()
    session = Session(Writer(send, lambda: header("message", torch=str(torch.__version__))))
    try:
        users = _reload.load(request["file"], request.get("source"))
        function = _find(users, request["function"])
    except (Exception, SystemExit) as error:
        session.write(error_record(error))
        return False

    with following(session, request, section, users) as module:
        args, kwargs = _arguments(function, module)
        if pattern_set_of(function) is not None:
            session.thread.slot = request["function"].removesuffix(".apply")
            scope = session.begin_stage(module)
        else:
            scope = session.begin_pass(module, request["function"], _code.unwrapped(function))
        try:
            with session.running(scope):
                session.returned(scope, function(*args, **kwargs))
        except (Exception, SystemExit):
            return False  # the session has written it
    return True
