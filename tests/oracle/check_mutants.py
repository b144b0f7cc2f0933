"""Compares fxlens's verdicts with PyTorch's, on real rewrites and on mutants of them.

    python tests/oracle/check_mutants.py build/bin/fxlens [--count 1000] [--seed 0] [--transformers]

It fails if fewer than 99% of the mutants that PyTorch finds wrong are `differs` or `caveat`, or if
an undamaged rewrite is `differs` and PyTorch does not agree.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "app/python"), str(ROOT / "tests/app/python")]


class Trial(NamedTuple):
    kind: str
    title: str
    damaged: bool
    wrong: bool  # in PyTorch


def rewrites_of(models, dtypes):
    """The decompositions, and the firings of patterns."""
    import firings
    import mutants

    seen, decomposed, fired = set(), [], []
    for (model, inputs, loss), dtype in itertools.product(models, dtypes):
        model, inputs = mutants.in_dtype(model, inputs, dtype)
        decomposed += mutants.rewrites_in(mutants.traced(model, inputs, loss), seen)
        for training in False, True:
            fired += firings.rewrites_in(model, inputs, loss, training, seen)
    return {"decompositions": decomposed, "firings": fired}


def attempt(rewrite, seed):
    """The rewrite as a pass, which is damaged unless `seed` is None. It returns the damage."""
    import mutants

    def run(graph):
        nodes = mutants.carry_out(rewrite, graph)
        return "no damage" if seed is None else nodes and mutants.damage(nodes, Random(seed))

    return run


def record(path, kinds, count, seed):
    """Each rewrite as it is, and `count` mutants that PyTorch finds wrong, as a step each.

    The `kinds` of rewrite get equal shares of the mutants, as far as they have that many.
    """
    import fxlens
    import mutants
    import torch
    from torch.fx.passes.graph_transform_observer import GraphTransformObserver

    rewrites = [(kind, each) for kind in kinds for each in kinds[kind]]
    expected = [mutants.results_of(each.graph, each.inputs) for _, each in rewrites]
    random, seen, trials, passes = Random(seed), set(), [], []

    def copy_of(graph):
        twin, nodes = torch.fx.Graph(), {}
        twin.output(twin.graph_copy(graph, nodes))
        return twin

    def consider(index, seed):
        kind, rewrite = rewrites[index]
        graph, run = copy_of(rewrite.graph), attempt(rewrite, seed)
        what = run(graph)
        if not what or (index, what) in seen:
            return
        seen.add((index, what))
        try:
            actual = mutants.results_of(graph, rewrite.inputs)
            wrong = mutants.is_wrong(expected[index], actual, rewrite.inputs)
        except (RuntimeError, IndexError, TypeError, ValueError, AttributeError):
            return  # a mistake that PyTorch refuses needs no verifier
        if wrong or seed is None:
            title = f"{rewrite.name} in {expected[index][0].dtype}, {what}"
            trials.append(Trial(kind, title, seed is not None, wrong))
            passes.append((rewrite.graph, run))

    for index in range(len(rewrites)):
        consider(index, None)
    undamaged = len(trials)
    for done, kind in enumerate(reversed(kinds), 1):
        # A long replacement has more to damage.
        weights = [len(each.replacement.nodes) * (its == kind) for its, each in rewrites]
        for _ in range(10 * count):
            if len(trials) < undamaged + count * done // len(kinds):
                consider(random.choices(range(len(rewrites)), weights)[0], random.getrandbits(32))
    with fxlens.record(path):
        for graph, run in passes:
            module = torch.fx.GraphModule(torch.nn.Module(), copy_of(graph))
            GraphTransformObserver(module, "rewrite").apply_graph_pass(run)
    return trials


def judge(program, path, trials):
    """Prints each disagreement and the counts, and says whether the verifier passes."""
    done = subprocess.run([program, "verify", path, "--json"], capture_output=True, check=False)
    tally = Counter()
    for trial, step in zip(trials, json.loads(done.stdout)["steps"], strict=True):
        verdict = step["verdict"]
        tally[f"{'damaged' if trial.damaged else 'undamaged'} {trial.kind}", verdict] += 1
        if trial.damaged and verdict not in ("differs", "caveat"):
            tally["missed"] += 1
            print(f"MISSED {trial.title}: {verdict}: {step['message']}")
        if verdict == "differs" and not trial.wrong:
            tally["blamed"] += 1
            print(f"BLAMED {trial.title}: {step['message']}")
    count, missed, blamed = sum(t.damaged for t in trials), tally["missed"], tally["blamed"]
    for key in sorted(key for key in tally if isinstance(key, tuple)):
        print(f"{key[0]}: {tally[key]} {key[1]}")
    print(f"found {count - missed}/{count} mutants; blamed {blamed} right rewrites")
    return count > 0 and 100 * missed <= count and not blamed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--transformers", action="store_true", help="add four language models")
    parser.add_argument(
        "--cache", type=Path, help="keeps the recording, and uses it if it is there"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.cache or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        path, listing = folder / "mutants.fxlens", folder / "trials.json"
        if not listing.exists():
            import mutants
            import torch

            torch.manual_seed(options.seed)
            models = [*mutants.torch_models()]
            models += mutants.transformers_models() if options.transformers else []
            rewrites = rewrites_of(models, mutants.WRONG_ABOVE)
            listing.write_text(json.dumps(record(path, rewrites, options.count, options.seed)))
        trials = [Trial(*each) for each in json.loads(listing.read_text())]
        return 0 if judge(options.program, path, trials) else 1


if __name__ == "__main__":
    sys.exit(main())
