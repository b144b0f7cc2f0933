"""Runs fxlens-gpu on many layouts, shapes and epilogues, and compares its results with PyTorch's.

Needs a GPU, torch and safetensors:

    python tests/gpu/check_kernels.py build/bin/fxlens-gpu [NAME_REGEX] [--portable] [--memcheck]

With --exported, it builds each exported kernel with nvcc instead, and calls that.
"""

import argparse
import ctypes
import json
import re
import subprocess
import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import epilogue_cases
import torch
from kernel_cases import cases, exportable, unaligned
from product_cases import exportable_products, product_cases
from safetensors.torch import load_file, save_file
from torch.fx.experimental.proxy_tensor import make_fx

PACK = (
    r"torch.ops.higher_order.inline_asm_elementwise(\1, asm_str = '{ .reg .b8 packed; "
    "cvt.rn.satfinite.e2m1x2.f32 packed, $1, $2; cvt.u32.u8 $0, packed; }')"
)

# Calls an exported kernel on allocations of exactly the sizes that it is given.
MAIN = """
#include <cstdlib>
int main(int count, char** sizes) {
    void* at[32] = {};
    for (int i = 1; i < count; ++i) {
        cudaMalloc(at + i, atol(sizes[i]));
        cudaMemset(at[i], 0, atol(sizes[i]));
    }
    void** results = at + 3 + INPUTS + AUXILIARIES;
    return launch_fused_gemm(at[1], at[2], at + 3, results, at[count - 1], 0) ||
           cudaDeviceSynchronize();
}
"""


def graph_text(args, body, kernel_options=None):
    """Wraps a traced body by hand, since PyTorch builds with CUDA may lack flex_gemm."""
    traced = make_fx(lambda inputs: body(*inputs))(args)
    traced.graph.set_codegen(torch.fx.graph.CodeGen())
    traced.recompile()
    text = traced.print_readable(print_output=False, include_stride=True, include_device=True)
    text = re.sub(r"torch\.ops\.check\.pack\.default\((.*?)\)", PACK, text)
    text = epilogue_cases.with_assembly(text)
    signature, rest = text.split("\n", 2)[1:]
    nodes = list(traced.graph.nodes)
    names = [node.target for node in nodes if node.op == "placeholder"]
    gemm = next(node.target for node in nodes if re.search(r"mm(_v2)?\.", str(node.target)))
    results = [f"out{i}" for i in range(len(nodes[-1].all_input_nodes))]
    lines = [
        "body = self.body",
        f"gemm = torch.ops.higher_order.flex_gemm(torch.ops.{gemm}, body, "
        f"({', '.join(names)}), {{}}, {kernel_options or {}})",
        *(f"{name} = gemm[{i}]" for i, name in enumerate(results)),
        f"return ({', '.join(results)},)",
    ]
    outer = textwrap.indent("\n".join(lines), " " * 8)
    inner = textwrap.indent(f"class body(torch.nn.Module):\n{signature}\n{rest}", " " * 4)
    return names, f"class Case(torch.nn.Module):\n{signature}\n{outer}\n\n{inner}"


def as_list(result):
    return [result] if isinstance(result, torch.Tensor) else list(result)


def compare(got, eager, exact, slack):
    if (got.dtype, got.shape) != (eager.dtype, eager.shape):
        return f"is {got.dtype} {got.shape}, not {eager.dtype} {eager.shape}"
    is_code = got.itemsize == 1
    got, eager, exact = (tensor.cuda().double() for tensor in (got, eager, exact))
    if torch.allclose(got, eager, rtol=1e-4 * slack, atol=1e-5 * slack, equal_nan=True):
        return None
    special = ~eager.isfinite()
    if not torch.allclose(got[special], eager[special], equal_nan=True):
        return "differs from eager where that is not finite"
    got, eager, exact = (tensor[~special] for tensor in (got, eager, exact))
    if special.any() and torch.allclose(got, eager, rtol=1e-5, atol=1e-5):
        return None
    wrong, often = ((tensor != exact).double().mean().item() for tensor in (got, eager))
    if is_code and wrong > 2.5 * often + 1e-3:
        return f"differs in {wrong:.1%} of its elements, and eager in {often:.1%}"
    error, usual = ((tensor - exact).abs().max().item() for tensor in (got, eager))
    return None if error <= 2.5 * usual else f"is off by {error:.2e}, and eager by {usual:.2e}"


