"""The small models that fxlens's samples and test fixtures are traced from."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Block(nn.Module):
    """A transformer block, written with the detours that refactoring tends to leave."""

    def __init__(self, width: int = 256, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.RMSNorm(width)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def attend(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        qkv = self.qkv(self.norm(x)).view(batch, length, 3 * self.heads, -1)
        q, k, v = qkv.transpose(1, 2).chunk(3, dim=1)
        scores = q @ k.transpose(2, 3) * (width // self.heads) ** -0.5
        mixed = (scores.softmax(-1) @ v).transpose(1, 2).reshape(batch, length, width)
        return self.out(mixed)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attend(x)
        channels_first = x.permute(0, 2, 1)
        tokens = channels_first.permute(0, 2, 1)
        hidden = F.relu(self.up(tokens))
        return x + self.down(hidden).view(x.shape)


class Mixer(nn.Module):
    """Convolves over time and projects over channels; its halves disagree on the layout."""

    def __init__(self, channels: int = 64) -> None:
        super().__init__()
        self.smooth = nn.Conv1d(channels, channels, 5, padding=2, groups=channels)
        self.sharpen = nn.Conv1d(channels, channels, 3, stride=2)
        self.project = nn.Linear(channels, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = F.silu(self.smooth(x.transpose(1, 2))).transpose(1, 2)
        x = F.silu(self.sharpen(x.transpose(1, 2))).transpose(1, 2)
        return self.project(x).mean(1)


class Router(nn.Module):
    """Takes one of two branches, depending on the data."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.gate = nn.Linear(width, 1)
        self.weight = nn.Parameter(torch.randn(width, width))

    def forward(self, x: Tensor) -> Tensor:
        y = torch.cond(
            self.gate(x).mean() > 0,
            lambda x: (x @ self.weight).relu(),
            lambda x: x.sin() * 2,
            (x,),
        )
        y[:, 0] = 0.0
        y += x
        return y[..., 1::2] ** 2


def fused_mlp(x: Tensor, up: Tensor, bias: Tensor, down: Tensor) -> Tensor:
    from torch._higher_order_ops.flex_gemm import flex_gemm

    hidden = flex_gemm(torch.addmm, (bias, x, up.t()), lambda acc: F.gelu(acc, approximate="tanh"))
    return flex_gemm(torch.mm, (hidden, down.t()), lambda acc: acc * 0.5 + x)
