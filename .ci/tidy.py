#!/usr/bin/env python3
"""Runs clang-tidy on each source of a finished build, unless it passed with the same inputs before.

tidy.py [PATH...]     only sources in or below these paths
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
TIDY = "clang-tidy-19"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "fxlens", "tidy")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def inputs_by_source() -> dict[Path, list[Path]]:
    """What the compiler read for each source, as Ninja recorded it. The source comes first."""
    inputs = {}
    for record in output_of("ninja", "-C", BUILD, "--quiet", "-t", "deps").split("\n\n"):
        paths = [absolute(line.strip()) for line in record.strip().splitlines()[1:]]
        if paths:
            inputs[paths[0]] = paths
    return inputs


@functools.cache
def absolute(path: str) -> Path:
    return (BUILD / path).resolve()


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def flags_of(command: str) -> list[str]:
    """Without the compiler, its files, and GCC's precompiled headers, which clang cannot read."""
    plain = re.sub(r" -Winvalid-pch| -Werror| -include \S+cmake_pch\.hxx| -o .*", "", command)
    return shlex.split(plain)[1:]


def key_of(version: str, flags: list[str], inputs: list[Path]) -> str:
    """The same in every checkout."""
    ours = [path for path in inputs if not path.is_relative_to(BUILD)]
    digests = [digest_of(path) for path in [ROOT / ".clang-tidy", *ours]]
    settings = version + " ".join(flags).replace(str(ROOT), "")
    return hashlib.sha256(settings.encode() + b"".join(digests)).hexdigest()


def passes(source: Path, flags: list[str], key: str) -> bool:
    command = [TIDY, "--quiet", str(source), "--", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        (PASSED / key).touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    wanted = [Path(path).resolve() for path in sys.argv[1:]] or [ROOT]
    version, inputs = output_of(TIDY, "--version").splitlines()[0], inputs_by_source()
    keys, flags = {}, {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.is_relative_to(BUILD) or not any(map(source.is_relative_to, wanted)):
            continue
        if source not in inputs:
            sys.exit(f"{source} has not been built: run ./dev build first")
        flags[source] = flags_of(entry["command"])
        keys[source] = key_of(version, flags[source], inputs[source])
    PASSED.mkdir(parents=True, exist_ok=True)
    stale = {source: key for source, key in keys.items() if not (PASSED / key).exists()}
    print(f"clang-tidy: {len(stale)} of {len(keys)} sources have changed inputs", flush=True)
    with ThreadPoolExecutor(int(os.environ.get("FXLENS_JOBS", os.cpu_count() or 1))) as pool:
        results = list(pool.map(lambda each: passes(each, flags[each], stale[each]), stale))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