def run_exported(command, kernel_flags, name, args, body, names, text):
    """For cases whose operands are followed by their captures, in order of use."""
    *sanitizer, worker = command
    eager = as_list(body(*args))
    with tempfile.TemporaryDirectory() as folder:
        graph, source, built = (Path(folder, file) for file in ("graph.txt", "k.cu", "k.so"))
        graph.write_text(text)
        architecture = "sm_80" if "--portable" in kernel_flags else "sm_90a"
        flags = ["compile", graph, "--source", "--arch", architecture]
        text = subprocess.check_output([worker, *flags], text=True)
        if "--small-card" in kernel_flags:
            text = text.replace("if (resident < SPLITS)", "if ((resident /= 2) < SPLITS)")
        source.write_text(text)
        nvcc = re.search(r"nvcc .* FILE.cu", source.read_text())[0].split()[:-1]
        subprocess.run([*nvcc, source, "-o", built], check=True)
        library = ctypes.CDLL(built)
        if sanitizer:
            source.write_text(text + MAIN)
            program = Path(folder, "main")
            nvcc.remove("-shared")
            subprocess.run([*nvcc, source, "-o", program], check=True)
            sizes = [tensor.nbytes for tensor in (*args, *eager)]
            sizes.append(library.fused_gemm_workspace_bytes())
            done = subprocess.run(
                [*sanitizer, program, *map(str, sizes)], capture_output=True, text=True, timeout=60
            )
            if done.returncode:
                return f"{name}: exit {done.returncode}: {done.stdout[:400]}"

    def pointers(tensors):
        return (ctypes.c_void_p * len(tensors))(*(tensor.data_ptr() for tensor in tensors))

    results = [torch.zeros_like(tensor) for tensor in eager]
    workspace = torch.zeros(library.fused_gemm_workspace_bytes(), dtype=torch.uint8, device="cuda")
    a, b, scratch = (ctypes.c_void_p(tensor.data_ptr()) for tensor in (*args[:2], workspace))
    for _ in range(2):  # the first call must leave the workspace ready
        for result in results:
            result.zero_()
        if status := library.launch_fused_gemm(
            a, b, pointers(args[2:]), pointers(results), scratch, None
        ):
            return f"{name}: CUDA error {status}"
    exact = as_list(body(*(arg.float() for arg in args)))
    faults = [compare(*three, slack=True) for three in zip(results, eager, exact, strict=True)]
    return f"{name}: {faults}" if any(faults) else None


def run(command, kernel_flags, name, args, body, names, text):
    with tempfile.TemporaryDirectory() as folder:
        graph, given, made = (Path(folder, file) for file in ("graph.txt", "in", "out"))
        graph.write_text(text)
        save_file({key: arg.contiguous() for key, arg in zip(names, args, strict=True)}, given)
        flags = ["profile", graph, "--json", "--inputs", given, "--outputs", made]
        done = subprocess.run(
            [*command, *flags, *kernel_flags], capture_output=True, text=True, timeout=200
        )
        if done.returncode:
            return f"{name}: exit {done.returncode}: {done.stderr[-400:]}{done.stdout[-400:]}"
        outputs = load_file(made)
    kernel = json.loads(done.stdout[done.stdout.index("{") :].split("\n")[0])["kernels"][0]
    faults = [f"{t['config']}: {t['rejected']}" for t in kernel["trials"] if "rejected" in t]
    if failure := kernel.get("timeline", {}).get("failure"):
        faults.append(failure)
    wide = torch.float64 if args[0].dtype == torch.float32 else torch.float32
    exact = body(*(arg.to(wide) if arg.is_floating_point() else arg for arg in args))
    for i, pair in enumerate(zip(as_list(body(*args)), as_list(exact), strict=True)):
        if fault := compare(outputs[f"out{i}"], *pair, slack=wide == torch.float32):
            faults.append(f"out{i} {fault}")
    return f"{name}: {'; '.join(faults)}" if faults else None


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("worker")
    parser.add_argument("only", nargs="?", default="")
    parser.add_argument("--memcheck", action="store_true", help="run under compute-sanitizer")
    parser.add_argument("--untuned", action="store_true", help="check only the default kernels")
    parser.add_argument("--portable", action="store_true", help="check the mma.sync kernel")
    parser.add_argument("--timeline", action="store_true", help="check the builds with timers too")
    parser.add_argument("--exported", action="store_true", help="check the exported .cu files")
    parser.add_argument("--small-card", action="store_true", help="launch those on half of the SMs")
    options = parser.parse_args()
    sanitizer = ["compute-sanitizer", "--error-exitcode=9"] if options.memcheck else []
    command = [*sanitizer, options.worker]
    flags = ["--tune"] * (not options.untuned) + ["--portable"] * options.portable
    flags += ["--timeline"] * options.timeline
    if options.exported and options.small_card:
        flags.append("--small-card")
    torch.manual_seed(0)
    check, among = run, [*cases(), *product_cases(), *epilogue_cases.cases()]
    if options.exported:
        with_passes = [case for case in among if re.match("loss|blocked|n_row", case[0])]
        check = run_exported
        among = [*exportable(), *unaligned(), *exportable_products(), *with_passes]
    jobs = [(*case, *graph_text(*case[1:])) for case in among if re.search(options.only, case[0])]
    with ThreadPoolExecutor(6) as pool:
        failures = []
        for failure in filter(None, pool.map(lambda job: check(command, flags, *job), jobs)):
            failures.append(failure)
            print(failure, flush=True)
    print(f"{len(jobs) - len(failures)} passed, {len(failures)} failed")
    return 1 if failures or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
