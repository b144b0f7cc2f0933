"""Cases as in kernel_cases.py, for reductions, gathers, layouts, integers and inline assembly.

Their sizes are ragged wherever the epilogue allows it.
"""

import re

import torch
import torch.nn.functional as F
from kernel_cases import BF16, E4M3, F16, F32, gated, halves, normal, operands, swiglu, turned

I16, I32, U8, E8M0 = torch.int16, torch.int32, torch.uint8, torch.float8_e8m0fnu


def minifloat(x, mantissa, exponent):
    """The code of the nearest value; of two, the even one."""
    codes = torch.arange(2 ** (mantissa + exponent), device=x.device)
    codes = torch.cat([codes[::2], codes[1::2]])
    values = minifloat_value(codes, mantissa, exponent)
    nearest = codes[(x.abs().clamp(max=values.max())[..., None] - values).abs().argmin(-1)]
    return nearest + len(codes) * x.signbit()


def minifloat_value(code, mantissa, exponent):
    power, fraction = code >> mantissa & 2**exponent - 1, code % 2**mantissa / 2**mantissa
    size = (fraction + (power > 0)) * 2.0 ** (power.clamp(min=1) + 1 - 2 ** (exponent - 1))
    return torch.where(code >> mantissa + exponent & 1 == 1, -size, size)


def exponent_of(x, rounding, largest):
    code = (rounding(x.abs().double().log2()) + 127).clamp(0, largest)
    return torch.where(x.isnan(), 255, code)


#: The assembly, its constraints, its dtype, and the same in PyTorch.
ASSEMBLY = {
    "tanh": ("tanh.approx.f32 $0, $1;", "=f,f", F32, torch.tanh),
    "add2": ("add.f32 $0, $2, $4; add.f32 $1, $3, $5;", "=f,=f,f,f,f,f", F32, torch.add),
    "half": ("mov.b16 $0, $1;", "=h,h", I16, lambda x: x.view(I16)),
    "guarded": (
        "{ .reg .pred p; setp.lt.f32 p, $1, 0.0; @p neg.f32 $1, $1; mov.b32 $0, $1; }",
        *("=r,r", F32, torch.abs),
    ),
    "floor": (
        "cvt.rz.ue8m0x2.f32 $0, 0.0, $1;",
        *("=h,r", U8, lambda x: exponent_of(x, torch.floor, 255)),
    ),
    "ceil": (
        "cvt.rp.satfinite.ue8m0x2.f32 $0, 0.0, $1;",
        *("=h,r", U8, lambda x: exponent_of(x, torch.ceil, 254)),
    ),
    "fp4": (
        "{ .reg .b8 both; cvt.rn.satfinite.e2m1x2.f32 both, $1, $2; cvt.u16.u8 $0, both; }",
        *("=h,f,f", U8, lambda high, low: minifloat(high, 1, 2) * 16 + minifloat(low, 1, 2)),
    ),
    "fp6": (
        "cvt.rn.satfinite.e3m2x2.f32 $0, $1, $2;",
        *("=h,f,f", I16, lambda high, low: minifloat(high, 2, 3) * 256 + minifloat(low, 2, 3)),
    ),
    "through_fp4": (
        "{ .reg .b8 b; .reg .b32 two; cvt.rn.satfinite.e2m1x2.f32 b, $3, $2; "
        "cvt.rn.f16x2.e2m1x2 two, b; mov.b32 {$0, $1}, two; }",
        *("=h,=h,f,f", F16, lambda x: minifloat_value(minifloat(x, 1, 2), 1, 2)),
    ),
}


@torch.library.custom_op("check::assembly", mutates_args=())
def assembly(name: str, inputs: list[torch.Tensor]) -> torch.Tensor:
    """Stands for inline_asm_elementwise, which older PyTorch lacks."""
    *_, dtype, function = ASSEMBLY[name]
    return function(*inputs).to(dtype, copy=True)


def with_assembly(text):
    """Puts the real calls into a printed graph."""

    def call(found):
        code, constraints, dtype, _ = ASSEMBLY[found[1]]
        return (
            f"torch.ops.higher_order.inline_asm_elementwise({found[2]}, asm_str = {code!r}, "
            f"constraints = {constraints!r}, dtype = {dtype}, pack = {constraints.count('=')})"
        )

    return re.sub(r"torch\.ops\.check\.assembly\.default\('(\w+)', \[(.*?)\]\)", call, text)


def rows(x, height):
    return x.float().view(-1, height, x.shape[-1])


def columns(x, width):
    return x.float().view(len(x), -1, width)


