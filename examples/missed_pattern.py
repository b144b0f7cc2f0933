"""A pattern that fires at one norm of three, for docs/walkthroughs/missed-pattern.md."""

import torch
import torch._inductor.config
from torch import Tensor, nn
from torch._inductor.pattern_matcher import PatternMatcherPass, fwd_only, register_replacement
from torch.fx import Graph


@torch.library.custom_op("example::rms_norm", mutates_args=())
def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    """Stands for your own kernel."""
    return nn.functional.rms_norm(x, weight.shape, weight, eps)


@rms_norm.register_fake
def _(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return torch.empty_like(x)


norms = PatternMatcherPass(pass_name="norms")


def register(eps: float) -> None:
    def fuse_norm(x: Tensor, weight: Tensor) -> Tensor:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps) * weight

    def fused(x: Tensor, weight: Tensor) -> Tensor:
        return rms_norm(x, weight, eps)

    register_replacement(fuse_norm, fused, [torch.empty(2, 32), torch.empty(32)], fwd_only, norms)


register(1e-6)


def fuse_norms(graph: Graph) -> None:
    print("Norms fused:", norms.apply(graph))


class Norm(nn.Module):
    def __init__(self, eps: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(32))
        self.eps = eps

    def normalize(self, x: Tensor) -> Tensor:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + self.eps)

    def forward(self, x: Tensor) -> Tensor:
        return self.normalize(x) * self.weight


class FinalNorm(Norm):
    def forward(self, x: Tensor) -> Tensor:
        return self.weight * self.normalize(x)


def main() -> None:
    torch._inductor.config.post_grad_custom_pre_pass = fuse_norms
    model = nn.Sequential(
        Norm(1e-6), nn.Linear(32, 32), Norm(1e-5), nn.Linear(32, 32), FinalNorm(1e-6)
    )
    with torch.no_grad():
        torch.compile(model)(torch.randn(8, 32))


if __name__ == "__main__":
    main()
