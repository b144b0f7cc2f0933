"""Times PyTorch's propagation and incremental update on a printed graph, and then fxlens's.

This executes the graph's text, so give it only a graph that you trust. Times are CPU times.

    python tests/benchmarks/MetadataInPyTorch.py GRAPH.txt[.gz] build/bin/fxlens-bench
"""

import gzip
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import torch
import torch._inductor.inductor_prims  # registers prims.fma and its kin
from torch._inductor.fx_utils import FakeTensorUpdater
from torch._inductor.virtualized import V
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes.fake_tensor_prop import FakeTensorProp
from torch.utils._dtype_abbrs import dtype_abbrs

ROUNDS = 3


def trace(text, mode):
    dtypes = {name: dtype for dtype, name in dtype_abbrs.items()}
    scope = {"torch": torch, "device": torch.device, "inf": float("inf"), "nan": float("nan")}
    start = text.index("\n", max(text.find("tree_flatten_spec"), text.index("def forward")))
    declared = re.findall(r'(\w+): "(\w+)(\[.*?\])(\[.*?\])', text[:start])
    body = text[start:]
    body = re.sub(r"return pytree.tree_unflatten\((.*), self._out_spec\)", r"return \1", body)
    body = re.sub(r"self\._tensor_constant\d+", "torch.tensor(0.0)", body)
    exec(f"def forward({', '.join(row[0] for row in declared)}):{body}", scope)
    with mode:
        inputs = [
            torch.empty_strided(json.loads(shape), json.loads(stride), dtype=dtypes[dtype])
            for _, dtype, shape, stride in declared
        ]
        return make_fx(scope["forward"])(*inputs), inputs


def least_seconds(action):
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def main():
    path, bench = Path(sys.argv[1]), sys.argv[2]
    data = path.read_bytes()
    mode = FakeTensorMode(allow_non_fake_inputs=True)
    module, inputs = trace((gzip.decompress(data) if path.suffix == ".gz" else data).decode(), mode)
    nodes = list(module.graph.nodes)
    add, sub = torch.ops.aten.add.Tensor, torch.ops.aten.sub.Tensor
    edited = next(node for node in nodes[len(nodes) // 2 :] if node.target is add)
    theirs = {"propagate": least_seconds(lambda: FakeTensorProp(module, mode).propagate(*inputs))}
    updater = FakeTensorUpdater(module)

    def edit_and_update():
        edited.target = sub if edited.target is add else add
        with V.set_fake_mode(mode):
            updater.incremental_update()

    theirs["updateAfterOneEdit"] = least_seconds(edit_and_update)
    print(f"PyTorch {torch.__version__}, {len(nodes)} nodes")
    output = subprocess.check_output(
        [bench, "--benchmark_filter=^(propagate|updateAfterOneEdit)/", "--benchmark_format=json"],
        env=os.environ | {"FXLENS_BENCH_GRAPH": str(path)},
    )
    for row in json.loads(output)["benchmarks"]:
        name, argument = row["name"].split("/")
        ours = row["cpu_time"] * {"ms": 1e-3, "us": 1e-6}[row["time_unit"]]
        line = f"{name}, {row['nodes']:.0f} nodes: {ours * 1e3:.4g} ms"
        if argument == "0":
            line += f"; PyTorch {theirs[name]:.2f} s, {theirs[name] / ours:,.0f} times as long"
        print(line)


if __name__ == "__main__":
    main()
