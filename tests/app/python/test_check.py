"""The check of a run finds the stage and the place of a fault. Only `KernelsTest` compiles C++."""

import operator
from unittest import mock

import torch
import torch.nn.functional as F
from check_support import CheckCase, aten, compiled, gate, retarget
from support import inductor
from torch import nn
from torch._inductor import config, decomposition, lowering
from torch._inductor import pattern_matcher as matcher
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes.infra.pass_manager import PassManager, PassResult
from torch.fx.passes.shape_prop import ShapeProp


class FaultsTest(CheckCase):
    def test_each_firing_of_a_fusion_gets_its_own_verdict(self):
        rules = matcher.PatternMatcherPass()
        sigmoid = matcher.CallFunction(aten.sigmoid.default, matcher.Arg())

        @matcher.register_graph_pattern(
            matcher.CallFunction(aten.mul.Tensor, sigmoid, matcher.Arg()), pass_dict=rules
        )
        def fuse_gate(match, x, y):
            swapped = x.meta["val"].dim() == 1
            match.replace_by_example(gate, [y, x] if swapped else [x, y])

        def function(a, b, c, d):
            return a.sigmoid() * b, c.sigmoid() * d, b.sigmoid() * a

        inputs = [torch.randn(shape).bfloat16() for shape in ((4, 8), (4, 8), (8,), (8,))]
        with config.patch(post_grad_custom_post_pass=rules.apply), self.checked() as found:
            compiled(function)(*inputs)
        wrong = self.assert_wrong(found, "pass", "checked.gate")
        self.assertEqual(found.step(wrong)["rule"].rpartition(".")[2], "fuse_gate")
        self.assertRegex(wrong["source"], r"test_check.py:\d+")
        firings = [
            x for x in found.all("check", stage="pass") if "steps" in x and "rule" in found.step(x)
        ]
        self.assertEqual([x["verdict"] for x in firings], ["rounding", "differs", "rounding"])
        self.assertTrue(self.reproduces(wrong))

    def test_the_line_to_blame_is_the_models_and_not_a_librarys(self):
        library = {}
        source = "def activate(x):\n    return x.sin()"
        exec(compile(source, "/env/site-packages/library/ops.py", "exec"), library)
        activate = library["activate"]

        def swap(graph):
            graph.find_nodes(op="call_function", target=aten.sin.default)[
                0
            ].target = aten.cos.default

        with config.patch(post_grad_custom_post_pass=swap), self.checked() as found:
            compiled(lambda x: activate(x) + 1)(torch.randn(8))
        self.assertRegex(self.assert_wrong(found, "pass", "cos")["source"], r"test_check.py:\d+")

    def test_float64_shows_what_bfloat16_hides(self):
        def scale_by(factor):
            def scales(graph):
                node = graph.find_nodes(op="call_function", target=aten.mul.Tensor)[0]
                node.args = (node.args[0], node.args[1] * factor)

            return scales

        x, w = torch.randn(8, 16).bfloat16(), torch.randn(16, 16).bfloat16()
        for factor, verdict in ((1.2, "differs"), (1.004, "caveat")):
            with config.patch(post_grad_custom_post_pass=scale_by(factor)), self.checked() as found:
                compiled(lambda x, w: x + (x @ w).tanh() * 0.06)(x, w)
            self.assertEqual([each["stage"] for each in found.verdicts(verdict)], ["pass"], factor)

    def test_a_result_that_rounding_swamps_is_not_called_right(self):
        def backend(module, _inputs):
            return lambda x: [1.5 * each for each in module(x)]

        with self.checked() as found:
            torch.compile(lambda x: (x + 256) - 256, backend=backend)(torch.randn(64).bfloat16())
        self.assertFalse(found.verdicts("rounding"))
        self.assertIn("rounding alone", found.verdicts("not_checked")[0]["message"])

    def test_results_of_every_kind(self):
        x = torch.randn(300, 40)
        cases = {
            "in 12,000 of": (lambda x: x > 0, aten.gt.Scalar, aten.le.Scalar),
            "elements, by up to": (lambda x: x.argmax(1), aten.argmax.default, aten.argmin.default),
            "NaN or infinite": (lambda x: x.exp(), aten.exp.default, aten.log.default),
            "should be float32": (lambda x: x.neg(), aten.neg.default, aten.isnan.default),
            "after the call": (lambda x: x.mul_(2).sum() * 0, aten.mul.Tensor, aten.add.Tensor),
        }
        for words, (function, old, new) in cases.items():
            patch = config.patch(post_grad_custom_pre_pass=retarget(old, new))
            with self.subTest(words), patch, self.checked() as found:
                compiled(function)(x.clone())
            said = " ".join(each["message"] for each in found.verdicts("differs"))
            self.assertRegex(said, "after the call|Result" if "call" in words else words)
            self.assert_wrong(found, "pass", str(new))

    def test_a_pass_in_a_branch_with_symbolic_sizes(self):
        def function(x):
            return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.exp(), (x,))

        patch = config.patch(
            post_grad_custom_post_pass=retarget(aten.sin.default, aten.cos.default)
        )
        with patch, self.checked() as found:
            compiled(function, dynamic=True)(torch.rand(5, 3))
        self.assert_wrong(found, "pass", "aten.cos")

    def test_a_fault_that_shows_only_on_other_sizes(self):
        def assumes_four_rows(graph):
            node = graph.find_nodes(op="call_function", target=aten.div.Tensor)[0]
            node.args = (node.args[0], 4)

        patch = config.patch(joint_custom_pre_pass=assumes_four_rows)
        with patch, self.checked() as found:
            function = compiled(lambda x: x.t().sin() / x.shape[0], dynamic=True)
            for rows in (4, 4, 6, 7):
                function(torch.randn(rows, 3, requires_grad=True))
        self.assertIn("In a later call", self.assert_wrong(found, "pass", "aten.div")["message"])
        self.assertEqual((len(found.verdicts("differs")), found.all("note")), (1, []))

    def test_a_backward_that_overwrites_its_tangent(self):
        from torch._dynamo.backends.common import aot_autograd
        from torch._dynamo.backends.debugging import boxed_nop

        def overwrites(module, inputs):
            return lambda *values: [*module(*values), values[-1].zero_()][:-1]

        backend = aot_autograd(fw_compiler=boxed_nop, bw_compiler=overwrites)
        with self.checked() as found:
            y = torch.compile(torch.sin, backend=backend)(torch.randn(3, requires_grad=True))
            y.backward(torch.ones(3))
        self.assertIn("others still hold it", self.assert_wrong(found, "codegen")["message"])

    def test_a_pass_that_makes_a_write_race_with_its_operand(self):
        def drops_the_copy(module):
            clone = module.graph.find_nodes(op="call_function", target=aten.clone.default)[0]
            clone.replace_all_uses_with(clone.args[0])
            return PassResult(module, True)

        functions = {
            "reads the memory": lambda x: x[1:].copy_(x[:-1].clone()),
            "are the same": lambda x: x[::2].copy_(x[1::2].clone()),
        }
        for words, function in functions.items():
            with self.checked() as found:
                PassManager([drops_the_copy])(make_fx(function)(torch.ones(6)))
            self.assertIn(words, found.all("check")[0]["message"])

    def test_a_pre_grad_pass_that_loses_a_gradient(self):
        def detaches(graph):
            node = graph.find_nodes(op="call_method", target="clone")[0]
            node.target = "detach"

        x = torch.randn(6, requires_grad=True)
        with config.patch(pre_grad_custom_pass=detaches), self.checked() as found:
            compiled(lambda x: x * x.clone())(x)
        self.assertIn("The gradient of", self.assert_wrong(found, "pass", "detach")["message"])

    def test_a_decomposition_of_the_backward_behind_a_graph_break(self):
        def function(x):
            y = x.sin()
            torch._dynamo.graph_break()
            return (y * 3).tanh().exp()

        wrong = {aten.tanh_backward.default: lambda gradient, result: gradient * (1 - result)}
        self.addCleanup(decomposition.fast_random_decomps.cache_clear)
        decomposition.fast_random_decomps.cache_clear()
        with mock.patch.dict(decomposition.decompositions, wrong):
            with config.patch(split_reductions=False), self.checked() as found:
                compiled(function)(torch.randn(8, requires_grad=True))
            check = self.assert_wrong(found, "aot", "tanh_backward")
            self.addCleanup(setattr, config, "split_reductions", config.split_reductions)
            self.assertNotIn("aten.exp", str(check["operators"]))
            self.assertGreater(check["graph"], 2)
            self.assertIn("torch._inductor.config.split_reductions = False", check["reproducer"])
            with mock.patch.object(
                torch, "compile", lambda f, compile=torch.compile: compile(f, backend=inductor)
            ):
                self.assertTrue(self.reproduces(check))

    def test_a_partitioner_that_draws_the_mask_again(self):
        from torch._dynamo.backends.common import aot_autograd
        from torch._functorch.partitioners import default_partition

        def partition(joint, inputs, **options):
            forward, backward = default_partition(joint, inputs, **options)
            mask = next(x for x in backward.graph.nodes if x.name.startswith("rand"))
            with backward.graph.inserting_before(next(iter(mask.users))):
                mask.replace_all_uses_with(
                    backward.graph.call_function(
                        aten.sin.default, (backward.graph.find_nodes(op="placeholder")[-1],)
                    )
                )
            backward.recompile()
            return forward, backward

        backend = aot_autograd(
            fw_compiler=torch._dynamo.backends.debugging.boxed_nop, partition_fn=partition
        )
        with self.checked() as found:
            torch.compile(lambda x: x * torch.rand(8), backend=backend)(
                torch.randn(8, requires_grad=True)
            )
        self.assert_wrong(found, "partition", "aten.mul")

    def test_a_backend_that_returns_something_else(self):
        def careless(module, inputs):
            return lambda *values: [each + 1 for each in module(*values)]

        with self.checked() as found:
            torch.compile(torch.sin, backend=careless)(torch.randn(3))
        self.assertIn("careless", self.assert_wrong(found, "pass")["message"])

    def test_tracing_is_checked_only_on_request_and_its_effects_are_undone(self):
        calls, counter = [], torch.zeros(1)

        def function(x):
            calls.append(1)
            counter.add_(1)
            return x * (3 if torch.compiler.is_compiling() else 2) + len(calls)

        with self.checked() as found:
            torch.compile(function, backend="eager")(torch.ones(4))
        self.assertEqual((found.complaints(), found.all("check", stage="dynamo")), ([], []))
        with self.checked(check_tracing=True) as found:
            result = torch.compile(function, backend="eager")(torch.ones(4))
        self.assertTrue(self.reproduces(self.assert_wrong(found, "dynamo", "operator.mul")))
        self.assertEqual((len(calls), counter.item(), result[0].item()), (2, 2, 5))

    def test_tracing_that_leaves_no_graph_is_judged_too(self):
        def function(x):
            return x.dim() + torch.compiler.is_compiling()

        with self.checked(check_tracing=True) as found:
            torch.compile(function, backend="eager")(torch.ones(4))
            torch.compile(lambda x: x.dim(), backend="eager")(torch.ones(4))
        self.assert_wrong(found, "dynamo")
        self.assertEqual(len(found.complaints()), 1)


