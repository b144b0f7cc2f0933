"""Counts the rules that fxlens loads from each file of some folders, natively and through Python.

    python tests/oracle/count_rules.py build/bin/fxlens [--python PYTHON] [FOLDER_OR_FILE...]

Without a folder, it takes torch/_inductor/fx_passes of that Python. For vLLM, name its
compilation/passes/fusion. A file with no rule either way is listed only if it cannot be read.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

GRAPH = 'def forward(self, x: "f32[2]"):\n    return (x,)\n'
INDUCTOR = "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"


def loaded(program, file, *flags):
    """How many rules and patterns load, as each one misses at an input, and the messages."""
    command = [program, "match", "-", "--patterns", file, "--why", "x", "--json", *flags]
    result = subprocess.run(command, input=GRAPH, capture_output=True, text=True)
    if result.returncode not in (0, 2):
        sys.exit(f"{file}: fxlens ended with {result.returncode}")
    count = len(json.loads(result.stdout)["failures"]) if result.returncode == 0 else 0
    return count, result.returncode, result.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program")
    parser.add_argument("places", nargs="*", type=Path)
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_intermixed_args()
    if not options.places:
        torch = subprocess.check_output([*shlex.split(options.python), "-c", INDUCTOR], text=True)
        options.places = [Path(torch.strip()) / "_inductor/fx_passes"]
    files = [f for p in options.places for f in (sorted(p.glob("*.py")) if p.is_dir() else [p])]

    print("| File | Natively | Through Python | Why Python left rules out |\n|---|--:|--:|---|")
    natively = through_python = unparsed = 0
    for file in files:
        native, status, messages = loaded(options.program, file)
        if status == 2 and "--python" not in messages:
            unparsed += 1
            print(f"| `{file.name}` | does not parse | | {messages.strip()} |")
            continue
        python, _, messages = loaded(options.program, file, "--python", options.python)
        causes = [line.split(": ", 1)[1] for line in messages.splitlines() if "Error: " in line]
        if native or python or causes:
            print(f"| `{file.name}` | {native} | {python} | {'; '.join(causes)} |", flush=True)
        natively, through_python = natively + native, through_python + python
    print(f"| {len(files) - unparsed} of {len(files)} parse | {natively} | {through_python} | |")
    return 1 if unparsed else 0


if __name__ == "__main__":
    sys.exit(main())
