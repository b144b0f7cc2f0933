"""Refuses a bad index on the host, since an assertion on a GPU would end the whole program."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ._operators import Traits, argument

_ALONG_A_DIM = ("gather", "index_select", "index_add", "index_copy", "index_fill", "index_reduce")
_BY_INDICES = ("index", "index_put", "index_put_impl", "unsafe_index", "unsafe_index_put")


def _require(index: Tensor, low: int, size: int) -> None:
    if index.numel() and (int(index.min()) < low or int(index.max()) >= size):
        raise IndexError(f"an index is out of range for a dimension of size {size}")


def check_bounds(traits: Traits, args: Any, kwargs: Any) -> None:
    first = args[0] if args else None
    if not traits.is_builtin or not isinstance(first, Tensor) or first.is_cpu:
        return
    name = traits.name.strip("_")

    def given(name: str) -> Any:
        return argument(traits, name, args, kwargs)

    if name == "assert_async" and not bool(first):
        raise RuntimeError(given("assert_msg") or "an assertion failed")
    if name == "embedding":
        _require(given("indices"), 0, first.shape[0])
    elif name == "multinomial" and not bool((first >= 0).all() & first.sum(-1).gt(0).all()):
        raise RuntimeError("the probabilities are not valid")
    elif name in _ALONG_A_DIM or (name.startswith("scatter") and "index" in traits.arguments):
        size = first.shape[given("dim")] if first.dim() else 1
        _require(given("index"), -size if name == "index_fill" else 0, size)
    elif name in _BY_INDICES:
        dim = 0
        for index in given("indices"):
            is_mask = index is not None and index.dtype in (torch.bool, torch.uint8)
            if index is not None and not is_mask:
                _require(index, -first.shape[dim], first.shape[dim])
            dim += index.dim() if is_mask else 1