class OutsideTest(CheckCase):
    def test_a_pass_that_changes_only_weights(self):
        def scales(factor):
            def scale_weights(module):
                module.get_submodule("0").weight.data *= 2
                module.get_submodule("2").weight.data *= factor
                return PassResult(module, True)

            return scale_weights

        for factor, verdict in ((0.5, []), (0.4, ["differs"])):
            model = nn.Sequential(nn.Linear(200, 200, False), nn.ReLU(), nn.Linear(200, 4))
            module = torch.fx.symbolic_trace(model)
            ShapeProp(module).propagate(torch.randn(2, 200))
            with self.checked() as found:
                PassManager([scales(factor)])(module)
            self.assertEqual([each["verdict"] for each in found.all("check")], verdict)
        self.assertEqual(found.step(found.first_wrong)["pass"].rpartition(".")[2], "scale_weights")
        self.assertIn("made from the graph's metadata", found.first_wrong["omitted"])

    def test_a_write_that_is_moved_past_its_reader(self):
        def function(x):
            y = x * 2
            y.add_(1)
            return y.view(-1)[:2].sin()

        def moves(module):
            graph = module.graph
            write = graph.find_nodes(op="call_function", target=aten.add_.Tensor)[0]
            write.replace_all_uses_with(write.args[0])
            graph.output_node().prepend(write)
            return PassResult(module, True)

        with self.checked() as found:
            PassManager([moves])(make_fx(function, tracing_mode="fake")(torch.ones(2, 2)))
        self.assertTrue(self.reproduces(self.assert_wrong(found, "pass")))

    def test_a_graph_without_metadata_is_not_called_right(self):
        def swaps(module):
            retarget(operator.add, operator.sub)(module.graph)
            return PassResult(module, True)

        with self.checked() as found:
            PassManager([swaps])(torch.fx.symbolic_trace(lambda x: x + 1))
        self.assertIn("ShapeProp", found.verdicts("not_checked")[0]["message"])


