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
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
TIDY = "clang-tidy-19"
CLANG = "clang++-19"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "fxlens", "tidy")
PLUGIN = ROOT / ".ci" / "OwnCodeOnly.cpp"
HEADER_SET = re.compile(r" -include (\S+cmake_pch\.hxx)")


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
    plain = re.sub(r" -Winvalid-pch| -Werror| -x c\+\+-header| -o .*", "", command)
    return shlex.split(HEADER_SET.sub("", plain))[1:]


def header_set_of(command: str) -> str:
    found = HEADER_SET.search(command)
    return found[1] if found else ""


def precompiled(command: str, folder: Path) -> list[str]:
    """Makes clang's own copy of the headers that `command` precompiles, and gives its flags."""
    header = Path(header_set_of(command))
    made = str(folder / f"{header.parent.stem}.pch")
    options = ["-fpch-instantiate-templates", "-x", "c++-header"]
    output_of(CLANG, *flags_of(command), *options, header, "-o", made)
    return ["-include-pch", made]


def built_plugin(version: str) -> Path:
    made = PASSED / (hashlib.sha256(version.encode() + PLUGIN.read_bytes()).hexdigest() + ".so")
    if not made.exists():
        headers = output_of("llvm-config-19", "--includedir").strip()
        output_of(CLANG, "-shared", "-fPIC", "-isystem", headers, PLUGIN, "-o", made)
    return made


def key_of(version: str, flags: list[str], inputs: list[Path]) -> str:
    """The same in every checkout."""
    ours = [path for path in inputs if not path.is_relative_to(BUILD)]
    digests = [digest_of(path) for path in [ROOT / ".clang-tidy", *ours]]
    settings = version + " ".join(flags).replace(str(ROOT), "")
    return hashlib.sha256(settings.encode() + b"".join(digests)).hexdigest()


def passes(command: list[str], key: str) -> bool:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        (PASSED / key).touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    wanted = [Path(path).resolve() for path in sys.argv[1:]] or [ROOT]
    version, inputs = output_of(TIDY, "--version").splitlines()[0], inputs_by_source()
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    keys = {}
    for source, command in commands.items():
        if source.is_relative_to(BUILD) or not any(map(source.is_relative_to, wanted)):
            continue
        if source not in inputs:
            sys.exit(f"{source} has not been built: run ./dev build first")
        keys[source] = key_of(version, flags_of(command), inputs[source])
    PASSED.mkdir(parents=True, exist_ok=True)
    stale = [source for source, key in keys.items() if not (PASSED / key).exists()]
    print(f"clang-tidy: {len(stale)} of {len(keys)} sources have changed inputs", flush=True)

    jobs = int(os.environ.get("FXLENS_JOBS", os.cpu_count() or 1))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        plugin = pool.submit(built_plugin, version)
        needed = {header_set_of(commands[source]) for source in stale}
        header_sets = {
            header_set_of(command): pool.submit(precompiled, command, Path(folder))
            for command in commands.values()
            if " -x c++-header " in command and header_set_of(command) in needed
        }

        def check(source: Path) -> bool:
            header_set = header_sets.get(header_set_of(commands[source]))
            flags = flags_of(commands[source]) + (header_set.result() if header_set else [])
            tidy = [TIDY, "--quiet", f"--load={plugin.result()}"]
            return passes([*tidy, str(source), "--", *flags], keys[source])

        return 0 if all(list(pool.map(check, stale))) else 1


if __name__ == "__main__":
    sys.exit(main())
