"""Hooks that put the check around what torch.compile returns, at each of its levels."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

from .._check._checker import Checker
from .._check._compiled_graph import AotRun, CompiledGraph
from .._check._dynamo_graph import DynamoGraph
from .._check._function import CompiledFunction
from .._check._run._program import MATCHED, Program
from .._record import _code
from .._record._session import Session, guarded
from ._install import Hook, attach_all
from ._pass_hooks import backend_of

Original = Callable[..., Any]

_COMPILERS = ("fw_compiler", "bw_compiler", "inference_compiler")
#: Marks the compilers that are wrapped, as AOTAutograd's entry may be hooked under two names.
_WRAPPED = "_fxlens_checked"


def _checker(session: Session) -> Checker | None:
    return session.watcher if isinstance(session.watcher, Checker) else None


def _stand_in(original: Any, call: Callable[..., Any]) -> Any:
    """Dynamo would skip over a wrapper that claims to be one of its own."""

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        return call(*args, **kwargs)

    functools.update_wrapper(stand_in, original, updated=())
    kept = vars(original) if inspect.isfunction(original) else {}
    vars(stand_in).update({k: v for k, v in kept.items() if not k.startswith(("_torchd", "__"))})
    if getattr(original, "_boxed_call", False):
        vars(stand_in)["_boxed_call"] = True
    return stand_in


def backend(
    session: Session, original: Original, output: Any, module: Any, /, *args: Any, **kw: Any
) -> Any:
    checker = _checker(session)
    if checker is None or not checker.judges or getattr(output, "export", False):
        return original(output, module, *args, **kw)
    graph = guarded(DynamoGraph.of)(checker, module, output, backend_of(output))
    compiled = original(output, module, *args, **kw)
    return compiled if graph is None else _stand_in(compiled, checker.around(graph, compiled))


@guarded
def _around_compiled(run: AotRun, slot: str, graph: Any, module: Any, compiled: Any) -> Any:
    checked = CompiledGraph.of(run, slot, graph, module)
    if checked is None:
        return compiled
    code = inspect.unwrap(compiled) if inspect.isfunction(compiled) else compiled
    if getattr(code, "current_callable", None) is not None:  # the caches need this very object
        code.current_callable = run.checker.around(checked, code.current_callable, boxed=True)
        return compiled
    boxed = getattr(compiled, "_boxed_call", False)
    return _stand_in(compiled, run.checker.around(checked, compiled, boxed))


def _checked_compiler(run: AotRun, slot: str, compiler: Any) -> Any:
    if type(compiler).__name__ == "SerializableAOTDispatchCompiler":
        compiler = copy.copy(compiler)
        compiler.compiler_fn = _checked_compiler(run, slot, compiler.compiler_fn)
    else:
        inner = compiler

        def compiler(module: Any, *args: Any, **kw: Any) -> Any:
            graph = module.graph
            compiled = inner(module, *args, **kw)
            return _around_compiled(run, slot, graph, module, compiled) or compiled

    setattr(compiler, _WRAPPED, True)
    return compiler


def _checked_partitioner(run: AotRun, partition: Any) -> Any:
    def partitioner(module: Any, *args: Any, **kw: Any) -> Any:
        guarded(run.before_partition)(module)
        halves = partition(module, *args, **kw)
        guarded(run.after_partition)(halves, kw.get("num_fwd_outputs", 0))
        return halves

    return partitioner


@guarded
def _checked_arguments(checker: Checker, original: Original, args: Any, kw: Any) -> Any:
    bound = inspect.signature(original).bind(*args, **kw)
    bound.apply_defaults()
    given = bound.arguments
    if hasattr(given["fw_compiler"], _WRAPPED) or not hasattr(args[0], "graph"):
        return None
    run, forward = AotRun(checker, args[0], args[1]), given["fw_compiler"]
    for slot in _COMPILERS:
        given[slot] = _checked_compiler(run, slot, given[slot] or forward)
    given["partition_fn"] = _checked_partitioner(run, given["partition_fn"])
    return bound.args, bound.kwargs


def aot(session: Session, original: Original, /, *args: Any, **kw: Any) -> Any:
    checker = _checker(session)
    args, kw = (checker and _checked_arguments(checker, original, args, kw)) or (args, kw)
    return original(*args, **kw)


@guarded
def _keep_matched(found: Any) -> None:
    setattr(found, MATCHED, Program.of_match(found))


def lowering_pattern(
    session: Session, original: Original, entry: Any, found: Any, /, *args: Any, **kw: Any
) -> Any:
    if _checker(session) is not None:
        _keep_matched(found)
    return original(entry, found, *args, **kw)


def _is_users_callable(function: Any) -> bool:
    """Some of PyTorch's own operators compile a function of theirs."""
    inner = getattr(inspect.unwrap(function), "__self__", inspect.unwrap(function))
    return hasattr(inner, "_modules") or _code.is_users(_code.code_of(function))


def compiled_function(
    session: Session, original: Original, context: Any, function: Any, /, *args: Any, **kw: Any
) -> Any:
    compiled, checker = original(context, function, *args, **kw), _checker(session)
    if checker is None or not session.options.check_tracing or not inspect.isfunction(compiled):
        return compiled
    if not context.callback or context.export or not guarded(_is_users_callable)(function):
        return compiled
    call = CompiledFunction(checker, compiled, getattr(context, "_dynamic", None)).call

    @functools.wraps(compiled)
    def checked(*args: Any, **kwargs: Any) -> Any:
        return call(args, kwargs)

    if hasattr(compiled, "_torchdynamo_wrapper_id"):
        vars(checked)["_torchdynamo_wrapper_id"] = id(checked)
    return checked


@functools.cache
def install() -> None:
    stages = "The stages from AOTAutograd on are not checked."
    attach_all(
        [
            Hook(
                "torch._dynamo.output_graph",
                "OutputGraph.call_user_compiler",
                backend,
                2,
                "Dynamo's graphs are not checked.",
            ),
            Hook("torch._functorch.aot_autograd", "aot_module_simplified", aot, 2, stages),
            Hook("torch._dynamo.backends.common", "aot_module_simplified", aot, 2, stages),
            Hook(
                "torch._inductor.pattern_matcher",
                "LoweringPatternEntry.apply",
                lowering_pattern,
                2,
                "Graphs with lowering patterns are not checked.",
            ),
            Hook(
                "torch._dynamo.eval_frame",
                "_TorchDynamoContext.__call__",
                compiled_function,
                2,
                "Dynamo's tracing is not checked.",
            ),
        ]
    )
