"""Metadata, casts and factories, as PyTorch's fwd_only traces them.

fxlens embeds this file and reads it as it reads a pattern file; Python never runs it.

op_NAME is for every spelling: torch.NAME, F.NAME, x.NAME and aten.NAME with any overload.
api_NAME is for the first three only, and property_NAME for x.NAME without a call.

torch._fxlens is only a name. It has the functions of this folder's files, and keep(op, ...), which
adds the operator itself, refuse(why), single(number), which rounds to float32, tracing(),
searching() and is_known(*tensors), which says whether their dtypes and shapes are.
"""

# Sizes, dimensions and results take several types each, as they do in PyTorch.
# ruff: noqa: ANN401

import math
from typing import Any

import torch
from torch._fxlens import keep, refuse, tracing

aten = torch.ops.aten
prims = torch.ops.prims

# Metadata


def property_ndim(self: torch.Tensor) -> Any:
    return len(self.shape)


def property_is_cuda(self: torch.Tensor) -> Any:
    return self.device.type == "cuda"


def property_is_cpu(self: torch.Tensor) -> Any:
    return self.device.type == "cpu"


def property_T(self: torch.Tensor) -> Any:
    return self.permute(list(reversed(range(self.ndim))))


def property_mT(self: torch.Tensor) -> Any:
    return self.transpose(-2, -1)


def op_dim(self: torch.Tensor) -> Any:
    return self.ndim


def op_size(self: torch.Tensor, dim: Any = None) -> Any:
    return self.shape if dim is None else self.shape[dim]


def op_sym_size(self: torch.Tensor, dim: Any = None) -> Any:
    return self.size(dim)


def op_stride(self: torch.Tensor, dim: Any = None) -> Any:
    return self._strides if dim is None else self._strides[dim]


def op_numel(self: torch.Tensor) -> Any:
    return math.prod(self.shape)


def op_element_size(self: torch.Tensor) -> Any:
    return self.dtype.itemsize


def op_is_floating_point(self: torch.Tensor) -> Any:
    return self.dtype.is_floating_point


def api_is_available() -> Any:
    """Only ever picks the device of example inputs, which no pattern depends on."""
    return False


def op_is_contiguous(self: torch.Tensor) -> Any:
    return mergeable(self, 0, self.ndim) and innermost_stride(self) == 1


def innermost_stride(x: torch.Tensor) -> Any:
    return ([1] + [step for n, step in zip(x.shape, x.stride(), strict=True) if n != 1])[-1]


def mergeable(x: torch.Tensor, start: Any, stop: Any) -> Any:
    """Whether these dimensions can be viewed as one."""
    dims = [d for d in range(start, stop) if x.shape[d] != 1]
    return all(
        x.stride(a) == x.stride(b) * x.shape[b] for a, b in zip(dims, dims[1:], strict=False)
    )


def wrap(dim: Any, rank: Any) -> Any:
    assert -max(rank, 1) <= dim < max(rank, 1), "a dimension is out of range"
    return dim + rank if dim < 0 else dim


def as_list(sizes: Any) -> Any:
    return list(sizes[0] if len(sizes) == 1 and isinstance(sizes[0], (list, tuple)) else sizes)


# Casts


def cast(x: torch.Tensor, dtype: Any) -> Any:
    return x if dtype is None or x.dtype == dtype else prims.convert_element_type.default(x, dtype)


def widened(x: torch.Tensor) -> Any:
    return cast(x, torch.float32) if x.dtype in (torch.float16, torch.bfloat16) else x


def op__to_copy(
    self: torch.Tensor,
    dtype: Any = None,
    device: Any = None,
    layout: Any = None,
    non_blocking: bool = False,
) -> Any:
    if device is not None and tracing() and torch.device(device).type != self.device.type:
        refuse("moving a tensor to another device is not supported")
    return self.clone() if dtype in (None, self.dtype) else cast(self, dtype)


def op_to(
    self: torch.Tensor,
    *where: Any,
    dtype: Any = None,
    device: Any = None,
    non_blocking: bool = False,
) -> Any:
    for item in where:
        if isinstance(item, torch.Tensor):
            dtype = item.dtype
        elif isinstance(item, torch.dtype):
            dtype = item
        elif not isinstance(item, bool):
            device = item
    if device is not None and tracing() and torch.device(device).type != self.device.type:
        refuse("moving a tensor to another device is not supported")
    return cast(self, dtype)


