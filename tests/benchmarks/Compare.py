"""Compares two builds of fxlens-bench, and fails if one benchmark is more than 10% slower.

python tests/benchmarks/Compare.py OLD NEW [--filter REGEX] [--rounds 9]

The two take turns, and the least CPU time of each counts, as other work only ever adds to it. Both
get this environment, so FXLENS_BENCH_GRAPH and FXLENS_RECORDING choose their inputs.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict

LIMIT = 1.10


def times_of(program, chosen):
    """The name, with its unit, and the CPU time of each run."""
    flags = [f"--benchmark_filter={chosen}", "--benchmark_min_time=0.02", "--benchmark_format=json"]
    done = subprocess.run([program, *flags], capture_output=True, check=True)
    for run in json.loads(done.stdout)["benchmarks"]:
        if run["run_type"] == "iteration" and not run.get("error_occurred"):
            is_first = run["repetitions"] > 1 and run["repetition_index"] == 0
            yield f"{run['name']}{', first' * is_first} ({run['time_unit']})", run["cpu_time"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs=2)
    parser.add_argument("--filter", default="-scaling", help="as Google Benchmark takes it")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    times = defaultdict(lambda: ([], []))
    for _ in range(options.rounds):
        for side, program in enumerate(options.programs):
            for name, time in times_of(program, options.filter):
                times[name][side].append(time)
    least = {name: [*map(min, both)] for name, both in times.items() if all(both)}
    for name, (old, new) in least.items():
        print(f"{name:64} {old:9.3f} {new:9.3f} {new / old:5.2f}")
    return 0 if least and all(new <= LIMIT * old for old, new in least.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
