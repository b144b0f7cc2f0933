"""Hooks on the stages of torch.compile, and on the various ways to run a pass."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

from .._record import _code, _session
from .._record._scopes import Scope, graph_of
from .._record._session import Session, guarded
from .._record._stack import frames
from ._inner_passes import watching_inner_passes

Original = Callable[..., Any]

#: Passes after which the graph alone no longer says what is computed.
_BEYOND_THE_GRAPH = {
    ("executorch.backends.xnnpack", "FuseActivationPass"): {
        "message": "It moves activations into metadata, from which only XNNPACK applies them.",
        "weights": True,
    },
}


def run_pass(session: Session, scope: Scope | None, call: Callable[[], Any]) -> Any:
    with session.running(scope):
        result = call()
        session.returned(scope, result)
        return result


def _is_skipped(scope: Scope | None) -> bool:
    return scope is not None and scope.is_skipped


def _unmodified(given: Any) -> Any:
    """What a pass of a manager returns if it changes nothing."""
    if hasattr(given, "graph_signature") and "executorch.exir.pass_base" in sys.modules:
        return sys.modules["executorch.exir.pass_base"].ExportedProgramPassResult(given, False)
    return sys.modules["torch.fx.passes.infra.pass_base"].PassResult(given, False)


def pre_grad_stage(
    session: Session, original: Original, module: Any, /, *args: Any, **kw: Any
) -> Any:
    scope = session.begin_stage(module, "pre_grad", "pre_grad")
    return run_pass(session, scope, functools.partial(original, module, *args, **kw))


@guarded
def _takes_tangents(module: Any) -> bool:
    return any("tangents" in node.name for node in module.graph.find_nodes(op="placeholder"))


def joint_stage(session: Session, original: Original, module: Any, /, *args: Any, **kw: Any) -> Any:
    scope = session.begin_stage(
        module, "joint", "joint" if _takes_tangents(module) else "inference"
    )
    return run_pass(session, scope, functools.partial(original, module, *args, **kw))


def post_grad_stage(
    session: Session, original: Original, module: Any, /, *args: Any, **kw: Any
) -> Any:
    backward = kw.get("is_backward") or _takes_tangents(module)
    name = "inference" if kw.get("is_inference") else "backward" if backward else "forward"
    with session.running(session.begin_stage(module, "post_grad", name)):
        return original(module, *args, **kw)


def cache_key(session: Session, original: Original, details: Any, /, *args: Any, **kw: Any) -> None:
    """Makes the key of both graph caches a new one, so that the passes run.

    The caches stay on, as a program that saves its compiled artifacts takes them from there.
    `cache_key_tag` would not do: a setting holds in one thread only, the program may set its own,
    and a new tag also discards the autotuner's results.
    """
    original(details, *args, **kw)
    if not session.may_use_caches:
        details.fxlens_nonce = os.urandom(16).hex()


def vllm_cache_key(session: Session, original: Original, /, *args: Any, **kw: Any) -> Any:
    """The same for vLLM's own caches, whose key must be equal on all ranks."""
    factors = original(*args, **kw)
    return factors if session.may_use_caches else {**factors, "fxlens_nonce": session.run_id}


def cache_lookup(session: Session, original: Original, /, *args: Any, **kw: Any) -> Any:
    result = original(*args, **kw)
    session.check_caches()
    return result


@guarded
def backend_of(output: Any) -> Any:
    function = output.compiler_fn
    for _ in range(10):
        for link in ("_torchdynamo_orig_backend", "_torchdynamo_orig_callable", "compiler_fn"):
            if not _code.is_users(_code.code_of(function)):
                function = getattr(function, link, function)
    return function


@guarded
def _begin_backend(session: Session, output: Any, module: Any) -> Scope | None:
    function = backend_of(output)
    if not _code.is_users(_code.code_of(function)):
        return session.begin_stage(None)
    return session.begin_pass(
        module, _code.name_of(function), function, "backend", stage="pre_grad"
    )


def backend(
    session: Session, original: Original, output: Any, module: Any, /, *args: Any, **kw: Any
) -> Any:
    """A backend of the user's own is a pass too."""
    scope = _begin_backend(session, output, module)
    with session.running(scope), watching_inner_passes(session, scope):
        return original(output, module, *args, **kw)


def traced(session: Session, original: Original, output: Any, /, *args: Any, **kw: Any) -> Any:
    guarded(session.titles.note_traced)(output)
    return original(output, *args, **kw)


