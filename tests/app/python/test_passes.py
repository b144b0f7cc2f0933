"""Records passes that run outside torch.compile."""

import copy
import gc
import importlib.util
import operator
import pickle
import random
import unittest
import weakref
from unittest import mock

import torch
from support import Case
from torch import fx, nn
from torch.fx.passes.infra.pass_base import PassBase, PassResult
from torch.fx.passes.infra.pass_manager import PassManager, this_before_that_pass_constraint


def model(x, y):
    shared = torch.neg(y)
    return torch.relu(torch.neg(x)), torch.relu(shared), shared, torch.relu(torch.neg(x + y))


def relu_to_gelu(module):
    for node in module.graph.find_nodes(op="call_function", target=torch.relu):
        node.target = nn.functional.gelu
    return PassResult(module, True)


class DropNegation(fx.Transformer):
    def call_function(self, target, args, kwargs):
        return args[0] if target is torch.neg else super().call_function(target, args, kwargs)


class Retrace(PassBase):
    def call(self, module):
        return PassResult(DropNegation(module).transform(), True)


def verbs(step):
    return {edit[0] for edit in step["edits"]}


class PassesTest(Case):
    def test_a_manager_with_passes_that_edit_and_that_rebuild(self):
        passes = [Retrace(), relu_to_gelu]
        order = this_before_that_pass_constraint(relu_to_gelu, passes[0])
        manager = PassManager(list(passes), constraints=[order])
        with self.recording():
            self.moment(manager(fx.symbolic_trace(model)).graph_module)
        self.assertEqual(manager.passes, passes[::-1])
        self.assertEqual(len(self.run_.graphs), 1)
        edited, rebuilt = self.run_.all("step")
        self.assertEqual((edited["pass"], verbs(edited)), ("relu_to_gelu", {"call"}))
        self.assertEqual(rebuilt["pass"], "Retrace")
        self.assertEqual(sum(edit[0] == "erase" for edit in rebuilt["edits"]), 3)
        self.assertNotIn("insert", verbs(rebuilt))

    def test_a_managers_message_is_unchanged(self):
        def broken(module):
            raise KeyError("oops")

        def message():
            with self.assertRaises(Exception) as caught:
                PassManager([Retrace(), broken])(fx.symbolic_trace(model))
            return str(caught.exception)

        expected = message()
        with self.recording():
            self.assertEqual(message(), expected)
        self.assertEqual(self.run_.one("error")["exception"], "KeyError")

    def test_replace_pattern_fires_match_by_match(self):
        def negative_part(x):
            return torch.relu(torch.neg(x))

        def of_an_input(match, graph, pattern):
            return match.placeholder_nodes[0].op == "placeholder"

        def clamped(x):
            return torch.clamp(x, max=0).abs()

        module = fx.symbolic_trace(model)
        with self.recording():
            fx.subgraph_rewriter.replace_pattern_with_filters(
                module, negative_part, clamped, [of_an_input]
            )
            self.moment(module)
            fx.replace_pattern(module, pattern=negative_part, replacement=clamped)
            self.moment(module)
        run = self.run_
        self.assertEqual([run.first_name(s, "anchor") for s in run.all("step")], ["relu", "relu_2"])
        self.assertEqual({step["rule"] for step in run.all("step")}, {"negative_part"})
        self.assertEqual(run.first_name(run.one("miss", reason="extra_check"), "anchor"), "relu_2")
        leak = run.all("miss", reason="multiple_users")[0]
        self.assertEqual(run.first_name(leak, "node"), "neg")
        self.assertEqual(
            [p["kind"] for p in run.all("rule")[0]["pattern"]], ["keyword", "call", "call"]
        )

    def test_a_called_module_names_its_class(self):
        with self.recording():
            Retrace()(fx.symbolic_trace(nn.Sequential(nn.Sequential(nn.Tanh()))))
        self.assertEqual(
            self.run_.graphs[0].origin_of("_0_0")["modules"], "0\tSequential\n0.0\tTanh"
        )

    def test_a_backend_is_a_pass(self):
        def my_backend(module, inputs):
            relu_to_gelu(module)
            module.recompile()
            return module

        torch.compiler.reset()
        with self.recording():
            torch.compile(model, backend=my_backend)(torch.randn(2), torch.randn(2))
        self.assertEqual(self.run_.one("pass", slot="backend")["name"], "my_backend")
        self.assertEqual(verbs(self.run_.one("step")), {"call"})

    def test_the_compilers_of_an_aot_backend_are_passes(self):
        from torch._dynamo.backends.common import aot_autograd

        def cos_to_sin(module, inputs):
            for node in module.graph.find_nodes(
                op="call_function", target=torch.ops.aten.cos.default
            ):
                node.target = torch.ops.aten.sin.default
            module.recompile()
            return torch._functorch.aot_autograd.make_boxed_func(module)

        x = torch.randn(2, requires_grad=True)
        with self.recording():
            torch.compile(lambda x: x.sin(), backend=aot_autograd(fw_compiler=cos_to_sin))(
                x
            ).sum().backward()
        torch.testing.assert_close(x.grad, x.sin())
        self.assertEqual(
            [graph["name"] for graph in self.run_.all("graph")], ["forward", "backward"]
        )
        self.assertEqual(self.run_.one("step", graph=1)["pass"], "cos_to_sin")

    def test_dynamo_does_not_compile_the_recorder(self):
        from torch._dynamo.utils import counters

        def builds_a_graph(x):
            graph = fx.Graph()
            graph.output(graph.call_function(torch.add, (graph.placeholder("a"), x)))
            return x + len(graph.nodes)

        def frames():
            torch.compiler.reset()
            before = counters["frames"]["total"]
            torch.compile(builds_a_graph, backend="eager")(torch.ones(1))
            return counters["frames"]["total"] - before

        expected = frames()
        with self.recording(faults=True):
            self.assertEqual(frames(), expected)

    def test_a_followed_graph_can_be_copied_pickled_and_freed(self):
        with self.recording():
            module = relu_to_gelu(Retrace()(fx.symbolic_trace(model)).graph_module).graph_module
            module.recompile()
            self.assertEqual(len(pickle.loads(pickle.dumps(module)).graph.nodes), 7)
            Retrace()(copy.deepcopy(module))
            reference = weakref.ref(module)
            del module
            gc.collect()
            self.assertIsNone(reference())
        self.assertEqual(self.run_.all("graph")[1]["from"], {"graph": 0, "after": 2})

    def test_an_empty_block_says_so(self):
        with self.recording(faults=True):
            pass
        self.assertEqual(self.run_.one("note")["kind"], "empty")

    @unittest.skipUnless(importlib.util.find_spec("executorch"), "ExecuTorch is not installed")
    def test_executorch(self):
        from executorch.exir import to_edge
        from executorch.exir.dialects._ops import ops
        from executorch.exir.pass_base import ExportPass

        class ReluToSigmoid(ExportPass):
            def call_operator(self, op, args, kwargs, meta):
                op = ops.edge.aten.sigmoid.default if op == ops.edge.aten.relu.default else op
                return super().call_operator(op, args, kwargs, meta)

        net = nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 2))
        with self.recording():
            edge = to_edge(torch.export.export(net, (torch.randn(3, 4),)))
            module = edge.exported_program().graph_module
            self.moment(ReluToSigmoid()(module).graph_module)
            edge.transform([ReluToSigmoid()])
        steps = self.run_.all("step", pass_="ReluToSigmoid")
        self.assertEqual(len(steps), 2)
        for step in steps:
            counts = [
                sum(edit[0] == verb for edit in step["edits"]) for verb in ("insert", "erase")
            ]
            self.assertEqual(counts, [1, 1])


