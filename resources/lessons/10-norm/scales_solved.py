import torch
from torch import Tensor
from torch._inductor.pattern_matcher import (
    CallFunction,
    KeywordArg,
    Match,
    PatternMatcherPass,
    register_graph_pattern,
)
from torch.fx import Node

aten = torch.ops.aten
rules = PatternMatcherPass()


def can_wait(match: Match) -> bool:
    scale = match.kwargs["scale"].meta["val"]
    return bool(scale.dim() == 2 and scale.size(1) == 1)


def scaled_afterwards(x: Tensor, scale: Tensor, w: Tensor) -> Tensor:
    return torch.mm(x, w) * scale


scaled = CallFunction(aten.mul.Tensor, KeywordArg("x"), KeywordArg("scale"))


@register_graph_pattern(
    CallFunction(aten.mm.default, scaled, KeywordArg("w")),
    extra_check=can_wait,
    pass_dict=rules,
)
def defer_scale(match: Match, x: Node, scale: Node, w: Node) -> None:
    match.replace_by_example(scaled_afterwards, [x, scale, w])
