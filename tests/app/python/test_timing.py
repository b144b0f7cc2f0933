"""The server's two ways to time what PyTorch does today. They use a card if there is one."""

import json
import subprocess
import sys

import torch
from support import PACKAGE, Case
from torch.fx.experimental.proxy_tensor import make_fx

# isort: split
from fxlens._timing import _region  # `support` puts it on the path

SCRIPT = """
import sys, time, torch

@torch.library.custom_op("timed::pause", mutates_args=())
def pause(x: torch.Tensor) -> torch.Tensor:
    time.sleep(PAUSES.pop(0))
    return x.clone()

pause.register_fake(torch.empty_like)
PAUSES = [1.5, 1.5, 1.5, 0.02, 0.02]
step, once = torch.compile(lambda x: pause(x)), torch.compile(lambda x: x @ x)
once(torch.ones(2, 2))
while PAUSES:
    step(torch.ones(2))
sys.exit(3)
"""


def tensor(*shape, **more):
    return {"tensor": {"dtype": "float32", "shape": shape, "device": "cuda:0", **more}}


def node(number, op, target, *args, value=None):
    return [number, f"n{number}", op, target, args, [], value, None]


def product(first=0):
    """`a @ b` and its operands, of which the second is stored transposed."""
    return [
        node(first, "placeholder", "a", value=tensor(8, 16)),
        node(first + 1, "placeholder", "b", value=tensor(16, 32, stride=[1, 16])),
        node(
            first + 2, "call_function", "torch.ops.aten.mm.default", {"n": first}, {"n": first + 1}
        ),
        node(first + 3, "output", "output", {"tuple": [{"n": first + 2}]}),
    ]


def flex_gemm(backend):
    arguments = [{"py": "torch.ops.aten.mm.default"}, {"n": 2}, {"tuple": [{"n": 0}, {"n": 1}]}]
    arguments += [{"dict": []}, {"dict": ["backend", backend]}]
    top = [
        *product()[:2],
        node(2, "get_attr", "body"),
        node(3, "call_function", "torch.ops.higher_order.flex_gemm", *arguments),
        node(4, "output", "output", {"tuple": [{"n": 3}]}),
    ]
    return [{"id": 0, "nodes": top}, {"id": 1, "parent": 0, "name": "body", "nodes": product(5)}]


class TimingTest(Case):
    @classmethod
    def setUpClass(cls):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        cls.server = subprocess.Popen([sys.executable, "-B", PACKAGE, "serve"], text=True, **pipes)
        while "ready" not in cls.server.stdout.readline():
            assert cls.server.poll() is None

    @classmethod
    def tearDownClass(cls):
        cls.server.communicate(timeout=30)

    def ask(self, *records):
        """The last record before `done`. What was printed is in `self.output`."""
        self.server.stdin.writelines(json.dumps(record) + "\n" for record in records)
        self.server.stdin.flush()
        self.output = ""
        while (record := json.loads(self.server.stdout.readline()))["type"] != "done":
            if record["type"] == "output":
                self.output += record["text"]
            else:
                answer = record
        return answer

    def time(self, subgraphs, **request):
        return self.ask({"type": "graph", "subgraphs": subgraphs}, {"type": "time", **request})

    def test_a_region_is_timed_on_the_device_that_it_names(self):
        timing = self.time([{"id": 0, "nodes": product()}])
        self.assertEqual(timing["type"], "timing", timing)
        card = torch.cuda.is_available() and torch.cuda.get_device_name()
        self.assertTrue(timing["device"].startswith(card or "CPU"))
        self.assertEqual(timing["torch"], torch.__version__)
        self.assertTrue(0 < timing["min_us"] <= timing["us"] <= timing["max_us"])

    def test_another_device_is_refused(self):
        error = self.time([{"id": 0, "nodes": product()}], device="Abacus")
        self.assertEqual(error["exception"], "NoSuchDevice")
        self.assertIn("the kernel ran on Abacus", error["message"])

    def test_only_its_own_backend_sees_the_options_of_a_flex_gemm(self):
        self.assertIn("us", self.time(flex_gemm("ABACUS")))
        error = self.time(flex_gemm("ABACUS"), own_backend=True)
        self.assertRegex(error["message"], "ABACUS|has no flex_gemm")
        if "ABACUS" in error["message"]:
            self.assertIn("us", self.time(flex_gemm("TRITON"), own_backend=True))

    def test_a_command_is_measured_without_its_warm_up(self):
        command = ["CUDA_VISIBLE_DEVICES=-1", sys.executable, self.write("model.py", SCRIPT)]
        for fused in (False, True):
            with self.subTest(fused=fused):
                answer = self.ask({"type": "measure", "command": command, "fused": fused})
                self.assertEqual(answer["status"], 3, self.output)
                (graph,) = answer["graphs"]
                self.assertEqual((graph["calls"], graph["fused"]), (5, False))
                self.assertTrue(20e3 <= graph["us"] < 1.5e6, graph)
                self.assertEqual("runs as plain Inductor" in self.output, fused)


class OffsetsTest(Case):
    def test_experts_get_the_groups_that_are_asked_for_or_equal_ones(self):
        def experts(a, b, ends):
            return torch._grouped_mm(a, b, ends[:]).relu()

        a, b = torch.ones(8, 16).bfloat16(), torch.ones(2, 16, 32).bfloat16()
        module = make_fx(experts)(a, b, torch.tensor([3, 8], dtype=torch.int32))
        for rows, ends in (([1, 7], [1, 8]), ([], [4, 8])):
            _, tensors = _region._traced(module, a.device, False, rows)
            self.assertEqual(tensors[2].tolist(), ends)
