"""Views and indexing, as PyTorch's fwd_only traces them. See tensors.py.

fxlens embeds this file and reads it as it reads a pattern file; Python never runs it.
"""

# Sizes, dimensions and results take several types each, as they do in PyTorch.
# ruff: noqa: ANN401

import math
from typing import Any

import torch
from torch._fxlens import as_list, keep, refuse, viewable, wrap

aten = torch.ops.aten

END = 9223372036854775807
CONTIGUOUS = torch.contiguous_format


def op_t(self: torch.Tensor) -> Any:
    return self.permute(list(reversed(range(self.ndim))))


def op_transpose(self: torch.Tensor, dim0: Any, dim1: Any) -> Any:
    a, b = wrap(dim0, self.ndim), wrap(dim1, self.ndim)
    return self.permute([b if d == a else a if d == b else d for d in range(self.ndim)])


def op__unsafe_view(self: torch.Tensor, size: Any) -> Any:
    return self.view(size)


def op_contiguous(self: torch.Tensor, memory_format: Any = CONTIGUOUS) -> Any:
    if memory_format == CONTIGUOUS and self.is_contiguous():
        return self
    return self.clone(memory_format=memory_format)


def op_reshape(self: torch.Tensor, *sizes: Any, shape: Any = None) -> Any:
    asked = as_list(sizes) if shape is None else list(shape)
    known = math.prod([n for n in asked if n != -1])
    full = [self.numel() // known if n == -1 else n for n in asked]
    if viewable(self, full):
        return self.view(asked)
    return self.clone(memory_format=CONTIGUOUS).view(full)


def op_view_as(self: torch.Tensor, other: Any) -> Any:
    return self.view(other.shape)


def op_reshape_as(self: torch.Tensor, other: Any) -> Any:
    return self.reshape(other.shape)


def op_expand_as(self: torch.Tensor, other: Any) -> Any:
    return self.expand(other.shape)


def op_flatten(self: torch.Tensor, start_dim: Any = 0, end_dim: Any = -1) -> Any:
    start, stop = wrap(start_dim, self.ndim), wrap(end_dim, self.ndim) + 1
    if stop - start == 1:
        return self
    return self.reshape(
        [*self.shape[:start], math.prod(self.shape[start:stop]), *self.shape[stop:]]
    )


def op_unflatten(self: torch.Tensor, dim: Any, sizes: Any) -> Any:
    dim = wrap(dim, self.ndim)
    return self.view([*self.shape[:dim], *sizes, *self.shape[dim + 1 :]])


def op_narrow(self: torch.Tensor, dim: Any, start: Any, length: Any) -> Any:
    return aten.slice.Tensor(self, dim, start, start + length)


def api_split(self: torch.Tensor, split_size: Any, dim: Any = 0) -> Any:
    if isinstance(split_size, (list, tuple)):
        return aten.split_with_sizes.default(self, split_size, dim)
    return aten.split.Tensor(self, split_size, dim)


def op_chunk(self: torch.Tensor, chunks: Any, dim: Any = 0) -> Any:
    return aten.split.Tensor(self, (self.shape[dim] + chunks - 1) // chunks, dim)


def op_stack(tensors: Any, dim: Any = 0) -> Any:
    shape = tensors[0].shape
    dim = wrap(dim, len(shape) + 1)
    if dim == len(shape):
        return torch.cat([x.unsqueeze(dim) for x in tensors], dim)
    return torch.cat(tensors, dim).view([*shape[:dim], len(tensors), *shape[dim:]])


def api_repeat_interleave(self: torch.Tensor, repeats: Any, dim: Any = None) -> Any:
    if isinstance(repeats, torch.Tensor) or dim is None:
        refuse("only a number of repeats along one dimension is supported")
    after = wrap(dim, self.ndim) + 1
    copies = self.unsqueeze(after).expand([*self.shape[:after], repeats, *self.shape[after:]])
    return copies.clone(memory_format=CONTIGUOUS).flatten(after - 1, after)


def op_concat(tensors: Any, dim: Any = 0) -> Any:
    return torch.cat(tensors, dim)


def api_getitem(self: torch.Tensor, key: Any) -> Any:
    if isinstance(key, torch.Tensor):
        return aten.index.Tensor(self, [key])
    keys = key if isinstance(key, tuple) else (key,)
    skipped = self.ndim - len([k for k in keys if k is not None and k is not ...])
    dim = 0
    for k in keys:
        if k is ...:
            dim += skipped
        elif k is None:
            self = self.unsqueeze(dim)
            dim += 1
        elif isinstance(k, slice):
            stop = END if k.stop is None else k.stop
            self = aten.slice.Tensor(self, dim, k.start or 0, stop, k.step or 1)
            dim += 1
        elif isinstance(k, (int, torch.SymInt)):
            self = self.select(dim, k)
        else:
            refuse("this kind of index is not supported; use aten.index.Tensor")
    return self


def op_pad(self: torch.Tensor, pad: Any, mode: str = "constant", value: Any = None) -> Any:
    if mode != "constant":
        refuse("only constant padding is supported")
    return keep(aten.constant_pad_nd.default, self, pad, float(value or 0))


def api_embedding(self: torch.Tensor, weight: torch.Tensor, padding_idx: Any = None) -> Any:
    return aten.embedding.default(weight, self, -1 if padding_idx is None else padding_idx)
