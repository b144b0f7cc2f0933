"""The entries of `node.meta` beyond a node's value and its source, and their text."""

from __future__ import annotations

import enum
import re
from typing import Any

import torch

#: Written bare, as FX prints them.
NAMED_TAGS = ("recompute", "ac_graph_id", "stream", "partitioner_tag")

#: What the format holds elsewhere, and what PyTorch notes for itself on nearly every node.
_BOOKKEEPING = """
    val example_value tensor_meta stack_trace nn_module_stack fwd_nn_module_stack
    autograd_backward from_node original_aten torch_fn source_fn_stack fwd_source_fn_stack seq_nr
    creation_timestamp mutation_region_id unbacked_bindings grapharg desc tensor_dict
    eager_input_vals user_visible_output_idxs original_output_strides output_stack_traces
    dislike_padding has_backward_hook is_wrapped steal_arg debug_handle dist_from_bw
"""
_NOT_FREE = frozenset((*_BOOKKEEPING.split(), *NAMED_TAGS))

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_MAX_TEXT = 500


def plain_text(thing: Any) -> str:
    """Never reads a tensor's data, and is the same in every run."""
    if isinstance(thing, torch.Tensor):
        return f"torch.Tensor(size={list(thing.shape)}, dtype={str(thing.dtype)[6:]})"
    if isinstance(thing, enum.Enum):
        return f"{type(thing).__name__}.{thing.name}"
    try:
        return _ADDRESS.sub("", repr(thing))[:_MAX_TEXT]
    except Exception:
        return type(thing).__name__


def one_line(thing: Any) -> str:
    text = thing.name if isinstance(thing, enum.Enum) else thing
    return " ".join((text if isinstance(text, str) else plain_text(text)).split())


def free_entries(meta: dict[str, Any]) -> list[Any]:
    """Keys and values in turn, of `custom` too, which is changed in place. Called very often."""
    if _NOT_FREE.issuperset(meta):
        return []
    entries = [x for pair in meta.items() if pair[0] not in _NOT_FREE for x in pair]
    if isinstance(meta.get("custom"), dict):
        entries += [x for pair in meta["custom"].items() for x in pair]
    return entries


def _is_plain(value: Any, depth: int = 3) -> bool:
    if isinstance(value, (list, tuple, dict)):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return depth > 0 and len(items) <= 64 and all(_is_plain(x, depth - 1) for x in items)
    return value is None or isinstance(value, (int, float, str, enum.Enum, torch.dtype))


def tag_lines(meta: dict[str, Any]) -> str:
    """The format's `tags`. All but the named ones are spelt as Python would, like FX's comment."""
    tags = [(key, meta[key]) for key in NAMED_TAGS if meta.get(key) is not None]
    if not _NOT_FREE.issuperset(meta):
        for key, value in meta.items():
            if key == "custom" and isinstance(value, dict):
                tags += [(f"custom.{name}", plain_text(each)) for name, each in value.items()]
            elif key not in _NOT_FREE and value is not None and _is_plain(value):
                tags.append((key, plain_text(value)))
    return "\n".join(f"{one_line(key)}\t{one_line(value)}" for key, value in tags)
