"""Hooks on Inductor's code generation: which kernel runs which nodes."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from .._record._kernels import KernelLog
from .._record._scopes import graph_of
from .._record._session import Session, guarded

Original = Callable[..., Any]

#: The attribute of a GraphLowering that holds its KernelLog.
_LOG = "_fxlens_kernels"


@guarded
def _begin(session: Session, lowerer: Any) -> None:
    body = session.body(graph_of(getattr(lowerer, "orig_gm", None)))
    if body is not None and body is body.history.root:
        session.step_so_far(body)
        log = vars(lowerer)[_LOG] = KernelLog(body.history)
        body.history.close()
        if session.watcher is not None:
            session.watcher.lowers(body.history, log.lowered)


def lowering(session: Session, original: Original, lowerer: Any, /, *args: Any, **kw: Any) -> Any:
    """No pass comes after this, so the graph's history ends."""
    _begin(session, lowerer)
    return original(lowerer, *args, **kw)


def _lowerer() -> Any:
    return sys.modules["torch._inductor.virtualized"].V.graph


def _log() -> KernelLog | None:
    """None for what the autotuner lowers."""
    lowerer = _lowerer()
    while hasattr(lowerer, "parent"):  # of a subgraph
        lowerer = lowerer.parent
    return getattr(lowerer, _LOG, None)


@guarded
def _note_definition(name: str, source: str) -> None:
    if log := _log():
        log.defined(name, source)


def definition(
    _: Session, original: Original, wrapper: Any, name: str, source: str, /, *args: Any, **kw: Any
) -> Any:
    _note_definition(name, source)
    return original(wrapper, name, source, *args, **kw)


@guarded
def _note_run(scheduled: Any) -> None:
    is_idle = type(scheduled).__name__ == "NopKernelSchedulerNode"
    if not is_idle and scheduled.node is not None and (log := _log()):
        log.marked(scheduled.node)


def marked(_: Session, original: Original, scheduled: Any, /, *args: Any, **kw: Any) -> Any:
    _note_run(scheduled)
    return original(scheduled, *args, **kw)


@guarded
def _note_call(wrapper: Any, name: str) -> None:
    if log := _log():
        log.called(name, wrapper.launcher_fn_name)


def generated_call(
    _: Session, original: Original, wrapper: Any, name: str, /, *args: Any, **kw: Any
) -> Any:
    _note_call(wrapper, name)
    return original(wrapper, name, *args, **kw)


@guarded
def _note_library_call(scheduled: Any) -> None:
    log, operation = _log(), scheduled.node
    if log and log.is_marked(operation):  # else it was a Triton kernel of the user's
        name = getattr(operation, "python_kernel_name", None)
        log.called(name, _lowerer().wrapper_code.launcher_fn_name)


def library_call(
    _: Session, original: Original, scheduler: Any, scheduled: Any, /, *args: Any, **kw: Any
) -> Any:
    result = original(scheduler, scheduled, *args, **kw)
    _note_library_call(scheduled)
    return result


@guarded
def _write(session: Session, lowerer: Any) -> None:
    log = vars(lowerer).get(_LOG)
    if log is not None and not log.is_written:
        for record in log.records(session.writer):
            session.write(record)
        donated = getattr(lowerer, "bw_donated_idxs", None) if lowerer.is_backward else None
        log.lowered.overwritten = {*lowerer.mutated_input_idxs, *(donated or ())}


def generation(session: Session, original: Original, lowerer: Any, /, *args: Any, **kw: Any) -> Any:
    result = original(lowerer, *args, **kw)
    _write(session, lowerer)
    return result


def module(_: Session, original: Original, lowerer: Any, /, *args: Any, **kw: Any) -> Any:
    generated = original(lowerer, *args, **kw)
    log = vars(lowerer).get(_LOG)
    if log is not None and not getattr(lowerer, "cpp_wrapper", False):
        log.lowered.module = generated if hasattr(generated, "__file__") else None
    return generated
