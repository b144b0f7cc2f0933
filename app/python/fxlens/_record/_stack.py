"""Questions about the running call stack."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType

from torch.fx import Graph, GraphModule

from . import _code

_TRACERS = ("fwd_only", "joint_fwd_bwd", "lazy_init")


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


def takes_just_a_graph(frame: FrameType) -> bool:
    code = frame.f_code
    names = [name for name in code.co_varnames[: code.co_argcount] if name not in ("self", "cls")]
    if len(names) != 1 or code.co_name == "<lambda>" or not _code.is_users(code):
        return False
    return isinstance(frame.f_locals.get(names[0]), (Graph, GraphModule))


def pass_name_of(frame: FrameType) -> str:
    """A pass that is an object goes by its class."""
    code = frame.f_code
    if code.co_name == "__call__" and "self" in frame.f_locals:
        return type(frame.f_locals["self"]).__name__
    return code.co_name
