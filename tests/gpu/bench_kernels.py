"""Times single fused GEMMs beside PyTorch's ways of running the same work.

Needs a GPU, torch and safetensors:

    python tests/gpu/bench_kernels.py build/bin/fxlens-gpu [NAME_REGEX] [--max-autotune]
        [--random COUNT SEED] [--trials]

All are timed alike: in a CUDA graph, after a rest, with L2 emptied before each call.
"""

import argparse
import random
import re
import statistics
import subprocess
from functools import partial

import torch
import torch.nn.functional as F
from bench_products import fused_report, microseconds
from check_kernels import graph_text
from kernel_cases import BF16, E4M3, F16, gated, normal, operands, pack, quantized

WIDTHS = (512, 768, 1024, 2048, 3072, 4096, 5120, 6144, 8192, 11008, 14336)
MOST_ROWS, MOST_FLOPS = 16384, 5e11


def pack_by_comparing(high, low):
    """What `pack` gives, in operators that Inductor can fuse."""

    def code(x):
        ties_down = sum(x.abs() > middle for middle in (0.25, 1.25, 2.5, 5))
        return ties_down + sum(x.abs() >= middle for middle in (0.75, 1.75, 3.5)) + 8 * x.signbit()

    return (code(high) * 16 + code(low)).to(torch.uint8)


def nvfp4(a, b, packed=pack_by_comparing):
    groups = (a @ b).float().view(len(a), -1, 16)
    scales = (groups.abs().amax(-1, keepdim=True) / 6).clamp(2**-6, 448).to(E4M3)
    low, high = (groups / scales.float()).view(len(a), -1, 2).unbind(-1)
    return packed(high, low), scales.squeeze(-1)


#: After the operands, each takes the tensors that its parameters name.
EPILOGUES = {
    "bias_relu": lambda a, b, row: torch.addmm(row, a, b).relu(),
    "silu_gate": lambda a, b, full: F.silu(a @ b) * full,
    "swiglu": lambda a, b: gated(a @ b, F.silu).to(a.dtype),
    "residual": lambda a, b, row, full: a @ b * row + full,
    "bias_gelu": lambda a, b, row: F.gelu(torch.addmm(row, a, b), approximate="tanh"),
    "scales": lambda a, b, row, column: a @ b * column * row,
    "two_results": lambda a, b, row: (F.gelu(y := a @ b + row), y),
    "fp8": lambda a, b: quantized(a @ b, 128, E4M3, 448),
}
OTHER_EPILOGUES = {
    "sigmoid": lambda a, b, row: torch.baddbmm(row, a, b, beta=0.25, alpha=1.5).sigmoid(),
    "soft_cap": lambda a, b: (((a @ b).float() / 3).tanh() * 3).to(a.dtype),
    "nvfp4": nvfp4,
    "squared_relu": lambda a, b: (a @ b).relu().square(),
    "fast_silu": lambda a, b: F.silu(a @ b),
    "addend": lambda a, b, full: F.silu(torch.addmm(full, a, b, beta=0.5, alpha=2)),
}

#: The epilogue, M, N and K, and what else `operands` is given.
CASES = [
    ("sigmoid", (1024, 2048, 1024), {"dtype": F16, "b_transposed": False, "batch": (8,)}),
    ("bias_gelu", (4096, 4096, 4096), {}),
    ("soft_cap", (1024, 1024, 128), {"batch": (32,)}),
    ("silu_gate", (16, 14336, 4096), {}),
    ("fp8", (4096, 7168, 2048), {}),
    ("two_results", (8192, 3072, 768), {}),
    ("nvfp4", (4096, 4096, 2048), {"b_transposed": False}),
    ("squared_relu", (3001, 5000, 1096), {"dtype": F16, "b_transposed": False}),
    ("residual", (8192, 4096, 14336), {}),
    ("fast_silu", (8192, 14336, 4096), {}),
    ("addend", (16384, 4096, 64), {}),
    ("swiglu", (4096, 22016, 4096), {}),
    ("bias_relu", (777, 1001, 333), {"dtype": F16}),
]


def draw_sizes(chance):
    """M is even on a logarithmic scale: from 64 on, or for one case in five below it."""
    while True:
        low, high = (1, 64) if chance.random() < 0.2 else (64, MOST_ROWS)
        m = round(low * (high / low) ** chance.random())
        n, k = chance.choices(WIDTHS, k=2)
        if 2 * m * n * k <= MOST_FLOPS:
            return m, n, k


def random_cases(count, seed):
    chance = random.Random(seed)
    for i in range(count):
        sizes = draw_sizes(chance)
        dtype = F16 if chance.random() < 0.25 else BF16
        layout = {"dtype": dtype, "b_transposed": chance.random() < 0.75}
        yield list(EPILOGUES)[i % len(EPILOGUES)], sizes, layout


def case_of(name, sizes, layout):
    """Its function, that function's arguments, and the graph for the worker."""
    body = (EPILOGUES | OTHER_EPILOGUES)[name]
    (m, n, _), (a, b) = sizes, operands(*sizes, **layout)
    shapes = {"row": (n,) if a.ndim == 2 else (len(a), 1, n), "full": (m, n), "column": (m, 1)}
    wanted = body.__code__.co_varnames[2 : body.__code__.co_argcount]
    args = [a, b, *(normal(*shapes[each], dtype=a.dtype) for each in wanted if each in shapes)]
    traced = partial(nvfp4, packed=pack) if body is nvfp4 else body
    return body, args, graph_text(args, traced, {"fast_math": name == "fast_silu"})[1]


def measure(worker, case, modes):
    """The worker's report, and the times of the bare product and of PyTorch's best."""
    body, args, graph = case_of(*case)
    report = fused_report(worker, graph, "")
    ways = [microseconds(body, args), report.get("cublaslt_us", torch.inf)]
    for mode in modes:
        torch.compiler.reset()
        ways.append(microseconds(torch.compile(body, mode=mode, dynamic=False), args))
    return report, microseconds(torch.matmul, args[:2]), min(ways)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("worker")
    parser.add_argument("only", nargs="?", default="")
    parser.add_argument("--max-autotune", action="store_true", help="time that mode too")
    parser.add_argument("--random", nargs=2, type=int, metavar=("COUNT", "SEED"))
    parser.add_argument("--trials", action="store_true", help="show each configuration's time")
    options = parser.parse_args()
    modes = ["default"] + ["max-autotune-no-cudagraphs"] * options.max_autotune
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, in microseconds")
    print(f"{'':32}{'product':>9}{'PyTorch':>9}{'fused':>9}")
    ratios = []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([options.worker, "serve"], **pipes) as worker:
        for case in random_cases(*options.random) if options.random else CASES:
            name = f"{case[0]} {'x'.join(map(str, case[1]))}"
            if re.search(options.only, name):
                report, product, best = measure(worker, case, modes)
                fused = report["fused_us"]
                print(f"{name:32}{product:9.1f}{best:9.1f}{fused:9.1f}", flush=True)
                if options.trials:
                    print(*(f"    {trial}" for trial in report["trials"]), sep="\n")
                ratios.append((product / fused, best / fused))
    product, best = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"product / fused {product:.3f}, PyTorch's best / fused {best:.3f}")


if __name__ == "__main__":
    main()
