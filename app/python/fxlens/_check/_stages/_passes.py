"""Judges the steps of one graph: each of the user's alone, and PyTorch's own together."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable

from .._judge._reference import Reference
from .._judge._rewrites import Change, judge_rewrite
from .._judge._summaries import Summaries
from .._judge._verdict import Judgement, Namer, failure_of, plain_name, require_results
from .._report import Blame, Report, reason_for, spelt
from .._reproduce import _scripts
from .._run._interpreter import Label, Observer
from .._run._operators import Unchecked
from .._run._program import Instruction, Program, Ref
from .._run._trail import Trail

#: After this, the user's remaining steps are judged together too.
_SECONDS_FOR_SINGLE_STEPS = 120
#: The search ends after so many wrong steps of PyTorch's own in one graph.
_MOST_SEARCHES = 3

Maker = Callable[[Program, "Observer | None"], Reference]


def namer(program: Program) -> Namer:
    results = program.results

    def name(label: Label) -> str:
        if label[0] == "result" and label[1] < len(results) and isinstance(results[label[1]], Ref):
            return f"{plain_name(label)} (`{program.by_id[results[label[1]].id].name}`)"
        return plain_name(label)

    return name


def _computes_nothing(call: Instruction) -> bool:
    """A fused kernel comes with sizes, buffers and `getitem`s, which are seldom what is wrong."""
    return all(
        name.startswith(("aten.sym_", "aten.empty", "operator.getitem"))
        for name in call.operators()
    )


class Steps:
    """The states of a graph from `first` to `last`, all on the same inputs."""

    def __init__(self, report: Report, trail: Trail, make: Maker, first: int = 0) -> None:
        self._report, self.trail, self._make = report, trail, make
        self._first, self._last = first, trail.last
        self._summaries: dict[int, Summaries] = {}
        self._references: dict[int, Reference] = {}
        self._searches = 0
        #: Whether a state that raises or races is wrong. If the real call is right, it is not.
        self.errors_are_faults = False
        #: Added to each verdict.
        self.omitted: list[str] = []
        #: Makes a script that shows a fault of PyTorch's own passes through torch.compile.
        self.compiled_script: Callable[[], str | None] = lambda: None
        self.has_fault = False

    def _same_as(self, state: int) -> int:
        """The latest state that runs the same calls."""
        while state < self._last and not self.trail.steps[state].changes_calls:
            state += 1
        return state

    def at(self, state: int) -> Reference:
        state = self._same_as(state)
        ends = self._same_as(self._first), self._last
        if state not in self._references:
            # Of the states between, only the two that are being compared hold their results.
            for old in [each for each in self._references if each not in ends][:-1]:
                del self._references[old]
            observer = self._summaries.setdefault(state, Summaries()) if state in ends else None
            self._references[state] = self._make(self.trail.program(state), observer)
        return self._references[state]

    def start_from(self, reference: Reference) -> None:
        self._references[self._same_as(self._first)] = reference

    def forget(self) -> None:
        """Frees the results."""
        self._references.clear()

    @property
    def start(self) -> Reference:
        return self.at(self._first)

    @property
    def end(self) -> Reference:
        return self.at(self._last)

    def check(self) -> None:
        if self._first == self._last:
            self._report.verdict(
                self.trail.graph, "pass", Judgement("equal", "No pass changed it.")
            )
            return
        started, state = time.monotonic(), self._first
        # Once the weights are new, the states between can no longer be run as they were.
        is_stale = any(each.is_stale for each in self._references.values())
        for number in range(self._last + 1 if is_stale else self._first + 1, self._last + 1):
            step = self.trail.steps[number - 1]
            in_time = time.monotonic() - started < _SECONDS_FOR_SINGLE_STEPS
            if step.is_users and step.changes_calls and in_time:
                state = self._check_span(state, number - 1)
                # A lowering pattern's handler is judged with the code that it makes.
                is_deferred = state == number - 1 and step.lowering_patterns()
                state = number if is_deferred else self._check_span(state, number)
        self._check_span(state, self._last, is_last=True)

    def _judge(self, old: Reference, state: int, is_users: bool = False) -> Judgement:
        new = self.at(state)
        if new is old:
            return Judgement("equal", "No call is changed.")
        require_results(old)
        error = new.native.error
        if self.errors_are_faults and len(new.native.races) > len(old.native.races):
            known = {each.id for each in old.native.races}
            name = next(
                (x for x in new.native.races if x.id not in known), new.native.races[0]
            ).name
            return Judgement("differs", f"`{name}` now reads the memory that it is writing.")
        if error is None:
            return judge_rewrite(old, new, namer(old.graph), is_users, self._spent(old.graph))
        text = f"The graph no longer runs. It stops {failure_of(new.native)}."
        is_fault = self.errors_are_faults and not isinstance(error, NotImplementedError)
        return Judgement("differs" if is_fault else "not_checked", text)

    def _spent(self, program: Program) -> list[Label]:
        """vLLM's passes write into what one piece hands to the next. In training, though, the
        backward may read that."""
        history = self.trail.history
        return [
            ("input", each.name)
            for each in program.placeholders
            if history.phase is None
            and type(described := each.meta.get("desc")).__name__ == "PlainAOTInput"
            and getattr(described, "idx", None) in history.heritage.spent
        ]

    def _is_users(self, first: int, last: int) -> bool:
        return last == first + 1 and self.trail.steps[first].is_users

    def _check_span(self, first: int, last: int, is_last: bool = False) -> int:
        """Returns the state to go on from. One that cannot run is judged with what follows it."""
        if first == last:
            return last
        if not any(step.changes_calls for step in self.trail.steps[first:last]):
            unchanged = Judgement("equal", "No call is changed.")
            self._report.verdict(self.trail.graph, "pass", unchanged, steps=[first + 1, last])
            return last
        try:
            old = self.at(first)
            judgement = self._judge(old, last, self._is_users(first, last))
            if self.at(last).native.error is not None and not is_last:
                end = self._end_of_pass(last)
                if not judgement.differs or self.at(end).native.error is None:
                    return first
            may_search = self._searches < _MOST_SEARCHES and not old.is_stale
            if judgement.differs and last > first + 1 and may_search:
                return self._search(old, first, last, is_last)
            self._write(old, first, last, judgement)
        except Exception as error:
            reason = reason_for(error)
            self._report.not_checked(self.trail.graph, "pass", reason, steps=[first + 1, last])
        return last

    def _end_of_pass(self, state: int) -> int:
        steps = self.trail.steps
        around = steps[state - 1].outermost
        while around is not None and state < self._last and steps[state].outermost == around:
            state += 1
        return state

    def _search(self, old: Reference, first: int, last: int, is_last: bool) -> int:
        """Finds the wrong pass first, as a graph need not make sense in the middle of one."""
        self._searches += 1
        steps = self.trail.steps
        states = [n for n in range(first + 1, last + 1) if steps[n - 1].changes_calls]
        ends = sorted({min(self._end_of_pass(n), last) for n in states})
        end = self._bisect(old, ends)
        start = max((n for n in ends if n < end), default=first)
        wrong = self._bisect(old, [n for n in states if start < n <= end])
        if wrong - 1 > first:
            self._write(old, first, wrong - 1, self._judge(old, wrong - 1))
        before = self.at(wrong - 1)
        if before.native.error is not None or not (judgement := self._judge(before, wrong)).differs:
            before, judgement = old, self._judge(old, wrong)  # the last of several small errors
        self._write(before, wrong - 1, wrong, judgement, may_be_undone=False)
        return self._check_span(wrong, last, is_last)

    def _bisect(self, old: Reference, states: list[int]) -> int:
        """The last of the states is wrong."""
        low, high = -1, len(states) - 1
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (
                (low, middle) if self._judge(old, states[middle]).differs else (middle, high)
            )
        return states[high]

    def _write(
        self,
        old: Reference,
        first: int,
        last: int,
        judgement: Judgement,
        may_be_undone: bool = True,
    ) -> None:
        graph, blame, end = self.trail.graph, None, self._end_of_pass(last)
        if judgement.differs and may_be_undone and self._same_as(last) < self._same_as(end):
            later = self._judge(old, end)
            if later.verdict in ("equal", "rounding"):
                text = f"The results are wrong after this step, and right again by step {end}."
                judgement = Judgement("caveat", text)
        if judgement.differs:
            self.has_fault = True
            search = functools.partial(self._blame, old, last, judgement)
            blame = self._report.searched(graph, search)
        elif judgement.verdict == "not_checked":
            self._report.note(graph, judgement.message)
        judgement.omitted += self.omitted
        weights = old.is_stale or any(step.rebinds for step in self.trail.steps[first:last])
        self._report.verdict(
            graph, "pass", judgement, blame, steps=[first + 1, last], weights=weights or None
        )

    def _blame(self, old: Reference, state: int, judgement: Judgement, blame: Blame) -> None:
        new = self.at(state)
        change = Change.between(old.graph, new.graph)
        calls = [each for each in (*change.after, *change.before) if each.is_call]
        calls.sort(key=_computes_nothing)
        moved = [new.graph.by_id[n] for n in self.trail.steps[state - 1].moved()]
        blame.nodes = calls or change.rewired or moved
        if blame.nodes:
            blame.text = f"The step changes {spelt({n.name: n for n in blame.nodes}.values())}."
        if not self.trail.steps[state - 1].is_users:
            blame.reproducer = self.compiled_script()
        if blame.reproducer is None and not old.is_stale:
            with_data = self._report.with_data
            blame.reproducer = _scripts.of_rewrite(old, new, judgement.message, with_data)

    def write_values(self) -> None:
        """For the last state; and for the first, of the nodes that are gone or went wrong."""
        first, last = self._same_as(self._first), self._last
        try:
            ends = [self.start, self.end]
            ran = [each for each in ends if each.native.error is None and each.wide.values]
            exact = [each.wide_samples for each in ran]
            rows = self._summaries[last].rows(exact)
            if first != last and first in self._summaries:
                known = set() if self.has_fault else {row[0] for row in rows}
                early = [row for row in self._summaries[first].rows(exact) if row[0] not in known]
                self._report.values(self.trail.graph, self._first, early)
            self._report.values(self.trail.graph, last, rows)
        except Unchecked:
            pass  # the verdict has said why
        except Exception as error:
            self._report.note(self.trail.graph, reason_for(error), "Values are not summarised.")
