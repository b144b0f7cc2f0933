"""Functions that edit a graph with no pass manager, and what a recording says of each graph."""

import copy
import importlib.util
import subprocess
import sys
import unittest

import torch
from replayer import Recording, listing_of
from support import PACKAGE, Case, inductor
from torch import fx, nn
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch.fx.experimental.optimization import fuse, remove_dropout
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes import split_module
from torch.fx.passes.utils.matcher_utils import SubgraphMatcher

import fxlens  # isort: skip (support finds it)


def model(x):
    return torch.relu(torch.neg(torch.neg(x)))


def bypass(graph, node):
    node.replace_all_uses_with(node.args[0])
    graph.erase_node(node)


def drop(module, target):
    for node in module.graph.find_nodes(op="call_function", target=target):
        bypass(module.graph, node)


def relu_to_gelu(module):
    for node in module.graph.find_nodes(op="call_function", target=torch.relu):
        node.target = nn.functional.gelu


def optimize(module):
    drop(module, torch.neg)
    relu_to_gelu(module)


def rebuilt_without_last_call(module):
    graph = fx.Graph()
    last = graph.graph_copy(module.graph, {})
    graph.output(last.args[0])
    graph.erase_node(last)
    return fx.GraphModule(module, graph)


def convolution():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.ReLU()).eval()


class Looking(CustomGraphPass):
    def __call__(self, graph):
        assert graph.nodes

    def uuid(self):
        return None


class Managing(Looking):
    def __call__(self, graph):
        Looking()(graph)
        super().__call__(graph)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.ModuleDict({"q_proj": nn.Linear(4, 4, bias=False)})])

    def forward(self, x):
        y = self.layers[0]["q_proj"](x)
        if y.sum() > -1e9:
            y = y.sin()
        return y


