"""Cuts a few nodes out of a graph, with the values that reach them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import torch

from .._judge._reference import Reference
from .._run._inputs import is_plain, laid_over
from .._run._program import Instruction, Program, mapped


def _kept(value: Any) -> Any:
    if not isinstance(value, torch.Tensor) or not is_plain(value):
        return value
    copy = laid_over(value.untyped_storage().clone(), value)
    return copy.requires_grad_(value.requires_grad)


def values_at(reference: Reference, ids: Collection[int]) -> dict[int, Any]:
    """Copies, as they were when they were made."""
    values: dict[int, Any] = {}

    def keep(each: Instruction, value: Any) -> None:
        if each.id in ids and each.id not in values:
            values[each.id] = mapped(value, _kept)

    if ids:
        reference.run(keep)
    return values


def cut(program: Program, ids: Collection[int]) -> list[Instruction]:
    """In their order, with the subgraphs and constants that they name."""
    chosen = [each for each in program.walk() if each.id in ids and each.is_call]
    named = {number for each in chosen for number in each.inputs}
    return [
        each
        for each in program.walk()
        if (each.id in ids and each.is_call) or (each.id in named and each.op == "constant")
    ]


def open_inputs(*parts: list[Instruction]) -> list[int]:
    """What any of the parts reads and does not make."""
    found: dict[int, None] = {}
    for part in parts:
        made = {each.id for each in part}
        found.update((n, None) for each in part for n in each.inputs if n not in made)
    return list(found)
