import torch
from torch._inductor.pattern_matcher import CallFunctionVarArgs

aten = torch.ops.aten

# Your turn.
products = CallFunctionVarArgs([aten.relu.default])
