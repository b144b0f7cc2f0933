"""Launches a cubin through the CUDA driver, as its description from `fxlens-gpu` says."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import struct
from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_uint, c_uint64, c_void_p
from typing import Any

# From cuda.h.
_MAX_DYNAMIC_SHARED_BYTES = 8
_UINT16, _NO_INTERLEAVE, _SWIZZLE_128B, _PROMOTE_128B, _PROMOTE_256B, _NO_FILL = 1, 0, 3, 2, 3, 0
_MAP_BYTES, _MAP_ALIGNMENT = 128, 64

#: For each kernel. PyTorch's allocator hands out the same few addresses again and again.
KEPT_LAUNCHES = 1024

_word = struct.Struct("q").pack


@functools.cache
def _cuda() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _check(status: int, function: str) -> None:
    if status:
        text = ctypes.c_char_p()
        _cuda().cuGetErrorString(status, byref(text))
        raise RuntimeError(f"fxlens: {function} failed: {(text.value or b'').decode()} ({status})")


def _call(function: str, *arguments: Any) -> None:
    _check(getattr(_cuda(), function)(*arguments), function)


def _map_encoder(boxes: dict[str, Any]) -> Callable[[int, int], bytes]:
    """From a tensor's address and M to its tensor map. A weight keeps its map from call to call."""
    fixed = (
        (c_uint64 * 2)(*boxes["byte_strides"]),
        (c_uint * 3)(64, boxes["lines"], 1),
        (c_uint * 3)(1, 1, 1),
        *(_NO_INTERLEAVE, _SWIZZLE_128B, _PROMOTE_256B if boxes["wide"] else _PROMOTE_128B),
        _NO_FILL,
    )

    @functools.lru_cache(KEPT_LAUNCHES)
    def encode(address: int, rows: int) -> bytes:
        memory = ctypes.create_string_buffer(_MAP_BYTES + _MAP_ALIGNMENT)
        start = -ctypes.addressof(memory) % _MAP_ALIGNMENT
        sizes = (c_uint64 * 3)(*(rows if size is None else size for size in boxes["sizes"]))
        to = byref(memory, start)
        _call("cuTensorMapEncodeTiled", to, _UINT16, 3, c_void_p(address), sizes, *fixed)
        return memory.raw[start : start + _MAP_BYTES]

    return encode


def _field_encoder(field: Any) -> Callable[[Sequence[int], Sequence[int]], bytes]:
    """From the tensors' addresses and the sizes to the bytes of one field of a parameter."""
    if not isinstance(field, dict):
        return lambda addresses, sizes: _word(field)
    if "size" in field:
        return lambda addresses, sizes: _word(sizes[field["size"]])
    if "tensor" in field:
        return lambda addresses, sizes: _word(addresses[field["tensor"]])
    if boxes := field["map"]:
        encode = _map_encoder(boxes)
        return lambda addresses, sizes: encode(addresses[boxes["tensor"]], sizes[-1])
    return lambda addresses, sizes: bytes(_MAP_BYTES)


class Launcher:
    """One kernel on one device. It only enqueues, so a CUDA graph can capture it."""

    def __init__(self, launch: dict[str, Any], image: bytes, device: int) -> None:
        self._layout = [list(map(_field_encoder, fields)) for fields in launch["parameters"]]
        self._shape = (launch["blocks"], 1, 1, launch["threads"], 1, 1, launch["shared_bytes"])
        self._context, self._function, module = c_void_p(), c_void_p(), c_void_p()
        handle = ctypes.c_int()
        _call("cuDeviceGet", byref(handle), device)
        _call("cuDevicePrimaryCtxRetain", byref(self._context), handle)
        with self._in_context():
            _call("cuModuleLoadData", byref(module), image)
            _call("cuModuleGetFunction", byref(self._function), module, b"fused_gemm")
            _call("cuFuncSetAttribute", self._function, _MAX_DYNAMIC_SHARED_BYTES, self._shape[-1])
            self._passes = []
            for each in launch["passes"]:
                function = c_void_p()
                _call("cuModuleGetFunction", byref(function), module, each["kernel"].encode())
                self._passes.append((function, each["blocks"], 1, 1, each["threads"], 1, 1, 0))

    @contextlib.contextmanager
    def _in_context(self) -> Iterator[None]:
        _call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            _call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def prepare(
        self, addresses: Sequence[int], sizes: Sequence[int], stream: int
    ) -> Callable[[], None]:
        """A launch that can be made any number of times, from any thread."""
        with self._in_context():
            parameters = [
                b"".join([encode(addresses, sizes) for encode in fields]) for fields in self._layout
            ]
        pointers = (ctypes.c_char_p * len(parameters))(*parameters)
        arguments = (self._function, *self._shape, c_void_p(stream), pointers, None)
        # A pass takes no stored product, and the same tensors.
        shared = (ctypes.c_char_p * 2)(_word(0), parameters[-1])
        launches = [arguments, *((*each, c_void_p(stream), shared, None) for each in self._passes)]
        get_context, launch_kernel = _cuda().cuCtxGetCurrent, _cuda().cuLaunchKernel

        def launch() -> None:
            current = c_void_p()
            get_context(byref(current))
            # Autograd's thread has no context until it has run a kernel of PyTorch's.
            if current.value != self._context.value:
                with self._in_context():
                    return launch()
            for each in launches:
                _check(launch_kernel(*each), "cuLaunchKernel")
            return None

        return launch
