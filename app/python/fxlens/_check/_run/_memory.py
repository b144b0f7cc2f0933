"""Asks before taking much memory. Running out could end the program, and not just the check."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor

_NEGLIGIBLE_BYTES = 64 << 20


def _available(device: torch.device) -> float:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return float(torch.cuda.mem_get_info(device)[0] + cached)
    info = Path("/proc/meminfo")
    found = re.search(r"MemAvailable: *(\d+)", info.read_text()) if info.exists() else None
    return int(found[1]) * 1024 if found and device.type == "cpu" else float("inf")


def require_room(tensors: Iterable[Tensor], copies: float) -> None:
    """For so many copies of their storages, with as much again left over."""
    sizes: dict[torch.device, dict[int, int]] = {}
    for tensor in tensors:
        storage = tensor.untyped_storage()
        sizes.setdefault(tensor.device, {})[storage._cdata] = storage.nbytes()
    for device, of_storages in sizes.items():
        needed = copies * sum(of_storages.values())
        if needed > _NEGLIGIBLE_BYTES and 2 * needed > _available(device):
            raise MemoryError
