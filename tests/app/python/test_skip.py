"""Leaves firings and passes out of a real compile."""

import contextlib
import io
import subprocess
import sys

import torch
from replayer import Recording
from support import PACKAGE, PROGRAM, Case, compiled
from torch import fx
from torch._dynamo.utils import counters
from torch._inductor import config
from torch._inductor.pattern_matcher import (
    Arg,
    CallFunction,
    PatternMatcherPass,
    register_graph_pattern,
)
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes import pass_manager as bare
from torch.fx.passes.infra.pass_base import PassBase, PassResult
from torch.fx.passes.infra.pass_manager import PassManager

aten = torch.ops.aten
rules = PatternMatcherPass(pass_name="signs")


class Signs:
    @staticmethod
    def add_to(rules):
        @register_graph_pattern(CallFunction(aten.abs.default, Arg()), pass_dict=rules)
        def drop_abs(match, x):
            match.output_node().replace_all_uses_with(x)
            match.erase_nodes()


Signs.add_to(rules)
Signs.add_to(rules)  # a variant, which must not make up for the first


def retarget(graph, old, new):
    for node in graph.find_nodes(op="call_function", target=old):
        node.target = new


def exp_to_sin(graph):
    retarget(graph, aten.exp.default, aten.sin.default)
    return graph


class TanhToCos:
    def __call__(self, graph):
        retarget(graph, aten.tanh.default, aten.cos.default)


INNER = [exp_to_sin]


def optimize(graph):
    while rules.apply(graph):
        pass
    for each in INNER:
        graph = each(graph)
    TanhToCos()(graph)


def model(x):
    return x.exp().abs() + (-x).abs() + x.tanh().abs()


def operators(module):
    return [getattr(node.target, "__name__", "") for node in module.graph.nodes]


class SkipTest(Case):
    def results_with(self, *skip, **options):
        x = torch.linspace(0.5, 2, 4)
        before = counters["inductor"]["pattern_matcher_count"]
        with (
            config.patch(post_grad_custom_post_pass=optimize),
            self.recording(skip=skip, **options),
        ):
            result = compiled(model)(x)
        self.moments.clear()
        return x, result, counters["inductor"]["pattern_matcher_count"] - before

    def test_the_nth_firing(self):
        x, result, firings = self.results_with("drop_abs:2")
        torch.testing.assert_close(result, x.sin() + x + x.cos())
        self.assertEqual(firings, 2)
        steps = self.run_.all("step", rule="drop_abs")
        self.assertEqual([(s["nth"], bool(s["edits"])) for s in steps], [(1, 1), (2, 0), (3, 1)])
        self.assertTrue(steps[1]["skipped"])
        if PROGRAM:
            listed = subprocess.check_output([PROGRAM, "steps", self.file], text=True)
            self.assertRegex(listed, r"drop_abs at abs_2 +skipped")

    def test_a_rule_its_set_and_a_whole_pass(self):
        for name in ("drop_abs", "signs"):
            x, result, firings = self.results_with(name)
            torch.testing.assert_close(result, x.sin().abs() + x + x.cos().abs())
            self.assertEqual(firings, 0)
        x, result, _ = self.results_with("optimize")
        torch.testing.assert_close(result, model(x))

    def test_the_passes_that_a_pass_calls(self):
        code = exp_to_sin.__code__, TanhToCos.__call__
        x, result, _ = self.results_with("exp_to_sin", "TanhToCos")
        torch.testing.assert_close(result, x.exp() - x + x.tanh())
        self.assertEqual((exp_to_sin.__code__, TanhToCos.__call__), code)

    def test_a_skip_that_names_nothing_is_said(self):
        with contextlib.redirect_stderr(io.StringIO()) as said:
            self.results_with("drop_abs:4", "fake_tensor_prop", faults=True)
        self.assertIn("Nothing was left out for drop_abs:4", said.getvalue())
        self.assertIn("fake_tensor_prop cannot be left out", self.run_.all("note")[0]["text"])
        with self.assertRaisesRegex(ValueError, "N from 1"):
            self.results_with("drop_abs:0")

    def test_what_pytorch_cannot_do_without_is_said(self):
        torch.compiler.reset()
        with self.recording(skip="replace_random", faults=True), self.assertRaises(Exception):  # noqa: B017
            torch.compile(lambda x: x + torch.rand(4))(torch.ones(4))
        self.assertIn("cannot do without replace_random", self.run_.one("note")["text"])

    def test_passes_outside_a_compile(self):
        class Sines(PassBase):
            def call(self, module):
                return PassResult(module, bool(exp_to_sin(module.graph)))

        def cosines(module):
            TanhToCos()(module.graph)
            return module

        module = make_fx(model)(torch.ones(2))
        before = operators(module)
        with self.recording(skip=["Sines", "cosines"]):
            self.assertFalse(Sines()(module).modified)
            self.assertFalse(PassManager([Sines(), cosines])(module).modified)
            self.assertIs(bare.PassManager([cosines])(module), module)
        self.assertEqual(operators(module), before)

    def test_replace_pattern(self):
        def negation(x):
            return torch.neg(x)

        module = fx.symbolic_trace(lambda x: torch.neg(torch.neg(x).sin()))
        with self.recording(skip="negation:1"):
            self.assertEqual(len(fx.replace_pattern(module, negation, lambda x: x.abs())), 1)
        x = torch.ones(2)
        torch.testing.assert_close(module(x), (-x).sin().abs())

    def test_names_may_lack_their_class_and_parameters(self):
        from fxlens._record._gates import _spellings

        names = {"Norm.fuse(eps=1.5)", "fuse(eps=1.5)", "Norm.fuse", "fuse"}
        self.assertEqual(set(_spellings("Norm.fuse(eps=1.5)")), names)

    def test_the_commands(self):
        script = self.write(
            "script.py",
            "import torch\n"
            "def negation(x):\n    return torch.neg(x)\n"
            "module = torch.fx.symbolic_trace(lambda x: torch.neg(torch.neg(torch.neg(x))))\n"
            "print(len(torch.fx.replace_pattern(module, negation, lambda x: x.abs())))\n",
        )
        skips = ["--skip", "negation:1", "--skip=negation:3", "--skip", "typo"]
        start = [PROGRAM] if PROGRAM else [sys.executable, PACKAGE]
        command = [*start, "record", "-o", self.file, *skips, "--", sys.executable, script]
        result = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(result.stdout, "1\n", result.stderr)
        self.assertEqual(result.stderr.count("Nothing was left out"), 1)
        self.assertIn("typo", Recording(self.file).one("note")["text"])
        command = [
            sys.executable,
            PACKAGE,
            "record",
            "-o",
            self.file,
            "--skip",
            "a:0",
            "--",
            "true",
        ]
        self.assertEqual(subprocess.run(command, capture_output=True).returncode, 2)
