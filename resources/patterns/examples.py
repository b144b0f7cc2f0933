"""Rules to try on the sample block_forward. Edit them, and watch the matches change."""

import torch
from torch import Tensor
from torch._inductor.pattern_matcher import (
    CallFunction,
    KeywordArg,
    Match,
    PatternMatcherPass,
    fwd_only,
    register_graph_pattern,
    register_replacement,
)

aten = torch.ops.aten
rules = PatternMatcherPass()


# Functions are traced, so softmax stands for the five operators that the graph has.
def scaled_softmax(scores: Tensor, scale: float) -> Tensor:
    return torch.softmax(scores * scale, dim=-1)


def fused_softmax(scores: Tensor, scale: float) -> Tensor:
    return torch.ops.example.scaled_softmax(scores, scale)


register_replacement(
    scaled_softmax,
    fused_softmax,
    [torch.empty(4, 8)],
    fwd_only,
    rules,
    scalar_workaround={"scale": 0.31},
)


# This misses, because the graph multiplies in the other order. See the near misses.
def scale_rows(x: Tensor, variance: Tensor) -> Tensor:
    return torch.rsqrt(variance) * x


def divide_rows(x: Tensor, variance: Tensor) -> Tensor:
    return x / torch.sqrt(variance)


register_replacement(
    scale_rows, divide_rows, [torch.empty(4, 8), torch.empty(4, 1)], fwd_only, rules
)


def keeps_shape(match: Match) -> bool:
    return bool(list(match.kwargs["x"].meta["val"].shape) == match.kwargs["size"])


@register_graph_pattern(
    CallFunction(aten.view.default, KeywordArg("x"), KeywordArg("size")),
    extra_check=keeps_shape,
    pass_dict=rules,
)
def drop_view(match: Match, x: torch.fx.Node, size: list[int]) -> None:
    match.output_node().replace_all_uses_with(x)
    match.erase_nodes()
