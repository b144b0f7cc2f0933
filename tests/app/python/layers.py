"""Small transformer layers, with each of the structures that fxlens.backend fuses."""

import copy

import torch
import torch.nn.functional as F
from torch import nn


class RmsNorm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = nn.Parameter(1 + 0.1 * torch.randn(width))

    def forward(self, x):
        wide = x.float()
        scaled = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)
        return self.weight * scaled.to(x.dtype)


def rotate_halves(x, cos, sin):
    turned, kept = x[..., : cos.shape[-1]], x[..., cos.shape[-1] :]
    first, second = turned.chunk(2, -1)
    turned = turned * cos + torch.cat((-second, first), -1) * sin
    return torch.cat((turned, kept), -1) if kept.shape[-1] else turned


def rotate_pairs(x, cos, sin):
    return x * cos + torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2) * sin


class Layer(nn.Module):
    """With `joint`, Q, K and V are one product, and so are gate and up. With `by_head`, that
    product has each head's Q, K and V side by side."""

    def __init__(
        self,
        width=384,
        head=64,
        groups=1,
        joint=False,
        head_norm=False,
        rotate=rotate_halves,
        bias=False,
        gated=True,
        hidden=512,
        by_head=False,
    ):
        super().__init__()
        self.head, self.groups, self.rotate, self.gated = head, groups, rotate, gated
        self.by_head = by_head
        self.widths = [width, width // groups, width // groups]

        def linears(widths):
            outs = [sum(widths)] if joint else widths
            return nn.ModuleList(nn.Linear(width, out, bias) for out in outs)

        self.qkv, self.gate_up = linears(self.widths), linears([hidden] * (2 if gated else 1))
        self.out, self.down = nn.Linear(width, width, bias), nn.Linear(hidden, width, bias)
        norm = RmsNorm if gated else nn.LayerNorm
        self.norms = nn.ModuleList([norm(width), norm(width)])
        for vector in self.norms.parameters():  # ones and zeros would hide one that is lost
            vector.data += 0.1 * torch.randn_like(vector)
        self.head_norm = RmsNorm(head) if head_norm else nn.Identity()

    def repeated(self, x):
        batch, heads, length, head = x.shape
        copies = x[:, :, None].expand(batch, heads, self.groups, length, head)
        return copies.reshape(batch, -1, length, head)

    def forward(self, x, cos, sin):
        y = self.norms[0](x)
        qkv = [linear(y) for linear in self.qkv]
        if self.by_head:
            q, k, v = qkv[0].unflatten(-1, (-1, 3 * self.head)).transpose(1, 2).chunk(3, -1)
        else:
            qkv = qkv[0].split(self.widths, -1) if len(qkv) == 1 else qkv
            q, k, v = (each.unflatten(-1, (-1, self.head)) for each in qkv)
            q, k, v = (each.transpose(1, 2) for each in (self.head_norm(q), self.head_norm(k), v))
        q, k = (self.rotate(each, cos, sin) for each in (q, k))
        k, v = self.repeated(k), self.repeated(v)
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(y.transpose(1, 2).flatten(2))
        y = self.norms[1](x)
        halves = [linear(y) for linear in self.gate_up]
        if not self.gated:
            return x + self.down(F.gelu(halves[0], approximate="tanh"))
        gate, up = halves[0].chunk(2, -1) if len(halves) == 1 else halves
        return x + self.down(F.silu(gate) * up)


#: The options of each kind of layer, and how many columns of a head it rotates.
KINDS = {
    "grouped": ({"groups": 2}, 64),
    "head_norm": ({"head_norm": True, "groups": 3}, 64),
    "joint": ({"head": 96, "joint": True}, 96),
    "pairs": ({"rotate": rotate_pairs, "bias": True}, 64),
    "gelu": ({"gated": False, "bias": True}, 32),
    "by_head": ({"gated": False, "bias": True, "joint": True, "by_head": True}, 16),
}


def inputs_for(kind, batch, length, width=384, device="cpu"):
    angles = torch.rand(length, KINDS[kind][1], device=device) * 6
    x = torch.randn(batch, length, width, device=device)
    return [each.bfloat16() for each in (x, angles.cos(), angles.sin())]


def results_of(model, inputs, train):
    """The output, and in training each parameter's gradient."""
    with torch.set_grad_enabled(train):
        y = model(*inputs)
    if not train:
        return [y]
    seed = torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).bfloat16().to(y)
    return [y.detach(), *torch.autograd.grad(y, list(model.parameters()), seed)]


def worst_error(results, model, inputs, train):
    """The largest error against the model in float32, as a multiple of eager PyTorch's."""
    usual = results_of(model, inputs, train)
    exact = results_of(copy.deepcopy(model).float(), [each.float() for each in inputs], train)
    return max(
        ((got.float() - want).norm() / (eager.float() - want).norm()).nan_to_num(torch.inf).item()
        for got, eager, want in zip(results, usual, exact, strict=True)
    )
