"""Runs ATen operators in float64, and shakes them to learn how much rounding can move a result."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ._inputs import is_plain
from ._operators import Traits
from ._program import Instruction, leaves, mapped, tensors_in

_WIDER = {
    torch.float16: torch.float64,
    torch.bfloat16: torch.float64,
    torch.float32: torch.float64,
    torch.complex64: torch.complex128,
}
#: What these give depends on the dtype by design.
_OF_THE_DTYPE = ("nextafter", "nan_to_num", "nan_to_num_", "frexp", "view_of_dtype", "set_", "set")
#: These do not refuse float64, but their results are then far from the right ones.
_NARROW_ONLY = (
    "_scaled_dot_product_cudnn_attention",
    "_scaled_dot_product_cudnn_attention_backward",
    "_cudnn_attention_forward",
    "_cudnn_attention_backward",
)
_PRODUCTS = ("mm", "bmm", "addmm", "baddbmm", "addbmm", "convolution", "convolution_backward")
#: The error of these follows their operands' size, and not their result's.
_SUMS = (*_PRODUCTS, "sum", "mean", "cumsum", "dot", "mv", "addmv", "var", "var_mean", "index_add")
_SELECTIONS = ("amax", "amin", "max", "min", "maximum", "minimum", "where", "clone", "copy", "cat")


def is_narrow(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype in _WIDER and is_plain(value)


def _in_same_layout(tensor: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    """Applies an elementwise function. Padding and broadcasts stay, as kernels may need them."""
    if tensor.is_contiguous() or not tensor.numel():
        return function(tensor)
    span = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    if span > max(16 * tensor.numel(), 1 << 16):
        return function(tensor)
    return function(tensor.as_strided([span], [1])).as_strided(tensor.shape, tensor.stride())


def _as(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return _in_same_layout(tensor, lambda each: each.to(dtype))


def widened(value: Any) -> Any:
    if isinstance(value, torch.dtype):
        return _WIDER.get(value, value)
    return _as(value, _WIDER[value.dtype]) if is_narrow(value) else value


def _is_wide(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype in _WIDER.values() and is_plain(value)


def dtypes_of(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.dtype
    return mapped(value, lambda leaf: leaf.dtype if isinstance(leaf, Tensor) else None)


@dataclass
class Noise:
    """At `amplitude` 1, about as much as another right kernel would add."""

    amplitude: float
    seed: int
    #: The nodes to shake; all if None. Their errors then also lean one way, as a constant's does.
    only: Collection[int] | None = None

    def __post_init__(self) -> None:
        self._generators: dict[torch.device, torch.Generator] = {}

    def _uniform(self, shape: Any, device: torch.device) -> Tensor:
        if device not in self._generators:
            self._generators[device] = torch.Generator(device).manual_seed(self.seed)
        generator = self._generators[device]
        return torch.rand(shape, generator=generator, device=device, dtype=torch.float32) * 2 - 1

    def shaken(self, value: Tensor, unit: float, where: Tensor) -> Tensor:
        noise = self._uniform(value.shape, value.device)
        if self.only is not None:
            noise += 1 if self.seed % 2 else -1
        moved = value + value * (noise * (unit * self.amplitude) * where)
        if not value.is_complex():  # a probability or a cosine stays one
            moved = torch.where(value.abs() <= 1, moved.clamp(-1, 1), moved)
        return torch.empty_like(value).copy_(torch.where(value.isfinite(), moved, value))

    def rounded(self, value: Tensor, dtype: torch.dtype) -> Tensor:
        """Leaves exact results alone. The others come out exact, so that a copy stays a copy."""
        exact = {wide: narrow for narrow, wide in _WIDER.items()}.get(dtype, dtype)

        def rounded(x: Tensor) -> Tensor:
            shaken = self.shaken(x, _unit(dtype), x.to(exact).to(x.dtype) != x)
            return shaken.to(dtype).to(x.dtype)

        return _in_same_layout(value, rounded)

    def operand(self, value: Tensor, unit: float) -> Tensor:
        """Leaves whole numbers alone."""
        return _in_same_layout(value, lambda x: self.shaken(x, unit, x.real.round() != x))


def _unit(dtype: torch.dtype) -> float:
    """16-bit results are rounded once. Wider ones come from functions good to a few places."""
    info = torch.finfo(dtype)
    return float(info.eps * (0.3 if info.bits == 16 else 4))


def _operand_unit(traits: Traits, operand: Tensor, dtype: torch.dtype) -> float:
    if dtype == torch.float32 and operand.is_cuda and traits.name in _PRODUCTS:
        try:
            backend = torch.backends.cudnn if "conv" in traits.name else torch.backends.cuda.matmul
            uses_tf32 = backend.allow_tf32
        except RuntimeError:  # it was set through the newer interface
            uses_tf32 = True
        if uses_tf32:
            return 2.0**-11
    return _unit(torch.float64 if dtype in _WIDER.values() else torch.float32)


class Precision:
    """A call that cannot run in float64 is *pinned*: it runs in the dtypes of the real run."""

    def __init__(self, noise: Noise | None = None) -> None:
        self._noise = noise
        self.pinned: set[int] = set()

    def call(
        self,
        each: Instruction,
        traits: Traits | None,
        call: Callable[..., Any],
        operands: tuple[Any, Any],
        written: list[Tensor],
        native: Callable[[], tuple[Any, Any]],
        draws: bool,
    ) -> Any:
        """`native` gives the operands' dtypes and the result's, as they were in the real run."""
        noise = self._noise
        if noise is not None and noise.only is not None and each.owner not in noise.only:
            noise = None
        if traits is not None and traits.is_view and each.target is not torch.ops.aten.view.dtype:
            return call(*operands)
        if traits and not draws and self._can_widen(traits, written):
            try:
                return self._wide(traits, call, operands, written, native, noise)
            except (RuntimeError, TypeError, AssertionError) as error:
                if isinstance(error, torch.OutOfMemoryError):
                    raise
        self.pinned.add(each.owner)
        exact = draws or (traits is not None and traits.is_view)
        return self._pinned(call, operands, written, native, None if exact else noise)

    @staticmethod
    def _can_widen(traits: Traits, written: list[Tensor]) -> bool:
        if not traits.is_builtin or traits.is_view or traits.name in _OF_THE_DTYPE + _NARROW_ONLY:
            return False
        return not any(map(is_narrow, written))

    def _wide(
        self,
        traits: Traits,
        call: Callable[..., Any],
        operands: tuple[Any, Any],
        written: list[Tensor],
        native: Callable[[], tuple[Any, Any]],
        noise: Noise | None,
    ) -> Any:
        operands = mapped(operands, widened)
        if noise is not None and traits.name in _SUMS:
            dtypes = iter(leaves(native()[0]))

            def shaken(leaf: Any) -> Any:
                dtype = next(dtypes, None)
                if not _is_wide(leaf) or dtype is None:
                    return leaf
                return noise.operand(leaf, _operand_unit(traits, leaf, dtype))

            operands = mapped(operands, shaken)
        result = mapped(call(*operands), widened)
        if noise is None or traits.name in _SELECTIONS:
            return result
        results = iter(leaves(native()[1]))

        def rounded(leaf: Any) -> Any:
            dtype = next(results, None)
            if not _is_wide(leaf) or not isinstance(dtype, torch.dtype):
                return leaf
            value = noise.rounded(leaf, dtype)
            return leaf.copy_(value) if any(leaf is each for each in written) else value

        return mapped(result, rounded)

    @staticmethod
    def _pinned(
        call: Callable[..., Any],
        operands: tuple[Any, Any],
        written: list[Tensor],
        native: Callable[[], tuple[Any, Any]],
        noise: Noise | None,
    ) -> Any:
        dtypes = iter(leaves(native()[0]))
        originals: dict[int, tuple[Tensor, Tensor]] = {}

        def shaken(tensor: Tensor) -> Tensor:
            if noise is None or not is_narrow(tensor):
                return tensor
            unit = max(_unit(tensor.dtype), torch.finfo(tensor.dtype).eps * 0.7)
            return _as(noise.operand(widened(tensor), unit), tensor.dtype)

        def narrowed(leaf: Any) -> Any:
            dtype = next(dtypes, None)
            if not isinstance(leaf, Tensor):
                return leaf
            narrow = _as(leaf, dtype) if _is_wide(leaf) and dtype in _WIDER else leaf
            if not any(leaf is each for each in written):
                return shaken(narrow)
            originals[id(narrow)] = narrow, leaf
            return narrow

        result = call(*mapped(operands, narrowed))
        for narrow, original in originals.values():
            if narrow is not original:
                original.copy_(narrow)
        given = {id(each) for each in tensors_in(operands)}

        def restored(leaf: Any) -> Any:
            if id(leaf) in originals:
                return originals[id(leaf)][1]
            return widened(shaken(leaf)) if is_narrow(leaf) and id(leaf) not in given else leaf

        return mapped(result, restored)
