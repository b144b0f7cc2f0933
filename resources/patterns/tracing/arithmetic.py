"""Activations, norms and products, as PyTorch's fwd_only traces them. See tensors.py.

fxlens embeds this file and reads it as it reads a pattern file; Python never runs it.
"""

# Sizes, dimensions and results take several types each, as they do in PyTorch.
# ruff: noqa: ANN401

import math
from typing import Any

import torch
from torch._fxlens import (
    cast,
    dtype_of,
    keep,
    mergeable,
    refuse,
    scalar_like,
    searching,
    single,
    widened,
    wrap,
)

aten = torch.ops.aten

# Arithmetic


def op_rsub(self: torch.Tensor, other: Any, alpha: Any = 1) -> Any:
    return aten.sub.Tensor(other, self, alpha=alpha)


def api_rdiv(self: torch.Tensor, other: Any) -> Any:
    return self.reciprocal() * other


def op_true_divide(self: torch.Tensor, other: Any) -> Any:
    return self / other


def op_multiply(self: torch.Tensor, other: Any) -> Any:
    return self * other


def op_floor_divide(self: torch.Tensor, other: Any) -> Any:
    return torch.div(self, other, rounding_mode="floor")


def op_square(self: torch.Tensor) -> Any:
    return self.pow(2)


def op_clamp(self: torch.Tensor, min: Any = None, max: Any = None) -> Any:
    x = widened(self)
    x = x if min is None else x.clamp_min(min)
    return cast(
        x if max is None else x.clamp_max(max), self.dtype if self.is_floating_point() else None
    )


def op_clip(self: torch.Tensor, min: Any = None, max: Any = None) -> Any:
    return op_clamp(self, min, max)


def op_where(condition: torch.Tensor, self: torch.Tensor, other: Any) -> Any:
    if isinstance(self, torch.Tensor) and isinstance(other, torch.Tensor):
        return keep(aten.where.self, condition, self, other)
    tensors = [x for x in (self, other) if isinstance(x, torch.Tensor)]
    dtype = tensors[0].dtype if tensors else dtype_of(self + other)
    other = scalar_like(other, dtype, condition.device)
    return keep(aten.where.self, condition, scalar_like(self, dtype, condition.device), other)


def op_masked_fill(self: torch.Tensor, mask: torch.Tensor, value: Any) -> Any:
    return op_where(mask, value, self)


# Activations


def op_dropout(
    self: torch.Tensor,
    p: Any = 0.5,
    training: bool = True,
    inplace: bool = False,
    train: bool = True,
) -> Any:
    if training and train and p > 0:
        refuse("dropout in training is not supported")
    return self


def api_relu(self: torch.Tensor, inplace: bool = False) -> Any:
    return aten.relu_.default(self) if inplace else aten.relu.default(self)


def op_silu(self: torch.Tensor) -> Any:
    x = widened(self)
    return cast(x / ((-x).exp() + 1), self.dtype)


def op_gelu(self: torch.Tensor, approximate: str = "none") -> Any:
    x = widened(self)
    if approximate == "none":
        return cast(x * 0.5 * ((x * 0.7071067811865476).erf() + 1), self.dtype)
    inner = (x + x * x * x * 0.044715) * 0.7978845608028654
    return cast(x * 0.5 * (inner.tanh() + 1), self.dtype)


def op_leaky_relu(self: torch.Tensor, negative_slope: Any = 0.01) -> Any:
    x = widened(self)
    return cast(torch.where(x > 0, x, x * negative_slope), self.dtype)


def op_elu(self: torch.Tensor, alpha: Any = 1.0, scale: Any = 1.0, input_scale: Any = 1.0) -> Any:
    x = widened(self)
    result = torch.where(x > 0, x * scale, (x * input_scale).expm1() * (alpha * scale))
    return cast(result, self.dtype)


def op_hardtanh(self: torch.Tensor, min_val: Any = -1.0, max_val: Any = 1.0) -> Any:
    return self.clamp(min_val, max_val)


def op_relu6(self: torch.Tensor) -> Any:
    return self.clamp(0, 6)


def op_hardsigmoid(self: torch.Tensor) -> Any:
    return cast((widened(self) + 3).clamp(0, 6) / 6, self.dtype)


def op_hardswish(self: torch.Tensor) -> Any:
    x = widened(self)
    return cast(x * (x + 3).clamp(0, 6) / 6, self.dtype)