def recompilation(session: Session, original: Original, /, *args: Any, **kw: Any) -> Any:
    failed_guards = original(*args, **kw)
    guarded(session.titles.note_recompile)(failed_guards)
    return failed_guards


def _recorded_compiler(compiler: Any, slot: str) -> Any:
    @functools.wraps(compiler)
    def run(module: Any, *args: Any, **kw: Any) -> Any:
        session = _session.active
        if session is None:
            return compiler(module, *args, **kw)
        name = "backward" if _takes_tangents(module) else "forward"
        with (
            session.running(session.begin_stage(module, "post_grad", name)),
            session.running(session.begin_pass(module, _code.name_of(compiler), compiler, slot)),
        ):
            return compiler(module, *args, **kw)

    return run


def aot_backend(_: Session, original: Original, this: Any, /, *args: Any, **kw: Any) -> Any:
    """The functions in `aot_autograd(fw_compiler=...)` are passes too."""
    for slot, compiler in kw.items():
        if (
            slot.endswith("_compiler")
            and inspect.isfunction(compiler)
            and _code.is_users(_code.code_of(compiler))
        ):
            kw[slot] = _recorded_compiler(compiler, slot)
    return original(this, *args, **kw)


def named_pass(session: Session, original: Original, given: Any, /, *args: Any, **kw: Any) -> Any:
    """For a function that Inductor calls without an observer."""
    name = original.__name__
    scope = session.begin_pass(given, name, original, can_skip=name != "fake_tensor_prop")
    if _is_skipped(scope):  # the callers of the others take a count or nothing
        return run_pass(session, scope, lambda: given if name == "fuse_fx" else 0)
    return run_pass(session, scope, functools.partial(original, given, *args, **kw))


def post_grad_preparation(
    session: Session, original: Original, module: Any, /, *args: Any, **kw: Any
) -> Any:
    """A framework with a compile function of its own calls these outside any stage."""
    return post_grad_stage(
        session, functools.partial(named_pass, session, original), module, *args, **kw
    )


def freezing(
    session: Session, original: Original, traced: Any, module: Any, /, *args: Any, **kw: Any
) -> Any:
    """It gives the module a new graph halfway, which only a pass around it can follow."""
    with (
        session.running(session.begin_stage(module, "post_grad", "inference")),
        session.running(session.begin_pass(module, original.__name__, original)),
    ):
        return original(traced, module, *args, **kw)


def fake_tensor_update(
    session: Session, original: Original, updater: Any, /, *args: Any, **kw: Any
) -> Any:
    given = getattr(updater, "gm", None) or getattr(updater, "graph", None)
    followed = session.body(graph_of(given)) is not None and not session.thread.in_rule
    in_pass = session.scope is not None and session.scope.id is not None
    scope = (
        session.begin_pass(given, "FakeTensorUpdater", original)
        if followed and not in_pass
        else None
    )
    with session.running(scope):
        return original(updater, *args, **kw)


def pattern_set_of(function: Any) -> Any:
    """The PatternMatcherPass whose `apply` this is, or None."""
    kind = getattr(sys.modules.get("torch._inductor.pattern_matcher"), "PatternMatcherPass", ())
    if not inspect.ismethod(function) or not isinstance(function.__self__, kind):
        return None
    inherited = inspect.unwrap(function.__func__) is inspect.unwrap(getattr(kind, "apply", len))
    return function.__self__ if inherited else None


@guarded
def _begin_observed(
    session: Session, observer: Any, function: Any, can_skip: bool = False
) -> Scope | None:
    slot, name = observer.passname, _code.name_of(function)
    if name == "<lambda>" or not ("custom" in slot or _code.is_users(_code.code_of(function))):
        name = slot
    slot = slot if slot != name else None
    return session.begin_pass(observer.gm, name, function, slot, can_skip=can_skip)


def observed_pass(
    session: Session, original: Original, observer: Any, function: Any, /, *args: Any, **kw: Any
) -> Any:
    patterns = pattern_set_of(function)
    if patterns is None or not hasattr(type(patterns).apply, "__wrapped__"):
        scope = _begin_observed(session, observer, function, can_skip=True)
        with session.running(scope), watching_inner_passes(session, scope):
            # None is what an observer returns for one of Inductor's `disabled_passes`.
            return None if _is_skipped(scope) else original(observer, function, *args, **kw)
    # The set's own hook records it. The method is bound again, as it may be older than that hook.
    session.thread.slot = getattr(observer, "passname", None)
    try:
        return original(observer, patterns.apply, *args, **kw)
    finally:
        session.thread.slot = None


