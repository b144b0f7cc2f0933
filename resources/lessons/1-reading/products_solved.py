import torch
from torch._inductor.pattern_matcher import CallFunctionVarArgs

aten = torch.ops.aten

products = CallFunctionVarArgs([aten.addmm.default, aten.mm.default])
