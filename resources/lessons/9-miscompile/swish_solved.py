import torch
from torch._inductor.pattern_matcher import CallFunction, KeywordArg

aten = torch.ops.aten

scaled = CallFunction(aten.mul.Tensor, KeywordArg("x"), 1.702)
gate = CallFunction(aten.sigmoid.default, scaled)
quick_gelu = CallFunction(aten.mul.Tensor, KeywordArg("x"), gate)
