"""Questions about the running call stack."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from torch.fx import Graph, GraphModule, Node
from torch.nn import Module

from . import _code

_TRACERS = ("fwd_only", "joint_fwd_bwd", "lazy_init")
#: What builds and tidies graphs as part of tracing, exporting or compiling them.
_MACHINERY = re.compile(
    r"/torch/(_dynamo|_inductor|_functorch|_?export|_higher_order_ops|onnx|fx/_symbolic_trace"
    r"|fx/experimental/proxy_tensor|fx/passes/utils/matcher)|/executorch/exir/"
)
_FX_ITSELF = re.compile(r"/torch/fx/(graph|graph_module|node|proxy)\.py$")


def frames() -> Iterator[FrameType]:
    """From the caller outward."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def running_tracers() -> set[str]:
    """These trace patterns into scratch graphs. They cannot be wrapped: PyTorch compares them."""
    codes = (frame.f_code for frame in frames())
    return {
        code.co_name
        for code in codes
        if code.co_name in _TRACERS and code.co_filename.endswith("pattern_matcher.py")
    }


def is_making_patterns() -> bool:
    """Whether a rule is being traced, with a function that may well tidy its graph."""
    return any(frame.f_code.co_filename.endswith("pattern_matcher.py") for frame in frames())


def _is_machinery(code: CodeType) -> bool:
    return not _code.is_users(code) and bool(_MACHINERY.search(code.co_filename))


def is_pytorchs_doing() -> bool:
    """Whether the running code serves PyTorch's tracing or compiling, and not a caller outside."""
    for frame in frames():
        if _code.is_users(frame.f_code) or _is_machinery(frame.f_code):
            return _is_machinery(frame.f_code)
    return False


def _arguments(frame: FrameType) -> list[Any]:
    code, values = frame.f_code, frame.f_locals
    names = code.co_varnames[: code.co_argcount]
    return [values.get(name) for name in names if name not in ("self", "cls")]


def takes_just_a_graph(frame: FrameType) -> bool:
    if frame.f_code.co_name == "<lambda>":
        return False
    given = _arguments(frame)
    return len(given) == 1 and isinstance(given[0], (Graph, GraphModule))


def _is_helper(frame: FrameType) -> bool:
    """Whether it works on nodes that its caller has chosen."""
    if frame.f_code.co_name.startswith("<"):
        return frame.f_code.co_name != "<module>"
    given = _arguments(frame)
    firsts = [each[0] for each in given if isinstance(each, (list, tuple)) and each]
    return any(isinstance(each, Node) for each in (*given, *firsts))


def takes_a_graph(frame: FrameType) -> bool:
    """As its first argument, and with any others but nodes."""
    first = next(iter(_arguments(frame)), None)
    is_exported = type(first).__name__ == "ExportedProgram"
    return (is_exported or isinstance(first, (Graph, Module))) and not _is_helper(frame)


def editing_frame() -> FrameType | None:
    """That of the function to which an edit counts: the innermost that takes a graph. Of PyTorch's
    own functions, only the one that the user called is in question."""
    entry, fallback = None, None
    for frame in frames():
        code = frame.f_code
        if _is_machinery(code) or (fallback and not _code.is_users(code)):
            break
        if not _code.is_users(code):
            entry = None if _code.is_ours(code) or _FX_ITSELF.search(code.co_filename) else frame
            continue
        for each in (entry, frame):
            if each is not None and takes_a_graph(each):
                return each
        entry, fallback = None, fallback or (None if _is_helper(frame) else frame)
    return fallback


def pass_name_of(frame: FrameType) -> str:
    """A pass that is an object goes by its class."""
    code = frame.f_code
    if code.co_name == "<module>":
        return os.path.basename(code.co_filename)
    if code.co_name == "__call__" and "self" in frame.f_locals:
        return type(frame.f_locals["self"]).__name__
    return code.co_name
