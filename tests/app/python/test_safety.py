"""Recording destroys no file, keeps no secret and leaves no process behind."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import torch
from replayer import Recording
from support import PACKAGE, ROOT, Case
from torch.fx.passes.infra.pass_base import PassBase

import fxlens  # isort: skip
from fxlens._format._command import public_command  # isort: skip

EARLIER = (ROOT / "tests/fixtures/recordings/broken.fxlens").read_bytes()
WORKSPACE = (ROOT / "tests/fixtures/workspaces/version1.fxlens").read_bytes()

#: Like torchrun, it puts its workers in sessions of their own. One ends when it is asked to, one
#: does not, and one has lost its parent.
LAUNCHER = """
setsid sh -c 'trap "touch asked; exit" TERM; echo $$; while :; do sleep 0.05; done' &
setsid sh -c 'trap "" TERM; echo $$; exec sleep 600' &
(setsid sh -c 'echo $$; exec sleep 600' &)
wait
"""


class Idle(PassBase):
    def call(self, module):
        return None


def run_a_pass():
    Idle()(torch.fx.symbolic_trace(lambda x: x + 1))


def record_a_pass(file, barrier=None):
    with fxlens.record(file):
        run_a_pass()
        if barrier:
            barrier.wait(60)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class SafetyTest(Case):
    def start(self, *words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [sys.executable, "-B", PACKAGE, *words], cwd=self.folder, text=True, **pipes, **options
        )
        self.addCleanup(process.__exit__, None, None, None)
        return process

    def record(self, output, *command):
        process = self.start("record", "-o", output, "--", *command)
        self.err = process.communicate(timeout=120)[1]
        return process.returncode

    def names(self):
        return sorted(file.name for file in self.folder.iterdir())

    def test_only_a_recording_is_replaced(self):
        files = {"train.py": b"print(1)\n", "saved.fxlens": WORKSPACE, "cat": EARLIER + WORKSPACE}
        for name, content in files.items():
            (self.folder / name).write_bytes(content)
            self.assertEqual(self.record(name, "touch", "ran"), 2)
            self.assertRegex(self.err, f"{name}: cannot be written: it is (not a rec|a workspace)")
            with self.assertRaises(FileExistsError):
                record_a_pass(self.folder / name)
            self.assertEqual((self.folder / name).read_bytes(), content)
        self.assertEqual(self.record("missing/run.fxlens", "true"), 2)
        self.assertIn("run.fxlens: cannot be written", self.err)
        self.assertEqual(self.names(), sorted(files))

    def test_an_input_is_no_output_by_any_name(self):
        self.file.write_bytes(EARLIER)
        (self.folder / "soft").symlink_to(self.file)
        os.link(self.file, self.folder / "hard")
        for word in ("./run.fxlens", "soft", "hard", "--read=soft"):
            self.assertEqual(self.record(self.file, "echo", word), 2)
            self.assertIn("one of the command's inputs", self.err)

    def test_an_earlier_recording_stays_until_there_is_a_graph(self):
        self.file.write_bytes(EARLIER)
        self.file.chmod(0o600)
        self.assertEqual(self.record(self.file, "no-such-program"), 2)
        self.assertIn("no-such-program: cannot be run", self.err)
        self.assertEqual(self.record(self.file, sys.executable, "trian.py"), 2)
        self.assertIn("still holds the earlier recording", self.err)
        with self.assertRaises(ZeroDivisionError), fxlens.record(self.file):
            raise ZeroDivisionError
        self.assertEqual((self.file.read_bytes(), self.names()), (EARLIER, ["run.fxlens"]))

        (self.folder / "link").symlink_to(self.file)
        for _ in range(2):
            record_a_pass(self.folder / "link")
        self.assertEqual(Recording(self.file).one("pass")["name"], "Idle")
        self.assertEqual(self.file.stat().st_mode & 0o777, 0o600)
        self.assertEqual(self.names(), ["link", "run.fxlens"])

    def assert_a_file_each(self, count):
        runs = [Recording(file) for file in self.folder.iterdir()]
        self.assertEqual([(len(r.graphs), len(r.all("close"))) for r in runs], [(1, 1)] * count)

    def test_processes_that_record_at_once_or_in_turn_get_a_file_each(self):
        context = multiprocessing.get_context("fork")
        barrier = context.Barrier(3)
        for arguments, count in (((self.file, barrier), 3), ((self.file,), 1)):
            workers = [context.Process(target=record_a_pass, args=arguments) for _ in range(count)]
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()
        self.assert_a_file_each(4)

    def test_the_tasks_of_srun_get_a_file_each(self):
        step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
        for task in "01":
            with mock.patch.dict(os.environ, step, SLURM_PROCID=task):
                record_a_pass(self.file)
        self.assert_a_file_each(2)

    def test_two_commands_get_a_file_each(self):
        first = self.start("record", "-o", self.file, "--", "sh", "-c", "echo; read x; exit 5")
        first.stdout.readline()
        self.assertEqual(self.record(self.file, "true"), 0)
        self.assertIn("as another writer has", self.err)
        first.communicate()
        statuses = [Recording(file).one("exit")["status"] for file in self.folder.iterdir()]
        self.assertEqual(sorted(statuses), [0, 5])

    def test_a_command_keeps_only_its_names(self):
        for line in (ROOT / "tests/fixtures/recordings/commands.jsonl").read_text().splitlines():
            command, public = json.loads(line)
            self.assertEqual(public_command(command), public)

    def assert_all_end(self, process, read_pid, end):
        workers = [read_pid() for _ in range(3)]
        for pid in workers:
            self.addCleanup(lambda pid=pid: is_running(pid) and os.kill(pid, signal.SIGKILL))
        end()
        process.wait(60)
        self.assertEqual(list(filter(is_running, workers)), [])
        self.assertIn("asked", self.names())

    def test_ending_the_recorder_ends_the_workers(self):
        process = self.start("record", "-o", self.file, "--", "sh", "-c", LAUNCHER)
        self.assert_all_end(process, lambda: int(process.stdout.readline()), process.terminate)

    def test_leaving_the_server_ends_the_workers(self):
        server = self.start("serve")
        request = {"type": "record", "command": ["sh", "-c", LAUNCHER]}
        print(json.dumps(request), file=server.stdin, flush=True)
        records = (json.loads(line) for line in server.stdout if line.strip())
        pids = (int(word) for record in records for word in record.get("text", "").split())
        self.assert_all_end(server, lambda: next(pids), server.stdin.close)
