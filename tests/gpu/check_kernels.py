"""Runs fxlens-gpu on many layouts, shapes and epilogues, and compares its results with PyTorch's.

Needs a Hopper GPU, torch and safetensors:

    python tests/gpu/check_kernels.py build/bin/fxlens-gpu [PART_OF_A_NAME] [--memcheck]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch.fx.experimental.proxy_tensor import make_fx

sys.path.insert(0, str(Path(__file__).parents[1] / "fixtures"))
from pointwise_cases import CASES as POINTWISE  # noqa: E402

BF16, F16 = torch.bfloat16, torch.float16


def normal(*shape, dtype=BF16, scale=1.0):
    return (torch.randn(shape, device="cuda") * scale).to(dtype)


def operands(m, n, k, dtype=BF16, a_transposed=False, b_transposed=True, batch=()):
    a = normal(*batch, k, m, dtype=dtype).mT if a_transposed else normal(*batch, m, k, dtype=dtype)
    shape = (n, k) if b_transposed else (k, n)
    b = normal(*batch, *shape, dtype=dtype, scale=k**-0.5)
    return [a, b.mT if b_transposed else b]


def cases():
    shapes = [(1024, 1536, 512), (2500, 3000, 200), (333, 257, 129), (1, 72, 8), (5, 1, 1)]
    for m, n, k in shapes:
        for at in (False, True):
            for bt in (False, True):
                args = [normal(n), *operands(m, n, k, BF16, at, bt)]
                yield f"{m}x{n}x{k}_{at:d}{bt:d}", args, lambda c, a, b: torch.addmm(c, a, b).relu()
    m, n, k = 700, 904, 320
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


def apply_all(functions, x, y):
    return tuple(function(x, y) for function in functions)


def graph_text(args, body):
    """Wraps a traced body by hand, since PyTorch builds with CUDA may lack flex_gemm."""
    traced = make_fx(lambda inputs: body(*inputs))(args)
    traced.graph.set_codegen(torch.fx.graph.CodeGen())
    traced.recompile()
    text = traced.print_readable(print_output=False, include_stride=True, include_device=True)
    signature, rest = text.split("\n", 2)[1:]
    nodes = list(traced.graph.nodes)
    names = [node.target for node in nodes if node.op == "placeholder"]
    gemm = next(node.target for node in nodes if str(node.target).endswith("mm.default"))
    results = [f"out{i}" for i in range(len(nodes[-1].all_input_nodes))]
    lines = [
        "body = self.body",
        f"gemm = torch.ops.higher_order.flex_gemm(torch.ops.{gemm}, body, "
        f"({', '.join(names)}), {{}}, {{}})",
        *(f"{name} = gemm[{i}]" for i, name in enumerate(results)),
        f"return ({', '.join(results)},)",
    ]
    outer = textwrap.indent("\n".join(lines), " " * 8)
    inner = textwrap.indent(f"class body(torch.nn.Module):\n{signature}\n{rest}", " " * 4)
    return names, f"class Case(torch.nn.Module):\n{signature}\n{outer}\n\n{inner}"


def as_list(result):
    return [result] if isinstance(result, torch.Tensor) else list(result)


def compare(got, eager, exact):
    if (got.dtype, got.shape) != (eager.dtype, eager.shape):
        return f"is {got.dtype} {got.shape}, not {eager.dtype} {eager.shape}"
    got, eager, exact = (tensor.cuda().double() for tensor in (got, eager, exact))
    if torch.allclose(got, eager, rtol=1e-4, atol=1e-5, equal_nan=True):
        return None
    error, usual = ((tensor - exact).abs().max().item() for tensor in (got, eager))
    return None if error <= 2.5 * usual else f"is off by {error:.2e}, and eager by {usual:.2e}"


def run(command, name, args, body, names, text):
    with tempfile.TemporaryDirectory() as folder:
        graph, given, made = (Path(folder, file) for file in ("graph.txt", "in", "out"))
        graph.write_text(text)
        save_file({key: arg.contiguous() for key, arg in zip(names, args, strict=True)}, given)
        flags = ["profile", graph, "--json", "--tune", "--inputs", given, "--outputs", made]
        done = subprocess.run([*command, *flags], capture_output=True, text=True, timeout=200)
        if done.returncode:
            return f"{name}: exit {done.returncode}: {done.stderr[-400:]}{done.stdout[-400:]}"
        outputs = load_file(made)
    kernel = json.loads(done.stdout[done.stdout.index("{") :].split("\n")[0])["kernels"][0]
    faults = [f"{t['config']}: {t['rejected']}" for t in kernel["trials"] if "rejected" in t]
    exact = body(*(arg.float() if arg.is_floating_point() else arg for arg in args))
    for i, pair in enumerate(zip(as_list(body(*args)), as_list(exact), strict=True)):
        if fault := compare(outputs[f"out{i}"], *pair):
            faults.append(f"out{i} {fault}")
    return f"{name}: {'; '.join(faults)}" if faults else None


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("worker")
    parser.add_argument("only", nargs="?", default="")
    parser.add_argument("--memcheck", action="store_true", help="run under compute-sanitizer")
    options = parser.parse_args()
    sanitizer = ["compute-sanitizer", "--error-exitcode=9"] if options.memcheck else []
    torch.manual_seed(0)
    jobs = [(*case, *graph_text(*case[1:])) for case in cases() if options.only in case[0]]
    with ThreadPoolExecutor(6) as pool:
        failures = list(
            filter(None, pool.map(lambda job: run([*sanitizer, options.worker], *job), jobs))
        )
    print(*failures, f"{len(jobs) - len(failures)} passed, {len(failures)} failed", sep="\n")
    return 1 if failures or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
