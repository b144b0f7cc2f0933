"""Writes flex_gemm graphs with random shapes and epilogues, to time the kernels on unseen cases.

Needs PyTorch with flex_gemm, but no GPU:

    python tests/gpu/make_workloads.py FOLDER COUNT SEED
"""

import argparse
import random
import re
from pathlib import Path

import torch
import torch.nn.functional as F
from kernel_cases import E4M3, gated, quantized
from torch._dynamo.backends.common import aot_autograd
from torch._higher_order_ops.flex_gemm import flex_gemm

WIDTHS = (512, 768, 1024, 2048, 3072, 4096, 5120, 6144, 8192, 11008, 14336)
MOST_ROWS, MOST_FLOPS = 16384, 5e11


def bias_relu(x, w, bias):
    return flex_gemm(torch.addmm, (bias, x, w), lambda acc: acc.relu())


def bias_gelu(x, w, bias):
    return flex_gemm(torch.addmm, (bias, x, w), lambda acc: F.gelu(acc, approximate="tanh"))


def silu_gate(x, w, full):
    return flex_gemm(torch.mm, (x, w), lambda acc: F.silu(acc) * full)


def residual(x, w, bias, full):
    return flex_gemm(torch.mm, (x, w), lambda acc: acc * bias + full)


def scales(x, w, bias, column):
    return flex_gemm(torch.mm, (x, w), lambda acc: acc * column * bias)


def two_results(x, w, bias):
    return flex_gemm(torch.mm, (x, w), lambda acc: (F.gelu(y := acc + bias), y))


def swiglu(x, w):
    return flex_gemm(torch.mm, (x, w), lambda acc: gated(acc, F.silu).to(acc.dtype))


def fp8(x, w):
    return flex_gemm(torch.mm, (x, w), lambda acc: quantized(acc, 128, E4M3, 448))


EPILOGUES = (bias_relu, silu_gate, swiglu, residual, bias_gelu, scales, two_results, fp8)


def draw_sizes(chance):
    """M is even on a logarithmic scale: from 64 on, or for one case in five below it."""
    while True:
        low, high = (1, 64) if chance.random() < 0.2 else (64, MOST_ROWS)
        m = round(low * (high / low) ** chance.random())
        n, k = chance.choices(WIDTHS, k=2)
        if 2 * m * n * k <= MOST_FLOPS:
            return m, n, k


def graph_text(function, m, n, k, dtype, transposed):
    shapes = {"bias": (n,), "full": (m, n), "column": (m, 1)}
    captures = function.__code__.co_varnames[2 : function.__code__.co_argcount]
    sizes = [(m, k), (n, k) if transposed else (k, n), *(shapes[name] for name in captures)]

    def call(x, w, *rest):
        return function(x, w.t() if transposed else w, *rest)

    graphs = []

    def keep(module, _):
        graphs.append(module)
        return module

    torch.compiler.reset()
    backend = aot_autograd(fw_compiler=keep)
    torch.compile(call, backend=backend, fullgraph=True, dynamic=False)(
        *(torch.empty(size, dtype=dtype, device="meta") for size in sizes)
    )
    text = graphs[0].print_readable(print_output=False, include_stride=True, include_device=True)
    return re.sub(r"\n *#.*", "", text).replace("meta", "cuda:0")


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("seed", type=int)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(options.seed)
    for i in range(options.count):
        function = EPILOGUES[i % len(EPILOGUES)]
        m, n, k = draw_sizes(chance)
        dtype = torch.float16 if chance.random() < 0.25 else torch.bfloat16
        text = graph_text(function, m, n, k, dtype, transposed=chance.random() < 0.75)
        (options.folder / f"{function.__name__}_{m}x{n}x{k}.txt").write_text(text)


if __name__ == "__main__":
    main()
