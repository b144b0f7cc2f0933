import torch
from torch._inductor.pattern_matcher import (
    CallFunction,
    KeywordArg,
    Match,
    PatternMatcherPass,
    register_graph_pattern,
)
from torch.fx import Node

cast = torch.ops.aten._to_copy.default
rules = PatternMatcherPass()


def cancels(match: Match) -> bool:
    first = match.kwargs["x"].meta["val"].dtype
    via, last = match.kwargs["via"], match.kwargs["last"]
    return bool(last == first and via.is_floating_point and via.itemsize > first.itemsize)


@register_graph_pattern(
    CallFunction(
        cast, CallFunction(cast, KeywordArg("x"), dtype=KeywordArg("via")), dtype=KeywordArg("last")
    ),
    extra_check=cancels,
    pass_dict=rules,
)
def drop_casts(match: Match, x: Node, via: torch.dtype, last: torch.dtype) -> None:
    match.output_node().replace_all_uses_with(x)
    match.erase_nodes()
