import torch
from torch import Tensor
from torch._inductor.pattern_matcher import (
    PatternMatcherPass,
    fwd_only,
    register_replacement,
)

rules = PatternMatcherPass()


# Your turn.
def before(x: Tensor) -> Tensor:
    return torch.log(x)


def after(x: Tensor) -> Tensor:
    return torch.log(x)


register_replacement(before, after, [torch.empty(4)], fwd_only, rules)
