"""An RMSNorm before a linear layer, and a rule that moves the norm's scale behind the product."""

import torch
import torch._inductor.config
from torch import Tensor
from torch._inductor.pattern_matcher import PatternMatcherPass, fwd_only, register_replacement

norms = PatternMatcherPass(pass_name="norms")


def defer_scale(x: Tensor, mean_square: Tensor, w: Tensor) -> Tensor:
    return torch.mm(x * torch.rsqrt(mean_square), w)


def scaled_afterwards(x: Tensor, mean_square: Tensor, w: Tensor) -> Tensor:
    return torch.mm(x, w) * torch.rsqrt(mean_square)


examples = [torch.empty(2, 3), torch.empty(2, 1), torch.empty(3, 4)]
register_replacement(defer_scale, scaled_afterwards, examples, fwd_only, norms)


def layer(x: Tensor, w: Tensor) -> Tensor:
    scale = torch.rsqrt(x.pow(2).mean(1, keepdim=True) + 1e-6)
    return torch.relu(torch.mm(x * scale, w))


if __name__ == "__main__":
    torch.manual_seed(0)
    torch._inductor.config.post_grad_custom_pre_pass = norms.apply
    torch.compile(layer)(torch.randn(8, 64), torch.randn(64, 32) / 8)
