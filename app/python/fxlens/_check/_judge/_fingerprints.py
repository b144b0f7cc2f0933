"""Tells whether two runs made the same value anywhere, without keeping the values."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import torch

from .._run._interpreter import Label
from .._run._precision import Precision
from .._run._program import Instruction, Program, Ref
from ._distance import rounding_floor
from ._reference import Reference
from ._summaries import numbers_of

_FREQUENCIES = (0.4142135624, 0.7548776662, 2.3999632297, 1.3247179572)
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Fingerprint:
    """The tensor's projections on a few waves, which a change of any element moves."""

    dtype: torch.dtype
    count: int
    projections: tuple[float, ...]
    norm: float
    nonfinite: int

    @staticmethod
    def of(value: Any) -> Fingerprint | None:
        tensor = numbers_of(value)
        if tensor is None:
            return None
        waves = torch.tensor(_FREQUENCIES, dtype=torch.float64, device=tensor.device)[:, None]
        projections, squares, nonfinite = torch.zeros_like(waves[:, 0]), 0.0, 0
        for at, chunk in enumerate(tensor.reshape(-1).split(_CHUNK)):
            nonfinite += int((~chunk.isfinite()).sum())
            # A mask's huge values would drown the rest.
            chunk = chunk.double().nan_to_num(0, 0, 0)
            chunk = torch.where(chunk.abs() > 1e30, chunk.sign(), chunk)
            places = torch.arange(len(chunk), dtype=torch.float64, device=chunk.device)
            projections += (waves * (places + at * _CHUNK) + 0.5).cos() @ chunk
            squares += float(chunk.dot(chunk))
        parts = tuple(projections.tolist()), math.sqrt(squares), nonfinite
        return Fingerprint(value.dtype, tensor.numel(), *parts)

    def apart(self, other: Fingerprint) -> float:
        return max(abs(a - b) for a, b in zip(self.projections, other.projections))


class Fingerprints:
    """An observer. For a write through a view, it takes the whole tensor's too."""

    def __init__(self) -> None:
        self.of: dict[int, Fingerprint] = {}
        self.of_base: dict[int, Fingerprint] = {}
        self.by_name: dict[str, Fingerprint] = {}

    def __call__(self, each: Instruction, value: Any) -> None:
        found = Fingerprint.of(value)
        if found is None:
            return
        self.of[each.id] = self.by_name[each.name] = found
        schema = getattr(each.target, "_schema", None)
        if schema is not None and schema.is_mutable and value._base is not None:
            self.of_base[each.id] = Fingerprint.of(value._base) or found


class Expected:
    """What each operator of a reference gives, and how far rounding may move that."""

    def __init__(self, reference: Reference) -> None:
        self.native, self._wide = Fingerprints(), Fingerprints()
        reference.run_operators(self.native)
        reference.run_operators(self._wide, Precision())
        self._ties_reversed = Fingerprints()
        if reference.may_have_ties:
            reference.run_operators(self._ties_reversed, reverses_ties=True)

    def matches(self, number: int, got: Fingerprint, of_base: bool = False) -> bool:
        runs = self.native, self._wide, self._ties_reversed
        native, wide, ties = (x.of_base if of_base else x.of for x in runs)
        expected, exact = native[number], wide.get(number, native[number])
        if (got.dtype, got.count) != (expected.dtype, expected.count):
            return False
        if got.nonfinite not in (expected.nonfinite, exact.nonfinite):
            return False
        dtype = got.dtype.to_real()
        floor = rounding_floor(dtype) if dtype.is_floating_point else 1e-12
        moved = expected.apart(exact) + expected.apart(ties.get(number, expected))
        return got.apart(expected) <= 8 * (moved + floor * expected.norm)

    def is_among(self, number: int, others: dict[int, list[Fingerprint]]) -> bool:
        for of_base, table in ((False, self.native.of), (True, self.native.of_base)):
            candidates = others.get(table[number].count, ()) if number in table else None
            if candidates is not None and not any(
                self.matches(number, each, of_base) for each in candidates
            ):
                return False
        return number in self.native.of


def makers_of(program: Program, labels: list[Label], names: list[Label] | None = None) -> list[int]:
    """The instructions that made these results, or wrote these inputs. `names` has the labels of
    the program's results, if those are not just their positions."""
    results = program.results
    places = {label: at for at, label in enumerate(names or [])}
    found = []
    for label in labels:
        at = places.get(label, label[1] if label[0] == "result" and not names else len(results))
        if at < len(results) and isinstance(results[at], Ref):
            found.append(results[at].id)
        if label[0] == "input":
            found += program.writers().get(label[1], [])
    return found


def first_unmatched(
    reference: Reference, wrong: list[Label], other: Reference
) -> Instruction | None:
    """On the way to the wrong results, the first operator of an eager run whose value `other`
    never makes. What a node makes only along the way does not count, as `other` need not."""
    theirs = Fingerprints()
    other.run_operators(theirs)
    by_count: dict[int, list[Fingerprint]] = {}
    for made in (*theirs.of.values(), *theirs.of_base.values()):
        by_count.setdefault(made.count, []).append(made)
    expected, program = Expected(reference), reference.program
    assert reference.trace is not None
    ends = makers_of(program, wrong, reference.trace.labels)
    # A write through a view is not among the inputs of whoever reads the tensor next.
    waiting, unmatched = [*ends, *expected.native.of_base], set()
    handed_on = set(waiting)
    while waiting:
        each = program.by_id[waiting.pop()]
        if each.is_call and each.id not in unmatched and not expected.is_among(each.id, by_count):
            unmatched.add(each.id)
            waiting += each.inputs
            handed_on.update(n for n in each.inputs if _group(program.by_id[n]) != _group(each))
    found = [each for each in program.instructions if each.id in unmatched]
    return next((each for each in found if each.id in handed_on), None)


def _group(each: Instruction) -> tuple[int, Any]:
    return each.owner, each.meta.get("grad_fn")