def api_cuda(self: torch.Tensor) -> Any:
    return self.to("cuda")


def api_cpu(self: torch.Tensor) -> Any:
    return self.to("cpu")


def api_type(self: torch.Tensor, dtype: Any) -> Any:
    return cast(self, dtype)


def op_type_as(self: torch.Tensor, other: Any) -> Any:
    return cast(self, other.dtype)


def api_float(self: torch.Tensor) -> Any:
    return cast(self, torch.float32)


def api_double(self: torch.Tensor) -> Any:
    return cast(self, torch.float64)


def api_half(self: torch.Tensor) -> Any:
    return cast(self, torch.float16)


def api_bfloat16(self: torch.Tensor) -> Any:
    return cast(self, torch.bfloat16)


def api_int(self: torch.Tensor) -> Any:
    return cast(self, torch.int32)


def api_long(self: torch.Tensor) -> Any:
    return cast(self, torch.int64)


def api_bool(self: torch.Tensor) -> Any:
    return cast(self, torch.bool)


def op_detach(self: torch.Tensor) -> Any:
    return self


def api_requires_grad_(self: torch.Tensor, requires_grad: bool = True) -> Any:
    return self


# Factories


def factory(
    op: Any,
    *args: Any,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Any:
    return keep(op, *args, dtype=dtype, device=device or "cpu", pin_memory=False)


def api_empty(*size: Any, **options: Any) -> Any:
    return factory(aten.empty.memory_format, as_list(size), **options)


def api_empty_strided(size: Any, stride: Any, **options: Any) -> Any:
    return factory(aten.empty_strided.default, size, stride, **options)


def api_rand(*size: Any, **options: Any) -> Any:
    return factory(aten.rand.default, as_list(size), **options)


def api_randn(*size: Any, **options: Any) -> Any:
    return factory(aten.randn.default, as_list(size), **options)


def api_randint(*bounds: Any, dtype: Any = torch.int64, **options: Any) -> Any:
    return factory(aten.randint, *bounds, dtype=dtype, **options)


def api_arange(*bounds: Any, dtype: Any = None, device: Any = None) -> Any:
    start, stop, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if dtype not in (None, torch.int32, torch.int64) or any(isinstance(n, float) for n in bounds):
        refuse("only a range of integers is supported; cast it afterwards")
    options = {"dtype": dtype or torch.int64, "device": device or "cpu", "requires_grad": False}
    length = (stop - start + step - (1 if step > 0 else -1)) // step
    return keep(prims.iota.default, length, start=start, step=step, **options)


def dtype_of(number: Any) -> Any:
    if isinstance(number, float):
        return torch.float32
    return torch.bool if isinstance(number, bool) else torch.int64


def api_tensor(data: Any, dtype: Any = None, **options: Any) -> Any:
    if tracing():
        refuse("a constant tensor in a traced function is not supported; use torch.full")
    if isinstance(data, (list, tuple)):
        row = api_tensor(data[0], dtype, **options)
        return api_empty(len(data), *row.shape, dtype=row.dtype, **options)
    return api_empty((), dtype=dtype or dtype_of(data), **options)


def op_full(
    size: Any,
    fill_value: Any,
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Any:
    dtype = dtype or dtype_of(fill_value)
    return keep(
        aten.full.default,
        size,
        fill_value,
        dtype=dtype,
        layout=layout,
        device=device or "cpu",
        pin_memory=False,
    )


def op_zeros(*size: Any, dtype: Any = None, **options: Any) -> Any:
    return op_full(as_list(size), 0, dtype or torch.float32, torch.strided, **options)


def op_ones(*size: Any, dtype: Any = None, **options: Any) -> Any:
    return op_full(as_list(size), 1, dtype or torch.float32, torch.strided, **options)


def op_full_like(self: torch.Tensor, fill_value: Any, dtype: Any = None, device: Any = None) -> Any:
    return op_full(
        self.shape, fill_value, dtype or self.dtype, torch.strided, device or self.device
    )


def op_zeros_like(self: torch.Tensor, **options: Any) -> Any:
    return op_full_like(self, 0, **options)


def op_ones_like(self: torch.Tensor, **options: Any) -> Any:
    return op_full_like(self, 1, **options)


def scalar_like(number: Any, dtype: Any, device: Any) -> Any:
    if isinstance(number, torch.Tensor):
        return number
    return keep(
        aten.scalar_tensor.default, number, dtype=dtype, layout=torch.strided, device=device
    )
