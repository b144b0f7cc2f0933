"""Follows each page of docs/walkthroughs in a copy of examples/, block by block.

console   Runs each `$` command. The lines under it must be its output, where `...` stands for any
          text. A command that ends in `&` opens a window, which must stay open until the page ends.
diff      Edits the file that its `+++` line names.
other     Must be a quotation from a file of examples/.

A block after the comment `<!-- needs a GPU -->` is skipped without one.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import unittest
from pathlib import Path

import torch
from support import PACKAGE, PROGRAM, ROOT, Case

PAGES = ROOT / "docs/walkthroughs"
PYTORCH = "2.14.1"
BLOCK = re.compile(r"^(<!-- needs a GPU -->\n)?(```+)(\w*)\n(.*?)^\2$", re.MULTILINE | re.DOTALL)


def shows(shown, output):
    """Whether `shown` is `output`, apart from its `...` and the spaces that end a line."""
    pattern = ""
    for line in shown.splitlines():
        parts = map(re.escape, line.rstrip().split("..."))
        pattern += r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(parts) + r"\n"
    return bool(re.fullmatch(pattern, "".join(f"{x.rstrip()}\n" for x in output.splitlines())))


class ShowsTest(unittest.TestCase):
    def test_only_dots_stand_for_other_text(self):
        self.assertTrue(shows("a\n...\nd ... f\n", "a\nb\nc\nd e f\n"))
        for output in ("a\nd e g\n", "z\na\nd e f\n", "a\nd e f\ng\n", "d e f\na\n", ""):
            self.assertFalse(shows("a\n...\nd ... f\n", output), output)


@unittest.skipUnless(PROGRAM, "needs the fxlens program")
class WalkthroughsTest(Case):
    def setUp(self):
        super().setUp()
        self.examples = shutil.copytree(ROOT / "examples", self.folder / "examples")
        # A link would lose a virtual environment.
        python = self.write("python", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        os.chmod(python, 0o755)
        self.environment = {
            **os.environ,
            "PATH": f"{self.folder}:{Path(PROGRAM).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(PACKAGE.parent),
            "QT_QPA_PLATFORM": "offscreen",
            **{f"XDG_{kind}_HOME": str(self.folder) for kind in ("CONFIG", "DATA", "STATE")},
        }
        self.windows = []
        self.status = 0

    def follow(self, name):
        if not torch.__version__.startswith(PYTORCH):
            print(f"\nSKIP: {name}, which shows the output of PyTorch {PYTORCH}")
            self.skipTest("another PyTorch")
        blocks = BLOCK.findall((PAGES / name).read_text())
        self.assertIn("console", [language for _, _, language, _ in blocks])
        for needs_gpu, _, language, text in blocks:
            if needs_gpu and not torch.cuda.is_available():
                print(f"\nSKIP: `{text.splitlines()[0][2:]}` in {name}, which needs a GPU")
            elif language == "console":
                for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                    self.type_in(*entry.split("\n", 1))
            elif language == "diff":
                self.edit(text)
            else:
                self.assert_quoted(text)
        for window in self.windows:
            self.assertIsNone(window.poll(), window.args)

    def type_in(self, command, shown):
        where = {"cwd": self.examples, "env": self.environment}
        if command.endswith(" &"):
            words = shlex.split(command)[:-1]
            for path in (word for word in words[1:] if not word.startswith("-")):
                self.assertTrue((self.examples / path).exists(), command)
            window = subprocess.Popen(words, stderr=subprocess.DEVNULL, **where)
            self.addCleanup(window.wait)
            self.addCleanup(window.kill)
            self.windows.append(window)
            return
        script = f"set -o pipefail; (exit {self.status}); {command}"
        done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, **where)
        self.status = done.returncode
        said = f"$ {command}\n{done.stdout}{done.stderr}"
        # Status 1 is a finding, which the page must then show.
        self.assertIn(self.status, (0, 1) if shown.strip(".\n") else (0,), said)
        # PyTorch's warnings differ between machines, so a page leaves them out.
        ours = [line for line in done.stderr.splitlines(True) if line.startswith("fxlens: ")]
        self.assertTrue(
            shows(shown, done.stdout + "".join(ours)), f"{said}\nThe page has:\n{shown}"
        )

    def edit(self, diff):
        _, name, *lines = diff.splitlines(keepends=True)
        file = self.examples / name.removeprefix("+++ ").strip()
        before, after = (
            "".join(line[1:] or "\n" for line in lines if line[0] != other) for other in "+-"
        )
        self.assertEqual(file.read_text().count(before), 1, before)
        file.write_text(file.read_text().replace(before, after))

    def assert_quoted(self, text):
        sources = [f.read_text() for f in self.examples.rglob("*") if f.suffix in (".py", ".md")]
        indented = [textwrap.indent(text, "    " * depth) for depth in range(3)]
        self.assertTrue(any(each in source for source in sources for each in indented), text)

    def test_wrong_result(self):
        self.follow("wrong-result.md")

    def test_missed_pattern(self):
        self.follow("missed-pattern.md")

    def test_fusing(self):
        self.follow("fusing.md")

    def test_teaching(self):
        self.follow("teaching.md")

    def test_each_link_and_picture_is_there(self):
        for page in (ROOT / "README.md", *PAGES.glob("*.md")):
            prose = BLOCK.sub("", page.read_text())
            for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / (path or page.name)
                    self.assertTrue(target.exists())
                    if anchor:
                        titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                        anchors = [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]
                        self.assertIn(anchor, anchors)
