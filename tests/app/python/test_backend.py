"""fxlens.backend, on the CPU: the real plan and rewriting, with a stand-in for the card."""

import json
import os
import subprocess
import unittest
from pathlib import Path
from unittest import mock

import torch
from layers import KINDS, Layer, inputs_for, results_of, worst_error
from stand_in import run as run_on_cpu
from support import PROGRAM, Case, compiled
from torch._inductor import config
from torch._inductor.utils import run_and_get_code

# isort: split
import fxlens  # `support` puts it on the path
from fxlens._backend import _compile, _fusion_pass, _operator, _trials

WORKER = PROGRAM and Path(PROGRAM).with_name("fxlens-gpu-stand-in")
CARDS = {torch.device("cpu"): "no card"}


@unittest.skipUnless(PROGRAM, "it needs the built programs")
class BackendCase(Case):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        self.launched = []

        def run(kernel, *arguments):
            self.launched.append(kernel.description)
            return run_on_cpu(kernel, *arguments)

        fusions = _fusion_pass.FusionPass(WORKER, CARDS)
        for patch in (
            mock.patch.dict(os.environ, TORCHINDUCTOR_CACHE_DIR=str(self.folder)),
            mock.patch.object(_operator.Kernel, "run", run),
            config.patch(post_grad_custom_post_pass=fusions, force_disable_caches=False),
            torch._functorch.config.patch(enable_autograd_cache=False),
            torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
            self.assertNoLogs("fxlens", "WARNING"),
        ):
            self.enterContext(patch)


class LayersTest(BackendCase):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.object(_fusion_pass.FusionPass, "_wins", lambda *_: True))

    def check(self, kind, train=False, shapes=((2, 32),), **options):
        model = Layer(**KINDS[kind][0]).bfloat16()
        fused = compiled(model, **options)
        for shape in shapes:
            self.launched.clear()
            inputs = inputs_for(kind, *shape)
            results = results_of(fused, inputs, train)
            self.assertLess(worst_error(results, model, inputs, train), 1.5)
        return [self.traits(each) for each in self.launched]

    @staticmethod
    def traits(description):
        program, results = description["program"], description["launch"]["results"]
        traits = {
            "parts": program["parts"] > 1,
            "sections": program["sections"] > 1,
            "copies": any(output["copies"] > 1 for output in program["outputs"]),
            "groups": any(output["width"] > 2 for output in program["outputs"]),
            "sums": any(result["height"] > 1 for result in results),
        }
        return " ".join(name for name, holds in traits.items() if holds)

    def test_inference(self):
        expected = {
            "grouped": ["sections", "sections copies", "copies", "groups", "parts", ""],
            "head_norm": ["sections", "sections copies", "copies", "groups", "parts", ""],
            "joint": ["sections", "sections", "groups", "parts", ""],
            "pairs": ["", "", "groups", "parts", ""],
            "gelu": ["sections", "sections", "", "", ""],
        }
        for kind, kernels in expected.items():
            with self.subTest(kind):
                self.assertCountEqual(self.check(kind), kernels)

    def test_training(self):
        for kind, kernel in [("head_norm", "parts"), ("joint", "copies"), ("gelu", "sums")]:
            with self.subTest(kind):
                self.assertIn(kernel, self.check(kind, train=True))

    def test_one_compile_serves_any_number_of_tokens(self):
        with torch._dynamo.config.patch(error_on_recompile=True):
            kernels = self.check("grouped", shapes=[(2, 32), (3, 7)], dynamic=True)
        self.assertLessEqual({"sections", "sections copies", "groups", "parts"}, set(kernels))

    def test_many_tokens_pay_for_a_copy_of_a_weight(self):
        """A LayerNorm's centring needs one, and so does a product that is split in each head."""
        kernels = self.check("by_head", shapes=[(8, 256)])
        self.assertCountEqual(kernels, ["sections", "sections", "groups", "", ""])

    def test_a_head_and_its_cross_entropy_store_no_logits(self):
        def loss(x, weight, targets):
            return torch.nn.functional.cross_entropy((x @ weight.T).float(), targets)

        x, weight = torch.randn(64, 128).bfloat16(), (torch.randn(1336, 128) / 4).bfloat16()
        targets = torch.randint(1336, (64,))
        targets[::7] = -100
        exact = loss(x.float(), weight.float(), targets)
        torch.testing.assert_close(compiled(loss)(x, weight, targets), exact, rtol=1e-4, atol=0)
        (kernel,) = self.launched
        self.assertLess(sum(each["columns"] for each in kernel["launch"]["results"]), 40)

    def test_a_fusion_that_loses_its_trial_is_left_out_with_the_steps_that_prepared_it(self):
        def wins(_self, _trials, trial):
            return not any("mul" in name for name in trial["before"]["results"])

        with (
            mock.patch.dict(os.environ, FXLENS_STAND_IN_SLOW="x1024x"),
            mock.patch.object(_fusion_pass.FusionPass, "_wins", wins),
        ):
            kernels = self.check("grouped")
        self.assertNotIn("parts", kernels)
        self.assertNotIn("groups", kernels)  # nor is the norm before it deferred
        self.assertIn("sections", kernels)

    def test_a_recording_has_a_step_for_each_fusion(self):
        with fxlens.record(self.file):
            kernels = self.check("joint")
        steps = json.loads(subprocess.check_output([PROGRAM, "steps", self.file, "--json"]))
        ours = [step["pass"] for step in steps["steps"] if step["pass"].startswith("fxlens.")]
        rules = ["split_product", "defer_row_scale", *["fuse_flex_gemm"] * len(kernels)]
        self.assertEqual(ours, [f"fxlens.{rule}" for rule in rules])


