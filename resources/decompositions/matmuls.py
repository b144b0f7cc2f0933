"""Matrix products, convolutions and attention, as PyTorch's fwd_only traces them. See tensors.py.

fxlens embeds this file and reads it as it reads a pattern file; Python never runs it.
"""

# Sizes, dimensions and results take several types each, as they do in PyTorch.
# ruff: noqa: ANN401

import math
from typing import Any

import torch
from torch._fxlens import cast, is_known, keep, mergeable, refuse, searching, widened

aten = torch.ops.aten


def broadcast(a: Any, b: Any) -> Any:
    rank = max(len(a), len(b))
    pairs = zip([1] * (rank - len(a)) + list(a), [1] * (rank - len(b)) + list(b), strict=True)
    return [m if n == 1 else n for n, m in pairs]


# Inductor writes some products with a size of 1 as pointwise operators.


def on_cpu(x: torch.Tensor) -> Any:
    return x.device.type == "cpu"


def is_outer(a: torch.Tensor, b: torch.Tensor) -> Any:
    return a.shape[1] == 1 and a.shape[0] != 1 and b.shape[1] != 1


def row_times_column(row: torch.Tensor, column: torch.Tensor) -> Any:
    row, column = widened(row), widened(column)
    return (row.squeeze(0) * column.squeeze(-1)).sum([0], True).unsqueeze(0)


def op_mm(self: torch.Tensor, mat2: torch.Tensor) -> Any:
    if is_known(self, mat2) and self.ndim == 2 and mat2.ndim == 2:
        if is_outer(self, mat2) and (not on_cpu(self) or small(self.numel() + mat2.numel(), 32)):
            return cast(widened(self) * widened(mat2), self.dtype)
        if on_cpu(self) and self.shape[0] == 1 and mat2.shape[1] == 1:
            return cast(row_times_column(self, mat2), self.dtype)
    return keep(aten.mm.default, self, mat2)


def op_bmm(self: torch.Tensor, mat2: torch.Tensor) -> Any:
    if is_known(self, mat2) and self.ndim == 3 and mat2.ndim == 3:
        if self.shape[2] == 1 and mat2.shape[1] == 1:
            return cast((widened(self) * widened(mat2)).contiguous(), self.dtype)
        if on_cpu(self) and self.shape[1] == 1 and mat2.shape[2] == 1:
            a, b = widened(self), widened(mat2)
            return cast((a.squeeze(1) * b.squeeze(-1)).sum([1], True).unsqueeze(1), self.dtype)
    return keep(aten.bmm.default, self, mat2)


def op_addmm(
    self: torch.Tensor, mat1: torch.Tensor, mat2: torch.Tensor, beta: Any = 1, alpha: Any = 1
) -> Any:
    if is_known(self, mat1, mat2) and mat1.ndim == 2 and mat2.ndim == 2:
        if not on_cpu(mat1) and beta != 0 and is_outer(mat1, mat2):
            bias = widened(self)
            product = widened(mat1) * widened(mat2)
            product = product if alpha == 1 else product * alpha
            return cast(product + (bias if beta == 1 else bias * beta), self.dtype)
        one_row = on_cpu(self) and mat1.shape[0] == 1
        if one_row and mat2.shape[1] == 1:
            bias = widened(self)
            return cast(row_times_column(mat1, mat2) * alpha + bias * beta, self.dtype)
        if one_row and small(mat2.shape[0], 16) and small(mat2.shape[1], 16):
            bias, row, matrix = widened(self), widened(mat1), widened(mat2)
            return cast((row.T * matrix).sum([0], True) * alpha + bias * beta, self.dtype)
    return keep(aten.addmm.default, self, mat1, mat2, beta=beta, alpha=alpha)


def small(size: Any, limit: Any) -> Any:
    return isinstance(size, int) and size <= limit


def op_outer(self: torch.Tensor, vec2: torch.Tensor) -> Any:
    return self.reshape([self.shape[0], 1]) * vec2


def op_mv(self: torch.Tensor, vec: torch.Tensor) -> Any:
    return (self * vec).sum([1])


def op_dot(self: torch.Tensor, tensor: torch.Tensor) -> Any:
    return (self * tensor).sum()


def as_rows(x: torch.Tensor) -> Any:
    return x.reshape([math.prod(x.shape[:-1]), x.shape[-1]])


def batched(x: torch.Tensor, batch: Any) -> Any:
    return x.expand([*batch, *x.shape[-2:]]).reshape([math.prod(batch), *x.shape[-2:]])


def op_matmul(self: torch.Tensor, other: Any) -> Any:
    if self.ndim <= 2 and other.ndim == 1:
        return self.dot(other) if self.ndim == 1 else self.mv(other)
    if self.ndim == 2 and other.ndim == 2:
        return self.mm(other)
    if self.ndim == 1 and other.ndim == 2:
        return self.unsqueeze(0).mm(other).squeeze(0)
    if self.ndim == 1 or other.ndim == 1:
        matrices, vector = (other, self) if self.ndim == 1 else (self, other)
        if not matrices.is_contiguous():
            refuse("a product of a vector and a batch of matrices needs these to be contiguous")
        matrices = matrices.mT if self.ndim == 1 else matrices
        return as_rows(matrices).mv(vector).view(matrices.shape[:-1])
    if other.ndim == 2 and mergeable(self, 0, self.ndim - 1):
        return as_rows(self).mm(other).view([*self.shape[:-1], other.shape[1]])
    batch = broadcast(self.shape[:-2], other.shape[:-2])
    product = batched(self, batch).bmm(batched(other, batch))
    return product.view([*batch, self.shape[-2], other.shape[-1]])


def op_linear(self: torch.Tensor, weight: torch.Tensor, bias: Any = None) -> Any:
    if bias is None:
        return self @ weight.t()
    if self.ndim == 2:
        return torch.addmm(bias, self, weight.t())
    if self.ndim > 2 and self.is_contiguous():
        rows = as_rows(self)
        return torch.addmm(bias, rows, weight.t()).view([*self.shape[:-1], weight.shape[0]])
    return self @ weight.t() + bias


def convolve(
    self: torch.Tensor,
    weight: torch.Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Any:
    rank = weight.ndim - 2
    steps = [[n] * rank if isinstance(n, int) else n for n in (stride, padding, dilation)]
    return aten.convolution.default(self, weight, bias, *steps, False, [0] * rank, groups)


op_conv1d = convolve
op_conv2d = convolve
op_conv3d = convolve


def op_scaled_dot_product_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: Any = None,
    dropout_p: Any = 0.0,
    is_causal: bool = False,
    scale: Any = None,
    enable_gqa: bool = False,
) -> Any:
    tensors = query, key, value
    if not searching():
        whole = aten.scaled_dot_product_attention.default
        options = {"scale": scale, "enable_gqa": enable_gqa}
        return keep(whole, *tensors, attn_mask, dropout_p, is_causal, **options)
    additive = attn_mask is None or attn_mask.is_floating_point()
    if not on_cpu(query) or query.ndim != 4 or dropout_p != 0 or not additive:
        refuse("PyTorch's kernel for this attention depends on the machine; name that kernel")
    kernel = aten._scaled_dot_product_flash_attention_for_cpu.default
    return keep(kernel, *tensors, dropout_p, is_causal, attn_mask=attn_mask, scale=scale)[0]