class KernelsTest(CheckCase):
    def test_a_wrong_lowering_behind_a_dropout(self):
        def function(x, w):
            return F.dropout(x @ w, 0.5).erf() + 1

        x, w = torch.randn(8, 8), torch.randn(8, 8)
        wrong = {aten.erf.default: lowering.lowerings[aten.tanh.default]}
        with mock.patch.dict(lowering.lowerings, wrong):
            with self.checked(profile=True, reproducer_data=True) as found:
                torch.compile(function)(x, w)
            check = self.assert_wrong(found, "codegen")
            self.assertIn("base64", check["reproducer"])
            self.assertTrue(self.reproduces(check))
        self.assertEqual(check["operators"], ["aten.erf.default"])
        self.assertEqual(len(found.verdicts("differs", "not_checked")), 1)
        self.assertEqual([x for x in found.all("check") if "omitted" in x], [])
        kernels = found.all("kernel")
        self.assertIn(check["nodes"][0], kernels[check["kernel"]]["nodes"])
        self.assertNotIn("source", found.all("kernel", name="extern_kernels.mm")[0])
        self.assertIn("source", kernels[check["kernel"]])
        (times,) = found.all("times")
        self.assertEqual([each > 0 for each in times["us"]], [True] * len(kernels))

    def test_saved_masks_serve_where_a_seed_does_not_decide_the_numbers(self):
        from fxlens._check._run import _random

        x = torch.randn(8, 8, requires_grad=True)
        wrong = {aten.erf.default: lowering.lowerings[aten.tanh.default]}
        with (
            mock.patch.object(_random, "_SEED_DECIDES_ON", set()),
            mock.patch.dict(lowering.lowerings, wrong),
            self.checked() as found,
        ):
            torch.compile(lambda x: F.dropout(F.dropout(x, 0.1).sin(), 0.5).erf())(x)
        self.assert_wrong(found, "codegen", "erf")
        self.assertEqual(len(found.verdicts("differs", "not_checked")), 1)
        self.assertEqual([x for x in found.all("check") if "omitted" in x], [])

    def test_an_unstable_sort_may_leave_ties_in_any_order(self):
        def reversing(x, *args, **kwargs):
            table = lowering.lowerings
            values, places = right(table[torch.ops.prims.rev.default](x, [0]), *args, **kwargs)
            return values, table[aten.add.Tensor](table[aten.neg.default](places), 31)

        keys, x = torch.arange(32) % 3, torch.randn(32)
        right = lowering.lowerings[aten.sort.stable]
        for stable in (False, True):
            with (
                mock.patch.dict(
                    lowering.lowerings,
                    {
                        aten.sort.stable: reversing,
                        aten.sort.default: lambda x: reversing(x, stable=True),
                    },
                ),
                self.checked() as found,
            ):
                torch.compile(lambda: (x[keys.sort(stable=stable)[1]], x.sin()))()  # noqa: B023
            if stable:
                self.assert_wrong(found, "codegen", "sort")
            else:
                self.assertEqual(found.complaints(), [])
                self.assertIn("breaks ties", found.all("check", stage="codegen")[0]["omitted"])

    def test_a_scatter_may_let_any_write_be_the_last(self):
        def reversing(x, dim, index, source):
            flip = lowering.lowerings[torch.ops.prims.rev.default]
            return right(x, dim, flip(index, [dim]), flip(source, [dim]))

        right, x = lowering.lowerings[aten.scatter.src], torch.randn(8)
        with (
            mock.patch.dict(lowering.lowerings, {aten.scatter.src: reversing}),
            self.checked() as found,
        ):
            torch.compile(lambda i: (x.scatter(0, i, x * 2), x.sin()))(torch.arange(8) // 2)
        self.assertEqual(found.complaints(), [])
        self.assertIn("breaks ties", found.all("check", stage="codegen")[0]["omitted"])

    def test_a_lowering_pattern_is_judged_by_its_kernel(self):
        rules = matcher.PatternMatcherPass()
        pattern = matcher.CallFunction(
            aten.neg.default, matcher.CallFunction(aten.abs.default, matcher.Arg())
        )

        @matcher.register_lowering_pattern(pattern, pass_dict=rules)
        def forgets_abs(match, x):
            return lowering.lowerings[aten.neg](x)

        with config.patch(post_grad_custom_post_pass=rules.apply), self.checked() as found:
            torch.compile(lambda x: x.abs().neg())(torch.randn(8))
        check = self.assert_wrong(found, "codegen", "aten.abs")
        self.assertIn("forgets_abs", found.step(check)["rule"])

    def test_compiled_code_that_raises(self):
        def refuses(*_, **__):
            raise ValueError("no kernel for this")

        from torch._inductor.select_algorithm import extern_kernels

        patch = mock.patch.object(extern_kernels, "mm", refuses)
        with patch, self.checked() as found, self.assertRaisesRegex(ValueError, "no kernel"):
            torch.compile(lambda x: x @ x)(torch.randn(8, 8))
        check = self.assert_wrong(found, "codegen", "aten.mm")
        self.assertIn("raises ValueError", check["message"])
