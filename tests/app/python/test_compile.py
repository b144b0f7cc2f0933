"""Records torch.compile, in this process."""

import operator
from unittest import mock

import torch
import torch.nn.functional as F
from support import PROGRAM, Case, compiled

# isort: split
import models
from torch._dynamo.utils import counters
from torch._inductor import config
from torch._inductor.pattern_matcher import (
    Arg,
    CallFunction,
    KeywordArg,
    PatternMatcherPass,
    fwd_only,
    register_graph_pattern,
    register_replacement,
)
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes.infra.pass_base import PassBase, PassResult
from torch.utils.checkpoint import CheckpointPolicy

aten = torch.ops.aten


def scaled_tanh(x):
    return torch.tanh(x * 2.0) + 1.0


def sigmoid_form(x):
    return torch.sigmoid(x * 4.0) * 2.0


def is_matrix(match):
    if match.kwargs["x"].meta["val"].dim() != 2:
        return False
    return match.kwargs["x"].meta["val"].is_floating_point()


def tanh_rules():
    rules = PatternMatcherPass(pass_name="tanh_rules")
    register_replacement(scaled_tanh, sigmoid_form, [torch.empty(2, 2)], fwd_only, rules, is_matrix)
    return rules


def line_of(record):
    file, _, line = record["source"].rpartition(":")
    with open(file) as lines:
        return lines.readlines()[int(line) - 1].strip()


