"""Judges a pass outside torch.compile. The graph runs just before and just after it, since the
pass may change weights, and those are not copied."""

from __future__ import annotations

from typing import Any

from .._judge._distance import as_tensor, same_values
from .._judge._reference import Reference
from .._report import Report, reason_for
from .._run._inputs import Inputs
from .._run._interpreter import Observer, Outcome
from .._run._operators import Unchecked
from .._run._program import Program
from .._run._random import Tape
from .._run._trail import Trail
from ._made_inputs import known_inputs, made_input
from ._passes import Steps


def _is_of_use(outcome: Outcome) -> bool:
    results = [as_tensor(v) for label, v in outcome.values.items() if label[0] == "result"]
    has_nans = any(each is not None and bool(each.double().isnan().any()) for each in results)
    return outcome.error is None and not has_nans


def _are_the_same(first: Outcome, second: Outcome) -> bool:
    if second.error is not None or first.values.keys() != second.values.keys():
        return False
    pairs = [(as_tensor(v), as_tensor(second.values[k])) for k, v in first.values.items()]
    return all(
        a is None or b is None or (a.shape == b.shape and a.dtype == b.dtype and same_values(a, b))
        for a, b in pairs
    )


class OutsidePass:
    def __init__(self, report: Report, trail: Trail, given: Any) -> None:
        self._report, self._trail, self._given = report, trail, given
        self._first = trail.last
        self._tape = Tape()
        self._known: dict[str, Any] = {}
        self._made: dict[str, Any] = {}
        self._names: list[str] = []
        self._before: Reference | None = None
        self._failure: str | None = None

    def _reference(self, program: Program, observer: Observer | None = None) -> Reference:
        values = self._made | self._known | known_inputs(program, self._given)
        names = [each.name for each in program.placeholders]
        if len(names) == len(self._names) and not set(names) - set(self._names) <= set(values):
            names = self._names  # they were renamed
        elif set(names) == set(self._names):
            names = self._names  # a call passes them by position
        if missing := [name for name in names if name not in values]:
            raise Unchecked(f"The pass adds the input `{missing[0]}`, whose value is not known.")
        inputs = Inputs({name: values[name] for name in names})
        inputs.differentiable = {}
        return Reference(program, inputs, self._tape, None, observer)

    def _run_first_state(self) -> Reference:
        program = self._trail.program(self._first)
        self._names = [each.name for each in program.placeholders]
        self._known = self._known or known_inputs(program, self._given)
        unknown = [each for each in program.placeholders if each.name not in self._known]
        for tame in (False, True):
            self._made, self._tape = {each.name: made_input(each, tame) for each in unknown}, Tape()
            reference = self._reference(program)
            if not unknown or _is_of_use(reference.native):
                break
        return reference

    def begin(self, is_users: bool) -> None:
        """PyTorch's own passes leave the weights alone, and most of them the graph too."""
        try:
            if is_users:
                self._before = self._run_first_state()
                self._before.prepare_for_new_weights()
        except Exception as error:
            self._failure = reason_for(error)

    def look_at_weights(self, result: Any) -> None:
        """They have changed if the graph as it was no longer gives what it gave."""
        before = self._before
        self._given = self._given if result is None else result
        if before is None or before.native.error is not None:
            return
        try:
            again = self._reference(before.graph).native
            before.is_stale = not _are_the_same(before.native, again)
        except Exception as error:
            self._failure = reason_for(error)
        if before.is_stale:
            self._trail.weights_changed()

    def check(self) -> None:
        trail = self._trail
        if trail.last == self._first:
            return
        span = [self._first + 1, trail.last]
        if self._failure is not None:
            self._report.not_checked(trail.graph, "pass", self._failure, steps=span)
            return
        with self._report.attempt(trail.graph, "pass", steps=span):
            steps = Steps(self._report, trail, self._reference, self._first)
            changes_calls = any(step.changes_calls for step in trail.steps[self._first :])
            if changes_calls:
                steps.start_from(self._before or self._run_first_state())
            steps.errors_are_faults = trail.steps[-1].is_users
            if self._made:
                text = "The run gave no inputs, so they were made from the graph's metadata."
                steps.omitted.append(text)
            steps.check()
            if changes_calls:
                steps.write_values()