def exact(m, n, k=136):
    """Operands whose product has no rounding error."""
    picks = torch.randint(k, (n,), device="cuda")
    return [normal(m, k, scale=3), F.one_hot(picks, k).to(BF16).t()]


def along_m():
    args = operands(384, 328, 200)
    for h in (2, 8, 16, 32, 64, 128, 96, 3):
        yield (
            f"m_stored_{h}",
            args,
            lambda a, b, h=h: (x := a @ b, rows(x, h).amax(1), rows(x, h).logsumexp(1)),
        )
        yield f"m_fed_{h}", args, lambda a, b, h=h: rows(a @ b, h).softmax(1).to(BF16)
    odd = operands(80, 333, 72)
    yield "m_odd", odd, lambda a, b: ((1 + rows(x := a @ b, 16) / 8).prod(1), rows(x, 4).mean(1))
    yield "m_whole", odd, lambda a, b: ((x := (a @ b).float()).sum(0), x.amax(), x.var(0))
    yield "m_nested", args, lambda a, b: rows(rows(rows(a @ b, 4).amax(1), 8).sum(1), 2).amin(1)
    yield (
        "m_captures",
        [*args, normal(24, 328), normal(328)],
        lambda a, b, each, row: rows(a @ b, 16).amax(1) * each + row,
    )
    yield (
        "m_batched",
        operands(96, 200, 64, batch=(3,)),
        lambda a, b: (g := rows(torch.bmm(a, b), 32)) / g.abs().amax(1, keepdim=True),
    )
    for h, w in [(32, 32), (128, 128)]:
        yield (
            f"m_blocks_{h}",
            operands(384, 640, 72),
            lambda a, b, h=h, w=w: (
                top := (g := (a @ b).float().view(384 // h, h, -1, w)).abs().amax((1, 3), True),
                (g * (448 / top)).to(E4M3),
            ),
        )
    yield (
        "m_of_halves",
        operands(160, 400, 72),
        lambda a, b: (y := halves(a @ b, swiglu), rows(y, 32).amax(1), rows(y, 160).sum(1)),
    )
    yield (
        "m_of_heads",
        [*operands(384, 320, 72), normal(192, 64), normal(192, 64)],
        lambda a, b, *t: turned(a @ b, *t, 2).transpose(1, 2).float().reshape(4, 96, 320).amax(1),
    )


def along_n():
    for n, w in [(960, 24), (960, 192), (960, 160), (960, 12), (333, 3), (1536, 512)]:
        args = operands(203, n, 72)
        yield f"n_stored_{w}", args, lambda a, b, w=w: (x := a @ b, columns(x, w).logsumexp(-1))
        yield f"n_fed_{w}", args, lambda a, b, w=w: columns(a @ b, w).softmax(-1).to(BF16)
    for n in (7, 100, 1001, 4096):
        args = operands(203, n, 72)
        yield f"n_row_{n}", args, lambda a, b: ((x := (a @ b).float()).logsumexp(1), x.std(1))
        yield f"n_row_fed_{n}", args, lambda a, b: (a @ b).float().log_softmax(-1)
    args = operands(203, 1200, 72)
    yield "n_of_gates", args, lambda a, b: gated(a @ b, F.silu).abs().amax(1)
    yield "n_of_halves", args, lambda a, b: (halves(x := (a @ b).float(), swiglu).sum(1), x.amin(1))
    yield "n_any", exact(203, 1200), lambda a, b: ((p := columns(a @ b, 8) > 4).any(-1), p.all(-1))
    yield "n_every_third", args, lambda a, b: (a @ b)[:, 1::3] * 2
    a, b = exact(40, 512)
    bias = torch.zeros(512, device="cuda")
    bias[:256], bias[256:384] = -torch.inf, -200
    yield (
        "n_infinite",
        [a, b, bias],
        lambda a, b, c: (columns(x := a @ b + c, 128).logsumexp(-1), x.logsumexp(-1)),
    )


def loss(a, b, targets):
    """Cross-entropy as Inductor has it, without the mean."""
    shifted = (logits := (a @ b).float()) - logits.amax(1, keepdim=True)
    logarithms = shifted - shifted.exp().sum(1, keepdim=True).log()
    counts = targets != 3
    return -logarithms.gather(1, torch.where(counts, targets, 0)[:, None]).squeeze(1) * counts


def gathers():
    for m, n in [(203, 5003), (1000, 2560), (9, 40)]:
        targets = torch.randint(n, (m,), device="cuda")
        targets[:3] = torch.tensor([0, 3, n - 1])
        yield f"loss_{n}", [*operands(m, n, 200), targets], loss
    yield (
        "gather_groups",
        [*exact(203, 960), torch.randint(32, (203, 30, 1), device="cuda")],
        lambda a, b, index: (a @ b).view(203, 30, 32).gather(2, index),
    )


def blocked(scales):
    """The layout of scales that Blackwell's tensor cores read."""
    whole = F.pad(scales, (0, -scales.shape[1] % 4, 0, -len(scales) % 128))
    tiles = whole.view(len(whole) // 128, 128, -1, 4).permute(0, 2, 1, 3)
    return tiles.reshape(-1, 4, 32, 4).transpose(1, 2).reshape(-1)


def gate_gradient(a, b, saved):
    x, (gate, up) = a @ b, saved.view(len(a), -1, 2).unbind(-1)
    return torch.stack([x * up * gate.sigmoid(), x * F.silu(gate)], -1).flatten(1), gate * up


def copies():
    args = exact(208, 352)
    yield "transposed", args, lambda a, b: (a @ b).t().contiguous().to(F16)
    yield "transposed_n", args, lambda a, b: columns(a @ b, 32).amax(-1).t().contiguous()
    yield "transposed_m", args, lambda a, b: rows(a @ b, 16).amin(1).t().contiguous()
    for m, n in [(256, 384), (203, 352)]:
        yield (
            f"blocked_{m}",
            exact(m, n),
            lambda a, b: blocked(assembly("ceil", [columns(a @ b, 32).abs().amax(-1)])),
        )
    for m, n in [(203, 352), (33, 77)]:
        yield f"stack_{n}", [*operands(m, n, 72), normal(m, 2 * n)], gate_gradient
    for d in (0, 1, 2):
        yield f"stack_on_{d}", args, lambda a, b, d=d: torch.stack([x := a @ b, x.abs(), -x], d)
    yield "stack_fours", args, lambda a, b: torch.stack(columns(a @ b, 4).unbind(-1)[::-1], -1)
    yield (
        "stack_groups",
        args,
        lambda a, b: torch.stack([(g := columns(a @ b, 16)).amax(-1), g.amin(-1), g[..., 5]], -1),
    )


def mx_by_bits(a, b):
    groups = columns(a @ b, 32)
    code = ((groups.abs().amax(-1, keepdim=True).view(I32) >> 23 & 0xFF) - 8).clamp(1, 254)
    return (groups / (code << 23).view(F32)).clamp(-448, 448).to(E4M3), code.to(U8)


def bits():
    args = exact(203, 352)
    yield "bit_cast", args, lambda a, b: ((x := (a @ b).to(F16)).view(I16), x.float().view(I32))
    yield "mx_by_bits", args, mx_by_bits
    yield "exponents", args, lambda a, b: ((e := (a @ b).abs().to(E8M0)).float(), e.view(U8))
    wide = torch.randint(-(2**62), 2**62, (203, 1), device="cuda")
    small = torch.randint(1, 99, (352,), device="cuda", dtype=I16)
    yield (
        "integers",
        [*args, wide, small, torch.randint(-999, 999, (203, 352), device="cuda", dtype=I32)],
        lambda a, b, wide, small, full: (
            torch.where((wide * 6364136223846793005 >> 33 & 1).bool(), x := a @ b, -x),
            (n := (x * 64).to(I32) + full) // small + n % small - torch.fmod(n, 7),
            (~n ^ small).abs().to(I16),
            (n <= small) | (wide > 2**40),
        ),
    )
    x = lambda a, b: (a @ b).float()  # noqa: E731
    yield "asm_tanh", operands(203, 333, 72), lambda a, b: assembly("tanh", [x(a, b)]).to(BF16)
    yield (
        "asm_pack",
        [*args, normal(352, dtype=F32)],
        lambda a, b, row: (assembly("add2", [row, y := x(a, b)]), assembly("guarded", [y]) + y),
    )
    yield "asm_half", args, lambda a, b: assembly("half", [(a @ b).to(F16)])
    scales = torch.randn(352, device="cuda") * 2.0 ** torch.linspace(-140, 120, 352, device="cuda")
    scales[:3] = torch.tensor([0, torch.inf, torch.nan])
    yield (
        "asm_exponents",
        [*args, scales],
        lambda a, b, s: (assembly("floor", [y := x(a, b) * s]), assembly("ceil", [y])),
    )
    yield (
        "asm_minifloats",
        args,
        lambda a, b: (
            assembly("fp4", [(y := x(a, b))[:, 1::2], y[:, ::2]]),
            assembly("fp6", [y[:, 1::2] * 4, y[:, ::2]]),
            assembly("through_fp4", [y]),
        ),
    )


def cases():
    return [*along_m(), *along_n(), *gathers(), *copies(), *bits()]
