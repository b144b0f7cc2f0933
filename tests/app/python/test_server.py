"""The server behind Run Python Pass and the window's Record, started as a launcher starts it."""

import json
import shlex
import subprocess
import sys
import textwrap

import torch
from replayer import Recording
from support import PACKAGE, Case, compiled

BOOT = "import json,sys;files=json.loads(sys.stdin.buffer.readline());exec(files['_serve/boot.py'])"

RULES = """
import torch
from torch._inductor.pattern_matcher import PatternMatcherPass, fwd_only, register_replacement
from torch._inductor.fx_passes.post_grad import pass_patterns

library = torch.library.Library("served", "DEF")
library.define("defined_by_hand(Tensor x) -> Tensor")

@torch.library.custom_op("served::fused", mutates_args=())
def fused(x: torch.Tensor) -> torch.Tensor:
    return x.sin().cos()

fused.register_fake(torch.empty_like)

def sin_then_cos(x):
    return x.sin().cos()

def replacement(x):
    return REPLACEMENT

rules = PatternMatcherPass()
sets = [rules, pass_patterns[0]]
register_replacement(sin_then_cos, replacement, [torch.empty(2)], fwd_only, sets)
"""


def model(x):
    flat = x.sin().cos().flatten()[1:]
    return torch.cond(
        flat.sum() > 0, lambda y: y.sin().cos(), lambda y: y + 1, (flat.clone(),)
    ), flat


