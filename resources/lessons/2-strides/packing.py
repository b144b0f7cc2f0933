import torch
from torch._inductor.pattern_matcher import (
    CallFunction,
    KeywordArg,
    Match,
    PatternMatcherPass,
    register_graph_pattern,
)

aten = torch.ops.aten
rules = PatternMatcherPass()


def needs_no_copy(match: Match) -> bool:
    x = match.kwargs["x"].meta["val"]
    # Your turn: use x.stride(d) and x.size(d).
    return bool(x.dim() == 2)


@register_graph_pattern(
    CallFunction(
        aten.clone.default,
        KeywordArg("x"),
        memory_format=torch.contiguous_format,
    ),
    extra_check=needs_no_copy,
    pass_dict=rules,
)
def drop_copy(match: Match, x: torch.fx.Node) -> None:
    match.output_node().replace_all_uses_with(x)
    match.erase_nodes()
