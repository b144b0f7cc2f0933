"""Times a call as `fxlens-gpu` times its kernels, so that the two can be compared."""

from __future__ import annotations

import platform
import time
from collections.abc import Callable
from typing import Any

import torch

_WARM_UPS, _REPEATS, _REST_SECONDS = 5, 25, 0.2
#: More than any L2 holds.
_FLUSH_BYTES = 256 << 20
#: A large product takes a CPU seconds, so there the repeats end early.
_LEAST_ON_HOST, _SECONDS_ON_HOST = 3, 2.0


def name_of(device: torch.device) -> str:
    if device.type == "cuda":
        return str(torch.cuda.get_device_name(device))
    return f"CPU ({platform.machine()}, {torch.get_num_threads()} threads)"


def random_like(like: Any, device: torch.device) -> torch.Tensor:
    """Zeros would draw less power than real data, and so run at a higher clock."""
    span = max(0, 1 + sum((size - 1) * step for size, step in zip(like.shape, like.stride())))
    memory = torch.empty(span, device=device)
    generator = torch.Generator(device).manual_seed(span)  # the program's own stays as it is
    if like.dtype.is_floating_point:
        memory.normal_(generator=generator)
    else:
        memory.random_(2, generator=generator)
    return memory.to(like.dtype).as_strided(like.shape, like.stride()).detach()


def microseconds_of(call: Callable[[], object], device: torch.device) -> list[float]:
    """One for each repeat. The first call, which may compile, is not among them."""
    call()
    if device.type != "cuda":
        return _on_host(call)
    with torch.cuda.device(device):
        return _on_card(call)


def _on_host(call: Callable[[], object]) -> list[float]:
    times: list[float] = []
    while len(times) < _LEAST_ON_HOST or (
        len(times) < _REPEATS and sum(times) < _SECONDS_ON_HOST * 1e6
    ):
        started = time.perf_counter_ns()
        call()
        times.append((time.perf_counter_ns() - started) / 1000)
    return times


def _on_card(call: Callable[[], object]) -> list[float]:
    call()  # Triton has tuned by now; nothing that is lazy may be left for the capture
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
        call()
    ballast = torch.zeros(_FLUSH_BYTES // 4, dtype=torch.float32, device="cuda")
    ballast.sum()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(2 * (_WARM_UPS + _REPEATS))]
    spans = list(zip(marks[::2], marks[1::2]))
    torch.cuda.synchronize()
    time.sleep(_REST_SECONDS)
    for before, after in spans:
        ballast.sum()  # a write would leave dirty lines for the call to evict
        before.record()
        captured.replay()
        after.record()
    torch.cuda.synchronize()
    return [1000 * before.elapsed_time(after) for before, after in spans[_WARM_UPS:]]
