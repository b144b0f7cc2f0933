"""Gives grouped products offsets that a router could have made. Random ones would be invalid."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch.fx import Node


def size_divided_by(node: Node) -> int | None:
    """If the node or a view of it is the offsets of a product, where the last group should end."""
    for user in node.users:
        if getattr(user.target, "is_view", False) and (size := size_divided_by(user)):
            return size
        offsets = (*user.args[2:3], user.kwargs.get("offs"))
        if user.target is torch.ops.aten._grouped_mm.default and node in offsets:
            a, b = (operand.meta["val"] for operand in user.args[:2] if isinstance(operand, Node))
            whole = a.shape[0] if b.dim() == 3 else b.shape[a.dim() - 2]
            return int(whole.node.hint if isinstance(whole, torch.SymInt) else whole)
    return None


def fill_offsets(offsets: torch.Tensor, size: int, rows: Sequence[int] = ()) -> None:
    """The groups get `rows`, or else equal shares of `size`."""
    count = offsets.shape[-1]
    ends = torch.arange(1, count + 1) * size // count
    offsets.copy_(torch.tensor(rows).cumsum(0) if len(rows) == count else ends)
