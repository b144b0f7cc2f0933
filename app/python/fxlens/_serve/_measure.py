"""Runs a command with or without the fusions, and sums up the calls of its compiled graphs."""

from __future__ import annotations

import json
import os
import statistics
from pathlib import Path
from typing import Any

from .._format._writer import Record
from .._launch._launcher import split_variables, with_package
from .._launch._processes import ProcessTree
from .._measure._startup import FOLDER_VARIABLE, FUSED_VARIABLE

#: Inductor tunes in a graph's first call, and records CUDA graphs in the next.
_WARM_UPS = 3


class Measurement:
    def __init__(self, command: list[str], request: Record, folder: Path, **popen: Any) -> None:
        self._folder = folder
        variables, command = split_variables(command)
        environment = with_package({**os.environ, **variables}, folder / "site")
        environment[FOLDER_VARIABLE] = str(folder)
        environment[FUSED_VARIABLE] = "1" if request.get("fused") else ""
        if os.path.isfile(worker := os.path.expanduser(request.get("worker") or "")):
            environment.setdefault("FXLENS_GPU", os.path.abspath(worker))
        self.processes = ProcessTree(command, env=environment, **popen)

    def result(self) -> Record:
        """Of several processes, such as ranks, the one that made most calls speaks."""
        logs = [file.read_text().split("\n")[:-1] for file in self._folder.glob("*.calls")]
        graphs: dict[int, Record] = {}
        times: dict[int, list[float]] = {}
        longest = max([[], *logs], key=len)
        for record in map(json.loads, longest):
            number = record.pop("graph")
            if "us" in record:
                times.setdefault(number, []).append(record["us"])
            else:
                graphs[number] = record
        timed = [
            {
                **graphs[number],
                "calls": len(calls),
                "us": statistics.median(calls[min(_WARM_UPS, len(calls) - 1) :]),
            }
            for number, calls in sorted(times.items())
            if len(calls) > 1
        ]
        return {"type": "measured", "status": self.processes.status, "graphs": timed}
