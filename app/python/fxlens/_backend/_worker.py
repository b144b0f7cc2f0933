"""Finds and runs `fxlens-gpu`."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch

from .._programs import find_program

_PATIENCE_S = 600


class WorkerError(Exception):
    """Its text is a clause."""


def find_worker() -> Path:
    try:
        return find_program("fxlens-gpu", "FXLENS_GPU")
    except FileNotFoundError as error:
        raise WorkerError(str(error)) from None


def _environment(device: Any) -> dict[str, str]:
    """The worker sees only the graph's card, and finds the CUDA that PyTorch came with."""
    wheels = sorted(Path(torch.__file__).parents[1].glob("nvidia/*/lib"))
    paths = filter(None, [os.environ.get("LD_LIBRARY_PATH"), *map(str, wheels)])
    environment = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(paths)}
    if device.type == "cuda":
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        card = visible.split(",")[device.index] if visible else str(device.index)
        environment["CUDA_VISIBLE_DEVICES"] = card.strip()
    return environment


def ask_worker(
    worker: Path,
    graph: str,
    sizes: dict[str, int],
    device: Any,
    folder: Path,
    skipped: Collection[str],
) -> Any:
    command = [str(worker), "fuse", "-", "--device", str(device), "--store", str(folder)]
    if skipped:
        command += ["--skip", ",".join(skipped)]
    if sizes:
        command += ["--sizes", ",".join(f"{name}={size}" for name, size in sizes.items())]
    try:
        done = subprocess.run(
            command,
            input=graph.encode(),
            capture_output=True,
            env=_environment(device),
            timeout=_PATIENCE_S,
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise WorkerError(said or f"{worker} ended with status {done.returncode}")
        return json.loads(done.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise WorkerError(f"{worker} gave no answer: {error}") from error
