"""A model whose own rule puts a fused kernel in the place of each activation."""

import torch
import torch._inductor.config
from torch import Tensor, nn
from torch._inductor.pattern_matcher import (
    CallFunction,
    Ignored,
    KeywordArg,
    Match,
    PatternMatcherPass,
    register_graph_pattern,
)
from torch.fx import Node

aten = torch.ops.aten
fusions = PatternMatcherPass(pass_name="fusions")


@torch.library.custom_op("kernels::quick_gelu", mutates_args=())
def quick_gelu(x: Tensor) -> Tensor:
    return x * torch.sigmoid(1.702 * x)


quick_gelu.register_fake(torch.empty_like)

scaled = CallFunction(aten.mul.Tensor, KeywordArg("x"), Ignored())
swish = CallFunction(aten.mul.Tensor, KeywordArg("x"), CallFunction(aten.sigmoid.default, scaled))


@register_graph_pattern(swish, pass_dict=fusions)
def use_quick_gelu(match: Match, x: Node) -> None:
    match.replace_by_example(torch.ops.kernels.quick_gelu.default, [x])


class Layer(nn.Module):
    def __init__(self, beta: float) -> None:
        super().__init__()
        self.linear, self.beta = nn.Linear(16, 16, bias=False), beta

    def forward(self, x: Tensor) -> Tensor:
        x = self.linear(x)
        return x * torch.sigmoid(x * self.beta)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch._inductor.config.post_grad_custom_pre_pass = fusions.apply
    model = nn.Sequential(Layer(1.702), Layer(1.5), Layer(1.702))
    with torch.no_grad():
        torch.compile(model)(4 * torch.randn(8, 16))
