"""The first call of a graph that AOTAutograd handed on: from its passes to its kernels."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Graph, GraphModule

from ._checker import Checker, Finish
from ._dynamo_graph import AotSide, SourceCall
from ._judge._reference import Reference
from ._report import reason_for
from ._reproduce._scripts import Options
from ._run._inputs import Inputs
from ._run._interpreter import Outcome
from ._run._isolation import Modes
from ._run._lowering import changed_options
from ._run._operators import Unchecked
from ._run._program import Program, attribute_of
from ._run._random import Tape
from ._run._real_draws import dropout_masks, keeps_order_of_draws
from ._run._trail import Trail
from ._stages import _descriptors
from ._stages._codegen import Codegen
from ._stages._partition import Halves, check_partition
from ._stages._passes import Steps
from ._stages._probes import Probed
from ._stages._profile import times_of

_INDUCTOR = "torch._inductor.config"
#: torch.compile sets these itself.
_SET_BY_PYTORCH = ("unlift_effect_tokens", "selective_decompose", "bundled_autograd_cache")


class AotRun:
    """One graph's way through AOTAutograd."""

    def __init__(self, checker: Checker, module: GraphModule, inputs: Sequence[Any]) -> None:
        self.checker, self.modes = checker, Modes()
        self.source = checker.trail_of(module.graph, "pre_grad", "pre_grad")
        self.module = module
        self.takes_gradient = [getattr(each, "requires_grad", False) for each in inputs]
        self.joint: Trail | None = None
        self.halves: Halves | None = None
        self.options: Options = {
            name: {k: v for k, v in changed_options(config).items() if k not in _SET_BY_PYTORCH}
            for name in (_INDUCTOR, "torch._functorch.config", "torch._dynamo.config")
            if (config := sys.modules.get(name)) is not None
        }

    def before_partition(self, joint: GraphModule) -> None:
        """Subgraphs are split first, so the last call is the whole graph's."""
        self.joint, self.halves = self.checker.trail_of(joint.graph, "joint", "joint"), None

    def after_partition(self, halves: Sequence[GraphModule], results: int) -> None:
        if self.checker.judges:
            self.halves = Halves(Program.of(halves[0]), Program.of(halves[1]), results)


@dataclass
class _Call:
    real: dict[str, Any]
    inputs: Inputs
    checksums: dict[str, torch.Tensor]
    tape: Tape
    #: That of the graph that AOTAutograd traced.
    source: SourceCall | None
    #: The tangents that others hold too.
    shared: set[str]