@guarded
def _begin_block(session: Session, observer: Any) -> None:
    caller = next(frame.f_code for frame in frames() if not _code.is_ours(frame.f_code))
    if caller.co_name in ("apply_gm_pass", "apply_graph_pass", "apply") and not _code.is_users(
        caller
    ):
        return
    function = None
    if "custom" in observer.passname and not _code.is_users(caller):
        function = getattr(sys.modules["torch._inductor.config"], observer.passname, None)
    if pattern_set_of(function) is not None:
        session.thread.slot = observer.passname
        return
    if function is None:
        scope = session.begin_pass(observer.gm, observer.passname, None, code=caller)
    else:
        scope = _begin_observed(session, observer, function)
    if scope is not None:
        scope.observer = observer


def observer_entered(
    session: Session, original: Original, observer: Any, /, *args: Any, **kw: Any
) -> Any:
    """For a pass in a `with` block, which is how PyTorch 2.8 runs `pre_grad_custom_pass`."""
    entered = original(observer, *args, **kw)
    _begin_block(session, observer)
    return entered


def observer_left(
    session: Session,
    original: Original,
    observer: Any,
    kind: Any,
    error: Any,
    /,
    *args: Any,
    **kw: Any,
) -> Any:
    session.thread.slot = None
    if session.scope is not None and session.scope.observer is observer:
        session.end(session.scope, error)
    return original(observer, kind, error, *args, **kw)


@guarded
def _begin_callable(session: Session, function: Any, given: Any) -> Scope | None:
    inner = _code.unwrapped(function)
    if session.scope is not None and session.scope.function is inner:
        return None  # a manager's pass object reaches both hooks
    if graph_of(given) is None or pattern_set_of(inner) is not None:
        return None
    name = _code.name_of(inner)
    unchecked = _BEYOND_THE_GRAPH.get((type(inner).__module__.partition("._")[0], name))
    return session.begin_pass(given, name, inner, can_skip=True, unchecked=unchecked)


def pass_object(
    session: Session, original: Original, this: Any, given: Any, /, *args: Any, **kw: Any
) -> Any:
    scope = _begin_callable(session, this, given)
    if _is_skipped(scope):
        return run_pass(session, scope, functools.partial(_unmodified, given))
    return run_pass(session, scope, functools.partial(original, this, given, *args, **kw))


def _recorded(session: Session, function: Any, drops_unmodified: bool, is_bare: bool) -> Any:
    if any(kind.__name__ == "ExportedProgramPassBase" for kind in type(function).__mro__):
        return function  # the manager looks at its class, which has a hook of its own

    def run(given: Any) -> Any:
        scope = _begin_callable(session, function, given)
        with session.running(scope), watching_inner_passes(session, scope):
            if _is_skipped(scope):
                return given if is_bare else _unmodified(given)
            result = function(given)
            if not drops_unmodified or getattr(result, "modified", True):
                session.returned(scope, result)
            return result

    # A manager's messages name a pass like this.
    run.__name__ = function.__name__ if inspect.isfunction(function) else type(function).__name__
    return run


def manager(
    session: Session, original: Original, this: Any, given: Any, /, *args: Any, **kw: Any
) -> Any:
    if graph_of(given) is None or not isinstance(getattr(this, "passes", None), list):
        return original(this, given, *args, **kw)
    # Constraints know the passes by identity, so they are settled before the passes are wrapped.
    settle = getattr(this, "solve_constraints", None) or getattr(this, "validate", None)
    if settle is not None and not getattr(this, "_validated", True):
        settle()
    passes = this.passes
    drops = original.__qualname__.startswith("ExportedProgramPassManager")
    is_bare = original.__module__ == "torch.fx.passes.pass_manager"  # its passes return the module
    this.passes = stand_ins = [_recorded(session, each, drops, is_bare) for each in passes]
    originals = dict(zip(map(id, stand_ins), passes))
    try:
        with session.running(session.begin_stage(given)):
            return original(this, given, *args, **kw)
    finally:
        passes[:] = [originals.get(id(each), each) for each in this.passes]
        this.passes = passes