def scramble(module, rng):
    """One edit of any kind, however much it breaks the graph."""
    graph = module.graph
    nodes = [node for node in graph.nodes if node.op != "output"]
    calls = [node for node in nodes if node.op == "call_function"]
    a, b, c = (rng.choice(nodes) for _ in range(3))
    call = rng.choice(calls) if calls else None
    choice = rng.randrange(13)
    if choice < 3 or call is None:
        with graph.inserting_after(a):
            graph.call_function(operator.add, (b, rng.choice([c, 1, 1.0, True, [c, -0.0]])))
    elif choice == 3 and call is not a:
        call.replace_all_uses_with(a, lambda user: user is not a)
        if not call.users:
            graph.erase_node(call)
    elif choice == 4 and call is not a:
        rng.choice([a.prepend, a.append])(call) if a.next is not call else None
    elif choice == 5:
        call.target = rng.choice([operator.mul, operator.sub])
    elif choice == 6:
        call.update_arg(0, rng.choice([a, 1, 1.0, True, slice(None, b), float("inf")]))
    elif choice == 7:
        call.insert_arg(0, a) if rng.random() < 0.5 else call.update_kwarg("out", (a, None))
    elif choice == 8:
        a.name, b.name = b.name, a.name
    elif choice == 9:
        call.replace_input_with(a, b)
    elif choice == 10:
        a.meta = {"val": b.meta["val"].t() if "val" in b.meta else torch.empty(2, 3)}
    elif choice == 11 and not hasattr(module, "inner"):
        module.inner = fx.symbolic_trace(model)
    elif choice == 12 and hasattr(module, "inner"):
        scramble(module.inner, rng) if rng.random() < 0.8 else delattr(module, "inner")


class RandomEditsTest(Case):
    def test_any_edits_replay(self):
        from torch._inductor.pattern_matcher import (
            CallFunctionVarArgs,
            PatternMatcherPass,
            register_graph_pattern,
        )

        rng = random.Random(0)

        class Scramble(PassBase):
            def call(self, module):
                for _ in range(rng.randrange(8)):
                    scramble(module, rng)
                return PassResult(module, True)

        rules = PatternMatcherPass()

        @register_graph_pattern(CallFunctionVarArgs(torch.neg), pass_dict=rules)
        def scramble_at(match, *args, **kwargs):
            for _ in range(rng.randrange(5)):
                scramble(match.graph.owning_module, rng)

        # Below that size a firing is followed by a whole comparison, and not by the shortcut.
        with self.recording(), mock.patch("fxlens._record._session._SMALL_GRAPH", 0):
            for _ in range(40):
                module = fx.symbolic_trace(model)
                for _ in range(6):
                    rules.apply(module) if rng.random() < 0.5 else Scramble()(module)
                    self.moment(module, printable=False)
        kinds = {verb for step in self.run_.all("step") for verb in verbs(step)}
        self.assertEqual(len(kinds), 9, kinds)