class CompileTest(Case):
    def test_training_replays_at_every_pass_boundary(self):
        torch.manual_seed(0)
        model, x = models.Block(16, 2), torch.randn(2, 8, 16)

        def train():
            model.zero_grad()
            result = compiled(model)(x)
            result.sum().backward()
            return result, model.qkv.weight.grad

        expected = train()
        before = counters["inductor"]["pattern_matcher_count"]
        with self.recording():
            actual = train()
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)
        self.assertGreater(len(self.moments), 25)

        run = self.run_
        graphs = [(g["name"], g["stage"], g.get("from", {}).get("graph")) for g in run.all("graph")]
        self.assertEqual(
            graphs,
            [
                ("pre_grad", "pre_grad", None),
                ("joint", "joint", 0),
                ("forward", "post_grad", 1),
                ("backward", "post_grad", 1),
            ],
        )
        firings = [step for step in run.all("step") if "rule" in step]
        self.assertEqual(len(firings), counters["inductor"]["pattern_matcher_count"] - before)
        self.assertEqual({bool(step["edits"]) for step in firings}, {True, False})
        self.assertTrue(run.all("step", pass_="view_to_reshape", graph=2))

        dynamo, joint, forward, backward = run.graphs
        self.assertEqual(joint.name(*forward.named("relu")["from"]), "relu")
        self.assertEqual(dynamo.name(*joint.named("relu")["from"]), "hidden")
        self.assertEqual(forward.origin_of("addmm")["modules"], "up\tLinear")
        self.assertIn("models.py", forward.origin_of("addmm")["comment"])
        self.assertEqual(backward.origin_of("where")["phase"], "backward")

    def test_firings_and_misses_of_a_users_rule(self):
        def model(a, b, c, d, e, vector):
            shared = torch.tanh(b * 2.0)
            other_constant = torch.tanh(c * 3.0) + 1.0
            other_operator = torch.cos(d * 2.0) + 1.0
            hits = scaled_tanh(a), scaled_tanh(e)
            return (
                *hits,
                shared + 1.0,
                shared.sum(),
                other_constant,
                other_operator,
                scaled_tanh(vector),
            )

        rules = tanh_rules()
        checks = [entry.extra_check for entries in rules.patterns.values() for entry in entries]
        inputs = [*(torch.randn(2, 2) for _ in range(5)), torch.randn(2)]
        with config.patch(post_grad_custom_pre_pass=rules.apply), self.recording():
            torch.testing.assert_close(compiled(model)(*inputs), model(*inputs))
        self.assertEqual(checks, [e.extra_check for es in rules.patterns.values() for e in es])

        run = self.run_
        rule = run.one("rule", name="scaled_tanh")
        self.assertEqual(line_of(rule), "def scaled_tanh(x):")
        self.assertEqual(rule["check"]["name"], "is_matrix")
        calls = [part["targets"] for part in rule["pattern"] if part["kind"] == "call"]
        self.assertEqual(
            calls, [[f"torch.ops.aten.{op}"] for op in ("mul.Tensor", "tanh.default", "add.Tensor")]
        )
        ran = run.one("pass", name="tanh_rules")
        self.assertEqual((ran["slot"], ran["rules"]), ("post_grad_custom_pre_pass", [rule["id"]]))
        self.assertEqual([len(s["matched"]) for s in run.all("step", rule="scaled_tanh")], [3, 3])

        misses = run.all("miss", rule="scaled_tanh")
        self.assertEqual(len(misses), 4)
        by_start = {miss["message"][:13]: miss for miss in misses}
        refused, second = by_start["The check is_"], by_start["In the second"]
        self.assertEqual((refused["reason"], line_of(refused)), ("extra_check", "return False"))
        self.assertIn("other is 3.0; the rule wants 2.0", second["message"])
        shared = run.one("miss", rule="scaled_tanh", reason="multiple_users")
        self.assertEqual((run.first_name(shared, "node"), shared["fitted"]), ("tanh", 3))
        self.assertEqual(run.graphs[1].name(*shared["culprits"]), "sum_1")
        other = run.one("miss", rule="scaled_tanh", reason="function_mismatch")
        self.assertEqual((run.first_name(other, "node"), other["fitted"]), ("cos", 2))

    def test_subgraphs_and_symbolic_sizes(self):
        def model(x):
            return torch.cond(x.sum() > 0, scaled_tanh, lambda x: x.sin() * x.shape[0], (x,))

        rules = tanh_rules()
        x = torch.rand(5, 3)
        with config.patch(post_grad_custom_post_pass=rules.apply), self.recording():
            torch.testing.assert_close(compiled(model, dynamic=True)(x), model(x))
        self.assertEqual(len(self.run_.graphs), 2)
        graph = self.run_.graphs[1]
        self.assertEqual(sorted(graph.record["hints"].values()), [3, 5])
        ran = self.run_.one("pass", id=self.run_.one("step", rule="scaled_tanh")["in"])
        self.assertEqual(graph.bodies[ran["subgraph"]]["name"], "true_graph_0")

    def test_a_guard_in_a_pass_settles_a_symbol(self):
        def specialize(graph):
            int(graph.output_node().args[0][0].meta["val"].shape[0])

        with config.patch(joint_custom_post_pass=specialize), self.recording():
            compiled(lambda x: x.sin(), dynamic=True)(torch.randn(5, 3))
        self.assertEqual(
            {e[0] for e in self.run_.one("step", pass_="specialize")["edits"]}, {"value"}
        )

    def test_passes_behind_one_hook_are_told_apart(self):
        def sin_to_cos(graph):
            for node in graph.find_nodes(op="call_function", target=torch.sin):
                node.target = torch.cos

        def change_nothing(graph):
            pass

        def double_constants(graph):
            for node in graph.find_nodes(op="call_function", target=operator.mul):
                node.update_arg(1, node.args[1] * 2)
                node.meta["custom"] = {"stream": 1, "owner": "me"}
                node.meta["backend"], node.meta["kernel"] = "npu", object()

        def all_mine(graph):
            sin_to_cos(graph)
            change_nothing(graph)
            double_constants(graph)

        x = torch.randn(3)
        with config.patch(pre_grad_custom_pass=all_mine), self.recording():
            torch.testing.assert_close(compiled(lambda x: torch.sin(x) * 2)(x), x.cos() * 4)
        steps = self.run_.all("step", graph=0)
        self.assertEqual([step["pass"] for step in steps], ["sin_to_cos", "double_constants"])
        outer = self.run_.one("pass", name="all_mine")
        self.assertEqual(self.run_.one("pass", name="sin_to_cos")["parent"], outer["id"])
        self.assertEqual(
            self.run_.graphs[0].origin_of("mul")["tags"].splitlines(),
            ["custom.stream\t1", "custom.owner\t'me'", "backend\t'npu'"],
        )

    def test_tags_print_as_pytorch_prints_them(self):
        class Tag(PassBase):
            def call(self, module):
                node = next(node for node in module.graph.nodes if node.name == "sin")
                custom = node.meta.setdefault("custom", {})
                custom.update(stream=len(custom), region="a b")
                node.meta.update(recompute=CheckpointPolicy.MUST_SAVE, ac_graph_id=3)
                return PassResult(module, True)

        module = torch.fx.symbolic_trace(lambda x: x.sin())
        with self.recording():
            Tag()(module)
            Tag()(module)  # changes `custom` in place
        self.assertEqual(len(self.run_.all("step")), 2)
        comment = "# Annotation: {'stream': 2, 'region': 'a b'} ac_graph_id: 3 - MUST_SAVE"
        if PROGRAM:
            self.assertIn(comment, self.printed(0, 2))
        if "Annotation" in (own := module.print_readable(False)):  # not in PyTorch 2.8
            self.assertIn(comment, own)

    def test_a_match_across_a_mutation(self):
        rules = PatternMatcherPass()

        @register_graph_pattern(
            CallFunction(torch.neg, CallFunction(torch.neg, Arg())), pass_dict=rules
        )
        def double_negation(match, x):
            raise AssertionError("it must not fire")

        def model(x):
            negated = torch.neg(x)
            x.add_(1)
            return torch.neg(negated)

        module = torch.fx.symbolic_trace(model)
        with self.recording():
            rules.apply(module)
        miss = self.run_.one("miss", reason="mutation_region")
        self.assertEqual(self.run_.graphs[0].name(*miss["culprits"]), "add_")

    def test_matches_that_the_matcher_drops_in_silence(self):
        rules = PatternMatcherPass()

        @register_graph_pattern(
            CallFunction(aten.neg, CallFunction(aten.neg, Arg())), pass_dict=rules
        )
        def double_negation(match, x):
            pass

        module = make_fx(lambda *xs: [x.neg().neg() for x in xs], tracing_mode="fake")(
            torch.ones(2), torch.ones(2, dtype=torch.complex64)
        )
        next(n for n in module.graph.nodes if n.name == "neg").meta["custom"] = {"stream": 1}
        with self.recording():
            fired = rules.apply(module)
        run = self.run_
        self.assertEqual(
            run.first_name(run.one("miss", reason="unsupported_type"), "node"), "neg_3"
        )
        if not fired:  # PyTorch 2.8 knows no streams
            miss = run.one("miss", reason="stream_boundary")
            self.assertEqual(miss["message"], "neg runs on stream 1, and neg_1 on stream 0.")

    def test_a_handler_that_raises_keeps_its_edits_and_its_exception(self):
        rules = PatternMatcherPass(pass_name="fragile")

        @register_graph_pattern(CallFunction(aten.sin, KeywordArg("x")), pass_dict=rules)
        def half_done(match, x):
            match.graph.call_function(aten.cos.default, (x,))
            raise ValueError("no such kernel")

        with (
            config.patch(joint_custom_pre_pass=rules.apply),
            self.recording(),
            self.assertRaisesRegex(Exception, "no such kernel"),
        ):
            compiled(lambda x: F.relu(x.sin()))(torch.randn(3))
        error, step = self.run_.one("error"), self.run_.one("step", rule="half_done")
        self.assertEqual([edit[0] for edit in step["edits"]], ["insert"])
        self.assertEqual((error["exception"], error["in"]), ("ValueError", step["in"]))
        self.assertEqual(line_of(error), 'raise ValueError("no such kernel")')
        self.assertNotIn("_hooks.py", error["traceback"])

    def test_a_disagreeing_counter_is_noted(self):
        def uncounted(graph):
            counters["inductor"]["pattern_matcher_count"] += 2

        with config.patch(joint_custom_post_pass=uncounted), self.recording(faults=True):
            compiled(torch.sin)(torch.randn(3))
        self.assertIn(
            "saw 0 firings, but pattern_matcher_count rose by 2", self.run_.one("note")["text"]
        )

    def test_a_fault_of_the_recorder_changes_no_result(self):
        x = torch.randn(3)
        with (
            mock.patch("fxlens._graphs._diff.Diff.edits", side_effect=KeyError("injected")),
            mock.patch.dict("os.environ", FXLENS_DEBUG=""),
        ):
            import fxlens

            with fxlens.record(self.file):
                torch.testing.assert_close(compiled(torch.sin)(x), x.sin())
        self.assertIn("KeyError('injected')", self.file.read_text())
