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

# An imaginary card.
FLOPS_PER_S = 600e12
BYTES_PER_S = 3e12


def pays(m: int, n: int, k: int) -> bool:
    # Your turn. An element has 2 bytes.
    product = 2 * m * n * k / FLOPS_PER_S
    epilogue = 0.0
    return epilogue >= 0.25 * (product + epilogue)


def check(match: Match) -> bool:
    m, k = match.kwargs["a"].meta["val"].shape
    return pays(m, match.kwargs["b"].meta["val"].shape[1], k)


gemm = CallFunction(aten.mm.default, KeywordArg("a"), KeywordArg("b"))


@register_graph_pattern(
    CallFunction(aten.add.Tensor, gemm, KeywordArg("bias")),
    extra_check=check,
    pass_dict=rules,
)
def fuse_bias(match: Match, a: Node, b: Node, bias: Node) -> None:
    match.replace_by_example(torch.addmm, [bias, a, b])
