"""Compares fxlens's passes with PyTorch 2.14.1's own, on graphs that are traced here.

python tests/oracle/check_passes.py build/bin/fxlens [--only PART_OF_A_NAME] [--cache DIR]
"""

import argparse
import ast
import contextlib
import copy
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

# PyTorch changes the result's dtype in these, so fxlens leaves them alone.
WRONG_IN_PYTORCH = re.compile(r"pattern_(7|8|9|10)_(training|inference) ")

# In the math form of attention, fxlens reads each symbolic size once, and PyTorch again and again.
OTHER_SIZE_NODES = {"pattern_12_half_training_dynamic"}


class Traced(Exception):
    """Ends a compilation once its graph is in hand."""


def text_of(module, cuda):
    text = module.print_readable(print_output=False, include_stride=True, include_device=True)
    if cuda:
        text = text.replace("device(type='cpu')", "device(type='cuda', index=0)")
        text = text.replace(']cpu"', ']cuda:0"')
    return text


def as_if_on_cuda():
    from torch._inductor import config
    from torch._inductor.fx_passes import joint_graph, pad_mm

    stack = contextlib.ExitStack()
    stack.enter_context(config.patch(force_shape_pad=True))
    for module, name in [
        (joint_graph, "check_device"),
        (pad_mm, "check_device"),
        (pad_mm, "has_triton"),
    ]:
        stack.enter_context(mock.patch.object(module, name, lambda *_: True))
    return stack


def record(case):
    """The case's graph, and what each pass makes of it."""
    import torch
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.aot_autograd import aot_function
    from torch._inductor.decomposition import select_decomp_table
    from torch._inductor.fx_passes import joint_graph, post_grad, replace_random
    from torch._inductor.virtualized import V

    passes = {
        "joint_graph_passes": joint_graph.joint_graph_passes,
        "constant_fold_uniform_value": joint_graph.constant_fold_uniform_value,
        "replace_random": replace_random.replace_random_passes,
        "remove_noop_ops": lambda module: post_grad.remove_noop_ops(module.graph),
        "eliminate_dead_code": lambda module: module.graph.eliminate_dead_code(),
    }
    texts = {}

    def take(module, *_, **__):
        module.graph._codegen = torch.fx.graph.CodeGen()
        texts["graph"] = text_of(module, case.cuda)
        mode = torch._guards.detect_fake_mode([n.meta.get("val") for n in module.graph.nodes])
        lifted = as_if_on_cuda() if case.cuda else contextlib.nullcontext()
        with V.set_fake_mode(mode), lifted:
            for name in case.passes:
                changed = torch.fx.GraphModule(module, copy.deepcopy(module.graph))
                passes[name](changed)
                texts[name] = text_of(changed, case.cuda)
        raise Traced

    options = {"fw_compiler": take, "partition_fn": take, "decompositions": select_decomp_table()}
    if case.dynamic:  # Dynamo makes the sizes inputs of the graph
        torch._dynamo.reset()
        torch._dynamo.config.specialize_float = True
        function = torch._dynamo.dont_skip_tracing(case.function)
        backend = aot_autograd(**options)
        function = torch.compile(function, backend=backend, dynamic=True, fullgraph=True)
    else:
        function = aot_function(case.function, **options)
    try:
        function(*case.inputs)
    except Exception:
        if len(texts) > len(case.passes):
            return texts
        raise
    raise RuntimeError(f"{case.name} was not traced")


def record_all(cache, only):
    from pass_cases import all_cases

    for case in all_cases():
        path = cache / f"{case.name}.json"
        if only in case.name and not path.exists():
            path.write_text(json.dumps(record(case)))


def spelled(expr, keys):
    """An expression with each node replaced by its key, and one spelling for each constant."""
    match expr:
        case ast.Name(id=name):
            return keys.get(name, name)
        case ast.Constant(value=float() as number):
            return str(int(number)) if number.is_integer() else f"{number:.6g}"
        case ast.Constant(value=value):
            return repr(value)
        case ast.Attribute():
            return ast.unparse(expr)
        case ast.keyword(arg=name, value=value):
            return f"{name}={spelled(value, keys)}"
    parts = [spelled(part, keys) for part in ast.iter_child_nodes(expr)]
    if isinstance(expr, ast.Call):
        parts[1 + len(expr.args) :] = sorted(parts[1 + len(expr.args) :])
        if "lookup_seed" in parts[0]:  # which seed goes to which use is free
            del parts[2]
    kind = "List" if isinstance(expr, ast.Tuple) else type(expr).__name__
    return f"{kind}({','.join(parts)})"


def nodes_of(text, any_size_nodes):
    """(key, code) for each node. A key covers the type and all that the node is computed from."""
    module = ast.parse(text.replace("<lambda>", "Lambda"))
    forward = next(n for n in ast.walk(module) if isinstance(n, ast.FunctionDef))
    keys = {a.arg: f"input{i}" for i, a in enumerate(forward.args.args)}
    for line in forward.body:
        if not hasattr(line, "value") or isinstance(line.value, ast.Constant):
            continue
        annotation = getattr(getattr(line, "annotation", None), "value", "")
        stated = re.match(r"\w+\[.*?\]", annotation)
        key = str(hash((spelled(line.value, keys), stated and stated[0].replace(" ", ""))))
        code = ast.unparse(line)
        free = any_size_nodes and annotation.startswith("Sym")
        keys[re.match(r"\w+", code)[0]] = annotation if free else key
        if not free:
            yield key, code.replace("torch.ops.", "")


def differences(expected, actual, any_size_nodes):
    sides = [list(nodes_of(text, any_size_nodes)) for text in (expected, actual)]
    for word, ours, theirs in ("PyTorch", *sides), ("fxlens", *reversed(sides)):
        surplus = Counter(key for key, _ in ours) - Counter(key for key, _ in theirs)
        yield from [f"  {word:>7}: {code[:220]}" for key, code in ours if key in surplus][:2]


def compare(program, path):
    """A list of differences for each pass of the case."""
    texts = json.loads(path.read_text())
    graph = path.with_suffix(".txt")
    graph.write_text(texts.pop("graph"))
    for name, expected in texts.items():
        command = [program, "apply", graph, "--pass", name]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        free = path.stem in OTHER_SIZE_NODES
        found = [done.stderr] if done.returncode else list(differences(expected, done.stdout, free))
        yield f"{path.stem} {name}", found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--only", default="")
    parser.add_argument("--cache", type=Path, help="keeps PyTorch's answers between runs")
    parser.add_argument("--cached", action="store_true", help="use only those, without PyTorch")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        if not options.cached:
            record_all(cache, options.only)
        paths = sorted(path for path in cache.glob("*.json") if options.only in path.stem)
        results = [result for path in paths for result in compare(options.program, path)]
    failed = [(n, found) for n, found in results if bool(found) != bool(WRONG_IN_PYTORCH.match(n))]
    for name, found in failed:
        print(f"FAIL {name}", *found, sep="\n")
    print(f"passes: {len(results) - len(failed)}/{len(results)}")
    return 1 if failed or not results else 0


if __name__ == "__main__":
    sys.exit(main())
