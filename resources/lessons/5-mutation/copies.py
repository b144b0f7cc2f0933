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

WRITES = [aten.add_.Tensor, aten.sub_.Tensor, aten.mul_.Tensor]


def is_written(node: Node) -> bool:
    for user in node.users:
        if user.target in WRITES and user.args[0] == node:
            return True
        if user.target == aten.view.default and is_written(user):
            return True
    return False


def is_safe(source: Node, copy: Node) -> bool:
    # Your turn.
    return True


@register_graph_pattern(
    CallFunction(aten.clone.default, KeywordArg("x")),
    extra_check=lambda m: is_safe(m.kwargs["x"], m.output_node()),
    pass_dict=rules,
)
def drop_copy(match: Match, x: Node) -> None:
    match.output_node().replace_all_uses_with(x)
    match.erase_nodes()
