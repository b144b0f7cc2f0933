"""Records Inductor's passes on a model's graph, and reads each firing back as a `Rewrite`."""

import contextlib
import copy
import json
import operator
import tempfile
from pathlib import Path
from types import SimpleNamespace

import fxlens
import mutants
import torch
from replayer import Recording
from torch import fx
from torch._functorch.aot_autograd import aot_function
from torch._inductor import compile_fx
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.fx_passes.joint_graph import joint_graph_passes
from torch._inductor.fx_passes.post_grad import post_grad_passes
from torch._inductor.pattern_matcher import stable_topological_sort
from torch._inductor.virtualized import V
from torch.utils._pytree import tree_leaves, tree_map_only

ROOTS = SimpleNamespace(torch=torch, operator=operator)


class Recorded(Exception):
    """Ends a compilation once its passes have run."""


def record(path, model, inputs, loss, training):
    """Returns the module that the passes changed, and values for its inputs."""
    found = {}

    def run_passes(module, *_, **__):
        module.graph._codegen = fx.graph.CodeGen()
        module.recompile()
        fakes = [node.meta["val"] for node in module.graph.find_nodes(op="placeholder")]
        with fxlens.record(path), V.set_fake_mode(torch._guards.detect_fake_mode(fakes)):
            joint_graph_passes(module)
            compile_fx.view_to_reshape(module)
            post_grad_passes(module, is_inference=not training)
        found.update(module=module, fakes=fakes)
        raise Recorded

    def step(weights, inputs):
        return loss(torch.func.functional_call(model, weights, inputs))

    weights = {**dict(model.named_parameters()), **dict(model.named_buffers())}
    options = {"partition_fn": run_passes, "decompositions": select_decomp_table()}
    with contextlib.suppress(Recorded), torch.set_grad_enabled(training):
        aot_function(step, run_passes, **options)(weights, inputs)
    given = [x.detach() for x in tree_leaves((weights, inputs))]
    tangents = [torch.ones(x.shape, dtype=x.dtype) for x in found["fakes"][len(given) :]]
    return found["module"], given + tangents


def live(replayed, module, inputs):
    """The nodes of the recorded graph by their ids, each with what it computes as its `val`."""
    graph, nodes = fx.Graph(), {}

    def argument(given):
        match given:
            case {"n": number}:
                return nodes[number]
            case {"py": name}:
                return operator.attrgetter(name)(ROOTS)
            case {"float": text}:
                return float(text)
            case {"new": "device", "args": args, "kwargs": kwargs}:
                return torch.device(*args, **keywords(kwargs))
            case {"tuple": items} | [*items]:
                return [*map(argument, items)]
        return given

    def keywords(flat):
        return dict(zip(flat[::2], map(argument, flat[1::2]), strict=True))

    for number in replayed.bodies[0]["order"]:
        op, target = (replayed.lookup("texts", text) for text in replayed.nodes[number]["call"][:2])
        target = argument({"py": target}) if op == "call_function" else target
        nodes[number] = graph.create_node(op, target, name=replayed.name(number))
    for number, node in nodes.items():
        args, kwargs = replayed.nodes[number]["call"][2:]
        node.args, node.kwargs = tuple(argument(args)), keywords(kwargs)
    stable_topological_sort(graph)
    mutants.fill_values(module, graph, inputs)
    return nodes


def rewrite_between(rule, before, after, matched):
    """The nodes that a step adds or gives another call become the replacement."""

    def outline(node):
        return node.target, tree_map_only(fx.Node, lambda _: fx.Node, (node.args, node.kwargs))

    def mentions(node):
        return [x for x in tree_leaves((node.args, node.kwargs)) if isinstance(x, fx.Node)]

    kept = {n for n in before if n in after and outline(before[n]) == outline(after[n])}
    replaced = {before[n]: after[n] for n in before if n in after and n not in kept}
    for n in sorted(kept):
        for old, new in zip(mentions(before[n]), mentions(after[n]), strict=True):
            if old.name != new.name:
                replaced[old] = new
    added = sorted(after[n] for n in after if n not in kept)
    read = [x for node in added for x in node.all_input_nodes] + [*replaced.values()]
    operands = [x for x in dict.fromkeys(read) if x not in added]
    replacement = fx.Graph()
    copies = {x: replacement.placeholder(x.name) for x in operands}
    for node in added:
        copies[node] = replacement.node_copy(node, copies.get)
    replacement.output([copies[node] for node in replaced.values()])
    changed = [before[n] for n in before if n in matched or n not in after]
    names = [x.name for x in operands]
    return mutants.Rewrite.around(rule, changed, [*replaced], names, replacement)


def rewrites_in(model, inputs, loss, training, seen):
    """Those firings that differ from the ones in `seen` by their rule, size or dtype."""
    recording = Recording()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "passes.fxlens"
        module, values = record(path, model, inputs, loss, training)
        records = [*map(json.loads, path.read_bytes().splitlines())]
    for each in records:
        is_firing = each["type"] == "step" and each.get("rule") and each["edits"]
        key = is_firing and (each["rule"], len(each["edits"]), next(model.parameters()).dtype)
        if not is_firing or key in seen:
            recording.add(each)
            continue
        seen.add(key)
        graph = recording.graphs[each["graph"]]
        before = live(graph, module, copy.deepcopy(values))
        recording.add(each)
        after = live(graph, module, copy.deepcopy(values))
        yield rewrite_between(each["rule"], before, after, each.get("matched", []))
