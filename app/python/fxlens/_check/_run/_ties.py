"""Choices that PyTorch leaves open, and that Inductor's kernels make in their own way.

A sort that is not stable may leave equal elements in any order. Of several writes to one place by
a scatter, any may be the last.
"""

from __future__ import annotations

from typing import Any

from torch import Tensor

from ._operators import Traits, argument

_ORDERINGS = ("sort", "argsort", "topk")


def may_break_ties(traits: Traits, args: Any, kwargs: Any) -> bool:
    if not traits.is_builtin or "out" in kwargs:
        return False
    if traits.name in _ORDERINGS:
        return traits.is_pure and args[0].dim() > 0 and not argument(traits, "stable", args, kwargs)
    if traits.name in ("scatter", "scatter_") and "reduce" not in traits.arguments:
        return isinstance(args[3], Tensor) and args[3].shape == args[2].shape != ()
    return False


def with_ties_reversed(target: Any, traits: Traits, args: Any, kwargs: Any) -> Any:
    dim = argument(traits, "dim", args, kwargs, -1)
    if traits.name not in _ORDERINGS:
        return target(args[0], dim, args[2].flip(dim), args[3].flip(dim))
    result, last = target(args[0].flip(dim), *args[1:], **kwargs), args[0].shape[dim] - 1
    return last - result if isinstance(result, Tensor) else (result[0], last - result[1])
