"""Times a training compile of a 32-layer decoder plain, recorded and checked, in CPU seconds.

python tests/benchmarks/Recording.py OUT.fxlens [--layers 32] [--rounds 1] [--fxlens PROGRAM]
    [--kernels]

The clock covers Dynamo, AOTAutograd and all of Inductor's passes, forward and backward. It leaves
out imports, lowering and code generation, which only make the ratios smaller, unless `--kernels`
is given. The C++ compiler's time never counts.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET_RATIO, TARGET_CHECK_RATIO, TARGET_OPENING_SECONDS = 1.35, 2.0, 1.0


def compile_once(layers, kernels):
    sys.path.insert(0, str(ROOT / "tests/app/python"))
    import torch
    import torch._inductor.compile_fx
    import torch.nn.functional as F
    from support import compiled
    from torch import nn

    width, heads, length = 64, 4, 16

    class Norm(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(width))

        def forward(self, x):
            return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))

    def rotate(x, cos, sin):
        first, second = x[..., : x.shape[-1] // 2], x[..., x.shape[-1] // 2 :]
        return x * cos + torch.cat((-second, first), -1) * sin

    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = Norm(), Norm()
            self.q, self.k, self.v, self.out = (nn.Linear(width, width, False) for _ in range(4))
            self.gate, self.up = (nn.Linear(width, 2 * width, False) for _ in range(2))
            self.down = nn.Linear(2 * width, width, False)

        def forward(self, x, cos, sin, mask):
            normed = self.first(x)
            q, k, v = (
                each(normed).view(2, length, heads, -1).transpose(1, 2)
                for each in (self.q, self.k, self.v)
            )
            scores = rotate(q, cos, sin) @ rotate(k, cos, sin).transpose(2, 3) * 0.25 + mask
            x = x + self.out((scores.softmax(-1) @ v).transpose(1, 2).reshape(x.shape))
            normed = self.second(x)
            return x + self.down(F.silu(self.gate(normed)) * self.up(normed))

    stack = nn.ModuleList(Layer() for _ in range(layers))

    def model(x, *tables):
        for layer in stack:
            x = layer(x, *tables)
        return x.sum()

    tables = [torch.randn(length, width // heads) for _ in range(2)] + [torch.randn(length, length)]
    start = time.process_time()
    (torch.compile if kernels else compiled)(model)(
        torch.randn(2, length, width), *tables
    ).backward()
    print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


def costs_of(*commands):
    """Seconds and bytes. They run side by side, so that a busy machine slows all alike."""
    running = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    return [tuple(map(float, process.communicate()[0].split()[-2:])) for process in running]


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("output", nargs="?")
    parser.add_argument("--layers", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument(
        "--fxlens", help="the program, to time how long the recording takes to open"
    )
    parser.add_argument("--kernels", action="store_true", help="generate and run Inductor's code")
    options = parser.parse_args()
    if options.output is None:
        return compile_once(options.layers, options.kernels)

    plain = [sys.executable, __file__, "--layers", str(options.layers)] + [
        "--kernels"
    ] * options.kernels
    recorder = [sys.executable, ROOT / "app/python/fxlens", "record", "-o"]
    checked_output = Path(options.output).with_suffix(".checked.fxlens")
    ratios, check_ratios = [], []
    for _ in range(options.rounds):
        (without, _), (recorded, memory), (checked, checked_memory) = costs_of(
            plain,
            [*recorder, options.output, "--", *plain],
            [*recorder, checked_output, "--check", "--", *plain],
        )
        ratios.append(recorded / without)
        print(f"unrecorded {without:.1f} s, recorded {recorded:.1f} s: {ratios[-1]:.2f} times")
        check_ratios.append(max(checked / recorded, checked_memory / memory))
        print(
            f"checked {checked:.1f} s: {checked / recorded:.2f} times the recorded run; "
            f"peak {checked_memory / 1e6:.0f} MB: {checked_memory / memory:.2f} times"
        )
    sizes = [Path(each).stat().st_size / 1e6 for each in (options.output, checked_output)]
    print(f"{sizes[0]:.1f} MB, and {sizes[1]:.1f} MB with the check")
    met = statistics.median(ratios) <= TARGET_RATIO
    met = met and statistics.median(check_ratios) <= TARGET_CHECK_RATIO
    if options.fxlens:
        before = children_seconds()
        subprocess.run(
            [options.fxlens, "steps", options.output, "--json"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        opening = children_seconds() - before
        print(f"opened, replayed and listed in {opening:.2f} s")
        met = met and opening <= TARGET_OPENING_SECONDS
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
