"""Cases as in kernel_cases.py, whose product is in fp8, in groups, or has an out_dtype.

Given float32 operands, each function computes its product in plain float32, as the reference.
"""

import torch
import torch.nn.functional as F
from kernel_cases import BF16, E4M3, F16, F32, halves, normal, operands, quantized, swiglu

E5M2 = torch.float8_e5m2
#: How many rows of A and of B share a scale, or 0 for all, and whether each 128 of K have theirs.
TENSOR, ROWS = (0, 0, False), (1, 1, False)
BLOCKS, STRIPS, BLOCKS_OF_A = (1, 128, True), (1, 1, True), (128, 1, True)


def fp8_operands(m, n, k, recipe, a_type=E4M3, b_type=E4M3):
    """A, B and their scales, as _scaled_mm wants them on CUDA."""

    def scales(rows, each, size):
        shape = (-(-rows // each), -(-k // 128) if recipe[2] else 1) if each else (1, 1)
        drawn = (torch.rand(shape, device="cuda") + 0.5) * size
        return drawn.t().contiguous().t() if each == 1 and recipe[2] else drawn

    a, b = normal(m, k, dtype=a_type), normal(n, k, dtype=b_type).t()
    return [a, b, scales(m, recipe[0], 1), scales(n, recipe[1], k**-0.5).t()]


def scaled_mm(a, b, scale_a, scale_b, bias=None, dtype=BF16, fast=False):
    if a.dtype != F32:
        return torch._scaled_mm(a, b, scale_a, scale_b, bias, None, dtype, fast)

    def dequantized(x, scales):
        for dim in (0, 1):
            if 1 < scales.shape[dim] < x.shape[dim]:
                scales = scales.repeat_interleave(128, dim).narrow(dim, 0, x.shape[dim])
        return x * scales

    return dequantized(a, scale_a) @ dequantized(b, scale_b) + (0 if bias is None else bias)


def scaled_by_recipe(a, b, scale_a, scale_b):
    if a.dtype == F32:
        return scaled_mm(a, b, scale_a, scale_b)
    kinds = F.ScalingType
    return F.scaled_mm(a, b, scale_a, kinds.BlockWise1x128, scale_b, kinds.BlockWise128x128)


def expert_operands(rows, n, k, transposed=True, spare=0):
    """A with `spare` rows after the last group, B, and the offsets."""
    a = normal(sum(rows) + spare, k)
    b = normal(len(rows), *((n, k) if transposed else (k, n)), scale=k**-0.5)
    offsets = torch.tensor(rows, device="cuda").cumsum(0, dtype=torch.int32)
    return [a, b.mT if transposed else b, offsets]


def grouped_mm(a, b, offsets):
    if a.dtype != F32:
        return torch._grouped_mm(a, b, offsets)
    *groups, rest = a.tensor_split(offsets.long().cpu())
    products = [rows @ weight for rows, weight in zip(groups, b, strict=True)]
    return torch.cat([*products, rest.new_zeros(len(rest), b.shape[2])])


def widened(product, *args):
    return product(*args) if args[-1].dtype == F32 else product(*args, out_dtype=F32)


def fp8():
    def gelu(*args, **options):
        return F.gelu(scaled_mm(*args, **options))

    yield "fp8_tensor_fast", fp8_operands(1000, 1536, 1024, TENSOR), lambda *x: gelu(*x, fast=True)
    yield "fp8_rows_ragged", [*fp8_operands(777, 1008, 1040, ROWS), normal(1008)], gelu
    yield "fp8_decode", fp8_operands(3, 2048, 4096, ROWS), gelu
    yield "fp8_e5m2", fp8_operands(300, 256, 400, TENSOR, E5M2), lambda *x: gelu(*x, dtype=F16)
    yield "fp8_float32", fp8_operands(300, 256, 2048, TENSOR), lambda *x: gelu(*x, dtype=F32)
    yield "fp8_blocks_ragged", fp8_operands(1004, 1168, 1024, BLOCKS), gelu
    yield "fp8_blocks_decode", fp8_operands(16, 2048, 7168, BLOCKS), gelu
    yield "fp8_strips", fp8_operands(516, 656, 640, STRIPS), gelu
    yield "fp8_blocks_of_a", fp8_operands(512, 656, 512, BLOCKS_OF_A), gelu
    yield "fp8_recipe", fp8_operands(256, 384, 512, BLOCKS), lambda *x: scaled_by_recipe(*x).relu()
    for name, recipe in (("rows", ROWS), ("blocks", BLOCKS)):
        args = fp8_operands(1200, 2 * 704, 512, recipe)
        yield f"fp8_{name}_gate", args, lambda *x: halves(scaled_mm(*x), swiglu)
    args = fp8_operands(1024, 1024, 512, BLOCKS)
    yield "fp8_requantized", args, lambda *x: quantized(gelu(*x), 128, E4M3, 448)


def experts():
    uneven = [0, 300, 1, 0, 0, 129, 17, 1000, 64, 0]

    def silu(*args):
        return F.silu(grouped_mm(*args))

    yield "experts_ragged", expert_operands(uneven, 1000, 328), silu
    yield "experts_n_major", expert_operands(uneven, 512, 256, transposed=False), silu
    yield "experts_decode", expert_operands([i % 5 // 3 for i in range(256)], 512, 1024), silu
    yield "experts_one", expert_operands([200], 256, 128), silu
    args = expert_operands(uneven, 2 * 384, 512)
    yield "experts_gate", args, lambda *x: halves(grouped_mm(*x), swiglu)
    yield "experts_quantized", args, lambda *x: quantized(silu(*x), 128, E4M3, 448)
    yield (
        "experts_captures",
        [*args, normal(sum(uneven), 1), normal(sum(uneven), 768)],
        lambda a, b, offsets, weights, full: (
            (out := grouped_mm(a, b, offsets) * weights) + full,
            out.float(),
        ),
    )
    unrouted = torch.arange(sum(uneven) + 3000, device="cuda")[:, None] >= sum(uneven)
    yield (
        "experts_spare_rows",
        [*expert_operands(uneven, 4096, 512, spare=3000), unrouted],
        lambda a, b, offsets, mask: grouped_mm(a, b, offsets).masked_fill(mask, 0) + 1,
    )


def out_dtypes():
    yield "wide_mm", operands(700, 904, 4096), lambda *x: widened(torch.mm, *x).tanh()
    args = operands(130, 72, 200, F16, batch=(3,))
    yield "wide_bmm", args, lambda *x: widened(torch.bmm, *x).exp()


def exportable_products():
    """The tensors that the product reads besides A and B come last."""
    args = fp8_operands(500, 656, 512, BLOCKS)
    yield "fp8_exported", args, lambda *x: scaled_mm(*x).relu()
    a, b, offsets = expert_operands([0, 70, 0, 263], 520, 200)
    yield (
        "experts_exported",
        [a, b, normal(333, 1), offsets],
        lambda a, b, weights, offsets: grouped_mm(a, b, offsets) * weights,
    )


def product_cases():
    return [*fp8(), *experts(), *out_dtypes()]
