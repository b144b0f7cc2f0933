"""Compares what a stage gives with what the stage before it gave."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .._run._inputs import is_plain, storage_key
from .._run._interpreter import Label, Outcome, same_memory
from .._run._operators import Unchecked
from ._distance import (
    Distance,
    as_tensor,
    distance,
    is_discrete,
    rounding_floor,
    same_values,
    zeros_of_other_sign,
)
from ._reference import Reference

VERDICTS = ("equal", "rounding", "not_checked", "caveat", "differs")
_EXACT = (bool, int, str, bytes, set, frozenset, range, torch.dtype, torch.device, type(None))
#: An error above this is never called rounding, even if the reference's own is as large.
_LARGEST_ROUNDING = 0.1
Namer = Callable[[Label], str]


@dataclass
class Judgement:
    verdict: str = "equal"
    message: str = "The results are the same."
    omitted: list[str] = field(default_factory=list)
    #: The results that differ.
    wrong: list[Label] = field(default_factory=list)
    #: Those that are not the same, bit for bit.
    moved: list[Label] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        return self.verdict == "differs"

    def raise_to(self, verdict: str, message: str) -> None:
        if VERDICTS.index(verdict) > VERDICTS.index(self.verdict):
            self.verdict, self.message = verdict, message


def plain_name(label: Label) -> str:
    kind, which = label
    if kind == "result":
        return f"result {which}"
    return f"the gradient of `{which}`" if kind == "gradient" else f"`{which}` after the call"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def first_line(error: BaseException) -> str:
    text = str(error).strip().partition("\n")[0][:200].rstrip(".")
    return f"{type(error).__name__}: {text}"


def failure_of(outcome: Outcome) -> str:
    assert outcome.error is not None
    place = outcome.failed.name if outcome.failed is not None else None
    return (f"at `{place}` " if place else "") + f"with {first_line(outcome.error)}"


def require_results(reference: Reference, what: str = "The graph") -> None:
    if reference.native.error is not None:
        raise Unchecked(f"{what} cannot run by itself. It stops {failure_of(reference.native)}.")


def _spelt(value: Any) -> str:
    if not isinstance(value, Tensor):
        return "None" if value is None else f"a Python {type(value).__name__}"
    return f"{str(value.dtype)[6:]}{list(value.shape)} on {value.device.type}"


def _other_type(label: Label, expected: Any, got: Any) -> bool:
    if label[0] == "gradient" and (expected is None or got is None):
        return False
    if isinstance(expected, Tensor) and isinstance(got, Tensor):
        if label[0] == "gradient":  # autograd casts it, and moves a scalar
            return bool(expected.shape != got.shape)
        return _spelt(expected) != _spelt(got)
    left, right = as_tensor(expected), as_tensor(got)
    return (left is None) != (right is None) or (left is not None and left.shape != right.shape)  # type: ignore[union-attr]


def _how_wrong(found: Distance, limit: Distance, native: Tensor) -> str:
    share = f"{found.flips:,} of {native.numel():,} elements"
    if is_discrete(native):
        return f"differs in {share}, by up to {found.largest:.3g}"
    if found.flips > limit.flips:
        return f"is NaN or infinite on one side only, in {share}"
    error, allowed = max(
        ((found.rms, limit.rms), (found.peak, limit.peak), (found.relative, limit.relative)),
        key=lambda pair: pair[0] / pair[1],
    )
    return (
        f"is off by up to {found.largest:.3g}: a relative error of {error:.2g}, "
        f"where rounding explains {allowed:.2g}"
    )


class _Comparison:
    def __init__(self, reference: Reference, aligned: bool, name: Namer) -> None:
        self._reference, self._aligned, self._name = reference, aligned, name
        self.judgement = Judgement()
        self._largest = 0.0
        self._skipped: list[str] = []
        self._faults: list[str] = []

    def add(self, label: Label, got: Any) -> None:
        expected, name = self._reference.native.values[label], self._name(label)
        if same_memory(expected, got):
            return
        if isinstance(expected, _EXACT) and not isinstance(got, Tensor):
            if expected != got and not (label[0] == "gradient" or self._is_random(label)):
                self._wrong(label, f"{name} is another Python value")
            return
        if _other_type(label, expected, got):
            if not self._is_random(label):
                self._wrong(label, f"{name} is {_spelt(got)}, and should be {_spelt(expected)}")
            return
        native, candidate = as_tensor(expected), as_tensor(got)
        if label[0] == "gradient" and (native is None or candidate is None):
            other = candidate if native is None else native
            if other is not None and bool(other.any()):
                self._wrong(label, f"{name} is {'new' if native is None else 'missing'}")
        elif native is not None and candidate is not None:
            self._add_numbers(label, native, candidate.to(native.device, native.dtype))

    def _add_numbers(self, label: Label, native: Tensor, candidate: Tensor) -> None:
        if same_values(native, candidate):
            if label[0] != "gradient" and zeros_of_other_sign(native, candidate):
                text = f"{self._name(label)} has zeros of the other sign."
                self.judgement.raise_to("caveat", sentence(text))
            return
        self.judgement.moved.append(label)
        discrete = is_discrete(native)
        found = distance(candidate, native)
        if discrete or not found.is_within(
            Distance().scaled(2, rounding_floor(native.dtype)), False
        ):
            found = self._measure(label, native, candidate)
            if not discrete and found.rms > _LARGEST_ROUNDING and label not in self.judgement.wrong:
                far = f"is {found.rms:.0%} off, but rounding alone can move it that far"
                self._skipped.append(f"{self._name(label)} {far}")
                return
        if found.rescued:
            text = f"{self._name(label)} is finite in {found.rescued:,} elements that overflowed."
            self.judgement.raise_to("caveat", sentence(text))
        self._largest = max(self._largest, found.rms)

    def _measure(self, label: Label, native: Tensor, candidate: Tensor) -> Distance:
        reference, discrete = self._reference, is_discrete(native)
        wide = reference.tensors(label)[1]
        found = distance(candidate, native, wide)
        if wide is None:
            text = "The graph could not run in float64, so only gross errors would show."
            self.judgement.omitted.append(text)
        if found.is_within(reference.limit(label), discrete):
            return found
        if self._is_random(label):
            return Distance()
        ties = reference.moved_by_ties(label)
        if ties.rms and found.is_within(ties.scaled(4).or_more(reference.limit(label)), discrete):
            self._skip(label, "depends on how a sort or a scatter breaks ties")
            return Distance()
        draws = reference.native.draws
        if not (draws and draws.any) and (unset := reference.varying(label)) is not None:
            if bool(unset.all()):
                self._skip(label, "changes from run to run")
                return Distance()
            found = distance(torch.where(unset, native, candidate), native, wide)
            self.judgement.omitted.append(
                f"Part of {self._name(label)} changes from run to run, and was left out."
            )
        while not found.is_within(reference.limit(label), discrete):
            if not reference.shake_once_more():
                how = _how_wrong(found, reference.limit(label), native)
                self._wrong(label, f"{self._name(label)} {how}")
                break
        return found

    def _is_random(self, label: Label) -> bool:
        if self._aligned or self._reference.varying(label) is None:
            return False
        self._skip(label, "is random, and the two sides draw their numbers differently")
        return True

    def _skip(self, label: Label, reason: str) -> None:
        self._skipped.append(f"{self._name(label)} {reason}")
        if label in self.judgement.moved:
            self.judgement.moved.remove(label)

    def _wrong(self, label: Label, text: str) -> None:
        self.judgement.wrong.append(label)
        self._faults.append(text)

    def finish(self, compared: int) -> Judgement:
        judgement = self.judgement
        if self._faults:
            more = len(self._faults) - 1
            text = sentence(self._faults[0]) + "."
            text += f" {more} more {'result is' if more == 1 else 'results are'} wrong." * bool(
                more
            )
            judgement.raise_to("differs", text)
        if self._skipped:
            rest = f", nor were {len(self._skipped) - 1} more" * (len(self._skipped) > 1)
            text = f"{sentence(self._skipped[0])}, so it was not compared{rest}."
            if len(self._skipped) >= compared:
                judgement.raise_to("not_checked", text)
            else:
                judgement.omitted.append(text)
                judgement.message = judgement.message.replace("The results", "The other results")
        if judgement.moved:
            text = f"Only the rounding moves: the relative error is at most {self._largest:.1e}."
            judgement.raise_to("rounding", text)
        return judgement


def judge(
    reference: Reference,
    candidate: Outcome,
    *,
    aligned: bool = True,
    name: Namer = plain_name,
    left_out: Collection[Label] = (),
) -> Judgement:
    """On the labels that both have. Unless `aligned`, the two may have drawn other numbers."""
    require_results(reference)
    comparison = _Comparison(reference, aligned, name)
    expected = reference.native.values
    labels = [each for each in expected if each in candidate.values and each not in left_out]
    for label in labels:
        comparison.add(label, candidate.values[label])
    return comparison.finish(sum(x[0] != "input" and expected[x] is not None for x in labels))


def layout_change(
    expected: Outcome, got: Outcome, name: Namer = plain_name, left_out: Collection[Label] = ()
) -> str | None:
    """A sentence on the first result with other strides, or other sharing of memory."""
    labels = [
        label
        for label, value in expected.values.items()
        if label[0] != "gradient"
        and label not in left_out
        and _is_laid_out(value)
        and _is_laid_out(got.values.get(label))
    ]
    labels.sort(key=lambda label: label[0] != "input")
    firsts: tuple[dict[int, Label], dict[int, Label]] = {}, {}
    for label in labels:
        before, after = expected.values[label], got.values[label]
        was = firsts[0].setdefault(storage_key(before), label)
        now = firsts[1].setdefault(storage_key(after), label)
        if label[0] != "result":
            continue
        if was != now:
            other = name(now if now != label else was).removesuffix(" after the call")
            verb = "now shares" if now != label else "no longer shares"
            return sentence(f"{name(label)} {verb} its memory with {other}.")
        strides = zip(before.shape, before.stride(), after.stride())
        if before.shape == after.shape and any(n > 1 and a != b for n, a, b in strides):
            text = f"has the strides {list(after.stride())}, and had {list(before.stride())}."
            return sentence(f"{name(label)} {text}")
    return None


def _is_laid_out(value: Any) -> bool:
    return isinstance(value, Tensor) and is_plain(value) and value.numel() > 0
