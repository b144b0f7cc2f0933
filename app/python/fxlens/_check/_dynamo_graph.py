"""The first call of a graph that Dynamo traced: its pre-grad passes, and AOTAutograd."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import GraphModule

from .._format._encoding import value_of
from .._record import _code
from ._checker import Checker, Finish
from ._judge._distance import as_tensor, same_values
from ._judge._reference import Reference
from ._judge._verdict import Judgement, first_line, judge, layout_change, require_results
from ._report import Blame, Report, reason_for
from ._reproduce import _scripts
from ._run._eager import Call
from ._run._inputs import Inputs
from ._run._interpreter import Label, Outcome
from ._run._isolation import Modes
from ._run._operators import Unchecked
from ._run._program import mapped
from ._run._random import Tape
from ._run._trail import Trail
from ._stages import _aot, _descriptors
from ._stages._passes import Steps, namer

_NO_GRADIENTS = "The gradients were not compared with eager PyTorch's"


@dataclass
class AotSide:
    """What the check of the compiled forward graph leaves for that of the graph above it."""

    #: The joint or inference graph, and the one that was lowered.
    graph: int
    lowered_graph: int
    #: State 0 of the first. None if it could not be run.
    traced: Reference | None = None
    #: The compiled code's real results, in that graph's terms.
    real: Outcome | None = None
    matches_compiled_code: bool = False


@dataclass
class SourceCall:
    """One call of a graph of torch functions."""

    report: Report
    trail: Trail
    modes: Modes
    options: _scripts.Options = field(default_factory=dict)
    #: None if they could not be kept; `failure` then says why.
    inputs: Inputs | None = None
    failure: str = ""
    tape: Tape = field(default_factory=Tape)
    aot: AotSide | None = None
    steps: Steps | None = None

    def __post_init__(self) -> None:
        self._faults, self._gaps = self.report.faults, self.report.gaps

    @property
    def has_fault(self) -> bool:
        return self.report.faults > self._faults

    @property
    def has_gap(self) -> bool:
        return self.report.gaps > self._gaps

    def script(self) -> str | None:
        if self.inputs is None:
            return None
        program, with_data = self.trail.program(0), self.report.with_data
        try:
            return _scripts.of_dynamos_graph(
                program, self.inputs, self.modes, with_data, self.options
            )
        except Unchecked:
            return None

    def _steps(self, call: Call, tape: Tape) -> Steps:
        inputs = self.inputs
        if inputs is None:
            raise Unchecked(self.failure)
        steps = Steps(
            self.report,
            self.trail,
            lambda program, observer: Reference(program, inputs, tape, call, observer),
        )
        steps.compiled_script = self.script
        return steps

    def _run(self) -> tuple[Steps, list[str]]:
        """With what is left out."""
        traced = self.aot.traced if self.aot else None
        if traced is None or traced.native.error is not None:
            tangents: Sequence[Label] | None = None if self.trail.last else ()
            call, tape, why = Call(self.modes, tangents), self.tape, ""
        else:
            tangents = _aot.tangents_of(traced.graph)
            call, tape = Call(self.modes, tangents or (), _aot.numbers_drawn(traced)), traced.tape
            why = ", as AOTAutograd does not pass the inputs on one by one" * (tangents is None)
        steps = self._steps(call, tape)
        if steps.end.native.error is not None and call.tangents != ():
            why = f", as its backward fails with {first_line(steps.end.native.error)}"
            steps = self._steps(Call(self.modes, (), call.numbers), tape)
        return steps, [f"{_NO_GRADIENTS}{why}."] * bool(why)

    def check(self, error: Exception | None) -> bool:
        """Whether AOTAutograd's graph was judged."""
        report, graph, aot = self.report, self.trail.graph, self.aot
        try:
            self.steps, omitted = self._run()
            self.steps.errors_are_faults = error is not None
        except Exception as failure:
            steps = {"steps": [1, self.trail.last]} if self.trail.last else {}
            report.not_checked(graph, "pass", reason_for(failure), **steps)
            if aot is not None:
                report.not_checked(aot.graph, "aot", reason_for(failure))
            return True
        self.steps.check()
        self.steps.write_values()
        if aot is None or aot.traced is None or not _descriptors.are_given(aot.traced.graph):
            return False
        with report.attempt(aot.graph, "aot"):
            _aot.Aot(report, self.steps, aot.graph, aot.traced).check(error is not None, omitted)
        return True