@dataclass
class CompiledGraph:
    checker: Checker
    trail: Trail
    #: `inference`, `forward` or `backward`.
    role: str
    #: None for the backward, which stands by itself.
    run: AotRun | None
    options: dict[str, Any]

    @staticmethod
    def of(run: AotRun, slot: str, graph: Graph, module: GraphModule) -> CompiledGraph | None:
        role = {"fw_compiler": "forward", "bw_compiler": "backward"}.get(slot, "inference")
        trail = run.checker.trail_of(graph, role, "post_grad")
        options = run.options.get(_INDUCTOR, {})
        kept = None if role == "backward" else run
        return CompiledGraph(run.checker, trail, role, kept, options) if trail else None

    @property
    def _joint(self) -> Trail | None:
        return self.run.joint if self.run and self.role == "forward" else None

    def _source_call(self) -> SourceCall | None:
        calls = self.checker.thread.calls
        if self.run is None or not calls or calls[-1].trail is not self.run.source:
            return None
        call: SourceCall = calls[-1]
        call.options = self.run.options
        call.aot = AotSide((self._joint or self.trail).graph, self.trail.graph)
        return call

    def _give_up(self, reason: str, source: SourceCall | None) -> None:
        report = self.checker.report
        if self.checker.session.options.profile:
            report.note(self.trail.graph, reason, "The run is not checked or timed in full.")
        if not self.checker.judges:
            return
        if source is not None:
            source.inputs, source.failure = None, reason
        elif self.run is not None:
            report.not_checked((self._joint or self.trail).graph, "aot", reason)
        for trail in filter(None, (self._joint, self.trail)):
            if trail.last:
                report.not_checked(trail.graph, "pass", reason, steps=[1, trail.last])
            report.not_checked(
                trail.graph, "codegen" if trail is self.trail else "partition", reason
            )

    def prepare(self, arguments: Sequence[Any], modes: Modes) -> Finish | None:
        source = self._source_call()
        try:
            program, last = self.trail.program(0), self.trail.program(self.trail.last)
            if len(arguments) != len(program.placeholders):
                raise Unchecked("The compiled graph is called with other inputs than it has.")
            real = {each.name: value for each, value in zip(program.placeholders, arguments)}
            for each in program.placeholders:  # freezing takes the weights out of the call
                path = getattr(each.meta.get("desc"), "target", None)
                if real[each.name] is None and path and self.run:
                    real[each.name] = attribute_of(self.run.module, path)
            overwritten = self.trail.lowered.overwritten if self.trail.lowered else ()
            names = {*program.writers(), *(last.placeholders[at].name for at in overwritten)}
            tangents = {each.name for each in program.placeholders if _descriptors.is_tangent(each)}
            shared = {n for n in tangents if torch.is_tensor(real[n]) and real[n]._use_count() > 1}
            written = [real[name] for name in names | tangents if name in real]
            inputs = Inputs(real, written, outer=source.inputs if source else None)
            if self.role == "backward":  # it reuses what was saved for it as scratch space
                scratch = names - set(program.writers())
                real = {name: value for name, value in real.items() if name not in scratch}
            call = _Call(real, inputs, inputs.checksums(), Tape(), source, shared)
        except Exception as error:
            self._give_up(reason_for(error), source)
            return None
        return functools.partial(self._finish, call)

    def _finish(self, call: _Call, result: Any, error: Exception | None) -> None:
        steps = self._steps(self.trail, call, call.inputs, error)
        try:
            call.inputs.refuse_if_changed(call.checksums)
            if self.trail.lowered is not None and error is None:
                last = self.trail.program(self.trail.last)
                call.tape.masks = dropout_masks(last, result)
                call.tape.keeps_order = keeps_order_of_draws(last, self.trail.lowered.kernels)
            # This run comes first, as it draws the random numbers that all others get.
            _ = steps.end.native if self.checker.judges else None
        except Exception as failure:
            self._give_up(reason_for(failure), call.source)
            return
        if self.checker.judges:
            real = Outcome.of(result, call.real) if error is None else Outcome(error=error)
            self._judge(call, steps, real)
        report = self.checker.report
        if self.checker.session.options.profile and error is None and not report.only_faults:
            self._time(call)

    def _steps(self, trail: Trail, call: _Call, inputs: Inputs, error: Exception | None) -> Steps:
        steps = Steps(
            self.checker.report,
            trail,
            lambda program, observer: Reference(program, inputs, call.tape, None, observer),
        )
        steps.errors_are_faults = error is not None
        if call.source is not None:
            steps.compiled_script = call.source.script
        return steps

    def _judge(self, call: _Call, steps: Steps, real: Outcome) -> None:
        report, halves = self.checker.report, self.run.halves if self.run else None
        codegen, of_code = Codegen(report, steps, self.trail.lowered, self.options), None
        with report.attempt(self.trail.graph, "codegen"):
            saved_from = halves.results if halves and self._joint else None
            of_code = codegen.compare(real, saved_from, call.shared)
            steps.errors_are_faults |= of_code.differs
        steps.check()
        steps.write_values()
        if of_code is not None:
            codegen.write(of_code)
        if self.run is None:
            return
        draws = steps.end.native.draws
        aot = AotSide((self._joint or self.trail).graph, self.trail.graph)
        aot.matches_compiled_code = bool(
            draws and draws.matches_real_call(self.trail.lowered is not None)
        )
        if self._joint is None:
            aot.traced, aot.real = steps.start, real
        else:
            results = steps.end.native.values
            steps.forget()
            aot.traced = self._judge_joint(self._joint, call, results, real)
            count = halves.results if halves else 0
            kept = {k: v for k, v in real.values.items() if k[0] != "result" or k[1] < count}
            aot.real = Outcome(kept)
        if call.source is not None:
            call.source.aot = aot
        else:
            self._judge_piece(self.run, call, aot, real.error)

    def _judge_joint(
        self, trail: Trail, call: _Call, results: dict[Any, Any], real: Outcome
    ) -> Reference | None:
        """Its backward gets made-up tangents, so that nothing has to wait for the real one."""
        assert self.run is not None
        report, program = self.checker.report, trail.program(0)
        with report.attempt(trail.graph, "partition"):
            places = {repr(d): at for at, d in enumerate(_descriptors.of_results(program))}
            values = {}
            for each in program.placeholders:
                at = places.get(repr(getattr(each.meta.get("desc"), "output", "")))
                values[each.name] = (
                    call.inputs.values[each.name]
                    if each.name in call.inputs.values
                    else _descriptors.made_tangent(each, results.get(("result", at)))
                )
            results.clear()
            steps = self._steps(trail, call, call.inputs.with_values(values), real.error)
            steps.check()
            steps.write_values()
            with report.attempt(trail.graph, "partition"):
                if self.run.halves is None:
                    raise Unchecked("The partitioner's result could not be read.")
                given = call.inputs.values.items()
                generators = {k: v for k, v in given if isinstance(v, torch.Generator)}
                check_partition(report, steps, self.run.halves, generators, real.error is not None)
            start = steps.start
            _ = start.native
            return start
        return None

    def _judge_piece(self, run: AotRun, call: _Call, aot: AotSide, error: Exception | None) -> None:
        """A backend has split Dynamo's graph or copied it, or there was no Dynamo."""
        report = self.checker.report
        with report.attempt(aot.graph, "aot"):
            if run.source is None or aot.traced is None:
                raise Unchecked("The graph that AOTAutograd traced could not be run.")
            given = {
                _descriptors.position_of(each.meta.get("desc")): call.inputs.values.get(each.name)
                for each in aot.traced.graph.placeholders
            }
            names = [each.name for each in run.source.program(0).placeholders]
            if not set(range(len(names))) <= set(given):
                raise Unchecked("AOTAutograd does not pass this graph's inputs on one by one.")
            inputs = call.inputs.with_values({name: given[at] for at, name in enumerate(names)})
            inputs.differentiable = {
                n: False for n, wants in zip(names, run.takes_gradient) if wants
            }
            source = SourceCall(report, run.source, run.modes, run.options, inputs, aot=aot)
            source.check(error)

    def _time(self, call: _Call) -> None:
        lowered, report = self.trail.lowered, self.checker.report
        if lowered is None:
            return
        try:
            probed = Probed(lowered, self.trail.program(self.trail.last), call.inputs, call.tape)
            times = times_of(probed, [each.device for each in lowered.kernels])
            report.write({"type": "times", "graph": self.trail.graph, **times})
        except Exception as error:
            report.note(self.trail.graph, reason_for(error), "Some kernels are not timed.")
