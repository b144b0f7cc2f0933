"""The verifier on real recordings: what the recorder tells it, and a few mutants."""

import json
import subprocess
import sys
import unittest

import torch
from support import PROGRAM, ROOT, Case
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes.graph_transform_observer import GraphTransformObserver

sys.path.insert(0, str(ROOT / "tests/oracle"))
aten = torch.ops.aten


@torch.library.custom_op("verified::double", mutates_args=())
def double(x: torch.Tensor) -> torch.Tensor:
    return x * 2


def only(graph, target):
    [node] = graph.find_nodes(op="call_function", target=target)
    return node


@unittest.skipUnless(PROGRAM, "it needs the built fxlens")
class VerifierTest(Case):
    def verdicts(self, module, *passes):
        with self.recording():
            for each in passes:
                GraphTransformObserver(module, each.__name__).apply_graph_pass(each)
        done = subprocess.run([PROGRAM, "verify", self.file, "--json"], capture_output=True)
        return [step["verdict"] for step in json.loads(done.stdout)["steps"]]

    def test_an_operator_that_a_step_brings_in_is_declared(self):
        def add_unused(graph):
            with graph.inserting_before(graph.output_node()):
                graph.call_function(torch.ops.verified.double.default, (next(iter(graph.nodes)),))

        # Without its schema, the call might write to the input.
        self.assertEqual(self.verdicts(make_fx(torch.sin)(torch.ones(4)), add_unused), ["equal"])
        [declared] = self.run_.one("facts")["operators"]
        self.assertEqual(declared["schema"], "(Tensor x) -> Tensor")

    def test_literals_are_recorded_and_data_is_not(self):
        secret = torch.tensor([41.0, 43.0])

        def misfold(graph):
            product = only(graph, aten.mul.Tensor)
            product.args = (product.args[0], 3.0)

        module = make_fx(lambda x: x * torch.tensor([3.0, 4.0]) + secret)(torch.ones(2))
        self.assertEqual(self.verdicts(module, misfold), ["differs"])
        constants = self.run_.one("facts")["constants"]
        self.assertEqual([each["elements"] for each in constants], [[3.0, 4.0]])

    def test_a_guard_makes_a_rewrite_right(self):
        for guards, verdict in (False, "caveat"), (True, "equal"):

            def drop_slice(graph, guards=guards):
                cut = only(graph, aten.slice.Tensor)
                if guards:
                    self.assertTrue(cut.args[0].meta["val"].shape[0] <= 100)
                cut.replace_all_uses_with(cut.args[0])
                graph.erase_node(cut)

            module = make_fx(lambda x: x.sum(0), tracing_mode="symbolic")(torch.ones(8, 3))
            total = only(module.graph, aten.sum.dim_IntList)
            with module.graph.inserting_before(total):
                cut = module.graph.call_function(aten.slice.Tensor, (total.args[0], 0, 0, 100))
            total.update_arg(0, cut)
            self.moments.clear()
            self.assertEqual(self.verdicts(module, drop_slice), [verdict])

    def test_mutants(self):
        import check_mutants
        import mutants

        torch.manual_seed(0)
        rewrites = check_mutants.rewrites_of(mutants.torch_models(), [torch.bfloat16])
        trials = check_mutants.record(self.file, rewrites, count=60, seed=0)
        self.assertEqual(sum(trial.damaged for trial in trials), 60)
        self.assertEqual({trial.kind for trial in trials if trial.damaged}, {*rewrites})
        self.assertTrue(check_mutants.judge(PROGRAM, self.file, trials))
