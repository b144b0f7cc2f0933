"""What AOTAutograd's inputs and outputs are to the traced graph. PyTorch 2.8 does not say."""

from __future__ import annotations

from typing import Any

import torch

from .._run._eager import tangent_for
from .._run._interpreter import Label
from .._run._operators import Unchecked
from .._run._program import Instruction, Program, leaves

_UNDERSTOOD = ("Plain", "Param", "Buffer", "Tangent", "ForwardToken", "BackwardToken")


def kind_of(descriptor: Any) -> str:
    return type(descriptor).__name__.removesuffix("AOTInput").removesuffix("AOTOutput")


def are_given(program: Program) -> bool:
    """A graph that only writes its inputs has no results to describe."""
    if program.results:
        return any(of_results(program))
    return any(each.meta.get("desc") for each in program.placeholders)


def of_results(program: Program) -> list[Any]:
    found = program.output.meta.get("desc") if program.output else None
    return leaves(found) if found else [None] * len(program.results)


def are_plain(program: Program) -> bool:
    """Not where inputs that share memory were merged, or a subclass was taken apart."""
    return all(kind_of(each.meta.get("desc")) in _UNDERSTOOD for each in program.placeholders)


def position_of(descriptor: Any) -> int | None:
    return int(descriptor.idx) if kind_of(descriptor) == "Plain" else None


def label_of(descriptor: Any) -> Label | None:
    """Of an output. An input is given by its position."""
    kind = kind_of(descriptor)
    label, inner = {
        "Plain": ("result", descriptor),
        "Grad": ("gradient", getattr(descriptor, "grad_of", None)),
        "InputMutation": ("input", getattr(descriptor, "mutated_input", None)),
        "IntermediateBase": ("base", getattr(descriptor, "base_of", None)),
    }.get(kind, ("", None))
    at = position_of(inner)
    return None if at is None else (label, at)


def is_tangent(each: Instruction) -> bool:
    return each.name.startswith("tangents") and "token" not in each.name


def tangent_label(each: Instruction) -> Label | None:
    return label_of(getattr(each.meta.get("desc"), "output", None))


def hint_of(size: Any) -> Any:
    """Its value in the call that was compiled, or None. Unlike `int`, this adds no guard."""
    return (
        size.node.hint if isinstance(size, (torch.SymInt, torch.SymFloat, torch.SymBool)) else size
    )


def made_tangent(each: Instruction, output: Any) -> Any:
    """Laid out as the trace expects. `output` is what it belongs to, if that is known."""
    fake = each.meta["val"]
    if not isinstance(fake, torch.Tensor):
        return hint_of(fake)
    shape, strides = (list(map(hint_of, sizes)) for sizes in (fake.shape, fake.stride()))
    if (
        isinstance(output, torch.Tensor)
        and list(output.shape) != shape
        and output.dim() == fake.dim()
    ):
        # The sizes are symbolic. The dimensions keep their order in memory.
        order = sorted(range(fake.dim()), key=lambda dim: -(strides[dim] or 0))
        order = order if None not in strides else list(range(fake.dim()))
        shape = list(output.shape)
        strides = list(torch.empty_permuted(shape, order, device="meta").stride())
    if None in shape:
        raise Unchecked(f"The size of `{each.name}` depends on data.")
    values = tangent_for(tangent_label(each) or ("", each.name), shape, fake.dtype, fake.device)
    if None in strides or 0 in strides:
        return values
    return values.new_empty_strided(shape, strides).copy_(values)
