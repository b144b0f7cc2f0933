import torch
from torch._inductor.pattern_matcher import (
    MULTIPLE,
    CallFunction,
    KeywordArg,
    Match,
    PatternMatcherPass,
    register_graph_pattern,
)
from torch.fx import Node

aten = torch.ops.aten
rules = PatternMatcherPass()

product = CallFunction(
    aten.mm.default,
    KeywordArg("a"),
    KeywordArg("b"),
    _users=MULTIPLE,
)


@register_graph_pattern(
    CallFunction(aten.add.Tensor, product, KeywordArg("bias")),
    pass_dict=rules,
)
def fuse_bias(match: Match, a: Node, b: Node, bias: Node) -> None:
    match.replace_by_example(torch.addmm, [bias, a, b])
