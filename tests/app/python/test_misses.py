"""The names of rules and passes, and what a miss says of its cause."""

import functools
import json
import subprocess
import unittest

import torch
from support import PROGRAM, Case
from torch._inductor.pattern_matcher import (
    Arg,
    CallFunction,
    KeywordArg,
    PatternMatcherPass,
    _return_true,
    register_graph_pattern,
)
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes.infra.pass_base import PassResult
from torch.fx.passes.infra.pass_manager import PassManager

# isort: split
import fxlens  # `support` puts it on the path

aten = torch.ops.aten


def traced(function):
    return make_fx(function, tracing_mode="fake")(torch.ones(2, 3))


def rules_for(pattern, check=_return_true):
    rules = PatternMatcherPass(pass_name="mine")

    @register_graph_pattern(pattern, check, pass_dict=rules)
    def never(match, *args):
        raise AssertionError("it must not fire")

    return rules


class Scaling:
    def __init__(self, factor, dtype=torch.float32):
        self.label, self.factor, self.twice, self.dtype = "same", factor, 2 * factor, dtype

    def register(self, rules):
        @register_graph_pattern(CallFunction(aten.mul, Arg(), self.factor), pass_dict=rules)
        def handler(match, x):
            return self.factor

        return rules


class Halving(Scaling):
    pass


def logged(method):
    @functools.wraps(method)
    def run(self, graph):
        method(self, graph)

    return run


class SineToCosine:
    @logged
    def __call__(self, graph):
        for node in graph.find_nodes(op="call_function", target=aten.sin.default):
            node.target = aten.cos.default


def pipeline(module):
    SineToCosine()(module.graph)
    return PassResult(module, True)


class MissesTest(Case):
    def output(self, *arguments):
        command = [PROGRAM, *arguments, self.file]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def test_rules_go_by_their_class_and_what_tells_them_apart(self):
        rules = rules_for(CallFunction(aten.neg, Arg()))
        for each in Scaling(2), Scaling(3), Scaling(3, torch.float16), Halving(0.5):
            each.register(rules)
        with self.recording():
            rules.apply(traced(lambda x: x.sin()))
        self.assertCountEqual(
            [rule["name"] for rule in self.run_.all("rule")],
            [
                "never",
                "Scaling(factor=2, dtype=float32)",
                "Scaling(factor=3, dtype=float32)",
                "Scaling(factor=3, dtype=float16)",
                "Halving",
            ],
        )

    def test_a_rule_has_not_missed_where_its_sibling_fires(self):
        rules = Scaling(3).register(Scaling(2).register(PatternMatcherPass()))
        with self.recording():
            rules.apply(traced(lambda x: (x * 3, x * 5)))
        anchors = [self.run_.first_name(miss, "anchor") for miss in self.run_.all("miss")]
        self.assertEqual(anchors, ["mul_1", "mul_1"])

    def test_a_decorated_pass_goes_by_its_class(self):
        with self.recording():
            PassManager([pipeline])(traced(lambda x: x.sin()))
        self.assertEqual(self.run_.one("step")["pass"], "SineToCosine")

    def test_the_argument_that_differs_is_named(self):
        cases = {
            "amax's dim is [1]; the rule wants [0].": ([0], True),
            "amax's dim is [1]; the rule wants [0, 1].": ([0, 1], True),
            "amax's dim is [1]; the rule wants None.": (None, True),
            "amax's keepdim is True; the rule wants it left out (False by default).": ([1],),
        }
        module = traced(lambda x: x.amax(1, keepdim=True))
        with self.recording():
            for arguments in cases.values():
                rules_for(CallFunction(aten.amax.default, Arg(), *arguments)).apply(module)
            wanted = CallFunction(aten.amax.default, Arg(), [1], True)
            rules_for(wanted).apply(traced(lambda x: x.amax(1)))
        self.assertEqual(
            [miss["message"] for miss in self.run_.all("miss")],
            [*cases, "amax's keepdim is left out (False by default); the rule wants True."],
        )

    def test_the_line_at_which_a_check_of_pytorchs_refuses(self):
        from torch._inductor.fx_passes.post_grad import is_valid_addmm_fusion

        product = CallFunction(aten.mm, Arg(), Arg())
        rules = rules_for(CallFunction(aten.add, product, KeywordArg("inp")), is_valid_addmm_fusion)
        with self.recording():
            rules.apply(traced(lambda x: x @ x.t() + 1.0))
        message = self.run_.one("miss")["message"]
        self.assertRegex(message, r"refuses at line \d+ of post_grad.py: return False")

    @unittest.skipUnless(PROGRAM, "it needs the built program")
    def test_an_idle_pass_is_listed_once_though_its_matcher_has_its_name(self):
        rules = rules_for(CallFunction(aten.cos.default, Arg()))
        module = traced(lambda x: x.sin())
        with self.recording(), fxlens.step("mine", module):
            rules.apply(module)
        self.assertEqual([each["name"] for each in self.run_.all("pass")], ["mine", "mine"])
        self.assertEqual(self.output("steps").count("mine  ran and changed nothing"), 1)

    def test_hints_earlier_steps_and_idle_passes(self):
        sine = CallFunction(aten.sin.default, Arg())
        product = CallFunction(aten.mul.Tensor, CallFunction(aten.exp.default, Arg()), sine)
        rules = rules_for(product)
        module = traced(lambda x: x.sin() * x.exp())
        other = traced(lambda x: x.exp() * x.sin())
        with self.recording():
            rules.apply(module)
            PassManager([pipeline])(other)
            rules.apply(other)
        misses = json.loads(self.output("misses", "--json"))["misses"]
        swapped, changed = sorted(misses, key=lambda miss: miss["graph"])
        self.assertIn("swap", swapped["hint"])
        self.assertEqual((swapped["fitted"], swapped["total"]), (2, 3))
        self.assertIsNone(swapped["changed_by"])
        self.assertIn("test_misses.py:", swapped["source"])
        step = {"step": 1, "pass": "SineToCosine", "pattern": None}
        self.assertEqual(changed["changed_by"], step)
        self.assertIn("by step 1, SineToCosine.", self.output("misses"))
        idle = json.loads(self.output("steps", "--json"))["idle_passes"]
        places = [(each["graph"], each["after"], each["pass"]) for each in idle]
        self.assertEqual(places, [(0, 0, "mine"), (1, 1, "mine")])
        self.assertEqual(self.output("steps").count("mine  ran and changed nothing"), 2)
