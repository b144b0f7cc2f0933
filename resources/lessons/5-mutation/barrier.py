import torch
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

negated = CallFunction(aten.neg.default, KeywordArg("b"))


@register_graph_pattern(
    CallFunction(aten.add.Tensor, KeywordArg("a"), negated),
    pass_dict=rules,
)
def subtract(match: Match, a: Node, b: Node) -> None:
    match.replace_by_example(torch.sub, [a, b])
