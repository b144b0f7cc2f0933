"""Finds inputs for a graph that nobody has called."""

from __future__ import annotations

import contextlib
import math
import zlib
from typing import Any

import torch
from torch.utils import _pytree

from ..._record._stack import frames
from .._run._operators import Unchecked
from .._run._program import Instruction, Program
from ._descriptors import hint_of


def _exported_programs(given: Any) -> list[Any]:
    """A pass is often handed just the graph of one, which its caller then holds."""
    things = [
        given,
        *(
            value
            for frame in frames()
            if frame.f_code.co_name != "<module>"
            for value in list(frame.f_locals.values())
        ),
    ]
    kind = torch.export.ExportedProgram
    held = getattr(given, "exported_program", None)
    return [each for each in (held, *things) if type(each) is kind]


def known_inputs(program: Program, given: Any) -> dict[str, Any]:
    """The weights and example inputs of the exported program that the graph belongs to."""
    names = {each.name for each in program.placeholders}
    for exported in _exported_programs(given):
        specs = exported.graph_signature.input_specs
        if not any(spec.arg.name in names for spec in specs):
            continue
        stored = {**exported.constants, **exported.state_dict}
        found = {spec.arg.name: stored[spec.target] for spec in specs if spec.target in stored}
        users = [spec.arg.name for spec in specs if spec.target is None]
        with contextlib.suppress(Exception):
            examples = _pytree.tree_leaves(exported.example_inputs)
            found.update(zip(users, examples) if len(users) == len(examples) else ())
        return {
            each.name: found[each.name]
            for each in program.placeholders
            if each.name in found and _fits(each, found[each.name])
        }
    return {}


def _fits(each: Instruction, value: Any) -> bool:
    if not isinstance(value, torch.Tensor):
        return True
    stated = each.meta["val"]
    is_real = type(value) in (torch.Tensor, torch.nn.Parameter) and not value.is_meta
    shape = [hint_of(size) for size in getattr(stated, "shape", value.shape)]
    return (
        is_real and shape == list(value.shape) and getattr(stated, "dtype", 0) in (0, value.dtype)
    )


def made_input(each: Instruction, tame: bool) -> Any:
    """Like a model's own. `tame` ones are positive, and valid as indices into anything."""
    stated = each.meta["val"]
    if stated is None and each.args:
        return each.args[0]  # its default
    if stated is None:
        raise Unchecked(
            f"The graph does not say what `{each.name}` is. Run ShapeProp on it before the pass."
        )
    if not hasattr(stated, "dtype"):
        return hint_of(stated)
    shape = [hint_of(size) for size in stated.shape]
    if None in shape:
        raise Unchecked(f"The size of `{each.name}` depends on data.")
    generator = torch.Generator().manual_seed(zlib.crc32(each.name.encode()))
    dtype, device = stated.dtype, getattr(stated, "device", "cpu")
    if dtype == torch.bool:
        values = torch.rand(shape, generator=generator, device="cpu") < 0.5
    elif dtype.is_floating_point or dtype.is_complex:
        kind = torch.complex64 if dtype.is_complex else torch.float32
        values = torch.randn(shape, generator=generator, dtype=kind, device="cpu")
        if len(shape) > 1 and (each.name.startswith("p_") or "weight" in each.name):
            values /= math.sqrt(math.prod(shape[1:]) or 1)
        values = values.abs() + 0.1 if tame or "var" in each.name else values
    else:
        values = torch.randint(1 if tame else 8, shape, generator=generator, device="cpu")
    strides = [hint_of(n) for n in (stated.stride() if callable(stated.stride) else stated.stride)]
    device = "cpu" if str(device) == "meta" else device
    if None in strides or 0 in strides:
        return values.to(device, dtype)
    return torch.empty_strided(shape, strides, dtype=dtype, device=device).copy_(values)
