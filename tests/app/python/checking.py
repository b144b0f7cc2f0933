"""Reads what the check wrote. The oracle scripts use it too."""

import contextlib
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "app/python"))

STAGES = ["dynamo", "aot", "pass", "partition", "codegen"]


class Findings:
    """Empty until the block of `checked` has ended."""

    def __init__(self):
        self.records = []

    def read(self, path):
        self.records = [json.loads(line) for line in Path(path).read_text().splitlines()]
        return self

    def all(self, kind, **keys):
        return [
            each
            for each in self.records
            if each["type"] == kind and all(each.get(key) == value for key, value in keys.items())
        ]

    def verdicts(self, *verdicts):
        found = [each for each in self.all("check") if each["verdict"] in verdicts]
        return sorted(
            found, key=lambda x: (x["graph"], STAGES.index(x["stage"]), x.get("steps", []))
        )

    @property
    def first_wrong(self):
        return next(iter(self.verdicts("differs")), None)

    def step(self, check):
        return self.all("step", graph=check["graph"])[check["steps"][1] - 1]

    def graph_name(self, record):
        return self.all("graph", id=record["graph"])[0]["name"]

    def stages(self):
        return {each["stage"] for each in self.verdicts("equal", "rounding", "caveat")}

    def complaints(self):
        """Whatever a correct program should not get."""
        checks = self.verdicts("differs", "not_checked")
        said = [
            f"{self.graph_name(x)}, {x['stage']}: {x['verdict']}: {x['message']}" for x in checks
        ]
        return said + [each["text"] for each in self.all("note")]


@contextlib.contextmanager
def checked(path, **options):
    import fxlens
    import torch

    torch.compiler.reset()
    findings = Findings()
    try:
        with fxlens.record(path, **{"check": True, **options}):
            yield findings
    finally:
        findings.read(path)
