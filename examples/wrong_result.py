"""A model whose compiled result is wrong, for docs/walkthroughs/wrong-result.md."""

import torch
import torch._inductor.config
from torch import Tensor, nn
from torch._inductor.pattern_matcher import (
    Arg,
    CallFunction,
    Match,
    PatternMatcherPass,
    register_graph_pattern,
)
from torch.fx import Node

aten = torch.ops.aten
fusions = PatternMatcherPass(pass_name="fusions")


@register_graph_pattern(
    CallFunction(aten.add.Tensor, Arg(), CallFunction(aten.mm.default, Arg(), Arg())),
    pass_dict=fusions,
)
def fuse_residual(match: Match, residual: Node, x: Node, weight: Node) -> None:
    add = match.output_node()
    fused = match.graph.call_function(aten.addmm.default, (residual, x, weight))
    fused.meta.update(add.meta)
    add.replace_all_uses_with(fused)
    match.erase_nodes()


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Linear(width, width, bias=False)
        self.up = nn.Linear(width, 4 * width, bias=False)
        self.down = nn.Linear(4 * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mix(x)
        return torch.add(x, self.down(self.up(x).relu()), alpha=0.5)


def main() -> None:
    torch.manual_seed(0)
    torch._inductor.config.post_grad_custom_pre_pass = fusions.apply
    model, x = Block(32), torch.randn(8, 32)
    with torch.no_grad():
        agree = torch.allclose(torch.compile(model)(x), model(x), atol=1e-5)
    print("Compiled and eager agree:", agree)


if __name__ == "__main__":
    main()
