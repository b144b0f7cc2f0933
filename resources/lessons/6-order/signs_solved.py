from typing import Any

import torch
from torch import Tensor
from torch._inductor.pattern_matcher import (
    PatternMatcherPass,
    fwd_only,
    register_replacement,
)

rules = PatternMatcherPass()


def subtract(a: Tensor, b: Tensor) -> Tensor:
    return a + -b


def factor(a: Tensor, b: Tensor) -> Tensor:
    return -a + -b


def cancel(a: Tensor) -> Tensor:
    return torch.neg(-a)


def pull_out(a: Tensor, b: Tensor) -> Tensor:
    return -a * b


RULES: list[tuple[Any, Any, int]] = [
    (factor, lambda a, b: -(a + b), 2),
    (subtract, lambda a, b: a - b, 2),
    (cancel, lambda a: a, 1),
    (pull_out, lambda a, b: -(a * b), 2),
]

for search, replace, count in RULES:
    inputs = [torch.empty(4) for _ in range(count)]
    register_replacement(search, replace, inputs, fwd_only, rules)
