"""A few numbers for each node's value, which is all that a recording keeps of it."""

from __future__ import annotations

import functools
import math
from typing import Any

import torch
from torch import Tensor

from .._run._program import Instruction
from ._distance import as_tensor

_SAMPLE = 128


@functools.lru_cache(256)
def _places(count: int, device: torch.device) -> Tensor:
    return (torch.arange(_SAMPLE, device=device) * (count - 1)) // (_SAMPLE - 1)


def _short(number: float) -> float | int | None:
    if not math.isfinite(number):
        return None
    return int(number) if number == int(number) and abs(number) < 2**53 else float(f"{number:.5g}")


def numbers_of(value: Any) -> Tensor | None:
    """In a dtype that every reduction takes."""
    tensor = as_tensor(value) if isinstance(value, Tensor) else None
    if tensor is None or not tensor.numel():
        return None
    usual = tensor.dtype in (torch.float32, torch.float64, torch.bfloat16, torch.int64)
    return (
        tensor
        if usual
        else tensor.to(torch.float32 if tensor.element_size() < 4 else torch.float64)
    )


def summary_of(tensor: Tensor) -> tuple[float, float, float, int, int]:
    """The least, the greatest and the mean of the finite elements; the NaNs; the infinities."""
    low, high = (float(each) for each in torch.aminmax(tensor))
    nans = infinities = 0
    if not math.isfinite(low + high):
        nans, infinities = int(tensor.isnan().sum()), int(tensor.isinf().sum())
        if nans + infinities == tensor.numel():
            return math.nan, math.nan, math.nan, nans, infinities
        tensor = tensor[tensor.isfinite()]
        low, high = (float(each) for each in torch.aminmax(tensor))
    huge = max(-low, high) > 1e25 or tensor.element_size() == 8
    total = tensor.sum(dtype=torch.float64 if huge else torch.float32)
    return low, high, float(total) / tensor.numel(), nans, infinities


class Samples:
    """An observer that keeps some elements of each value."""

    def __init__(self) -> None:
        self.samples: dict[int, Tensor] = {}
        self._counts: dict[int, int] = {}

    def __call__(self, each: Instruction, value: Any) -> None:
        tensor = numbers_of(value)
        if tensor is not None:
            self.take(each.id, tensor)

    def take(self, number: int, tensor: Tensor) -> None:
        self._counts[number] = tensor.numel()
        self.samples[number] = tensor.take(_places(tensor.numel(), tensor.device))

    def renumbered(self, numbers: dict[int, int]) -> Samples:
        """`numbers` has the old for each new."""
        other = Samples()
        for new, old in numbers.items():
            if old in self.samples:
                other.samples[new], other._counts[new] = self.samples[old], self._counts[old]
        return other

    def errors(self, references: list[Samples]) -> dict[int, float]:
        """From the first of the references that has the node."""
        pairs = {}
        for reference in reversed(references):
            for number, count in self._counts.items():
                if reference._counts.get(number) == count:
                    pairs[number] = self.samples[number], reference.samples[number]
        if not pairs:
            return {}
        got, exact = (
            torch.stack([pair[side].to("cpu", torch.float64) for pair in pairs.values()])
            for side in (0, 1)
        )
        error = (got - exact).nan_to_num(0, 0, 0).norm(dim=1)
        size = torch.maximum(*(each.nan_to_num(0, 0, 0).norm(dim=1) for each in (got, exact)))
        return dict(zip(pairs, (error / size).nan_to_num(0, 0, 0).tolist()))


class Summaries(Samples):
    """An observer."""

    def __init__(self) -> None:
        super().__init__()
        self._summaries: dict[int, tuple[float, float, float, int, int]] = {}

    def take(self, number: int, tensor: Tensor) -> None:
        if number >= 0:
            super().take(number, tensor)
            self._summaries[number] = summary_of(tensor)

    def rows(self, references: list[Samples]) -> list[list[Any]]:
        errors = self.errors(references)
        return [
            [n, *map(_short, summary), float(f"{errors[n]:.2g}") if n in errors else None]
            for n, summary in self._summaries.items()
        ]
