"""A compilation with a rule of its own, which fires at two layers and just misses the other two."""

import torch
import torch._inductor.config
from torch import Tensor, nn
from torch._inductor.pattern_matcher import (
    Match,
    PatternMatcherPass,
    fwd_only,
    register_replacement,
)
from torch.fx import Graph


def squared_relu(x: Tensor) -> Tensor:
    positive = torch.relu(x)
    return positive * positive


def clamped_square(x: Tensor) -> Tensor:
    return torch.clamp_min(x, 0).square()


def fills_a_warp(match: Match) -> bool:
    width: int = match.kwargs["x"].meta["val"].shape[-1]
    return width % 32 == 0


activations = PatternMatcherPass(pass_name="activations")
register_replacement(
    squared_relu, clamped_square, [torch.empty(2, 32)], fwd_only, activations, fills_a_warp
)


def halve_by_multiplying(graph: Graph) -> None:
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten.div.Tensor):
        if node.args[1] == 2:
            node.target = torch.ops.aten.mul.Tensor
            node.update_arg(1, 0.5)


def optimize(graph: Graph) -> None:
    activations.apply(graph)
    halve_by_multiplying(graph)


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.up = nn.Linear(width, hidden, bias=False)
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        positive = torch.relu(self.up(x))
        return x + self.down(positive * positive) / 2, positive


class Stack(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(FeedForward(32, hidden) for hidden in (64, 64, 48, 64))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        kept = []
        for layer in self.layers:
            x, positive = layer(x)
            kept.append(positive)
        return x, (kept[1] > 0).float().mean()  # how sparse one layer is, for a log


def main() -> None:
    torch._inductor.config.post_grad_custom_pre_pass = optimize
    with torch.no_grad():
        torch.compile(Stack())(torch.randn(8, 32))


if __name__ == "__main__":
    main()
