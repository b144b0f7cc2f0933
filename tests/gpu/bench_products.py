"""Times fused fp8 and expert layers of published models beside PyTorch's product and torch.compile.

Needs a GPU, torch and safetensors:

    python tests/gpu/bench_products.py build/bin/fxlens-gpu [NAME_REGEX] [--trials]

All three are timed alike: in a CUDA graph, after a rest, with L2 emptied before each call.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from check_kernels import graph_text
from kernel_cases import E4M3, halves, normal, quantized, swiglu
from product_cases import BLOCKS, ROWS, TENSOR, expert_operands, fp8_operands, grouped_mm, scaled_mm

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "app/python"))
from fxlens._timing._stopwatch import microseconds_of  # noqa: E402


def gate(acc):
    return halves(acc, swiglu)


def clamped_gate(acc):
    gate, up = acc[:, ::2].clamp(max=7), acc[:, 1::2].clamp(-7, 7)
    return (up + 1) * gate * torch.sigmoid(1.702 * gate)


def fp8(sizes, recipe, epilogue, *captured, fast=False):
    return fp8_operands(*sizes, recipe), partial(scaled_mm, fast=fast), epilogue, captured, ""


def experts(count, sizes, epilogue, *captured, routing="uneven", transposed=True):
    m, n, k = sizes
    operands = expert_operands([m // count] * count, n, k, transposed)
    return operands, grouped_mm, epilogue, captured, routing


#: M is the tokens of a batch; for experts, times the number that each token goes to.
CASES = {
    "fp8_llama3_8b_gate": lambda: fp8((4096, 28672, 4096), ROWS, gate, fast=True),
    "fp8_llama3_8b_down": lambda: fp8(
        (4096, 4096, 14336), TENSOR, torch.add, normal(4096, 4096), fast=True
    ),
    "fp8_flux_gelu": lambda: fp8(
        (4608, 12288, 3072),
        ROWS,
        lambda acc, bias: F.gelu(acc + bias, approximate="tanh"),
        normal(12288),
    ),
    "fp8_deepseek_v3_gate": lambda: fp8(
        (4096, 4096, 7168), BLOCKS, lambda acc: quantized(gate(acc), 128, E4M3, 448)
    ),
    "fp8_qwen3_8b_out": lambda: fp8((8192, 4096, 4096), BLOCKS, torch.add, normal(8192, 4096)),
    "experts_mixtral_gate": lambda: experts(8, (4096, 28672, 4096), gate),
    "experts_qwen3_30b_gate": lambda: experts(128, (32768, 1536, 2048), gate),
    "experts_qwen3_30b_down": lambda: experts(128, (32768, 2048, 768), torch.mul, normal(32768, 1)),
    "experts_gpt_oss_20b_gate": lambda: experts(
        32, (16384, 5760, 2880), clamped_gate, transposed=False
    ),
    "experts_olmoe_gate": lambda: experts(64, (32768, 2048, 2048), gate, routing="skewed"),
}


def fused_report(worker, graph, routing):
    request = {"protocol": 1, "graph": graph, "node": "", "tune": True, "routing": routing}
    print(json.dumps(request), file=worker.stdin, flush=True)
    for event in map(json.loads, worker.stdout):
        if event["event"] == "report":
            return event["kernel"]
        if event["event"] == "failure":
            raise RuntimeError(event["message"])
    raise RuntimeError("the worker has ended")


def microseconds(function, args):
    return statistics.median(microseconds_of(lambda: function(*args), args[0].device))


def measure(worker, operands, product, epilogue, captured, routing):
    def layer(*args):
        return epilogue(product(*args[: len(operands)]), *args[len(operands) :])

    args = [*operands, *captured]
    report = fused_report(worker, graph_text(args, layer)[1], routing)
    if routing:
        operands[2].copy_(torch.tensor(report["group_rows"]).cumsum(0))
    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, dynamic=False)
    return report, microseconds(product, operands), microseconds(compiled, args)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("worker")
    parser.add_argument("only", nargs="?", default="")
    parser.add_argument("--trials", action="store_true", help="show each configuration's time")
    options = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, in microseconds")
    print(f"{'':26}{'product':>9}{'compile':>9}{'fused':>9}")
    ratios = {}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([options.worker, "serve"], **pipes) as worker:
        for name in filter(re.compile(options.only).search, CASES):
            report, product, compiled = measure(worker, *CASES[name]())
            fused = report["fused_us"]
            print(f"{name:26}{product:9.1f}{compiled:9.1f}{fused:9.1f}  {report['config']}")
            if options.trials:
                print(f"    the worker's own bare product: {report['gemm_us']:.1f}")
                print(*(f"    {trial}" for trial in report["trials"]), sep="\n")
            for kind in (name.split("_")[0], "all"):
                ratios.setdefault(kind, []).append((product / fused, compiled / fused))
    for kind, pairs in ratios.items():
        product, compiled = map(statistics.geometric_mean, zip(*pairs, strict=True))
        print(f"{kind}: product / fused {product:.3f}, torch.compile / fused {compiled:.3f}")


if __name__ == "__main__":
    main()