class InductorTest(BackendCase):
    """With Inductor's own code generation."""

    def test_a_trial_runs_both_ways_once_and_inductor_calls_the_winner_directly(self):
        def layer(x, w):
            return (x @ w).relu()

        def stopwatch(call, _device):
            self.launched.clear()
            results.append(call()[0])
            return [fused_us if self.launched else 100]

        x, w = torch.randn(2, 64, 64).bfloat16()
        self.enterContext(mock.patch.dict(os.environ, FXLENS_STAND_IN_SLOW="x64x"))
        self.enterContext(mock.patch.object(_trials, "microseconds_of", stopwatch))
        self.enterContext(config.patch(fx_graph_cache=False))
        for rows, fused_us, runs in [(64, 90, 2), (64, 90, 0), (32, 110, 2)]:
            results = []
            torch.compiler.reset()
            seed = torch.get_rng_state()
            y, (*_, code) = run_and_get_code(torch.compile(layer, dynamic=False), x[:rows], w)
            torch.testing.assert_close(y, layer(x[:rows], w))
            self.assertEqual("extern_kernels.fxlens_gemm(" in code, fused_us < 100)
            self.assertEqual(len(results), runs)
            torch.testing.assert_close(results[:1], results[1:])
            self.assertTrue(torch.equal(seed, torch.get_rng_state()))

    def test_the_backward_takes_any_length_of_a_saved_tensor_that_has_other_strides(self):
        def layer(x, w):
            heads = (x @ w).unflatten(-1, (2, 1, 64)).permute(0, 2, 3, 1, 4)
            repeated = heads.expand(-1, -1, 2, -1, -1).flatten(1, 2)
            return torch.nn.functional.scaled_dot_product_attention(repeated, repeated, repeated)

        self.enterContext(mock.patch.object(_compile, "_usable_cards", lambda: CARDS))
        self.enterContext(mock.patch.dict(os.environ, FXLENS_GPU=str(WORKER)))
        self.enterContext(config.patch(post_grad_custom_post_pass=None))
        self.enterContext(torch._dynamo.config.patch(error_on_recompile=True))
        torch.compiler.reset()
        fused = torch.compile(layer, backend=fxlens.backend)
        w = (torch.randn(64, 128) / 8).bfloat16().requires_grad_()
        for length in (32, 7):
            x = torch.randn(2, length, 64).bfloat16()
            torch._dynamo.mark_dynamic(x, 1)
            got, want = (torch.autograd.grad(way(x, w).sum(), w)[0] for way in (fused, layer))
            self.assertLess((got - want).norm(), 0.02 * want.norm())
        self.assertEqual(len(self.launched), 2)


class ProductsTest(BackendCase):
    def test_fp8_with_scales_for_rows(self):
        def layer(x, w, *scales):
            return torch._scaled_mm(x, w.t(), *scales, out_dtype=torch.bfloat16).relu()

        x, w = torch.randn(2, 32, 64).to(torch.float8_e4m3fn)
        inputs = (x, w, torch.rand(32, 1), torch.rand(1, 32))
        torch.testing.assert_close(compiled(layer)(*inputs), layer(*inputs), atol=0.01, rtol=0.02)
        self.assertEqual(
            [each["problem"] for each in self.launched], ["f8e4m3fn _scaled_mm 32x32x64"]
        )

    def test_experts_get_a_trial_with_valid_offsets_and_then_take_any(self):
        def layer(x, w, counts):
            return torch._grouped_mm(x, w.mT, counts.cumsum(0, dtype=torch.int32)).relu()

        def stopwatch(call, _device):
            results.append(call()[0])
            return [90 if self.launched else 100]

        results = []
        self.enterContext(mock.patch.object(_trials, "microseconds_of", stopwatch))
        x, w = torch.randn(48, 64).bfloat16(), torch.randn(3, 32, 64).bfloat16()
        fused = compiled(layer)
        for counts in map(torch.tensor, ([0, 47, 1], [20, 8, 20])):
            torch.testing.assert_close(fused(x, w, counts), layer(x, w, counts))
        torch.testing.assert_close(*results)
        self.assertEqual(len(self.launched), 3)


class WithoutGpuTest(Case):
    def test_it_is_plain_inductor_and_says_so_once(self):
        _fusion_pass.say_once.cache_clear()
        with (
            mock.patch.object(torch.cuda, "is_available", lambda: False),
            mock.patch.object(_compile, "compile_fx") as compile_fx,
            self.assertLogs("fxlens", "WARNING") as logs,
        ):
            for _ in range(2):
                fxlens.backend("module", [], mode="reduce-overhead", options={"pad-outputs": True})
        patches = {"triton.cudagraphs": True, "pad_outputs": True}
        compile_fx.assert_called_with("module", [], config_patches=patches)
        self.assertEqual(len(logs.output), 1)
        self.assertIn("plain Inductor: PyTorch sees no NVIDIA GPU", logs.output[0])
