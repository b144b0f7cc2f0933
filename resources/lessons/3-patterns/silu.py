import torch
from torch._inductor.pattern_matcher import CallFunction, KeywordArg

aten = torch.ops.aten

# Your turn.
silu = CallFunction(
    aten.mul.Tensor,
    KeywordArg("x"),
    CallFunction(aten.sigmoid.default, KeywordArg("y")),
)
