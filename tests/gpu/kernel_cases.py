"""Each case is a name, a list of tensors on the GPU, and a function of them with one GEMM."""

import sys
from pathlib import Path

import torch
import torch.nn.functional as F

sys.path.insert(0, str(Path(__file__).parents[1] / "fixtures"))
from pointwise_cases import CASES as POINTWISE  # noqa: E402

BF16, F16, F32, E4M3 = torch.bfloat16, torch.float16, torch.float32, torch.float8_e4m3fn


def normal(*shape, dtype=BF16, scale=1.0):
    return (torch.randn(shape, device="cuda") * scale).to(dtype)


def operands(m, n, k, dtype=BF16, a_transposed=False, b_transposed=True, batch=()):
    a = normal(*batch, k, m, dtype=dtype).mT if a_transposed else normal(*batch, m, k, dtype=dtype)
    shape = (n, k) if b_transposed else (k, n)
    b = normal(*batch, *shape, dtype=dtype, scale=k**-0.5)
    return [a, b.mT if b_transposed else b]


def layouts():
    shapes = [(1024, 1536, 512), (2500, 3000, 200), (333, 257, 129), (1, 72, 8), (5, 1, 1)]
    for m, n, k in shapes:
        for at in (False, True):
            for bt in (False, True):
                args = [normal(n), *operands(m, n, k, BF16, at, bt)]
                yield f"{m}x{n}x{k}_{at:d}{bt:d}", args, lambda c, a, b: torch.addmm(c, a, b).relu()
    for i, (m, n, k) in enumerate([(512, 640, 2048), (333, 257, 129), (130, 72, 40), (1, 9, 300)]):
        args = [normal(n, dtype=F32), *operands(m, n, k, F32, i & 1, i & 2)]
        yield f"float32_{m}", args, lambda c, a, b: F.gelu(torch.addmm(c, a, b))


