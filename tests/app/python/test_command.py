"""`python -m fxlens record`, with commands that end in every way."""

import os
import signal
import socket
import subprocess
import sys
import textwrap

from replayer import Recording
from support import PACKAGE, Case

PASSES = """
import os, signal, sys, time
import torch
from torch.fx.passes.infra.pass_base import PassBase, PassResult

class SinToCos(PassBase):
    def call(self, module):
        for node in module.graph.find_nodes(op="call_function", target=torch.sin):
            node.target = torch.cos
        return PassResult(module, True)

def traced():
    return torch.fx.symbolic_trace(lambda x: torch.sin(x))
"""


class CommandTest(Case):
    def start(self, *command, flags=(), **options):
        words = [sys.executable, PACKAGE, "record", "-o", self.file, *flags, "--", *command]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen(
            words, cwd=self.folder, start_new_session=True, **pipes, **options
        )
        return process

    def record(self, *command, **options):
        process = self.start(*command, **options)
        self.out, self.err = process.communicate(timeout=280)
        return process.returncode

    def script(self, text):
        return self.write("script.py", PASSES + textwrap.dedent(text))

    def test_output_status_and_environment_pass_through(self):
        self.write("sitecustomize.py", "import builtins; builtins.theirs = 'loaded'")
        code = "import sys; print(theirs, sys.argv[1:], 'torch' in sys.modules); sys.exit(7)"
        environment = {**os.environ, "PYTHONPATH": str(self.folder)}
        self.assertEqual(self.record(sys.executable, "-c", code, "-o", "a b", env=environment), 7)
        self.assertEqual(self.out, "loaded ['-o', 'a b'] False\n")
        run = Recording(self.file)
        self.assertEqual((run.one("exit")["status"], run.one("note")["kind"]), (7, "empty"))
        self.assertEqual(list(self.folder.glob("*.parts*")), [])

    def test_leading_variables_keep_the_recorder_on_the_path(self):
        code = "import os, fxlens; print(os.environ['A'], os.environ['PYTHONPATH'].split(':')[1:])"
        for start in ([], ["env"]):
            self.record(*start, "A=b=c", "PYTHONPATH=mine", sys.executable, "-c", code)
            self.assertEqual(self.out, "b=c ['mine']\n", self.err)

    def test_a_signal_is_passed_on_and_ends_the_recorder_too(self):
        process = self.start("sh", "-c", "echo started; exec sleep 60")
        process.stdout.readline()
        process.terminate()
        process.communicate()
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual(Recording(self.file).one("exit")["signal"], signal.SIGTERM)

    def test_a_kill_of_everything_leaves_what_was_recorded(self):
        script = self.script("""
            class Fatal(PassBase):
                def call(self, module):
                    os.killpg(0, signal.SIGKILL)
            Fatal()(SinToCos()(traced()).graph_module)
        """)
        self.record("true")
        self.file.chmod(0o600)
        self.assertEqual(self.record(sys.executable, script), -signal.SIGKILL)
        self.assertEqual(self.file.stat().st_mode & 0o777, 0o600)
        run = Recording(self.file)
        self.assertEqual(run.one("step")["pass"], "SinToCos")
        self.assertEqual((len(run.all("pass")), len(run.all("end"))), (2, 1))

    def test_a_forked_child_and_a_hook_that_does_not_fit(self):
        script = self.write(
            "script.py",
            textwrap.dedent("""
            import importlib.machinery as machinery
            original = machinery.SourceFileLoader.exec_module
            def without_method(loader, module):
                original(loader, module)
                if module.__name__ == "torch.fx.node":
                    del module.Node.replace_input_with
            machinery.SourceFileLoader.exec_module = without_method
        """)
            + PASSES
            + textwrap.dedent("""
            module = traced()
            SinToCos()(traced())
            if os.fork() == 0:
                SinToCos()(module)
                os._exit(0)
            os.wait()
        """),
        )
        self.assertEqual(self.record(sys.executable, script), 0, self.err)
        run = Recording(self.file)
        self.assertEqual(len({header.get("pid") for header in run.all("fxlens")}), 3)
        self.assertEqual([step["graph"] for step in run.all("step")], [0, 0])
        self.assertIn(
            "Node.replace_input_with does not fit", run.all("note", kind="hook")[0]["text"]
        )
        self.assertIn("Node.replace_input_with does not fit", self.err)

    def test_ranks_come_in_order(self):
        script = self.script("""
            if os.environ["RANK"] == "0":
                while not os.path.exists("done"):
                    time.sleep(0.05)
            SinToCos()(traced())
            open("done", "w").close()
        """)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
        command = [sys.executable, *torchrun, f"--master-port={port}", script, "--key=s3cret"]
        self.assertEqual(self.record("TOKEN=s3cret", *command), 0, self.err)
        run = Recording(self.file)
        self.assertEqual([header.get("rank") for header in run.all("fxlens")], [0, 1, None])
        self.assertEqual((len(run.all("step")), len(run.all("close"))), (2, 2))
        self.assertEqual(run.all("fxlens")[0]["command"][1:], ["script.py"])
        self.assertNotIn("s3cret", self.file.read_text())

    def test_a_whole_compilation_and_its_cache(self):
        # A matrix product is a library call, so that Inductor builds no C++.
        script = self.write(
            "script.py",
            textwrap.dedent("""
            import torch, torch._inductor.config
            torch._inductor.config.cpp.simdlen = 0
            torch._inductor.config.cpp.vec_isa_ok = False
            def model(x, w, b):
                return x @ w + b
            torch.manual_seed(0)
            inputs = [torch.randn(4, 4) for _ in range(3)]
            for _ in range(2):
                torch.compiler.reset()
                print(torch.allclose(torch.compile(model)(*inputs), model(*inputs)))
        """),
        )
        environment = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": str(self.folder / "cache")}
        status = self.record(sys.executable, script, flags=["--use-caches"], env=environment)
        self.assertEqual((status, self.out), (0, "True\nTrue\n"), self.err)
        run = Recording(self.file)
        self.assertEqual(run.one("step", rule="addmm")["stage"], "post_grad")
        self.assertEqual(run.one("note")["kind"], "cache_hit")

    def test_cached_graphs_run_their_passes_in_any_thread_and_can_be_saved(self):
        script = self.write(
            "script.py",
            textwrap.dedent("""
            import os, threading, torch, torch._inductor.config, fxlens
            def backend(module, inputs):
                piece = torch._inductor.standalone_compile(
                    module, inputs, dynamic_shapes="from_graph"
                )
                piece.save(path="piece.bin")
                return piece
            def compile_it():
                torch._inductor.config.cpp.simdlen = 0
                torch._inductor.config.cpp.vec_isa_ok = False
                torch.compiler.config.cache_key_tag = "the program's own"
                torch.compiler.reset()
                torch.compile(lambda x: x @ x + x, backend=backend)(torch.ones(2, 2))
                print(torch._inductor.CompiledArtifact.load(path="piece.bin")(torch.ones(2, 2)))
                os.remove("piece.bin")
            def in_thread():
                thread = threading.Thread(target=compile_it)
                thread.start()
                thread.join()
            with fxlens.record("warming.fxlens", use_caches=True):
                in_thread()
            with fxlens.record("block.fxlens"):
                in_thread()
            in_thread()
            compile_it()
        """),
        )
        environment = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": str(self.folder / "cache")}
        self.assertEqual(self.record(sys.executable, script, env=environment), 0, self.err)
        self.assertEqual(self.out.count("[[3., 3.]"), 4, self.err)
        for file, count in ((self.folder / "block.fxlens", 1), (self.file, 2)):
            self.assertEqual(len(Recording(file).all("step", rule="addmm")), count)