def op_softplus(self: torch.Tensor, beta: Any = 1, threshold: Any = 20) -> Any:
    x = widened(self)
    scaled = x if beta == 1 else x * beta
    soft = scaled.exp().log1p() if beta == 1 else scaled.exp().log1p() / beta
    return cast(torch.where(scaled > threshold, x, soft), self.dtype)


def op_mish(self: torch.Tensor) -> Any:
    x = widened(self)
    return cast(x * op_softplus(x).tanh(), self.dtype)


def op__softmax(self: torch.Tensor, dim: Any, half_to_float: Any) -> Any:
    x = widened(self.contiguous())
    powers = (x - x.amax([dim], True)).exp()
    return cast(powers / powers.sum([dim], True), None if half_to_float else self.dtype)


def op__log_softmax(self: torch.Tensor, dim: Any, half_to_float: Any) -> Any:
    x = widened(self.contiguous())
    shifted = x - x.amax([dim], True)
    result = shifted - shifted.exp().sum([dim], True).log()
    return cast(result, None if half_to_float else self.dtype)


def op_softmax(self: torch.Tensor, dim: Any, dtype: Any = None) -> Any:
    return op__softmax(cast(self, dtype), dim, False)


def op_log_softmax(self: torch.Tensor, dim: Any, dtype: Any = None) -> Any:
    return op__log_softmax(cast(self, dtype), dim, False)


# Reductions and norms


def api_max(self: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    if args and isinstance(args[0], torch.Tensor):
        return self.maximum(args[0])
    return aten.max(self, *args, **kwargs)


def api_min(self: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    if args and isinstance(args[0], torch.Tensor):
        return self.minimum(args[0])
    return aten.min(self, *args, **kwargs)


def moment(
    op: Any,
    self: torch.Tensor,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    correction: Any = None,
) -> Any:
    correction = int(unbiased) if correction is None else correction
    return keep(op, self, dim, correction=correction, keepdim=keepdim)


def api_var(*args: Any, **kwargs: Any) -> Any:
    return moment(aten.var.correction, *args, **kwargs)


def api_var_mean(*args: Any, **kwargs: Any) -> Any:
    return moment(aten.var_mean.correction, *args, **kwargs)


def op_native_layer_norm(
    self: torch.Tensor, normalized_shape: Any, weight: torch.Tensor, bias: Any, eps: Any
) -> Any:
    x = widened(self.contiguous())
    dims = range(x.ndim - len(normalized_shape), x.ndim)
    variance, mean = torch.var_mean(x, list(dims), correction=0, keepdim=True)
    scale = (variance + eps).rsqrt()
    result = (x - mean) * scale
    result = result if weight is None else result * weight
    return cast(result if bias is None else result + bias, self.dtype), mean, scale


def op_layer_norm(
    self: torch.Tensor, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-5
) -> Any:
    return op_native_layer_norm(self, normalized_shape, weight, bias, eps)[0]


def op_rms_norm(
    self: torch.Tensor, normalized_shape: Any, weight: Any = None, eps: Any = None
) -> Any:
    x = widened(self)
    dims = reversed(range(x.ndim - len(normalized_shape), x.ndim))
    mean = x.pow(2).mean(list(dims), True)
    eps = 2**-23 if eps is None else single(eps)
    # PyTorch's trace adds in place. A replacement must not, as a mutation splits later matches.
    result = x * (keep(aten.add_.Scalar, mean, eps) if searching() else mean + eps).rsqrt()
    return cast(result if weight is None else result * weight, self.dtype)


def api_normalize(self: torch.Tensor, p: Any = 2.0, dim: Any = 1, eps: Any = 1e-12) -> Any:
    if p != 2:
        refuse("only the 2-norm is supported")
    norm = widened(self).pow(p).sum([wrap(dim, self.ndim)], True).pow(0.5)
    return self / cast(norm, self.dtype).clamp_min(eps).expand_as(self)


# Products


def broadcast(a: Any, b: Any) -> Any:
    rank = max(len(a), len(b))
    pairs = zip([1] * (rank - len(a)) + list(a), [1] * (rank - len(b)) + list(b), strict=True)
    return [m if n == 1 else n for n, m in pairs]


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
        refuse("a product of a vector and a batch of matrices is not supported")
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


def op_conv2d(
    self: torch.Tensor,
    weight: torch.Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Any:
    pairs = [[n, n] if isinstance(n, int) else n for n in (stride, padding, dilation)]
    return aten.convolution.default(self, weight, bias, *pairs, False, [0, 0], groups)
