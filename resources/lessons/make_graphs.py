"""Exports small models with the installed PyTorch and writes the lessons' graphs and recordings.

Run it with resources/samples on PYTHONPATH.
"""

from pathlib import Path

import torch
from make_recording import record
from make_samples import readable
from torch import Tensor, nn

HERE = Path(__file__).parent


class Gated(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Linear(16, 64)
        self.down = nn.Linear(64, 16)
        self.gate = nn.Linear(64, 16, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        hidden = torch.relu(self.up(x))
        update = self.down(hidden)
        gate = torch.sigmoid(self.gate(hidden))
        return x + update * gate


class Views(nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        turned = x.t()
        corner = turned[2:, 1:]
        flat = turned.reshape(-1)
        column = x[:, 2]
        same = x * 1
        return corner, flat, column, same


class Packing(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        rows = x[1:3].clone(memory_format=torch.contiguous_format)
        columns = x[:, :3].clone(memory_format=torch.contiguous_format)
        turned = x.t().clone(memory_format=torch.contiguous_format)
        regrouped = x.view(2, 12).clone(memory_format=torch.contiguous_format)
        return torch.cat([part.view(-1) for part in (rows, columns, turned, regrouped)])


class Activations(nn.Module):
    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        first = x * torch.sigmoid(x)
        gated = first * torch.sigmoid(y)
        second = gated * torch.sigmoid(gated)
        return torch.sigmoid(second) * second


class Logarithms(nn.Module):
    def forward(self, x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        softplus = torch.log(torch.exp(x) + 1)
        cauchy = torch.log(y * y + 1)
        shifted = torch.log(torch.abs(y) + 2)
        return softplus, cauchy, shifted


class Sharing(nn.Module):
    def forward(self, x: Tensor, w: Tensor, v: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
        hidden = torch.mm(x, w) + bias
        scores = torch.mm(hidden, v)
        logits = scores + bias
        shift = -scores.amax(1, keepdim=True)
        return logits + shift, hidden + shift


class Barrier(nn.Module):
    def forward(self, x: Tensor, y: Tensor, z: Tensor) -> tuple[Tensor, ...]:
        early = x + -y
        minus_y = -y
        minus_z = -z
        y.mul_(2)
        return early, x + minus_y, x + minus_z


class Copies(nn.Module):
    def forward(self, a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
        spare = a.clone()
        before = b.clone()
        b.mul_(2)
        scratch = c.clone()
        scratch.add_(1)
        earlier = d.clone()
        d.view(-1).sub_(1)
        return (spare + before + scratch + earlier).clone() * c


class Signs(nn.Module):
    def forward(self, a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
        total = -(-a + -b)
        rest = d + -c * total
        return -b * rest


class Rotations(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        x = x.permute(0, 2, 1).permute(0, 2, 1).sin()
        x = x.permute(1, 2, 0).permute(1, 2, 0).cos()
        x = x.permute(1, 2, 0).permute(2, 0, 1).tanh()
        return x.permute(1, 0, 2).permute(0, 2, 1).exp()


class Layer(nn.Module):
    def forward(self, x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        return torch.relu(torch.mm(x, w) + bias)


class FourLayers(nn.Module):
    def forward(
        self,
        square: Tensor,
        medium: Tensor,
        thin: Tensor,
        tokens: Tensor,
        w4096: Tensor,
        w512: Tensor,
        w64: Tensor,
        bias: Tensor,
    ) -> tuple[Tensor, ...]:
        return (
            torch.mm(square, w4096) + bias,
            torch.mm(medium, w512) + bias,
            torch.mm(thin, w64) + bias,
            torch.mm(tokens, w512) + bias,
        )


class MorePacking(nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        overlapping = x.as_strided((3, 4), (4, 2))
        parts = (overlapping, x[::2], x[2:], x[:, 1:], x.view(10, 3), x[:, ::2])
        return tuple(part.clone(memory_format=torch.contiguous_format).sin() for part in parts)


class MoreCopies(nn.Module):
    def forward(self, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
        scratch = a.clone()
        scratch.view(-1).mul_(3)
        spare = b.clone()
        before = c.clone()
        c.add_(spare)
        return scratch + spare * before


class MoreRotations(nn.Module):
    """Each pair that does not cancel leaves some of the dimensions in their places."""

    def forward(self, x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        return (
            x.permute(1, 2, 0).permute(2, 1, 0).sin(),
            x.permute(2, 0, 1).permute(2, 1, 0).sin(),
            x.permute(2, 0, 1).permute(1, 2, 0).sin(),
            y.permute(1, 0, 2, 3).permute(1, 0, 3, 2).sin(),
            y.permute(0, 2, 1, 3).permute(0, 1, 2, 3).sin(),
            y.permute(1, 2, 3, 0).permute(3, 0, 1, 2).sin(),
        )


class Products(nn.Module):
    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        """It takes an input, a weight and a bias for each layer."""
        layers = (tensors[at : at + 3] for at in range(0, len(tensors), 3))
        return tuple(torch.mm(x, w) + bias for x, w, bias in layers)


class Swishes(nn.Module):
    def __init__(self, *betas: float) -> None:
        super().__init__()
        self.betas = betas

    def forward(self, x: Tensor) -> Tensor:
        for beta in self.betas:
            x = x * torch.sigmoid(x * beta)
        return x


class Scales(nn.Module):
    def forward(self, x: Tensor, gain: Tensor, w: Tensor) -> tuple[Tensor, ...]:
        scale = torch.rsqrt(x.pow(2).mean(1, keepdim=True) + 1e-6)
        return torch.mm(x * scale, w), torch.mm(x * gain, w), torch.mm(x * torch.sigmoid(x), w)


class MoreScales(nn.Module):
    def forward(self, x: Tensor, row: Tensor, column: Tensor, w: Tensor) -> tuple[Tensor, ...]:
        return torch.mm(x * row, w), torch.mm(x * column, w)


class NormedLayer(nn.Module):
    def forward(self, x: Tensor, down: Tensor, skip: Tensor, gain: Tensor, up: Tensor) -> Tensor:
        hidden = (torch.mm(x, down) + skip).float()
        scale = torch.rsqrt(hidden.pow(2).mean(1, keepdim=True) + 1e-6)
        return torch.mm((hidden * scale).to(x.dtype) * gain, up)


def write(
    name: str,
    model: nn.Module,
    *shapes: tuple[int, ...],
    dtype: torch.dtype = torch.float32,
    decomposed: bool = False,
) -> None:
    inputs = tuple(torch.empty(shape, dtype=dtype) for shape in shapes)
    program = torch.export.export(model, inputs)
    if decomposed:
        program = program.run_decompositions()
    module = program.graph_module
    # They stand before each cast, and a lesson would have to explain them.
    assertion = torch.ops.aten._assert_tensor_metadata.default
    for node in module.graph.find_nodes(op="call_function", target=assertion):
        module.graph.erase_node(node)
    (HERE / name).write_text(readable(module))


def main() -> None:
    small = (4, 6)
    write("1-reading/gated.txt", Gated(), (8, 16), decomposed=True)
    write("2-strides/views.txt", Views(), small, decomposed=True)
    write("2-strides/packing.txt", Packing(), small)
    write("3-patterns/activations.txt", Activations(), small, small)
    write("3-patterns/logarithms.txt", Logarithms(), small, small)
    write("4-users/sharing.txt", Sharing(), (10, 50), (50, 20), (20, 20), (20,))
    write("5-mutation/barrier.txt", Barrier(), small, small, small)
    write("5-mutation/copies.txt", Copies(), small, small, small, small)
    write("6-order/signs.txt", Signs(), small, small, small, small)
    write("7-verifier/rotations.txt", Rotations(), (4, 4, 4))
    half = torch.bfloat16
    write("8-roofline/layer.txt", Layer(), (16384, 64), (64, 4096), (4096,), dtype=half)
    inputs = [(4096, 4096), (4096, 512), (16384, 64), (16, 512)]
    weights = [(4096, 4096), (512, 4096), (64, 4096)]
    write("8-roofline/layers.txt", FourLayers(), *inputs, *weights, (4096,), dtype=half)
    write("2-strides/hidden.txt", MorePacking(), (5, 6))
    write("5-mutation/hidden.txt", MoreCopies(), small, small, small)
    write("7-verifier/hidden.txt", MoreRotations(), (3, 3, 3), (3, 3, 3, 3))
    sizes = [(8192, 256, 1024), (64, 128, 8192), (2048, 2048, 2048), (65536, 1024, 64)]
    shapes = [shape for m, k, n in sizes for shape in ((m, k), (k, n), (n,))]
    write("8-roofline/hidden.txt", Products(), *shapes, dtype=half)
    write("9-miscompile/swishes.txt", Swishes(1.702, 1.5, 1.702), small)
    write("9-miscompile/hidden.txt", Swishes(2.0, 1.702, 1.7), small)
    write("10-norm/scales.txt", Scales(), (16, 16), (16,), (16, 16))
    write("10-norm/hidden.txt", MoreScales(), (8, 8), (1, 8), (8, 1), (8, 8))
    wide, square = (8192, 4096), (4096, 4096)
    shapes = [wide, square, wide, (4096,), square]
    write("10-norm/layer.txt", NormedLayer(), *shapes, dtype=half, decomposed=True)
    for script in ("9-miscompile/fused_gelu.py", "9-miscompile/window.py", "10-norm/deferred.py"):
        record((HERE / script).with_suffix(".fxlens"), HERE / script, flags=("--check",))


if __name__ == "__main__":
    main()
