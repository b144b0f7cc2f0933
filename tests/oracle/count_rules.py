"""Counts the rules that fxlens loads from each file of some folders, natively and through Python.

    python tests/oracle/count_rules.py build/bin/fxlens [--preload MODULE] [FOLDER_OR_FILE...]

Without a folder, it takes torch/_inductor/fx_passes. For vLLM, name its compilation/passes/fusion.
A file with no rule either way is listed only if it cannot be loaded. The loader of `match --python`
runs in a fork of this process for each file, which saves importing PyTorch each time.
"""

import argparse
import importlib
import json
import multiprocessing
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "app/python"))

import torch
from fxlens._serve import _registering

GRAPH = 'def forward(self, x: "f32[2]"):\n    return (x,)\n'


def natively(program, file):
    """Each rule and pattern that loads misses at an input. None if the file does not parse."""
    command = [program, "match", "-", "--patterns", file, "--why", "x", "--json"]
    result = subprocess.run(command, input=GRAPH, capture_output=True, text=True)
    if result.returncode == 0:
        return len(json.loads(result.stdout)["failures"])
    return 0 if "with --python" in result.stderr else None


def through_python(file):
    """The count, and why any rules are left out."""
    try:
        rules = _registering.load(str(file), None, None)
    except Exception as error:
        return 0, [repr(error)]
    entries = {(id(s), id(e)) for s in rules.sets for listed in s.entries.values() for e in listed}
    errors = [f"{r['exception']}: {r['message']}" for r in rules.remarks if r["type"] == "error"]
    return len(entries) + len(rules.patterns), errors


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program")
    parser.add_argument("places", nargs="*", type=Path)
    parser.add_argument("--preload", action="append", default=[], help="a module to import first")
    options = parser.parse_intermixed_args()
    for name in ["torch._inductor.fx_passes.post_grad", *options.preload]:
        importlib.import_module(name)
    places = options.places or [Path(torch.__file__).parent / "_inductor/fx_passes"]
    files = [f for place in places for f in (sorted(place.glob("*.py")) or [place])]

    print(
        "| File | Natively | Through Python | Left out in Python |\n|---|--:|--:|---|", flush=True
    )
    rows = []
    for file in files:
        native = natively(options.program, file)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            python, causes = pool.apply(through_python, [file])
        rows.append((native, python))
        if native != 0 or python or causes:
            shown = "does not parse" if native is None else native
            print(f"| `{file.name}` | {shown} | {python} | {'; '.join(causes)} |", flush=True)
    parsed = [native for native, _ in rows if native is not None]
    print(f"| {len(parsed)} of {len(rows)} parse | {sum(parsed)} | {sum(p for _, p in rows)} | |")
    return len(parsed) < len(rows)


if __name__ == "__main__":
    sys.exit(main())
