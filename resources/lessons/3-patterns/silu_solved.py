import torch
from torch._inductor.pattern_matcher import CallFunction, KeywordArg

aten = torch.ops.aten

silu = CallFunction(
    aten.mul.Tensor,
    KeywordArg("x"),
    CallFunction(aten.sigmoid.default, KeywordArg("x")),
)
swapped_silu = CallFunction(
    aten.mul.Tensor,
    CallFunction(aten.sigmoid.default, KeywordArg("x")),
    KeywordArg("x"),
)
