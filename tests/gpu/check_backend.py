"""Runs fxlens.backend in each way that it promises to work, and compares it with eager PyTorch.

Needs a GPU and torch:

    FXLENS_GPU=build/bin/fxlens-gpu python tests/gpu/check_backend.py [NAME_REGEX]
"""

import re
import sys
from pathlib import Path

import torch
from kernel_cases import halves, operands, swiglu
from product_cases import (
    BLOCKS,
    ROWS,
    expert_operands,
    fp8_operands,
    grouped_mm,
    scaled_mm,
    widened,
)

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS / "app/python"), str(TESTS.parent / "app/python")]
import fxlens  # noqa: E402
from layers import KINDS, Layer, inputs_for, results_of, worst_error  # noqa: E402

WIDTH, HIDDEN, SHAPE = 1536, 4096, (8, 1024)


def launches(call):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        call()
        torch.cuda.synchronize()
    return sum(event.name == "fused_gemm" for event in profile.events())


def on_a_side_stream(model):
    def run(*inputs):
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            torch.cuda._sleep(50_000_000)  # a launch on another stream would read stale operands
            result = model(*inputs)
        torch.cuda.current_stream().wait_stream(stream)
        return result

    return run


def check(kind, shapes, train=False, around=lambda model: model, **options):
    torch.compiler.reset()
    model = Layer(WIDTH, hidden=HIDDEN, **KINDS[kind][0]).cuda().bfloat16()
    fused = around(torch.compile(model, backend=fxlens.backend, **options))
    worst = 0
    with torch._dynamo.config.patch(error_on_recompile=True):
        for shape in shapes:
            inputs = inputs_for(kind, *shape, WIDTH, "cuda")
            results = results_of(fused, inputs, train)
            worst = max(worst, worst_error(results, model, inputs, train))
        return worst, launches(lambda: results_of(fused, inputs, train))


def check_product(product, calls, any_rows=False, **options):
    """A gate behind the product, for each list of arguments."""

    def layer(*args):
        return halves(product(*args), swiglu)

    torch.compiler.reset()
    fused = torch.compile(layer, backend=fxlens.backend, **options)
    worst = 0
    with torch._dynamo.config.patch(error_on_recompile=True):
        for args in calls:
            if any_rows:
                torch._dynamo.mark_dynamic(args[0], 0)
            exact = layer(*(arg.float() if arg.is_floating_point() else arg for arg in args))
            error, usual = ((each(*args) - exact).abs().max().item() for each in (fused, layer))
            worst = max(worst, error / usual)
        return worst, launches(lambda: fused(*args))


def experts(*routings):
    return [expert_operands(rows, 2048, 1024) for rows in routings]


WAYS = {
    "fp8_rows": lambda: check_product(scaled_mm, [fp8_operands(4096, 8192, 1024, ROWS)]),
    "fp8_blocks": lambda: check_product(scaled_mm, [fp8_operands(4096, 8192, 1024, BLOCKS)]),
    "out_dtype": lambda: check_product(
        lambda a, b: widened(torch.mm, a, b), [operands(4096, 8192, 1024)]
    ),
    "experts_dynamic": lambda: check_product(
        grouped_mm, experts([4096] * 4, [0, 7, 0, 300], [9001, 1, 0, 0]), any_rows=True
    ),
    "experts_cuda_graphs": lambda: check_product(
        grouped_mm,
        experts([4096] * 4, [0, 16384, 0, 0], [1, 0, 16000, 383], [5000, 5000, 6384, 0]),
        mode="reduce-overhead",
    ),
    "dynamic": lambda: check("grouped", [SHAPE, (3, 7), (5, 333), (2, 5000)], dynamic=True),
    "cuda_graphs": lambda: check("gelu", [SHAPE] * 4, mode="reduce-overhead"),
    "side_stream": lambda: check("gelu", [SHAPE] * 2, around=on_a_side_stream),
    "dynamic_training": lambda: check("joint", [SHAPE, (5, 1001)], train=True, dynamic=True),
}


def main():
    torch.manual_seed(0)
    failed = False
    for name, way in WAYS.items():
        if re.search(sys.argv[1] if sys.argv[1:] else "", name):
            error, count = way()
            right = error <= 2.5 and count > 0
            print(f"{name}: {count} fused kernels, {error:.2f} times eager's error", flush=True)
            failed |= not right
    print("FAILED" if failed else "passed")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
