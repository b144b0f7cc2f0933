"""What the tests of the check share."""

import contextlib
import io
import runpy
import subprocess
import warnings

import torch
from checking import checked
from support import PROGRAM, Case, inductor

aten = torch.ops.aten


@torch.library.custom_op("checked::gate", mutates_args=())
def gate(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return (x.float().sigmoid() * y.float()).to(x.dtype)


@gate.register_fake
def _(x, y):
    return torch.empty_like(x)


def compiled(function, **options):
    return torch.compile(function, backend=inductor, **options)


def retarget(old, new):
    def retargets(graph):
        for node in graph.find_nodes(op="call_function", target=old):
            node.target = new

    return retargets


class CheckCase(Case):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", DeprecationWarning)

    def checked(self, **options):
        return checked(self.file, **options)

    def assert_wrong(self, found, stage, operator_name=""):
        wrong = found.first_wrong
        self.assertIsNotNone(wrong, found.all("check"))
        self.assertEqual(wrong["stage"], stage, wrong)
        self.assertIn(operator_name, " ".join(wrong.get("operators", [])))
        return wrong

    def reproduces(self, check):
        script = self.write("reproducer.py", check["reproducer"])
        self.assertNotIn("import fxlens", check["reproducer"])
        if PROGRAM:
            again = [PROGRAM, "verify", "-", "--reproducer", script]
            said = subprocess.run(again, input="", capture_output=True, text=True).stderr
            self.assertNotIn("it is not a reproducer", said)
        with contextlib.redirect_stdout(io.StringIO()), self.assertRaises(SystemExit) as ended:
            runpy.run_path(script)
        return bool(ended.exception.code)
