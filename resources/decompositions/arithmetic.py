"""Arithmetic and activations, as PyTorch's fwd_only traces them. See tensors.py.

fxlens embeds this file and reads it as it reads a pattern file; Python never runs it.
"""

# Sizes, dimensions and results take several types each, as they do in PyTorch.
# ruff: noqa: ANN401

from typing import Any

import torch
from torch._fxlens import cast, dtype_of, keep, scalar_like, widened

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


def op_lerp(self: torch.Tensor, end: torch.Tensor, weight: Any) -> Any:
    if isinstance(weight, torch.Tensor):
        return keep(aten.lerp.Tensor, self, end, weight)
    if abs(weight) < 0.5:
        return torch.add(self, end - self, alpha=weight)
    return torch.add(end, end - self, alpha=weight - 1)


def diagonals(x: torch.Tensor) -> Any:
    """For each element of a matrix, its column minus its row."""
    columns = torch.arange(x.shape[-1], device=x.device).unsqueeze(-2)
    return columns - torch.arange(x.shape[-2], device=x.device).unsqueeze(-1)


def op_tril(self: torch.Tensor, diagonal: Any = 0) -> Any:
    return torch.where(diagonals(self) <= diagonal, self, 0).contiguous()


def op_triu(self: torch.Tensor, diagonal: Any = 0) -> Any:
    return torch.where(diagonals(self) >= diagonal, self, 0).contiguous()


# Activations


def op_dropout(
    self: torch.Tensor,
    p: Any = 0.5,
    training: bool = True,
    inplace: bool = False,
    train: bool = True,
) -> Any:
    if not (training and train) or p == 0:
        return self
    if p == 1:
        return self * 0
    kept = torch.rand(self.shape, dtype=torch.float32, device=self.device) > p
    return kept * self * (1.0 / (1.0 - p))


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


def op_softmin(self: torch.Tensor, dim: Any, dtype: Any = None) -> Any:
    return op_softmax(-self, dim, dtype)


def op_logsigmoid(self: torch.Tensor) -> Any:
    x = widened(self)
    zero = torch.zeros((), dtype=x.dtype, device=x.device)
    return cast(torch.minimum(zero, x) - (-x.abs()).exp().log1p(), self.dtype)


def op_selu(self: torch.Tensor) -> Any:
    return op_elu(self, 1.6732632423543772, 1.0507009873554805)


def op_celu(self: torch.Tensor, alpha: Any = 1.0) -> Any:
    x = widened(self)
    below = x.expm1() if alpha == 1 else (x / alpha).expm1() * alpha
    return cast(torch.where(x > 0, x, below), self.dtype)


def op_prelu(self: torch.Tensor, weight: torch.Tensor) -> Any:
    slope = weight.view([weight.numel() if d == 1 else 1 for d in range(self.ndim)])
    return torch.where(self > 0, self, slope * self)


def op_threshold(self: torch.Tensor, threshold: Any, value: Any) -> Any:
    return torch.where(self <= threshold, value, self)


def api_softsign(self: torch.Tensor) -> Any:
    return self / (self.abs() + 1)


def api_tanhshrink(self: torch.Tensor) -> Any:
    return self - self.tanh()
