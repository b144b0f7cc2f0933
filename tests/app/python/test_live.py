"""The server's side of Debug: stops and choices, on several ranks and when the window is gone."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from support import PACKAGE, Case

# It forks its ranks, so that PyTorch is imported once.
SCRIPT = """
import os, sys, time, torch
from torch.fx.passes.infra.pass_base import PassResult
from torch.fx.passes.infra.pass_manager import PassManager

def negation(x):
    return torch.neg(x)

def absolutes(module):
    torch.fx.replace_pattern(module, negation, lambda x: x.abs())
    return PassResult(module, True)

def sines(module):
    for node in module.graph.find_nodes(op="call_function", target=torch.cos):
        node.target = torch.sin
    return PassResult(module, True)

def work(rank):
    os.environ["RANK"] = str(rank)
    module = torch.fx.symbolic_trace(lambda x: torch.cos(torch.neg(torch.neg(torch.neg(x)))))
    PassManager([absolutes, sines])(module)
    names = [getattr(node.target, "__name__", node.target) for node in module.graph.nodes]
    with open(f"{sys.argv[1]}/{rank}", "w") as file:
        file.write(" ".join(names[1:-1]))

print("pid", os.getpid(), flush=True)
late = os.fork() == 0
time.sleep(2 * late)
work(int(late))
os._exit(0) if late else os.wait()
"""


def has_ended(pid):
    status = Path(f"/proc/{pid}/stat")
    return not status.exists() or status.read_text().rpartition(")")[2].split()[0] == "Z"


class LiveTest(Case):
    def start(self, **request):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        environment = {**os.environ, "TMPDIR": str(self.folder)}
        self.server = subprocess.Popen([sys.executable, PACKAGE, "serve"], env=environment, **pipes)
        self.addCleanup(self.server.__exit__, None, None, None)
        command = [sys.executable, self.write("script.py", SCRIPT), str(self.folder)]
        self.heard = []
        self.send(type="record", live=True, command=command, **request)

    def send(self, **record):
        self.server.stdin.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
        self.server.stdin.flush()

    def next(self, kind):
        for line in filter(bytes.strip, self.server.stdout):
            self.heard.append(json.loads(line))
            if self.heard[-1]["type"] in ("stopped", "done"):
                self.assertEqual(self.heard[-1]["type"], kind, self.heard[-3:])
                return self.heard[-1]
        return self.fail("the server has ended")

    def go(self, until, **more):
        self.send(type="order", until=until, **more)
        stop = self.next("stopped")
        return stop["at"], stop.get("rule", stop["pass"]), stop["nth"]

    def await_end_of_command(self):
        printed = "".join(each["text"] for each in self.heard if each["type"] == "output")
        pid, due = int(printed.partition("pid ")[2].split()[0]), time.monotonic() + 60
        while not has_ended(pid):
            self.assertLess(time.monotonic(), due)
            time.sleep(0.05)

    def results(self):
        return [(self.folder / rank).read_text() for rank in "01"]

    def test_each_choice_holds_on_all_ranks(self):
        self.start()
        self.assertEqual(self.next("stopped")["pass"], "absolutes")
        self.assertIn("graph", [each["type"] for each in self.heard])
        self.assertEqual(self.go("step"), ("firing", "negation", 1))
        self.assertEqual(self.go("step"), ("firing", "negation", 2))
        self.assertEqual(self.go("pass", skip=True), ("end", "absolutes", 1))
        self.assertEqual(self.go("breakpoint", breakpoints=["torch.sin"]), ("end", "sines", 1))
        self.send(type="order", until="breakpoint")
        self.next("done")
        self.assertEqual(self.results(), ["abs neg abs sin"] * 2)
        processes = {each["process"] for each in self.heard if each["type"] == "live"}
        self.assertEqual(len(processes), 2)

    def test_the_compile_goes_on_if_the_server_is_killed(self):
        self.start(breakpoints=["negation:3"])
        self.assertEqual(self.next("stopped")["hit"], "negation:3")
        self.server.kill()
        self.await_end_of_command()
        self.assertEqual(self.results(), ["abs abs abs sin"] * 2)

    def test_the_command_ends_with_the_window(self):
        self.start(breakpoints=["sines"])
        self.next("stopped")
        self.server.stdin.close()
        self.assertEqual(self.server.wait(60), 0)
        self.await_end_of_command()

    def test_the_command_ends_if_the_link_falls_silent(self):
        self.start(patience=1)
        self.assertEqual(self.server.wait(60), 0)
        self.assertFalse((self.folder / "0").exists())
