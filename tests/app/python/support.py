"""What the tests of the Python package share."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
from replayer import Recording, listing_of

ROOT = Path(__file__).resolve().parents[3]
PACKAGE = ROOT / "app/python/fxlens"
#: The built fxlens, if CTest names it.
PROGRAM = os.environ.get("FXLENS_PROGRAM")

sys.path[:0] = [str(PACKAGE.parent), str(ROOT / "resources/samples")]
os.environ["FXLENS_DEBUG"] = "1"


def inductor(module, inputs):
    """A backend that runs all of Inductor's passes, and then the graph as it is: no C++."""
    from torch._inductor import compile_fx
    from torch._inductor.virtualized import V

    def passes_only(module, inputs, is_inference=False, **_):
        compile_fx.view_to_reshape(module)
        with torch.no_grad(), V.set_fake_mode(compile_fx.fake_tensor_prop(module, inputs)):
            compile_fx._recursive_post_grad_passes(module, is_inference=is_inference)
        return torch._functorch.aot_autograd.make_boxed_func(module)

    return compile_fx.compile_fx(module, inputs, inner_compile=passes_only)


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, backend=inductor, fullgraph=True, **options)


def statements(text):
    """The lines of a printed graph that define nodes, less what frees variables."""
    # FX spells a function from outside PyTorch as one identifier.
    text = re.sub(r"executorch[\w.]+", lambda name: name[0].replace(".", "_"), text)
    lines = (line.strip() for line in text.splitlines())
    kept = (line for line in lines if re.match(r"\w+(: \".*\")? = ", line))
    return [re.sub(r";  [\w =]+ None$", "", line) for line in kept if "fx_pytree" not in line]


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.file = self.folder / "run.fxlens"
        self.moments = []

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def moment(self, module, printable=True):
        """Notes that the recording, as far as it is written, must end with this graph."""
        options = {"include_stride": True, "include_device": True}
        printed = PROGRAM and printable and module.print_readable(False, **options)
        self.moments.append((self.file.stat().st_size, listing_of(module), printed))

    @contextlib.contextmanager
    def recording(self, faults=False, **options):
        """Afterwards `self.run_` is the file, and each pass boundary has been checked."""
        import fxlens
        from torch.fx.passes.graph_transform_observer import GraphTransformObserver

        def watched(name):
            original = getattr(GraphTransformObserver, name)

            def apply(observer, function):
                before = self.file.stat().st_size
                result = original(observer, function)
                if self.file.stat().st_size > before:
                    self.moment(observer.gm)
                return result

            return mock.patch.object(GraphTransformObserver, name, apply)

        with (
            fxlens.record(self.file, **options),
            watched("apply_graph_pass"),
            watched("apply_gm_pass"),
        ):
            yield
        self.run_ = self._replay()
        if not faults:
            self.assertEqual(self.run_.all("note"), [])

    def _replay(self):
        recording, offset, printed = Recording(), 0, set()
        moments = list(self.moments)
        for line in self.file.read_bytes().splitlines(keepends=True):
            record = json.loads(line)
            recording.add(record)
            offset += len(line)
            while moments and moments[0][0] == offset:
                _, listing, text = moments.pop(0)
                last = recording.one("pass", id=recording.all("end")[-1]["pass"])
                graph = recording.graphs[last["graph"]]
                self.assertEqual(graph.listing(last.get("subgraph", 0)), listing, last["name"])
                state = last["graph"], graph.state
                if text and "subgraph" not in last and state not in printed:
                    printed.add(state)
                    self.assertEqual(
                        statements(self.printed(*state)), statements(text), last["name"]
                    )
        self.assertEqual(moments, [])
        return recording

    def printed(self, graph, step):
        command = [PROGRAM, "print", self.file, "--graph", str(graph), "--step", str(step)]
        result = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout
