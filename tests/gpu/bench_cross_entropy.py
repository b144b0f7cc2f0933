"""Times a language model's head and its cross-entropy, with and without fxlens.backend.

Needs a GPU and torch:

    FXLENS_GPU=build/bin/fxlens-gpu python tests/gpu/bench_cross_entropy.py [M N K]
"""

import functools
import statistics
import sys
import time
from pathlib import Path

import torch
import torch.nn.functional as F

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "app/python"))
import fxlens  # noqa: E402

ROUNDS, REST_S, IGNORED = 9, 0.2, -100


def loss(x, weight, targets):
    return F.cross_entropy(F.linear(x, weight).float(), targets, ignore_index=IGNORED)


def exact_loss(x, weight, targets):
    """In float32, and a few rows at a time."""
    wide = weight.float()
    total = sum(
        F.cross_entropy(F.linear(rows.float(), wide), own, reduction="sum")
        for rows, own in zip(x.split(1024), targets.split(1024), strict=True)
    )
    return (total / (targets != IGNORED).sum()).item()


def microseconds(call):
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    time.sleep(REST_S)
    call()
    start.record()
    call()
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop) * 1e3


def extra_bytes(call):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return torch.cuda.max_memory_allocated() - before


@torch.no_grad()
def main():
    tokens, vocabulary, width = map(int, sys.argv[1:]) if sys.argv[1:] else (8192, 128256, 4096)
    torch.manual_seed(0)
    x = torch.randn(tokens, width, device="cuda", dtype=torch.bfloat16)
    weight = torch.randn(vocabulary, width, device="cuda", dtype=torch.bfloat16) * 3 / width**0.5
    targets = torch.randint(vocabulary, (tokens,), device="cuda")
    targets[::17] = IGNORED
    calls = {
        name: functools.partial(torch.compile(loss, backend=backend), x, weight, targets)
        for name, backend in {"torch.compile": "inductor", "fxlens.backend": fxlens.backend}.items()
    }
    exact = exact_loss(x, weight, targets)
    errors = [abs(call().item() / exact - 1) for call in calls.values()]
    memory = [extra_bytes(call) for call in calls.values()]
    rounds = [[microseconds(call) for call in calls.values()] for _ in range(ROUNDS)]
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{f'{tokens} x {vocabulary} x {width}':24}{'us':>8}{'range':>16}{'extra MB':>10}  error")
    for name, times, extra, error in zip(
        calls, zip(*rounds, strict=True), memory, errors, strict=True
    ):
        spread = f"{min(times):.0f} to {max(times):.0f}"
        print(
            f"{name:24}{statistics.median(times):8.0f}{spread:>16}{extra / 1e6:10.1f}  {error:.0e}"
        )
    return int(not errors[1] < 1e-4)


if __name__ == "__main__":
    sys.exit(main())
