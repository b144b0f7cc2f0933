"""`fxlens match --python`: the rules of a file that needs its package match where PyTorch's do."""

import importlib
import json
import subprocess
import sys
import unittest

import torch
import torch.nn.functional as F
from support import PROGRAM, Case
from torch._inductor.pattern_matcher import fwd_only

SETTINGS = """
import dataclasses

@dataclasses.dataclass
class Settings:
    epsilons: tuple = (1e-5, 1e-6)
    narrowest: int = 8
"""

FUSIONS = """
import pathlib
import torch
from torch._inductor import pattern_matcher as pm
from torch._inductor.custom_graph_pass import CustomGraphPass
from .settings import Settings

aten = torch.ops.aten
pathlib.Path(__file__).with_name("ran").touch()

class OfMatrix(pm.CallFunction):
    def _match(self, node, ctx):
        found = super()._match(node, ctx)
        return pm.FailedMatch("no matrix") if found and node.meta["val"].ndim != 2 else found

class Norm:
    def __init__(self, epsilon):
        self.epsilon = epsilon

    def register(self, rules, narrowest):
        def pattern(x, w):
            return x * torch.rsqrt(x + self.epsilon) * w

        def wide(match):
            return match.kwargs["x"].meta["val"].shape[-1] >= narrowest

        examples = [torch.empty(2, 4), torch.empty(4)]
        pm.register_replacement(pattern, lambda x, w: x - w, examples, pm.fwd_only, rules, wide)

class Fusions(CustomGraphPass):
    def __init__(self, settings: Settings):
        self.rules = pm.PatternMatcherPass("fusions")
        for epsilon in settings.epsilons:
            Norm(epsilon).register(self.rules, settings.narrowest)

        waves = OfMatrix(aten.cos.default, pm.CallFunction(aten.sin.default, pm.KeywordArg("x")))

        @pm.register_graph_pattern(waves, pass_dict=self.rules)
        def wave(match, x):
            pass

        tanh = pm.CallFunction(aten.tanh.default, pm.Arg())
        self.faulty = pm.PatternMatcherPass()

        @pm.register_graph_pattern(tanh, lambda m: m.nodes[0].meta["tuned"], pass_dict=self.faulty)
        def tuned(match, x):
            pass

    def __call__(self, graph):
        self.rules.apply(graph)

    def uuid(self):
        return None
"""


def model(x, w, narrow, row):
    def norm(x, w, epsilon):
        return x * torch.rsqrt(x + epsilon) * w

    results = [norm(x, w, epsilon) for epsilon in (1e-5, 1e-6, 1e-4)]
    results += [norm(narrow, narrow[0], 1e-5), x.sin().cos(), row.sin().cos(), F.tanh(x)]
    before = x.sin()
    w.add_(1)
    return *results, before.cos()


def anchors_in_pytorch(rules, module):
    """Where the real pass fires on the real graph."""
    anchors = []
    for entry in {id(e): e for listed in rules.patterns.values() for e in listed}.values():

        def apply(match, graph, node, apply=entry.apply):
            anchors.append(node.name)
            apply(match, graph, node)

        entry.apply = apply
    rules.apply(module)
    return sorted(anchors)


@unittest.skipUnless(PROGRAM, "needs the built fxlens")
class ThroughPythonTest(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "accelerator").mkdir()
        self.write("accelerator/__init__.py", "")
        self.write("accelerator/settings.py", SETTINGS)
        self.rules = self.write("accelerator/fusions.py", FUSIONS)
        inputs = [torch.ones(4, 16), torch.ones(16), torch.ones(4, 4), torch.ones(16)]
        with torch._subclasses.FakeTensorMode() as mode:
            self.module = fwd_only(model, [mode.from_tensor(each) for each in inputs])
        options = {"include_stride": True, "include_device": True}
        self.graph = self.write("graph.txt", self.module.print_readable(False, **options))

    def match(self, *flags):
        command = [PROGRAM, "match", self.graph, "--patterns", self.rules, "--json", *flags]
        return subprocess.run(command, capture_output=True, text=True)

    def expected(self, **settings):
        sys.path.insert(0, str(self.folder))
        self.addCleanup(sys.path.remove, str(self.folder))
        fusions = importlib.import_module("accelerator.fusions")
        return anchors_in_pytorch(fusions.Fusions(fusions.Settings(**settings)).rules, self.module)

    def test_the_file_is_only_run_on_request(self):
        self.assertIn("with --python PYTHON", self.match().stderr)
        self.assertIn("--register needs --python", self.match("--register", "f()").stderr)
        self.assertFalse((self.folder / "accelerator/ran").exists())

    def test_matches_are_pytorchs_and_misses_are_explained(self):
        result = self.match("--python", sys.executable, "--misses", "50")
        self.assertEqual(result.returncode, 0, result.stderr)
        report = json.loads(result.stdout)
        found = {match["anchor"]: match["pattern"] for match in report["matches"]}
        self.assertEqual(sorted(found), self.expected())
        self.assertEqual(
            found, {"mul_1": "Norm(epsilon=1e-05)", "mul_3": "Norm(epsilon=1e-06)", "cos": "wave"}
        )
        self.assertEqual(report["matches"][0]["kwargs"], {"x": "x_1", "w": "w_1"})

        misses = {(miss["pattern"], miss["anchor"]): miss for miss in report["misses"]}
        self.assertIn("0.0001", misses["Norm(epsilon=1e-05)", "mul_5"]["message"])
        self.assertIn(">= narrowest", misses["Norm(epsilon=1e-05)", "mul_7"]["message"])
        self.assertIn(("wave", "cos_1"), misses)
        self.assertEqual(misses["wave", "cos_2"]["reason"], "mutation_region")
        self.assertIn("Fusions(Settings()) was called", result.stderr)
        self.assertRegex(
            result.stderr, r"fusions.py:\d+: KeyError: 'tuned' \(the rule tuned is left"
        )

    def test_the_user_gives_the_config(self):
        code = "Fusions(Settings(epsilons=(1e-4, 1e-5), narrowest=2))"
        result = self.match("--python", sys.executable, "--register", code)
        anchors = sorted(match["anchor"] for match in json.loads(result.stdout)["matches"])
        self.assertEqual(anchors, self.expected(epsilons=(1e-4, 1e-5), narrowest=2))
        self.assertEqual(anchors, ["cos", "mul_1", "mul_5", "mul_7"])

    def test_an_error_of_the_file_names_its_line(self):
        self.write("accelerator/settings.py", "\nimport no_such_kernels\n")
        result = self.match("--python", sys.executable)
        self.assertEqual(result.returncode, 2)
        self.assertIn("settings.py:2: ModuleNotFoundError", result.stderr)
