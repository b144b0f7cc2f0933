"""Has fxlens judge the rewrites of verifier_cases.py, and runs its reproducers in PyTorch.

    python tests/oracle/check_verifier.py build/bin/fxlens [--only PART_OF_A_NAME] [--cache DIR]

PyTorch first confirms, at small sizes, that each case is as right or wrong as it is listed. Each is
then recorded as one step: at small sizes, at a language model's, at odd ones, and with symbols.
"""

import argparse
import contextlib
import io
import json
import runpy
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "app/python"))

LETTERS = "bhksdew3"
#: The dtype of floats, and the size of each letter.
SETTINGS = {
    "small": ("float32", (2, 4, 6, 12, 16, 20, 10, 3)),
    "large": ("bfloat16", (4, 32, 128, 2048, 4096, 11008, 224, 3)),
    "odd": ("float32", (3, 12, 80, 197, 768, 50257, 57, 3)),
    "symbolic": ("float32", (2, 4, 6, 12, 16, 20, 10, 3)),
}
#: A right rule may well treat NaN or infinity otherwise.
ALLOWED = {"right": ("equal", "rounding", "caveat"), "wrong": ("differs",), "caveat": ("caveat",)}
#: Their constants suit only sizes that are too large to evaluate.
TOO_LARGE = {
    "right, mean, large",
    "wrong, corners, large",
    "wrong, corners, odd",
    "wrong, distant diagonal, large",
}


def inputs_of(case, setting):
    import torch

    dtype, sizes = SETTINGS[setting]
    if case.single:
        dtype = "float32"
    for word in case.inputs.split():
        kind, _, letters = word.rpartition(":")
        shape = [sizes[LETTERS.index(letter)] for letter in letters]
        if kind in ("i", "n"):
            yield torch.randint(0 if kind == "i" else -20, 10, shape)
        elif kind == "m":
            yield torch.randn(shape) > 0
        else:
            name = {"h": "float16", "f": "float32", "": dtype}[kind]
            yield torch.randn(shape, dtype=getattr(torch, name))


def differs_in_pytorch(case):
    import torch
    from torch.utils._pytree import tree_leaves

    def run(side):
        torch.manual_seed(0)
        inputs = list(inputs_of(case, "small"))
        return tree_leaves((case.then(side(*case.feed(*inputs))), inputs))

    for a, b in zip(run(case.before), run(case.after), strict=True):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return True
        slack = 100 * torch.finfo(a.dtype).eps * a.abs().max() if a.is_floating_point() else 0
        if not ((a.double() - b.double()).abs() <= slack).all():
            return True
    return False


def traced(case, side, inputs):
    """The graph, and its nodes before, in and after the rewritten part."""
    from torch.fx.experimental.proxy_tensor import get_proxy_mode, make_fx

    made = []

    def marked(value):
        made.append(set(get_proxy_mode().tracer.graph.nodes))
        return value

    def whole(tensors):
        return case.then(marked(side(*marked(case.feed(*tensors)))))

    module = make_fx(whole, tracing_mode="symbolic")(inputs)
    parts = [], [], []
    for node in module.graph.nodes:
        parts[sum(node not in nodes for nodes in made)].append(node)
    return module, parts


def record(case, setting, path):
    import fxlens
    from torch._subclasses import FakeTensorMode
    from torch.fx import map_arg
    from torch.fx.experimental.symbolic_shapes import ShapeEnv
    from torch.fx.passes.graph_transform_observer import GraphTransformObserver

    mode = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=setting != "symbolic")
    if setting == "symbolic":
        inputs = [mode.from_tensor(x) for x in inputs_of(case, setting)]
    else:
        with mode:
            inputs = list(inputs_of(case, setting))
    module, (head, old, tail) = traced(case, case.before, inputs)
    _, (new_head, new, new_tail) = traced(case, case.after, inputs)

    def rewrite(graph):
        twins = dict(zip(new_head + new_tail, head + tail, strict=True))
        with graph.inserting_before(tail[0]):
            for node in new:
                twins[node] = graph.node_copy(node, twins.get)
        for node in new_tail:
            twins[node].args = map_arg(node.args, twins.get)
        for node in reversed(old):
            graph.erase_node(node)

    with fxlens.record(path):
        GraphTransformObserver(module, "rewrite").apply_graph_pass(rewrite)


def record_all(cache, only):
    from verifier_cases import CAVEATS, RIGHT, WRONG

    for kind, cases in ("right", RIGHT), ("wrong", WRONG), ("caveat", CAVEATS):
        for case in cases:
            for setting in SETTINGS:
                path = cache / f"{kind}, {case.name}, {setting}.fxlens"
                if only not in path.stem or path.exists() or (case.sized and setting == "symbolic"):
                    continue
                if setting == "small" and differs_in_pytorch(case) != (kind == "wrong"):
                    raise ValueError(f"in PyTorch, '{case.name}' is not {kind}")
                record(case, setting, path)


def reproduces(script):
    with contextlib.redirect_stdout(io.StringIO()):
        try:
            runpy.run_path(str(script), run_name="__main__")
        except SystemExit as ended:
            return ended.code == 1
    return False


def judge(program, path, runs_scripts):
    """The verdict, and what is wrong with it."""
    script = path.with_suffix(".py")
    script.unlink(missing_ok=True)
    command = [program, "verify", path, "--json", "--strict", "--reproducer", script]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 4):
        return "error", done.stderr or f"exit status {done.returncode}"
    [step] = json.loads(done.stdout)["steps"]
    excused = step["verdict"] == "not_checked" and path.stem in TOO_LARGE
    if step["verdict"] not in ALLOWED[path.stem.split(",")[0]] and not excused:
        return step["verdict"], step["message"]
    if "cannot be computed" in step["message"]:  # there are no two results to compare
        return step["verdict"], ""
    if done.returncode == 1 and not script.exists():
        return step["verdict"], f"It has no reproducer. {step['message']}"
    if done.returncode == 1 and runs_scripts and not reproduces(script):
        return step["verdict"], f"PyTorch does not show it. {step['message']}"
    return step["verdict"], ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--only", default="")
    parser.add_argument("--cache", type=Path, help="keeps the recordings between runs")
    parser.add_argument("--cached", action="store_true", help="use only those, without PyTorch")
    options = parser.parse_args()
    tally, failures = Counter(), 0
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        if not options.cached:
            record_all(cache, options.only)
        for path in sorted(path for path in cache.glob("*.fxlens") if options.only in path.stem):
            verdict, fault = judge(options.program, path, not options.cached)
            tally[path.stem.split(",")[0], verdict] += 1
            if fault:
                failures += 1
                print(f"FAIL {path.stem}: {verdict}: {fault}")
    for (kind, verdict), count in sorted(tally.items()):
        print(f"{kind:>6} cases: {count} {verdict}")
    print(f"verifier: {tally.total() - failures}/{tally.total()}")
    return 1 if failures or not tally else 0


if __name__ == "__main__":
    sys.exit(main())
