"""Times each call of a graph that Inductor compiled, in the process that makes it."""

from __future__ import annotations

import atexit
import collections
import itertools
import json
import os
import re
import threading
import time
from pathlib import Path
from typing import Any

import torch

from .._timing._stopwatch import name_of


class _CallLog:
    """A line for each graph and for each call. It never makes the program wait for the GPU."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._numbers = itertools.count()
        self._running: collections.deque[tuple[int, Any, Any]] = collections.deque()
        self._lock = threading.Lock()  # autograd calls the backward from a thread of its own

    def _write(self, **record: Any) -> None:
        with (self._folder / f"{os.getpid()}.calls").open("a") as file:
            file.write(json.dumps(record) + "\n")

    def _introduce(self, graph: Any) -> tuple[int, torch.device]:
        on_card = "cuda" in graph.device_types
        device = torch.device("cuda", min(graph.device_idxs)) if on_card else torch.device("cpu")
        fused = bool(re.search(r"fxlens(\.|::|_)gemm\b", graph.source_code or ""))
        number = next(self._numbers)
        self._write(graph=number, device=name_of(device), fused=fused)
        return number, device

    def timed(self, call: Any, graph: Any, inputs: Any) -> Any:
        if "_fxlens_timing" not in vars(graph):
            graph._fxlens_timing = self._introduce(graph)
        number, device = graph._fxlens_timing
        if device.type != "cuda":
            started = time.perf_counter_ns()
            results = call(graph, inputs)
            self._write(graph=number, us=(time.perf_counter_ns() - started) / 1000)
            return results
        if torch.cuda.is_current_stream_capturing():
            return call(graph, inputs)
        stream = torch.cuda.current_stream(device)
        before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        before.record(stream)
        results = call(graph, inputs)
        after.record(stream)
        self._running.append((number, before, after))
        self.write_ended()
        return results

    def write_ended(self, wait: bool = False) -> None:
        with self._lock:
            while self._running and (wait or self._running[0][2].query()):
                number, before, after = self._running.popleft()
                after.synchronize()
                self._write(graph=number, us=1000 * before.elapsed_time(after))


def time_calls(compiled_graph: Any, folder: str) -> None:
    """`compiled_graph` is Inductor's class for forward and backward graphs, cached or not."""
    log, call = _CallLog(folder), compiled_graph.__call__
    compiled_graph.__call__ = lambda graph, inputs: log.timed(call, graph, inputs)
    atexit.register(log.write_ended, wait=True)