def captures():
    m, n, k = 700, 904, 320
    yield (
        "staged",
        [*operands(2500, 3000, 64, batch=(2,)), normal(2, 2500, 3000), normal(2500, 3000)],
        lambda a, b, first, shared: torch.bmm(a, b) * first + shared,
    )
    yield (
        "gate_per_sequence",
        [*operands(m, n, k), normal(7, 1, n), normal(100, 1)],
        lambda a, b, gate, position: (a @ b).view(7, 100, n) * gate + position,
    )
    yield (
        "captures",
        [*operands(m, n, k), normal(m, n), normal(m, dtype=torch.float32), normal(), normal(n, m)],
        lambda a, b, full, column, scalar, flipped: (
            (a @ b) * column.unsqueeze(1).to(BF16) + full * scalar - flipped.t()
        ),
    )
    yield (
        "sliced_captures",
        [*operands(m, n, k), normal(2 * n + 1), normal(3, m, n)],
        lambda a, b, row, stack: (a @ b) * (1 + row[1::2])[None, :] + stack[1],
    )
    yield (
        "mask_and_outputs",
        [*operands(m, n, k, F16), normal(m, n) > 0],
        lambda a, b, mask: (
            (acc := a @ b).masked_fill(mask, 0),
            F.gelu(acc.float()),
            F.silu(acc).to(BF16).view(m, 8, n // 8),
        ),
    )
    yield (
        "batched",
        [normal(5, 1, 264, dtype=F16), *operands(300, 264, 96, F16, True, False, (5,))],
        lambda c, a, b: torch.baddbmm(c, a, b, alpha=1.5, beta=0.25).tanh(),
    )
    yield (
        "shared_weight",
        [normal(3, 130, 70), normal(70, 50, scale=0.1)],
        lambda a, b: torch.bmm(a, b.expand(3, 70, 50)).sigmoid(),
    )
    yield (
        "sliced_operands",
        [normal(200, 600), normal(400, 310, scale=0.06)],
        lambda a, b: F.gelu(a[:, ::2] @ b[3:303, 5:301]),
    )
    yield (
        "cancellation",
        operands(512, 512, 64),
        lambda a, b: (((x := (a @ b).float() / 64).tanh() - x) * 1e4).to(BF16),
    )


def exportable():
    for m, n, k in [(32, 1024, 5000), (200, 136, 4096), (300, 6144, 1024), (567, 6144, 2048)]:
        args = [*operands(m, n, k), normal(m, n)]
        yield f"gated_{m}", args, lambda a, b, full: F.silu(a @ b) * full
    for m, n, k in [(2000, 3004, 256), (4096, 6144, 64), (100, 200, 4096)]:
        args = [*operands(m, n, k), normal(m, n, dtype=F32), normal(m, n)]
        yield (
            f"float32_residual_{m}",
            args,
            lambda a, b, residual, gate: (y := a @ b + residual, (y.sigmoid() * gate).to(BF16)),
        )


def unaligned():
    """Their operands are copied first. The last splits K."""
    shapes = [
        (777, 1001, 333, F16),
        (130, 71, 41, F32),
        (333, 257, 129, BF16),
        (33, 200, 5001, BF16),
    ]
    for i, (m, n, k, dtype) in enumerate(shapes):
        args = [*operands(m, n, k, dtype, i == 2, i != 1), normal(n, dtype=dtype)]
        yield f"unaligned_{m}", args, lambda a, b, bias: (a @ b + bias).relu()
    args = operands(50, 64, 75, batch=(3,))
    yield "unaligned_batched", args, lambda a, b: torch.bmm(a, b).tanh()


def not_finite():
    a, b = operands(300, 200, 96, F32)
    a[0, 0], a[1, 5], b[7, 3], b[0, 9] = torch.inf, -torch.inf, torch.inf, -torch.inf
    a[2, :2] = torch.inf
    b[5, 20:23] = torch.tensor([0, 1, 1e-44])
    a.view(torch.int32)[140, 3] = 0x7FFFFFFF  # the NaN that a GPU makes
    a[141, 11], b[11] = torch.finfo(F32).max, 2.0**-126
    a[290, 40], b[40, 150] = 1.2345e30, -5.4321e30
    yield "infinite_float32", [a, b], lambda a, b: a @ b


def few_rows():
    """Most favour swapped operands or a split K. With 1,107 rows, each block has many tiles."""
    shapes = [(7, 200, 3000), (100, 520, 8192), (300, 6144, 512), (1107, 14336, 128)]
    for i, (m, n, k) in enumerate(shapes):
        args = [*operands(m, n, k, F16, i & 1, i & 2), normal(m, n, dtype=F16)]
        yield (
            f"few_rows_{m}",
            [*args, normal(m, 1), normal(n, dtype=F32)],
            lambda a, b, full, column, row: (
                y := ((a @ b) * column + row).to(F16),
                y.sigmoid() * full,
            ),
        )
    args = [*operands(72, 1000, 700, batch=(5,)), normal(5, 72, 1000), normal(5, 1, 1000)]
    yield "few_rows_batched", args, lambda a, b, full, row: torch.bmm(a, b) * row + full
    args = operands(40, 512, 4096)
    yield "few_rows_e4m3", args, lambda a, b: quantized(a @ b, 32, E4M3, 448)
    yield "few_rows_swiglu", args, lambda a, b: gated(a @ b, F.silu).to(BF16)


def quantized(x, group, dtype, largest):
    groups = x.float().view(len(x), -1, group)
    scale = groups.abs().amax(-1, keepdim=True).clamp(1e-4) / largest
    return (groups / scale).clamp(-largest, largest).view(x.shape).to(dtype), scale.squeeze(-1)


def gated(x, activation):
    gate, value = x.float().view(len(x), -1, 2).unbind(-1)
    return activation(gate) * value


def rotated(x, cos, sin):
    even, odd = x.view(len(x), -1, 32, 2).unbind(-1)
    return even * cos[:, None] - odd * sin[:, None]


def normalized(x, weight):
    heads = x.float().view(len(x), -1, len(weight))
    return (heads * (heads.square().mean(-1, keepdim=True) + 1e-6).rsqrt() * weight).to(BF16)


def nested_products(x):
    """The factors are near 1, so that no product overflows or vanishes."""
    factors = 1 + x.float().tanh() / 8
    return factors.view(len(x), -1, 8).prod(-1).view(len(x), -1, 4).prod(-1)


@torch.library.custom_op("check::pack", mutates_args=())
def pack(high: torch.Tensor, low: torch.Tensor) -> torch.Tensor:
    """Stands for the inline assembly of nvfp4_pack: the nearest value, ties to the even code."""
    order = torch.tensor([0, 2, 4, 6, 1, 3, 5, 7], device=high.device)
    values = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], device=high.device)[order]

    def code(x):
        return order[(x.abs()[..., None] - values).abs().argmin(-1)] + 8 * x.signbit()

    return (code(high) * 16 + code(low)).to(torch.uint8)


def groups():
    for m, n in [(700, 1280), (65, 906)]:
        args = operands(m, n, 200)
        yield f"swiglu_{n}", args, lambda a, b: gated(a @ b, F.silu).to(BF16)
        yield f"geglu_float32_{n}", args, lambda a, b: gated(a @ b, F.gelu)
        yield f"e5m2_{n}", args, lambda a, b: (a @ b).to(torch.float8_e5m2)
    m, n, k = 700, 1280, 200
    args = operands(m, n, k)
    for group in (4, 8, 32, 128, 256):
        yield f"e4m3_{group}", args, lambda a, b, g=group: quantized(a @ b, g, E4M3, 448)
    yield "int8", args, lambda a, b: quantized(a @ b, 64, torch.int8, 127)
    yield "gated_e4m3", args, lambda a, b: quantized(gated(a @ b, F.silu), 64, E4M3, 448)
    yield "sums", args, lambda a, b: (a @ b).view(m, -1, 16).amin(-1).view(m, -1, 4).sum(-1)
    yield "products", args, lambda a, b: nested_products(a @ b)
    yield "every_eighth", args, lambda a, b: (x := a @ b)[:, 5::8] + x.view(m, -1, 8).max(-1).values
    yield "softmax", operands(m, 64, k), lambda a, b: (a @ b).softmax(-1)
    yield "head_norm", [*args, normal(128)], lambda a, b, weight: normalized(a @ b, weight)
    yield "rotary", [*args, normal(m, 32), normal(m, 32)], lambda a, b, *t: rotated(a @ b, *t)


