import torch
from torch._inductor.pattern_matcher import CallFunction, Ignored, KeywordArg

aten = torch.ops.aten

# Your turn.
scaled = CallFunction(aten.mul.Tensor, KeywordArg("x"), Ignored())
gate = CallFunction(aten.sigmoid.default, scaled)
quick_gelu = CallFunction(aten.mul.Tensor, KeywordArg("x"), gate)
