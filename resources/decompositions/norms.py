"""Reductions and norms, as PyTorch's fwd_only traces them. See tensors.py.

fxlens embeds this file and reads it as it reads a pattern file; Python never runs it.
"""

# Sizes, dimensions and results take several types each, as they do in PyTorch.
# ruff: noqa: ANN401

import math
from typing import Any

import torch
from torch._fxlens import cast, keep, refuse, searching, single, widened, wrap

aten = torch.ops.aten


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
    return self / api_norm(self, p, dim, True).clamp_min(eps).expand_as(self)


def dims_of(x: torch.Tensor, dim: Any) -> Any:
    return [wrap(d, x.ndim) for d in ([dim] if isinstance(dim, int) else dim)]


def api_norm(self: torch.Tensor, p: Any = 2, dim: Any = None, keepdim: bool = False) -> Any:
    if p not in (2, "fro"):
        refuse("only the 2-norm is supported")
    squares = widened(self).pow(2 if p == "fro" else p)
    total = aten.sum.dim_IntList(squares, None if dim is None else dims_of(self, dim), keepdim)
    return cast(total.pow(0.5), self.dtype)


def api_vector_norm(
    self: torch.Tensor, ord: Any = 2, dim: Any = None, keepdim: bool = False
) -> Any:
    return api_norm(self, ord, dim, keepdim)


def api_std(
    self: torch.Tensor,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    correction: Any = None,
) -> Any:
    correction = float(unbiased if correction is None else correction)
    variance = api_var(widened(self), dim, keepdim=keepdim, correction=correction)
    return cast(variance.sqrt(), self.dtype)


def op_logsumexp(self: torch.Tensor, dim: Any, keepdim: bool = False) -> Any:
    x, dims = widened(self), [dim] if isinstance(dim, int) else dim
    top = x.amax(dims, True)
    top = top.masked_fill(top.abs() == math.inf, 0.0)
    shift = top if keepdim else aten.squeeze.dims(top, dims)
    return cast((x - top).exp().sum(dims, keepdim).log() + shift, self.dtype)


def per_channel(vector: torch.Tensor, x: torch.Tensor) -> Any:
    for _ in range(x.ndim - 2):
        vector = vector.unsqueeze(-1)
    return vector


def api_batch_norm(
    self: torch.Tensor,
    running_mean: torch.Tensor,
    running_var: torch.Tensor,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: Any = 0.1,
    eps: Any = 1e-5,
) -> Any:
    if training:
        refuse("batch norm in training is not supported")
    mean = widened(running_mean)
    scale = (widened(running_var) + eps).rsqrt()
    mean, scale = per_channel(mean, self), per_channel(scale, self)
    result = (self - mean) * scale
    result = result if weight is None else result * per_channel(weight, self)
    return cast(result if bias is None else result + per_channel(bias, self), self.dtype)


def op_group_norm(
    self: torch.Tensor, num_groups: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-5
) -> Any:
    if weight is None or bias is None:
        refuse("group norm without a weight and a bias is not supported")
    x = widened(self.contiguous())
    batch, channels = x.shape[:2]
    by_group = [num_groups, channels // num_groups]
    groups = x.view([batch, *by_group, math.prod(x.shape[2:])])
    variance, mean = torch.var_mean(groups, [2, 3], correction=0, keepdim=True)
    scale = (variance + eps).rsqrt() * weight.view([1, *by_group, 1])
    shift = -mean * scale + bias.view([1, *by_group, 1])
    scale, shift = [y.as_strided([batch, channels], [channels, 1]) for y in (scale, shift)]
    scale, shift = with_rank(scale, x.ndim), with_rank(shift, x.ndim)
    return cast(x * scale + shift, self.dtype)


def with_rank(x: torch.Tensor, rank: Any) -> Any:
    for dim in range(x.ndim, rank):
        x = x.unsqueeze(dim)
    return x
