"""A graph with its inputs, and the runs of it that others are measured against."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch import Tensor

from .._run._eager import Call, Trace, trace
from .._run._inputs import Inputs, is_plain
from .._run._interpreter import Label, Observer, Outcome, interpret
from .._run._isolation import Modes
from .._run._memory import require_room
from .._run._precision import Noise, Precision
from .._run._program import Program, tensors_in
from .._run._random import Draws, Tape
from ._distance import (
    Distance,
    as_tensor,
    distance,
    gross_limit,
    is_discrete,
    rounding_floor,
    same_values,
)
from ._summaries import Samples

#: How hard each further run is shaken, and how many times its error is then allowed. Strong
#: shaking finds the ties that rounding can tip, such as those of `topk`.
_SHAKES = ((1, 4.0), (2, 2.2), (4, 1.4), (4, 1.4), (4, 1.4), (4, 1.4))


class Reference:
    """Each run is made when it is first needed. A graph of torch functions, or a Python function,
    is run eagerly, as `call` says."""

    def __init__(
        self,
        subject: Program | Callable[..., Any],
        inputs: Inputs,
        tape: Tape,
        call: Call | None = None,
        observer: Observer | None = None,
    ) -> None:
        if call is None and not (isinstance(subject, Program) and subject.is_aten):
            call = Call(Modes().plain(), tangents=())
        self.subject, self.inputs, self.tape, self.call = subject, inputs, tape, call
        self._observer = observer
        self.trace: Trace | None = None
        self.wide_samples = Samples()
        #: Once the weights have changed under it, only the runs so far are of use.
        self.is_stale = False
        self._limits: dict[Label, Distance] = {}
        self._shakes = 0

    @property
    def graph(self) -> Program:
        assert isinstance(self.subject, Program)
        return self.subject

    @property
    def program(self) -> Program:
        """The ATen operators that it comes to."""
        if self.call is None:
            return self.graph
        _ = self.native
        assert self.trace is not None
        return self.trace.program

    def run(self, observer: Observer | None = None, other: bool = False) -> Outcome:
        """With `other`, it gets other random numbers, and other litter in fresh memory."""
        draws = functools.partial(Draws, self.tape, other)
        if self.call is None:
            return interpret(self.program, self.inputs, draws, fill=other, observer=observer)
        traced = trace(self.subject, self.inputs, self.call, draws(), fill=other, observer=observer)
        self.trace = self.trace or traced
        return traced.outcome

    @functools.cached_property
    def native(self) -> Outcome:
        return self.run(self._observer)

    def run_operators(
        self,
        observer: Observer | None = None,
        precision: Precision | None = None,
        other: bool = False,
        reverses_ties: bool = False,
    ) -> Outcome:
        """Runs `program`, so that an observer sees ATen operators."""
        draws = functools.partial(Draws, self.tape, other, reverses_ties)
        outcome = interpret(
            self.program,
            self.inputs,
            draws,
            fill=other,
            observer=observer,
            precision=precision,
            native=self.native.dtypes,
        )
        if self.trace is not None and outcome.error is None:
            labels = enumerate(self.trace.labels)
            outcome.values = {label: outcome.values["result", at] for at, label in labels}
        return outcome

    @functools.cached_property
    def wide(self) -> Outcome:
        """In float64. It has no values if that cannot be done."""
        if self.is_stale:
            return Outcome()
        samples = Samples() if self._observer is not None else None
        try:
            made = [each for each in tensors_in(self.native.values) if not self.inputs.shares(each)]
            require_room(filter(is_plain, made), 4)
            outcome = self.run_operators(samples, Precision())
        except (torch.OutOfMemoryError, MemoryError):
            return Outcome()
        if samples is not None:
            self.wide_samples = samples.renumbered(self.trace.values) if self.trace else samples
        for label, value in outcome.values.items():
            own = self.native.values.get(label)
            is_wider = isinstance(own, Tensor) and getattr(value, "dtype", 0) == torch.float64
            if is_wider and own.element_size() == 2:  # type: ignore[union-attr]
                outcome.values[label] = value.float()
        return outcome

    def tensors(self, label: Label) -> tuple[Tensor, Tensor | None]:
        """From the native run, and from the one in float64."""
        native, wide = as_tensor(self.native.values[label]), as_tensor(self.wide.values.get(label))
        assert native is not None
        return native, wide if wide is not None and wide.shape == native.shape else None

    def shaken(
        self, noise: Noise, labels: Collection[Label] | None = None
    ) -> dict[Label, Distance]:
        """How far that moves each result."""
        outcome = Outcome() if self.is_stale else self.run_operators(None, Precision(noise))
        moved = {}
        for label, value in outcome.values.items():
            tensor = as_tensor(value) if labels is None or label in labels else None
            if tensor is not None and self._may_move(label):
                native, wide = self.tensors(label)
                if tensor.shape == native.shape:
                    moved[label] = distance(tensor, native, wide)
        return moved

    def _may_move(self, label: Label) -> bool:
        value = self.native.values.get(label)
        if label[0] == "input" and isinstance(value, Tensor):
            return not self.inputs.shares(value)
        return as_tensor(value) is not None

    def limit(self, label: Label) -> Distance:
        """How far from float64 a right result may be, by what is known so far."""
        native, wide = self.tensors(label)
        if wide is None:
            return gross_limit(native)
        floor = 0.0 if is_discrete(native) else rounding_floor(native.dtype)
        own = distance(native, native, wide).scaled(4, floor)
        return own.or_more(self._limits.get(label, own))

    def shake_once_more(self) -> bool:
        """Learns more of what rounding can do. False if enough is known."""
        if self._shakes == len(_SHAKES) or self.is_stale or not self.wide.values:
            return False
        amplitude, factor = _SHAKES[self._shakes]
        self._shakes += 1
        for label, moved in self.shaken(Noise(amplitude, self._shakes)).items():
            self._limits[label] = moved.scaled(factor).or_more(self._limits.get(label, Distance()))
        return True

    @functools.cached_property
    def _other(self) -> Outcome:
        if self.is_stale:
            return Outcome()
        if isinstance(self.subject, Program):
            return self.run(other=True)
        return self.run_operators(other=True)  # the user's function is not called once more

    def varying(self, label: Label) -> Tensor | None:
        """The elements that depend on random numbers or on fresh memory, if any do."""
        first = as_tensor(self.native.values[label])
        second = as_tensor(self._other.values.get(label))
        if first is None or second is None:
            return None
        if first.shape != second.shape:
            return torch.ones_like(first, dtype=torch.bool)
        if same_values(first, second):
            return None
        first, second = first.double(), second.double()
        apart = (first - second).abs() > 1e-3 * first.abs().clamp(max=1)  # more than atomics do
        apart |= first.isnan() != second.isnan()
        return apart if bool(apart.any()) else None

    @property
    def may_have_ties(self) -> bool:
        return bool(self.native.draws and self.native.draws.may_have_ties and not self.is_stale)

    @functools.cached_property
    def _ties_reversed(self) -> Outcome:
        return self.run_operators(reverses_ties=True) if self.may_have_ties else Outcome()

    def moved_by_ties(self, label: Label) -> Distance:
        native, other = self.tensors(label)[0], as_tensor(self._ties_reversed.values.get(label))
        if other is None or other.shape != native.shape:
            return Distance()
        return distance(other, native)

    def prepare_for_new_weights(self) -> None:
        """Makes the runs that a pass on the weights would spoil."""
        if self.native.error is None:
            _ = self.wide
            self.shake_once_more()
            self.shake_once_more()
