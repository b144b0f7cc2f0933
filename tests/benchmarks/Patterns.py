"""Times PyTorch's matcher and ours on PyTorch's attention patterns, in one run.

python tests/benchmarks/Patterns.py build/bin/fxlens-bench
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict

import torch
from torch._inductor import pattern_matcher
from torch._subclasses import FakeTensorMode

LAYERS = 25
FOLDER = pattern_matcher.SERIALIZED_PATTERN_PATH


def model(x, *weights):
    for wq, wk, wv, up, down in zip(*[iter(weights)] * 5, strict=True):
        q, k, v = ((x @ w).view(2, 16, 4, 8).transpose(1, 2).contiguous() for w in (wq, wk, wv))
        attended = (q @ k.transpose(-2, -1)).div(8**0.5).softmax(dim=-1) @ v
        x = x + attended.transpose(1, 2).reshape(2, 16, 32)
        x = x + torch.relu(x @ up) @ down
    return x


def joint_graph():
    with FakeTensorMode():
        weights = [torch.empty(32, 32, requires_grad=True) for _ in range(5 * LAYERS)]
        module = pattern_matcher.joint_fwd_bwd(model, [torch.empty(2, 16, 32), *weights])
    # Cloning renames the inputs, and PyTorch would print assignments that overwrite one another.
    for node in module.graph.find_nodes(op="placeholder"):
        node.target = node.name
    return module


def patterns_by_root():
    by_root = defaultdict(list)
    for path in FOLDER.glob("_sfdp_pattern_*.py"):
        module = importlib.import_module(f"torch._inductor.fx_passes.{FOLDER.name}.{path.stem}")
        for name, pattern in vars(module).items():
            if name.startswith("_sfdp_pattern_"):
                by_root[pattern.fns[0]].append(pattern)
    return by_root


def time_pytorch(graph, by_root):
    start = time.process_time()
    found = sum(bool(p.match(node)) for node in graph.nodes for p in by_root.get(node.target, ()))
    return (time.process_time() - start) * 1000, found


def time_fxlens(program, module):
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        file.write(module.print_readable(print_output=False, include_stride=True))
        file.flush()
        report = subprocess.check_output(
            [program, "--benchmark_filter=matchAttention", "--benchmark_format=json"],
            env={
                **os.environ,
                "FXLENS_BENCH_PATTERNS": str(FOLDER),
                "FXLENS_BENCH_GRAPH": file.name,
            },
        )
    result = json.loads(report)["benchmarks"][0]
    return result["cpu_time"], int(result["matches"])


def main():
    module, by_root = joint_graph(), patterns_by_root()
    theirs, expected = min(time_pytorch(module.graph, by_root) for _ in range(3))
    ours, found = time_fxlens(sys.argv[1], module)
    print(f"{sum(map(len, by_root.values()))} patterns, {len(module.graph.nodes)} nodes, CPU time")
    print(f"PyTorch {torch.__version__}: {theirs:.1f} ms, {expected} matches")
    print(f"fxlens: {ours:.2f} ms, {found} matches, {theirs / ours:.0f} times faster")
    return 0 if found == expected else 1


if __name__ == "__main__":
    sys.exit(main())
