"""`torch.ops.fxlens.gemm`, which runs one fused kernel. Its results are contiguous matrices.

`kernel` is a file of the store. The kernel reads each of `tensors` from its byte offset on, with
the strides that the tensor had when the graph was compiled. The last of `sizes` is M.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from typing import Any

import torch
from torch._C._dynamo.guards import _empty_strided_cuda
from torch._inductor import ir, lowering
from torch._inductor.select_algorithm import extern_kernels
from torch._inductor.utils import clone_preserve_strides
from torch._inductor.virtualized import V

from . import _store
from ._driver import KEPT_LAUNCHES, Launcher

_ALIGNMENT = 16

_address_of = torch.Tensor.data_ptr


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
        self._prepared: dict[tuple[int, ...], Callable[[], None]] = {}

    def allocate(self, like: Any, rows: Any) -> list[Any]:
        rows = self._batch * rows
        return [
            like.new_empty((rows if height == 1 else rows // height, columns), dtype=dtype)
            for height, columns, dtype in self._results
        ]

    def run(self, tensors: list[Any], offsets: list[int], sizes: list[int]) -> list[Any]:
        """The tensors' device must be the current one. Each microsecond here counts."""
        rows = self._batch * sizes[-1]
        results = [
            _empty_strided_cuda((rows // height, columns), (columns, 1), dtype)
            for height, columns, dtype in self._results
        ]
        device = tensors[0].get_device()
        stream = torch._C._cuda_getCurrentRawStream(device)
        key = (*map(_address_of, tensors + results), *offsets, *sizes, stream)
        launch = self._prepared.get(key)
        if launch is None:
            if rows == 0:
                return results
            if any(_address_of(each) % _ALIGNMENT for each in tensors):
                return self.run(list(map(_aligned, tensors)), offsets, sizes)
            addresses = [_address_of(each) + offset for each, offset in zip(tensors, offsets)]
            addresses += map(_address_of, results)
            if device not in self._launchers:
                self._launchers[device] = Launcher(self.description["launch"], self._image, device)
            if len(self._prepared) >= KEPT_LAUNCHES:
                self._prepared.clear()
            launch = self._prepared[key] = self._launchers[device].prepare(addresses, sizes, stream)
        launch()
        return results


def _aligned(tensor: Any) -> Any:
    """A parameter may be a slice of another."""
    return clone_preserve_strides(tensor) if _address_of(tensor) % _ALIGNMENT else tensor


kernel_named = functools.cache(Kernel)


def _run(kernel: str, tensors: list[Any], offsets: list[int], sizes: list[int]) -> list[Any]:
    return kernel_named(kernel).run(tensors, offsets, sizes)


def _run_on_its_device(kernel: str, tensors: list[Any], *arguments: list[int]) -> list[Any]:
    with torch.cuda.device_of(tensors[0]):
        return _run(kernel, tensors, *arguments)


def _fake(kernel: str, tensors: list[Any], offsets: list[int], sizes: list[Any]) -> list[Any]:
    return kernel_named(kernel).allocate(tensors[0], sizes[-1])


_library = torch.library.Library("fxlens", "DEF")
_library.define(
    "gemm(str kernel, Tensor[] tensors, int[] offsets, SymInt[] sizes) -> Tensor[]",
    tags=(torch.Tag.needs_exact_strides,),
)
_library.impl("gemm", _run_on_its_device, "CompositeExplicitAutograd")
torch.library.register_fake("fxlens::gemm", _fake, lib=_library)
GEMM = torch.ops.fxlens.gemm.default


class _ExternCall(ir.FallbackKernel):
    """Inductor's code calls the kernel as it calls `mm`, without the dispatcher, which would cost
    more than the launch. Its wrappers in C++ and FX can call only the operator."""

    def set_python_kernel_name(self, name: str | None) -> None:
        needs_operator = V.graph.cpp_wrapper or getattr(V.graph, "fx_wrapper", False)
        super().set_python_kernel_name(name if needs_operator else "extern_kernels.fxlens_gemm")


@lowering.register_lowering(GEMM, type_promotion_kind=None)
def _lower(*args: Any, **kwargs: Any) -> list[Any]:
    return [ir.TensorBox.create(each) for each in _ExternCall.create(GEMM, *args, **kwargs)]


extern_kernels.fxlens_gemm = _run
lowering.add_needs_realized_inputs(GEMM)
lowering.add_layout_constraint(GEMM, lowering.constrain_to_fake_tensors)
