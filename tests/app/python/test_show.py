"""fxlens.show. tests/install has it with a real window, and in a real notebook."""

import contextlib
import html
import io
import json
import os
import subprocess
import sys
import time
import unittest
from unittest import mock

import torch
from support import PROGRAM, ROOT, Case, statements

# isort: split
import fxlens  # `support` puts it on the path


class Gated(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up = torch.nn.Linear(4, 8)

    def forward(self, x):
        y = self.up(x)
        return torch.cond(y.sum() > 0, lambda y: y.sin(), lambda y: y.cos(), (y,))


def traced():
    return torch.fx.symbolic_trace(lambda x: torch.neg(torch.neg(x)) + 1)


@unittest.skipUnless(PROGRAM, "FXLENS_PROGRAM is not set")
class ShowTest(Case):
    def in_window(self, what, **options):
        """The file that a window would get."""
        got = self.folder / "got.fxlens"
        got.unlink(missing_ok=True)
        window = self.write(
            "window", f'#!/bin/sh\ncat "$1" >"{got}.part" && mv "{got}.part" "{got}"'
        )
        os.chmod(window, 0o755)
        with mock.patch.dict(os.environ, FXLENS_PROGRAM=window):
            fxlens.show(what, **options)
        deadline = time.monotonic() + 60
        while not got.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return got

    def as_read(self, what, *flags):
        return subprocess.check_output([PROGRAM, "print", self.in_window(what), *flags], text=True)

    def in_notebook(self, what):
        with mock.patch.dict(sys.modules, IPython=(ipython := mock.Mock())):
            fxlens.show(what)
        return ipython.display.display.call_args.args[0]

    def test_an_exported_program_has_its_subgraphs_and_sizes(self):
        shapes = ({0: torch.export.Dim("batch")},)
        program = torch.export.export(Gated(), (torch.ones(3, 4),), dynamic_shapes=shapes)
        printed = program.graph_module.print_readable(
            False, include_stride=True, include_device=True
        )
        self.assertEqual(sorted(statements(self.as_read(program))), sorted(statements(printed)))

    def test_a_module_its_graph_and_a_graph_half_built(self):
        module, unfinished = traced(), torch.fx.Graph()
        unfinished.call_function(torch.relu, (unfinished.placeholder("x"),))
        module.graph.erase_node(list(module.graph.nodes)[-1])
        module.graph.output(list(module.graph.nodes)[1])  # and no recompile()
        for what in (module, module.graph):
            nodes = json.loads(self.as_read(what, "--json"))["nodes"]
            self.assertEqual([node["name"] for node in nodes][:-1], ["x", "neg", "neg_1", "add"])
            self.assertEqual(nodes[-1]["inputs"], ["neg"])
        self.assertIn("relu", self.in_notebook(unfinished)["image/svg+xml"])

    def test_a_recording_goes_on_as_if_nothing_was_shown(self):
        def record(look):
            def drop_add(module):
                add = module.graph.find_nodes(op="call_function", target=torch.neg)[-1].next
                add.replace_all_uses_with(add.args[0])
                look(module)
                module.graph.erase_node(add)
                return torch.fx.passes.infra.pass_base.PassResult(module, True)

            with self.recording():
                torch.fx.passes.infra.pass_manager.PassManager([drop_add])(traced())
            return len(self.run_.all("graph")), [step["edits"] for step in self.run_.all("step")]

        unseen = record(lambda module: None)
        self.assertTrue(unseen[1])
        self.assertEqual(record(self.in_window), unseen)

    def test_a_notebook_gets_a_recordings_steps_or_else_its_picture(self):
        recording = ROOT / "resources/samples/fusion_run.fxlens"
        frame = self.in_notebook(recording)["text/html"]
        self.assertIn("<title>Steps in fusion_run.fxlens", html.unescape(frame))
        with contextlib.redirect_stderr(io.StringIO()):
            self.assertIn("neg", self.in_notebook(self.in_window(traced()))["image/svg+xml"])
        with mock.patch.dict(sys.modules, IPython=mock.Mock()):
            self.assertEqual(
                self.in_window(recording, window=True).read_bytes(), recording.read_bytes()
            )

    def test_what_cannot_be_shown_is_named(self):
        self.assertRaisesRegex(TypeError, "not Gated", fxlens.show, Gated())
        self.assertRaisesRegex(FileNotFoundError, "absent", fxlens.show, self.folder / "absent")
        with self.assertRaisesRegex(RuntimeError, "notes.txt:1: "):
            self.in_notebook(self.write("notes.txt", "no graph\n"))
        with mock.patch.dict(os.environ, FXLENS_PROGRAM="absent"):
            self.assertRaisesRegex(FileNotFoundError, "names absent", fxlens.show, traced())
