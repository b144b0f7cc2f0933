import torch
from torch import Tensor
from torch._inductor.pattern_matcher import (
    PatternMatcherPass,
    fwd_only,
    register_replacement,
)

rules = PatternMatcherPass()


def before(x: Tensor) -> Tensor:
    return torch.log(x + 1)


def after(x: Tensor) -> Tensor:
    return torch.log1p(x)


register_replacement(before, after, [torch.empty(4)], fwd_only, rules)
