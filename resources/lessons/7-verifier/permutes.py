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


def cancels(first: list[int], second: list[int]) -> bool:
    # Your turn.
    return first == second


inner = CallFunction(aten.permute.default, KeywordArg("x"), KeywordArg("p"))


@register_graph_pattern(
    CallFunction(aten.permute.default, inner, KeywordArg("q")),
    extra_check=lambda m: cancels(m.kwargs["p"], m.kwargs["q"]),
    pass_dict=rules,
)
def drop_pair(match: Match, x: Node, p: list[int], q: list[int]) -> None:
    match.output_node().replace_all_uses_with(x)
    match.erase_nodes()