class FunctionsTest(Case):
    def passes(self):
        return [step["pass"] for step in self.run_.all("step")]

    def test_each_function_that_takes_the_graph_is_a_step(self):
        module = fx.symbolic_trace(model)
        with self.recording():
            optimize(module)
        self.assertEqual(self.passes(), ["drop", "relu_to_gelu"])
        self.assertEqual(self.run_.graphs[0].listing(), listing_of(module))
        self.assertEqual(len(self.run_.all("end")), 2)

    def test_tracing_copying_and_exporting_are_no_steps(self):
        with self.recording(faults=True):
            copy.deepcopy(fx.symbolic_trace(model))
            torch.export.export(convolution(), (torch.ones(1, 3, 4, 4),)).module()
        self.assertEqual(self.run_.one("note")["kind"], "empty")

    def test_pytorchs_own_functions(self):
        with self.recording():
            fused = fuse(convolution())
            remove_dropout(convolution())
        self.assertEqual(self.passes(), ["fuse", "DropoutRemover"])
        self.assertEqual(self.run_.graphs[0].listing(), listing_of(fused))
        doubt = self.run_.one("check", graph=0)
        self.assertEqual((doubt["verdict"], doubt["weights"]), ("not_checked", True))

    def test_a_script_that_edits_at_its_top_level_and_just_ends(self):
        script = self.write(
            "edit.py",
            "import torch\n"
            "module = torch.fx.symbolic_trace(lambda x: x.relu())\n"
            "list(module.graph.nodes)[1].target = 'tanh'\n",
        )
        command = [sys.executable, PACKAGE, "record", "-o", self.file, "--", sys.executable, script]
        subprocess.run(command, check=True, capture_output=True)
        self.assertEqual(Recording(self.file).one("step")["pass"], "edit.py")

    def test_the_check_judges_a_function_unless_it_may_have_changed_weights(self):
        plain = make_fx(model)(torch.randn(4))
        weighted = torch.export.export(convolution(), (torch.ones(1, 3, 4, 4),)).module()
        with self.recording(check=True):
            for module in plain, weighted:
                drop(module, torch.ops.aten.relu.default)
        verdicts = [check["verdict"] for check in self.run_.all("check")]
        self.assertEqual(verdicts, ["differs", "not_checked"])

    def test_a_backend_may_work_on_a_copy(self):
        def backend(module, _):
            drop(module, torch.neg)
            module = copy.deepcopy(module)
            relu_to_gelu(module)
            module.recompile()
            return module

        with self.recording():
            torch.compiler.reset()
            torch.compile(model, backend=backend)(torch.ones(2))
        self.assertEqual(self.passes(), ["drop", "relu_to_gelu"])
        self.assertEqual(self.run_.one("graph", id=1)["from"]["graph"], 0)

    def test_step_as_a_block_and_as_a_decorator(self):
        shorten = fxlens.step("shorten")(rebuilt_without_last_call)
        self.assertEqual(len(shorten(fx.symbolic_trace(model)).graph.nodes), 4)
        module = fx.symbolic_trace(model)
        with self.recording():
            with fxlens.step("both", module):
                optimize(module)
            with fxlens.step("idle", module.graph):
                pass
            shorter = shorten(module=module)
            with self.assertRaises(KeyError), fxlens.step("failing", shorter):
                raise KeyError("x")
        self.assertEqual(self.passes(), ["both", "shorten"])
        names = [each["name"] for each in self.run_.all("pass")]
        self.assertEqual(names, ["both", "idle", "shorten", "failing"])
        self.assertEqual(self.run_.graphs[0].listing(), listing_of(shorter))
        self.assertEqual(self.run_.one("error")["exception"], "KeyError")
        with self.assertRaisesRegex(TypeError, "name first"):
            fxlens.step(optimize)

    def test_a_custom_pass_within_another_is_recorded_though_it_edits_nothing(self):
        with self.recording():
            Managing()(fx.symbolic_trace(model).graph)
        passes = [(each["name"], each.get("parent")) for each in self.run_.all("pass")]
        self.assertEqual(passes, [("Managing", None), ("Looking", 0)])

    def test_the_pieces_of_a_split_go_on_as_graphs_of_their_own(self):
        module = fx.symbolic_trace(model)
        with self.recording():
            whole = split_module.split_module(module, None, lambda n: int(n.target is torch.relu))
            relu_to_gelu(whole.submod_1)
        self.assertEqual(self.passes(), ["split_module", "relu_to_gelu"])
        piece = self.run_.one("graph", id=1)
        self.assertEqual(piece["piece"], "2 of 2, submod_1")
        self.assertEqual(piece["from"], {"graph": 0, "after": 1})

    def test_a_pass_may_overwrite_only_what_no_later_piece_reads(self):
        def in_place(graph):
            for node in graph.find_nodes(op="call_function", target=torch.ops.aten.exp.default):
                node.target = torch.ops.aten.exp_.default

        def piecewise(module, inputs):
            pieces = {"sin": 0, "exp": 1, "add": 2}
            whole = split_module.split_module(module, None, lambda node: pieces[node.target])
            given = whole.submod_1.graph.find_nodes(op="placeholder")
            fakes = [node.meta["example_value"] for node in given]
            with torch._inductor.config.patch(post_grad_custom_post_pass=in_place):
                whole.__dict__["submod_1"] = inductor(whole.submod_1, fakes)
            return whole

        functions = {
            "equal": lambda x: x.sin().exp().add(1),
            "differs": lambda x: (y := x.sin()).exp().add(y),
        }
        for verdict, function in functions.items():
            with self.recording(check=True, faults=True):
                torch.compiler.reset()
                torch.compile(function, backend=piecewise)(torch.randn(8))
            step = self.run_.one("step", pass_="in_place")
            number = self.run_.all("step", graph=step["graph"]).index(step) + 1
            check = self.run_.one("check", graph=step["graph"], steps=[number, number])
            self.assertEqual(check["verdict"], verdict, check["message"])
            self.moments.clear()

    def test_a_graph_that_serves_as_a_pattern_is_marked(self):
        pattern, module = fx.symbolic_trace(model), fx.symbolic_trace(model)
        with self.recording():
            for each in pattern, module:
                drop(each, torch.neg)
            SubgraphMatcher(pattern.graph).match(module.graph)
        self.assertEqual(self.run_.one("facts", pattern=True)["graph"], 0)

    @unittest.skipUnless(importlib.util.find_spec("executorch"), "ExecuTorch is not installed")
    def test_quantization_is_recorded_and_its_observers_see_only_the_programs_data(self):
        from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
        from torchao.quantization.pt2e import quantize_pt2e

        x, net = torch.rand(1, 3, 4, 4), convolution()

        def quantized():
            config = xnnpack.get_symmetric_quantization_config()
            quantizer = xnnpack.XNNPACKQuantizer().set_global(config)
            module = quantize_pt2e.prepare_pt2e(torch.export.export(net, (x,)).module(), quantizer)
            module(x)
            return quantize_pt2e.convert_pt2e(module)

        with self.recording(check=True, faults=True):
            module = quantized()
        self.assertLessEqual({"prepare_pt2e", "convert_pt2e"}, set(self.passes()))
        self.assertEqual(len(self.run_.graphs), 1)
        self.assertEqual(self.run_.all("check", verdict="differs"), [])
        self.assertEqual(module.code, quantized().code)

    def test_a_graph_says_what_it_is_of_and_what_its_inputs_are(self):
        with self.recording():
            torch.compiler.reset()
            block = torch.compile(Block(), backend=inductor, dynamic=False)
            block(torch.ones(2, 4))
            block(torch.ones(3, 4))
        first, resumed, again = (
            self.run_.all("graph", compile=each)[-1] for each in ("0/0", "1/0", "0/1")
        )
        self.assertEqual(first["function"], "Block.forward")
        self.assertRegex(first["broke"], r"branch .*, at test_functions.py:\d+$")
        self.assertRegex(resumed["function"], r"forward from line \d+$")
        self.assertEqual((first.get("recompiled"), resumed.get("broke")), (None, None))
        self.assertRegex(again["recompiled"], "^tensor .* size mismatch .* actual 3$")
        forward = self.run_.graphs[first["id"]]
        self.assertEqual(first["name"], "forward")
        self.assertEqual(
            [forward.origin_of(name)["input"] for name in ("primals_1", "primals_2")],
            ["layers.0.q_proj.weight", "x"],
        )
