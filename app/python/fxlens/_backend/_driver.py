"""Launches a cubin through the CUDA driver, as its description from `fxlens-gpu` says."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence
from ctypes import byref, c_uint, c_uint64, c_void_p
from typing import Any

# From cuda.h.
_MAX_DYNAMIC_SHARED_BYTES = 8
_UINT16, _NO_INTERLEAVE, _SWIZZLE_128B, _PROMOTE_128B, _PROMOTE_256B, _NO_FILL = 1, 0, 3, 2, 3, 0
_MAP_BYTES, _MAP_ALIGNMENT = 128, 64

#: PyTorch's allocator hands out the same few addresses again and again.
_KEPT_PARAMETERS = 256


@functools.cache
def _cuda() -> ctypes.CDLL:
    cuda = ctypes.CDLL("libcuda.so.1")
    cuda.cuLaunchKernel.argtypes = [c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p]
    return cuda


def _check(status: int, function: str) -> None:
    if status:
        text = ctypes.c_char_p()
        _cuda().cuGetErrorString(status, byref(text))
        raise RuntimeError(f"fxlens: {function} failed: {(text.value or b'').decode()} ({status})")


def _call(function: str, *arguments: Any) -> None:
    _check(getattr(_cuda(), function)(*arguments), function)


def _encode_map(to: int, boxes: dict[str, Any], address: int, rows: int) -> None:
    sizes = (c_uint64 * 3)(*(rows if size is None else size for size in boxes["sizes"]))
    _call(
        "cuTensorMapEncodeTiled",
        *(c_void_p(to), _UINT16, 3, c_void_p(address), sizes),
        (c_uint64 * 2)(*boxes["byte_strides"]),
        (c_uint * 3)(64, boxes["lines"], 1),
        (c_uint * 3)(1, 1, 1),
        *(_NO_INTERLEAVE, _SWIZZLE_128B, _PROMOTE_256B if boxes["wide"] else _PROMOTE_128B),
        _NO_FILL,
    )


class _Parameters:
    """The bytes of a kernel's parameters. They never change, so threads can share them."""

    def __init__(
        self, layout: list[list[Any]], addresses: Sequence[int], sizes: Sequence[int]
    ) -> None:
        fields = sum(map(len, layout))
        self._memory = ctypes.create_string_buffer(fields * _MAP_BYTES + _MAP_ALIGNMENT)
        at = -ctypes.addressof(self._memory) // _MAP_ALIGNMENT * -_MAP_ALIGNMENT
        self.pointers = (c_void_p * len(layout))()
        for index, parameter in enumerate(layout):
            self.pointers[index] = at
            for field in parameter:
                if isinstance(field, dict) and "map" in field:
                    if boxes := field["map"]:
                        _encode_map(at, boxes, addresses[boxes["tensor"]], sizes[-1])
                    at += _MAP_BYTES
                    continue
                if isinstance(field, dict):
                    field = sizes[field["size"]] if "size" in field else addresses[field["tensor"]]
                c_uint64.from_address(at).value = field
                at += 8


class Launcher:
    """One kernel on one device. It only enqueues, so a CUDA graph can capture it."""

    def __init__(self, launch: dict[str, Any], image: bytes, device: int) -> None:
        self._layout = launch["parameters"]
        self._shape = (launch["blocks"], 1, 1, launch["threads"], 1, 1, launch["shared_bytes"])
        self._known: dict[tuple[int, ...], _Parameters] = {}
        self._context, self._function, module = c_void_p(), c_void_p(), c_void_p()
        handle = ctypes.c_int()
        _call("cuDeviceGet", byref(handle), device)
        _call("cuDevicePrimaryCtxRetain", byref(self._context), handle)
        _call("cuCtxPushCurrent_v2", self._context)
        try:
            _call("cuModuleLoadData", byref(module), image)
            _call("cuModuleGetFunction", byref(self._function), module, b"fused_gemm")
            _call("cuFuncSetAttribute", self._function, _MAX_DYNAMIC_SHARED_BYTES, self._shape[-1])
        finally:
            _call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def __call__(self, addresses: Sequence[int], sizes: Sequence[int], stream: int) -> None:
        cuda, current = _cuda(), c_void_p()
        cuda.cuCtxGetCurrent(byref(current))
        # Autograd's thread has no context until it has run a kernel of PyTorch's.
        if current.value != self._context.value:
            _call("cuCtxPushCurrent_v2", self._context)
            try:
                return self(addresses, sizes, stream)
            finally:
                _call("cuCtxPopCurrent_v2", byref(current))
        key = (*addresses, *sizes)
        parameters = self._known.get(key)
        if parameters is None:
            if len(self._known) >= _KEPT_PARAMETERS:
                self._known.clear()
            parameters = self._known[key] = _Parameters(self._layout, addresses, sizes)
        status = cuda.cuLaunchKernel(
            self._function, *self._shape, stream, parameters.pointers, None
        )
        return _check(status, "cuLaunchKernel")
