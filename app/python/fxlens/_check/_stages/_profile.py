"""Times each kernel of a compiled graph, on copies of its first call's inputs."""

from __future__ import annotations

import platform
import statistics
import time
from typing import Any

import torch

from ..._format._writer import Record
from ._probes import Probed

_RUNS, _LEAST_RUNS, _SECONDS = 15, 3, 2.0
#: Keeps the GPU busy while Python launches the kernel, so that the launch is not timed.
_WAIT_CYCLES = 500_000


class _HostClock:
    def __init__(self) -> None:
        self.device = f"CPU ({platform.machine()}, {torch.get_num_threads()} threads)"
        self._started = 0
        self._times: list[tuple[int, float]] = []

    def before(self, _: int) -> None:
        self._started = time.perf_counter_ns()

    def after(self, kernel: int) -> None:
        self._times.append((kernel, (time.perf_counter_ns() - self._started) / 1000))

    def taken(self) -> list[tuple[int, float]]:
        times, self._times = self._times, []
        return times


class _CudaClock(_HostClock):
    def __init__(self, device: torch.device, on_host: set[int]) -> None:
        super().__init__()
        self.device, self._on_host = torch.cuda.get_device_name(device), on_host
        self._events: list[tuple[int, Any, Any]] = []

    def before(self, kernel: int) -> None:
        if kernel in self._on_host:
            return super().before(kernel)
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        self._events.append((kernel, start, end))
        torch.cuda._sleep(_WAIT_CYCLES)
        start.record()

    def after(self, kernel: int) -> None:
        if kernel in self._on_host:
            return super().after(kernel)
        self._events[-1][2].record()

    def taken(self) -> list[tuple[int, float]]:
        events, self._events = self._events, []
        for _, _, end in events:
            end.synchronize()
        return super().taken() + [(n, start.elapsed_time(end) * 1000) for n, start, end in events]


def times_of(probed: Probed, devices: list[torch.device | None]) -> Record:
    """`devices` has each kernel's. The first run warms up, and does not count."""
    gpu = next((each for each in devices if each is not None and each.type != "cpu"), None)
    if gpu is not None and gpu.type != "cuda":
        raise NotImplementedError(f"kernels on {gpu.type} cannot be timed")
    on_host = {n for n, each in enumerate(devices) if each is not None and each.type == "cpu"}
    clock = _HostClock() if gpu is None else _CudaClock(gpu, on_host)
    samples: list[list[float]] = [[] for _ in devices]
    runs, started = -1, time.monotonic()
    while runs < _LEAST_RUNS or (runs < _RUNS and time.monotonic() - started < _SECONDS):
        probed.run(clock.before, clock.after)
        runs += 1
        for kernel, microseconds in clock.taken():
            samples[kernel] += [microseconds] * bool(runs)
    medians = [round(statistics.median(each), 2) if each else None for each in samples]
    return {"device": clock.device, "runs": runs, "us": medians}
