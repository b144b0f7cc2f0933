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


# Your turn.
def cancels(match: Match) -> bool:
    first = match.kwargs["x"].meta["val"].dtype
    return bool(match.kwargs["last"] == first)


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