@dataclass
class DynamoGraph:
    checker: Checker
    trail: Trail
    #: The positions of the inputs that it writes.
    written: list[int]
    #: The name of the backend, if that is the user's own.
    backend: str | None
    is_of_users_code: bool

    @staticmethod
    def of(checker: Checker, module: GraphModule, output: Any, backend: Any) -> DynamoGraph | None:
        trail = checker.trail_of(module.graph, "pre_grad", "pre_grad")
        fakes = [value_of(node) for node in module.graph.find_nodes(op="placeholder")]
        written = [
            at
            for at, fake in enumerate(fakes)
            if isinstance(fake, torch.Tensor) and not fake.is_inference() and fake._version
        ]
        name = _code.name_of(backend) if _code.is_users(_code.code_of(backend)) else None
        is_users = _code.is_users(output.root_tx.f_code)
        return DynamoGraph(checker, trail, written, name, is_users) if trail else None

    def prepare(self, arguments: Sequence[Any], modes: Modes) -> Finish | None:
        checker, program = self.checker, self.trail.program(0)
        call = SourceCall(checker.report, self.trail, modes)
        names = [each.name for each in program.placeholders]
        real = dict(zip(names, mapped(list(arguments), lambda leaf: leaf)))
        checksums = {}
        try:
            if torch._dynamo.compiled_autograd.in_compiled_autograd_region:
                raise Unchecked("Compiled autograd's graph runs hooks, and changes gradients.")
            written = [arguments[at] for at in self.written]
            call.inputs = Inputs(real, written, program.constants())
            checksums = call.inputs.checksums()
        except Exception as error:
            call.inputs, call.failure = None, reason_for(error)
        checker.thread.calls.append(call)
        return functools.partial(self._finish, call, real, checksums)

    def _finish(
        self,
        call: SourceCall,
        real: dict[str, Any],
        checksums: dict[str, torch.Tensor],
        result: Any,
        error: Exception | None,
    ) -> None:
        checker, report, graph = self.checker, self.checker.report, self.trail.graph
        checker.thread.calls.remove(call)
        try:
            if call.inputs is not None:
                call.inputs.refuse_if_changed(checksums)
        except Exception as failure:
            call.inputs, call.failure = None, reason_for(failure)
        is_judged = call.check(error)
        if checker.thread.traced is not None:
            checker.thread.traced.append(call)
        elif checker.session.options.check_tracing and self.is_of_users_code:
            reason = "The function was compiled before the recording began, or has other arguments."
            report.not_checked(graph, "dynamo", reason)
        if call.steps is None or call.has_fault:
            return
        place = (
            (call.aot.graph, "aot") if call.aot else (graph, "pass" if self.backend else "codegen")
        )
        if is_judged and call.steps.end.native.error is not None:
            return
        with report.attempt(*place):
            outcome = Outcome.of(result, real) if error is None else Outcome(error=error)
            self._check_result(call, call.steps.end, outcome, place, is_judged)

    def _check_result(
        self, call: SourceCall, eager: Reference, real: Outcome, place: tuple[int, str], quiet: bool
    ) -> None:
        """The result has also been through AOTAutograd's wrappers, or another backend."""
        require_results(eager, "Dynamo's graph")
        report, aot, name = call.report, call.aot, namer(eager.graph)
        if isinstance(real.error, (torch.OutOfMemoryError, MemoryError)):
            raise MemoryError
        if real.error is not None:
            text = f"Dynamo's graph runs, but the compiled call raises {first_line(real.error)}."
            judgement = Judgement("differs", text)
        else:
            assert eager.native.draws is not None
            aligned = not eager.native.draws.any
            if aot and aot.traced and aot.matches_compiled_code:
                aligned = _aot.drew_alike(eager, aot.traced)
            judged = _already_judged(call, real) if quiet else set()
            judgement = judge(eager, real, aligned=aligned, name=name, left_out=judged)
        blame = None
        if judgement.differs:
            around = "what AOTAutograd does around its graphs" if aot else "what the backend made"
            around = f"what `{self.backend}` made" if self.backend and not aot else around
            blame = Blame(text=f"No graph that was checked is wrong, which leaves {around}.")
            if not self.backend:
                blame.reproducer = report.searched(place[0], _set_script(call)).reproducer
        elif not quiet and eager.inputs.differentiable and call.modes.grad:
            judgement.omitted.append(f"{_NO_GRADIENTS}.")
        if judgement.differs or not quiet:
            report.verdict(*place, judgement, blame)
        if not judgement.differs and (change := layout_change(eager.native, real, name)):
            if aot and aot.traced and aot.traced.native.error is None:
                names = list(eager.inputs.values)
                traced = _aot.in_source_terms(aot.traced.graph, aot.traced.native, names)
                place = (
                    place if layout_change(eager.native, traced) else (aot.lowered_graph, "codegen")
                )
            report.verdict(*place, Judgement("caveat", change))


def _set_script(call: SourceCall) -> Any:
    return lambda blame: setattr(blame, "reproducer", call.script())


def _already_judged(call: SourceCall, real: Outcome) -> set[Label]:
    """The results that are just what the compiled code gave."""
    aot = call.aot
    if not (aot and aot.traced and aot.real and call.inputs) or call.has_gap:
        return set()
    inner = _aot.in_source_terms(aot.traced.graph, aot.real, list(call.inputs.values)).values
    found = set()
    for label, value in real.values.items():
        left, right = as_tensor(value), as_tensor(inner.get(label))
        if left is None or right is None:
            continue
        alike = (left.dtype, left.shape, left.device) == (right.dtype, right.shape, right.device)
        if alike and (left.is_set_to(right) or same_values(left, right)):
            found.add(label)
    return found
