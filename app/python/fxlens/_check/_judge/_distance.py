"""How far one tensor is from another."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

_CHUNK = 1 << 20


@dataclass(frozen=True)
class Distance:
    #: The RMS error, and the largest, as shares of the tensor's RMS and largest value.
    rms: float = 0.0
    peak: float = 0.0
    #: The RMS of each element's error as a share of that element, so that huge ones hide nothing.
    relative: float = 0.0
    #: Whole numbers that differ, and floats that are NaN or infinite on one side only.
    flips: int = 0
    #: The largest error itself.
    largest: float = 0.0
    #: Elements that overflow before, and now have the value that float64 gives.
    rescued: int = 0

    def scaled(self, factor: float, floor: float = 0.0) -> Distance:
        rms, peak, relative = (factor * (x + floor) for x in (self.rms, self.peak, self.relative))
        return Distance(rms, 1.5 * peak, 1.5 * relative, 2 * self.flips + 2 * bool(self.flips))

    def or_more(self, other: Distance) -> Distance:
        return Distance(
            max(self.rms, other.rms),
            max(self.peak, other.peak),
            max(self.relative, other.relative),
            max(self.flips, other.flips),
        )

    def is_within(self, limit: Distance, discrete: bool) -> bool:
        if self.flips > limit.flips:
            return False
        if discrete:  # how far a few indices jump is chance; many flips must each be small
            return limit.flips < 20 or self.rms <= limit.rms
        return self.rms <= limit.rms and self.peak <= limit.peak and self.relative <= limit.relative


def as_tensor(value: Any) -> Tensor | None:
    """Strided, and real."""
    if isinstance(value, (bool, int, float, complex)):
        dtype = {float: torch.float64, complex: torch.complex128}.get(type(value))
        value = torch.tensor(value, dtype=dtype, device="cpu")
    if not isinstance(value, Tensor) or value.is_nested or value.is_meta:
        return None
    if torch._C._functorch.is_functorch_wrapped_tensor(value):
        return None
    value = value.detach()
    value = value.dequantize() if value.is_quantized else value
    value = value if value.layout == torch.strided else value.to_dense()
    value = value.resolve_conj().resolve_neg()
    if "_x2" in str(value.dtype) or "bits" in str(value.dtype):  # packed
        return value.view(torch.uint8)
    return torch.view_as_real(value) if value.is_complex() else value


def is_discrete(tensor: Tensor) -> bool:
    """Eight-bit floats are so coarse that they are counted like integers."""
    return not tensor.is_floating_point() or tensor.element_size() == 1


def rounding_floor(dtype: torch.dtype) -> float:
    """What two right kernels may be apart even where PyTorch's own happens to be exact."""
    info = torch.finfo(dtype)
    return float({16: info.eps / 2, 32: 2e-6}.get(info.bits, 2e-11))


def gross_limit(tensor: Tensor) -> Distance:
    """For when nothing is known of how rounding moves the result."""
    if is_discrete(tensor):
        return Distance(math.inf, flips=tensor.numel() // 20)
    return Distance(0.2 if tensor.element_size() == 2 else 0.01, math.inf, math.inf)


def same_values(left: Tensor, right: Tensor) -> bool:
    if left.is_floating_point() and left.element_size() == 1:
        left, right = left.float(), right.float()
    if torch.equal(left, right):
        return True
    return left.is_floating_point() and bool(_same(left, right).all())


def _same(left: Tensor, right: Tensor) -> Tensor:
    return (left == right) | (left.isnan() & right.isnan())


def _same_kind(left: Tensor, right: Tensor) -> Tensor:
    return _same(left, right) | (left.isfinite() & right.isfinite())


def zeros_of_other_sign(left: Tensor, right: Tensor) -> bool:
    if is_discrete(left):
        return False
    return bool(((left == 0) & (right == 0) & (left.signbit() != right.signbit())).any())


def _chunks(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(each.reshape(-1).split(_CHUNK) for each in tensors))


def _small_magnitude(tensor: Tensor, dtype: torch.dtype) -> float:
    """The lower quartile of those that are not zero, and no less than where precision ends."""
    flat = tensor.reshape(-1)
    sample = flat[:: flat.numel() // 509 + 1].abs().nan_to_num(0, 0, 0)
    sample = sample[sample > 0]
    info = torch.finfo(dtype)
    if not sample.numel():
        return 1.0
    quartile = float(sample.double().kthvalue(sample.numel() // 4 + 1).values)
    return max(quartile, float(info.tiny / (1 if dtype == torch.float16 else info.eps)))


def distance(candidate: Tensor, native: Tensor, wide: Tensor | None = None) -> Distance:
    """From `wide`, the result in float64. If it or `native` overflows, either is right."""
    if not native.numel():
        return Distance()
    wide = native if wide is None else wide
    discrete = is_discrete(native)
    small = 1.0 if discrete else _small_magnitude(native, native.dtype)
    squares = weight = relative = largest = top = 0.0
    flips = rescued = 0
    for got, own, exact in _chunks(candidate, native, wide):
        if discrete and not own.is_floating_point():
            flips += int(((got != exact) & ((got != own) | (candidate is native))).sum())
        rounded = exact if discrete else exact.to(native.dtype)
        got, own, exact = got.double(), own.double(), exact.double()
        if discrete and native.is_floating_point():
            flips += int((~_same(got, exact) & (~_same(got, own) | (candidate is native))).sum())
        error = got - exact
        if not math.isfinite(float(error.sum() + own.sum() + rounded.double().sum())):
            rounded = rounded.double()
            flips += (
                0 if discrete else int((~(_same_kind(got, own) | _same_kind(got, rounded))).sum())
            )
            rescued += int((got.isfinite() & rounded.isfinite() & ~own.isfinite()).sum())
            exact = torch.where(rounded.isfinite(), exact, own)
            error = (got - exact).nan_to_num(0, 0, 0)
            exact, own = exact.nan_to_num(0, 0, 0), own.nan_to_num(0, 0, 0)
        error, size = error.abs_(), torch.maximum(exact.abs(), own.abs())
        squares += float(error.dot(error))
        weight += float(size.dot(size))
        largest, top = max(largest, float(error.max())), max(top, float(size.max()))
        error /= size.add_(small)
        relative += float(error.dot(error))
    count = native.numel()
    rms = math.sqrt(squares / (weight or count)) if math.isfinite(weight) else 0.0
    return Distance(rms, largest / (top or 1), math.sqrt(relative / count), flips, largest, rescued)