class ServerTest(Case):
    section = None

    @classmethod
    def setUpClass(cls):
        # As ssh does: a shell that talks, and then the command as one string.
        command = "printf 'Welcome'; exec " + shlex.join([sys.executable, "-c", BOOT])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        cls.server = subprocess.Popen(command, shell=True, cwd="/", text=True, **pipes)
        cls.send({str(f.relative_to(PACKAGE)): f.read_text() for f in PACKAGE.rglob("*.py")})
        while cls.server.stdout.readline() != '{"type":"ready","version":1}\n':
            assert cls.server.poll() is None

    @classmethod
    def tearDownClass(cls):
        cls.server.communicate(timeout=30)
        assert cls.server.returncode == 0

    @classmethod
    def send(cls, *records):
        cls.server.stdin.writelines(json.dumps(record) + "\n" for record in records)
        cls.server.stdin.flush()

    def answer(self):
        while (record := json.loads(self.server.stdout.readline()))["type"] != "done":
            yield record
        self.ok = record["ok"]

    def graph_section(self):
        if ServerTest.section is None:
            with self.recording():
                compiled(model, dynamic=True)(torch.rand(3, 5))
            graph = {**self.run_.one("graph", name="inference"), "id": 0}
            ServerTest.section = [self.run_.one("fxlens"), *self.run_.all("shared"), graph]
        return ServerTest.section

    def run_pass(self, function, source, **request):
        """Sets `graph` to the graph after the steps of the answer, and returns the answer."""
        section, answer = self.graph_section(), Recording()
        for record in section:
            answer.add(record)
        self.graph = answer.graphs[0]
        request = {"type": "run", "file": str(self.folder / "my_passes.py"), **request}
        request.update(
            function=function, source=textwrap.dedent(source), next_node=500, next_subgraph=50
        )
        self.send(*section, request)
        sent = {name: len(table) for name, table in answer.tables.items()}
        answer.records.clear()
        for record in self.answer():
            if record["type"] != "fxlens":
                answer.add(renumbered(record, sent))
        return answer

    def test_a_pass_that_does_nothing_has_no_steps(self):
        answer = self.run_pass(
            "look",
            """
            def look(graph):
                first, second = (n.meta["val"] for n in graph.nodes if n.name in ("cos", "slice_1"))
                shares = first.untyped_storage()._cdata == second.untyped_storage()._cdata
                print(type(first).__name__, shares, second.storage_offset(), first.dim())
        """,
        )
        self.assertEqual((self.ok, answer.all("step")), (True, []))
        self.assertEqual("".join(r["text"] for r in answer.all("output")), "FakeTensor True 1 2\n")

    def test_firings_are_steps_and_the_file_is_reloaded(self):
        for replacement, name in (("fused(x)", "fused_default"), ("x.tan()", "tan_default")):
            answer = self.run_pass("rules", RULES.replace("REPLACEMENT", replacement))
            self.assertTrue(self.ok, answer.all("error"))
            self.assertEqual(answer.one("step", rule="sin_then_cos")["pass"], "rules")
            self.assertEqual(self.graph.name(500), name)
            value, before = (self.graph.named(each)["value"] for each in (name, "arg2_1"))
            shapes = [
                self.graph.lookup("tensors", each["tensor"])["shape"] for each in (value, before)
            ]
            self.assertEqual(shapes[0], shapes[1])
            self.assertNotEqual(value["storage"], before["storage"])

        self.run_pass("rules.apply", RULES.replace("REPLACEMENT", "x.tan()"), subgraph=1)
        self.assertEqual(self.graph.nodes[500]["body"], 1)

    def test_a_neighbouring_module_is_reloaded(self):
        for op in ("tan", "exp"):
            self.write("choice.py", f"import torch\nOP = torch.ops.aten.{op}.default")
            self.run_pass(
                "swap",
                """
                import choice
                def swap(module):
                    next(n for n in module.graph.nodes if n.name == "sin").target = choice.OP
            """,
            )
            target = self.graph.lookup("texts", self.graph.named("sin")["call"][1])
            self.assertEqual(target, f"torch.ops.aten.{op}.default")

    def test_a_file_inside_a_package_which_imports_it(self):
        (self.folder / "engine/passes").mkdir(parents=True)
        self.write("engine/__init__.py", "from .passes import swap")
        self.write("engine/ops.py", "import torch\nNAMES = torch.ops.aten")
        self.write("engine/passes/__init__.py", "")
        file = self.write("engine/passes/swap.py", "raise ValueError('this text is not sent')")
        for op in ("tan", "exp"):
            source = f"""
                from ..ops import NAMES
                def swap(graph):
                    next(n for n in graph.nodes if n.name == "sin").target = NAMES.{op}.default
            """
            answer = self.run_pass("swap", source, file=file)
            self.assertTrue(self.ok, answer.all("error"))
            target = self.graph.lookup("texts", self.graph.named("sin")["call"][1])
            self.assertEqual(target, f"torch.ops.aten.{op}.default")

    def test_a_module_that_stays_loaded_may_hold_an_operator_of_the_file(self):
        (self.folder / "site-packages").mkdir()
        self.write("site-packages/holder.py", "import torch\nOP = torch.ops.held.scale.default")
        source = f"""
            import sys, torch
            library = torch.library.Library("held", "DEF")
            library.define("scale(Tensor xMORE) -> Tensor")
            library.impl("scale", lambda x: x * FACTOR, "CPU")
            sys.path.append({str(self.folder / "site-packages")!r})
            import holder
            def look(graph):
                with torch._subclasses.fake_tensor.unset_fake_temporarily():
                    print(holder.OP is torch.ops.held.scale.default, holder.OP(torch.ones(())))
        """
        said = []
        for factor, more in (("2", ""), ("3", ""), ("4", ", int n=1")):
            answer = self.run_pass("look", source.replace("FACTOR", factor).replace("MORE", more))
            self.assertTrue(self.ok, answer.all("error"))
            said.append("".join(record["text"] for record in answer.all("output")))
        self.assertEqual(said[:2], ["True tensor(2.)\n", "True tensor(3.)\n"])
        self.assertRegex(said[2], r"held::scale has a new schema.*\nFalse tensor\(4.\)")

    def test_a_pass_that_returns_another_module(self):
        answer = self.run_pass(
            "Rebuild",
            """
            import torch
            class Rebuild:
                def __call__(self, module):
                    graph = torch.fx.Graph()
                    graph.output(graph.graph_copy(module.graph, {})[:1])
                    return torch.fx.GraphModule(module, graph)
        """,
        )
        self.assertEqual([edit[0] for edit in answer.one("step")["edits"]], ["call"])

    def test_errors_leave_the_server_running(self):
        cases = {
            "def mine(graph:": ("SyntaxError", "my_passes.py:1"),
            "def other(graph): pass": ("NameError", None),
            "def mine(graph):\n    input()": ("EOFError", "my_passes.py:2"),
            "import sys\ndef mine(graph):\n    sys.exit(1)": ("SystemExit", "my_passes.py:3"),
        }
        for source, (exception, place) in cases.items():
            error = self.run_pass("mine", source).one("error")
            source = error.get("source") and error["source"].rpartition("/")[2]
            self.assertEqual((self.ok, error["exception"], source), (False, exception, place))

    def test_a_pass_gets_the_tags_and_the_sizes_of_the_run(self):
        tags = "recompute\tMUST_SAVE\ncustom.stream\t1\ncustom.owner\t'me'\nbackend\t('npu', 0)"
        value = {"tensor": {"dtype": "float32", "shape": ["s3"]}}
        nodes = [[0, "x", "placeholder", "x", [], [], value, {"tags": tags}]]
        bodies = [{"id": 0, "name": "G", "nodes": nodes}]
        graph = {"type": "graph", "id": 0, "hints": {"s3": 24}, "subgraphs": bodies}
        source = textwrap.dedent("""
            def look(graph):
                meta = next(iter(graph.nodes)).meta
                size = meta["val"].shape[0].node.hint
                print(meta["recompute"].name, meta["custom"], meta["backend"], size)
        """)
        request = {"type": "run", "file": "look.py", "source": source, "function": "look"}
        self.send(graph, {**request, "next_node": 1, "next_subgraph": 1})
        printed = "".join(record["text"] for record in self.answer() if record["type"] == "output")
        self.assertEqual(printed, "MUST_SAVE {'stream': 1, 'owner': 'me'} ('npu', 0) 24\n")

    def test_a_graph_names_nothing_outside_pytorch(self):
        names = ["os.getcwd", "torch.os.getcwd", "eval", "torch.ops.absent.op.default"]
        nodes = [
            [i, f"n{i}", "call_function", name, [], [], None, None] for i, name in enumerate(names)
        ]
        graph = {"type": "graph", "id": 0, "subgraphs": [{"id": 0, "name": "G", "nodes": nodes}]}
        source = "def look(graph): print(*(type(n.target).__name__ for n in graph.nodes))"
        request = {"type": "run", "file": "look.py", "source": source, "function": "look"}
        self.send(graph, {**request, "next_node": 9, "next_subgraph": 1})
        printed = "".join(record["text"] for record in self.answer() if record["type"] == "output")
        self.assertEqual(printed.split(), ["Unknown"] * 4)

    def test_recording_and_stopping_a_command(self):
        command = ["sh", "-c", "pwd; exec sleep 60"]
        self.send({"type": "record", "command": command, "directory": str(self.folder)})
        answer = self.answer()
        self.assertEqual(next(answer)["text"], f"{self.folder.resolve()}\n")
        self.send({"type": "stop"})
        self.assertEqual((list(answer)[-1], self.ok), ({"type": "exit", "signal": 2}, True))

        self.send({"type": "stop"}, {"type": "record", "command": ["no-such-program"]})
        self.assertIn("no-such-program: cannot be run", list(self.answer())[0]["message"])


def renumbered(record, counts):
    """Lets an answer's tables follow those of the request, so that one replayer holds both."""

    def value(given):
        if isinstance(given, list):
            return list(map(value, given))
        return (
            {**given, "tensor": given["tensor"] + counts["tensors"]}
            if given and "tensor" in given
            else given
        )

    def shift(holder, positions, table):
        for position in positions:
            if isinstance(holder[position], int):
                holder[position] += counts[table]

    for origin in record.get("origins", []):
        shift(origin, list(origin), "texts")
    for edit in record.get("edits", []):
        if edit[0] == "insert":
            shift(edit[3], (2, 3), "texts")
            shift(edit[3], (7,), "origins")
            edit[3][6] = value(edit[3][6])
        elif edit[0] == "value":
            edit[2] = value(edit[2])
        elif edit[0] in ("call", "origin"):
            shift(edit, *(((2, 3), "texts") if edit[0] == "call" else ((2,), "origins")))
    return record
