"""`torch.ops.fxlens.gemm`, which runs one fused kernel. Its results are contiguous matrices.

`kernel` is a file of the store. The kernel reads each of `tensors` from its byte offset on, with
the strides that the tensor had when the graph was compiled. The last of `sizes` is M.
"""

from __future__ import annotations

import functools
import json
from typing import Any

import torch
from torch._inductor.utils import clone_preserve_strides

from . import _store
from ._driver import Launcher

_ALIGNMENT = 16


class Kernel:
    def __init__(self, name: str) -> None:
        file = _store.root() / name
        try:
            head, _, self._image = file.read_bytes().partition(b"\n")
            self.description = json.loads(head)
            if self.description["image_bytes"] != len(self._image):
                raise ValueError("it is cut off")
        except (OSError, ValueError) as error:
            _store.start_generation()
            raise RuntimeError(f"fxlens: cannot read {file} ({error}); compile again") from error
        launch = self.description["launch"]
        self._batch = launch["batch"]
        self._results = [
            (result["height"], result["columns"], getattr(torch, result["dtype"]))
            for result in launch["results"]
        ]
        self._launchers: dict[int, Launcher] = {}

    def allocate(self, like: Any, rows: Any) -> list[Any]:
        rows = self._batch * rows
        return [
            like.new_empty((rows if height == 1 else rows // height, columns), dtype=dtype)
            for height, columns, dtype in self._results
        ]

    def run(self, tensors: list[Any], offsets: list[int], sizes: list[int]) -> list[Any]:
        results = self.allocate(tensors[0], sizes[-1])
        if sizes[-1] == 0:
            return results
        addresses = []
        for index, tensor in enumerate(tensors):
            if (address := tensor.data_ptr()) % _ALIGNMENT:  # a parameter may be a slice of another
                tensors[index] = clone_preserve_strides(tensor)
                address = tensors[index].data_ptr()
            addresses.append(address + offsets[index])
        addresses += [result.data_ptr() for result in results]
        device = tensors[0].get_device()
        launcher = self._launchers.get(device)
        if launcher is None:
            launcher = Launcher(self.description["launch"], self._image, device)
            self._launchers[device] = launcher
        launcher(addresses, sizes, torch._C._cuda_getCurrentRawStream(device))
        return results


kernel_named = functools.cache(Kernel)


def _run(kernel: str, tensors: list[Any], offsets: list[int], sizes: list[int]) -> list[Any]:
    return kernel_named(kernel).run(tensors, offsets, sizes)


def _fake(kernel: str, tensors: list[Any], offsets: list[int], sizes: list[Any]) -> list[Any]:
    return kernel_named(kernel).allocate(tensors[0], sizes[-1])


# The bare library costs several microseconds less for each call than `torch.library.custom_op`.
_library = torch.library.Library("fxlens", "DEF")
_library.define(
    "gemm(str kernel, Tensor[] tensors, int[] offsets, SymInt[] sizes) -> Tensor[]",
    tags=(torch.Tag.needs_exact_strides,),
)
_library.impl("gemm", _run, "CompositeExplicitAutograd")
torch.library.register_fake("fxlens::gemm", _fake, lib=_library)
GEMM = torch.ops.fxlens.gemm.default