def halves(x, function):
    first, second = x.chunk(2, -1)
    return function(first, second)


def swiglu(gate, up):
    return F.silu(gate) * up


def turned(x, cos, sin, sequences, repeats=1, weight=None):
    """RoPE on the first columns of each head, as attention takes them."""
    heads = x.view(sequences, len(cos), -1, 128 if cos.shape[-1] == 32 else cos.shape[-1])
    if weight is not None:
        heads = normalized(x, weight).view(heads.shape)
    part, rest = heads.transpose(1, 2).tensor_split([cos.shape[-1]], -1)
    part = part * cos + halves(part, lambda a, b: torch.cat([-b, a], -1)) * sin
    whole = torch.cat([part, rest], -1) if rest.numel() else part
    return whole[:, :, None].expand(-1, -1, repeats, -1, -1).clone() if repeats > 1 else whole


def transformers():
    for m, n, k, stored in [(2000, 1280, 320, True), (333, 400, 136, True), (700, 768, 200, False)]:
        args = [*operands(m, n, k, b_transposed=stored), normal(n)]
        yield f"halves_{m}", args, lambda a, b, bias: halves(a @ b + bias, swiglu)
        yield f"halves_kept_{m}", args[:2], lambda a, b: (halves(x := a @ b, swiglu), x)
        yield (
            f"gate_backward_{m}",
            [*args[:2], normal(m, 2 * n)],
            lambda a, b, saved: halves(
                saved, lambda g, u, x=a @ b: torch.cat([x * u * g.sigmoid(), x * F.silu(g)], -1)
            ),
        )
    yield "thirds", operands(300, 576, 96), lambda a, b: torch.addcmul(*(a @ b).chunk(3, -1))
    for length, head, turning, repeats in [
        (512, 64, 64, 1),
        (400, 64, 64, 4),
        (77, 96, 96, 2),
        (512, 96, 96, 1),
        (512, 128, 128, 2),
        (100, 128, 32, 1),
    ]:
        args = [*operands(5 * length, 12 * head, 264), *(normal(length, turning) for _ in "cs")]
        name = f"rope_{length}_{head}_{turning}"
        yield name, args, lambda a, b, *tables, r=repeats: turned(a @ b, *tables, 5, r)
        if turning == 128:
            yield (
                f"normed_{name}",
                [*args, normal(head)],
                lambda a, b, cos, sin, weight: turned(a @ b, cos, sin, 5, weight=weight),
            )
    yield (
        "rope_pairs",
        [*operands(640, 512, 96), normal(320, 1, 32), normal(320, 1, 32)],
        lambda a, b, cos, sin: (
            lambda x, y: torch.stack([x * cos - y * sin, x * sin + y * cos], -1)
        )(*(a @ b).view(2, 320, 8, 32, 2).unbind(-1)),
    )
    for m, n in [(2000, 1280), (48, 200)]:
        yield (
            f"column_sums_{m}",
            [*operands(m, n, 200), normal(m, n)],
            lambda a, b, full: (y := (a @ b) * full, y.float().view(-1, 16, y.shape[1]).sum(1)),
        )
    yield (
        "gate_per_16_rows",
        [*operands(2016, 1152, 200), normal(7, 1, 1152), normal(7, 288, 1152)],
        lambda a, b, gate, residual: residual + gate * (a @ b).view(7, 288, -1),
    )


def formulas():
    # A product with the identity is exact, so these test the formulas alone.
    for first in range(0, len(POINTWISE), 8):
        args = [normal(192, 128, scale=2), torch.eye(128, device="cuda", dtype=BF16)]
        yield (
            f"pointwise_{first}",
            [*args, normal(192, 128, dtype=torch.float32)],
            lambda a, b, y, group=POINTWISE[first : first + 8]: apply_all(
                group, (a @ b).float(), y
            ),
        )

    # Multiples of 1/16 hit every tie, so these must agree bit for bit.
    ties = [(normal(192, 128, scale=48).round() / 16), args[1]]
    yield "exact_fp4", ties, lambda a, b: pack((x := (a @ b).float())[:, 1::2], x[:, ::2])
    yield "exact_e4m3", ties, lambda a, b: ((x := a @ b).to(E4M3), (x / 128).to(E4M3).float())
    yield "exact_e5m2", ties, lambda a, b: ((a @ b) * 2**-14).to(torch.float8_e5m2)


def cases():
    return [
        *layouts(),
        *captures(),
        *exportable(),
        *few_rows(),
        *groups(),
        *transformers(),
        *formulas(),
        *not_finite(),
    ]


def apply_all(functions, x, y):
    return tuple(function(x, y) for function in functions)
