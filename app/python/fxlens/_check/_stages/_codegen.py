"""Judges the real result of compiled code against the graph that it was made from."""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
from dataclasses import dataclass, replace
from typing import Any

import torch

from ..._record._kernels import Lowered
from .._judge._fingerprints import Expected, Fingerprint, makers_of
from .._judge._reference import Reference
from .._judge._summaries import Summaries
from .._judge._verdict import Judgement, first_line, judge, require_results
from .._report import Blame, Report, spelt
from .._reproduce import _scripts
from .._reproduce._slices import values_at
from .._run import _operators
from .._run._inputs import Inputs, Workspace
from .._run._interpreter import Label, Outcome
from .._run._lowering import compile_alone
from .._run._program import Instruction, Program, Ref, leaves, mapped, new_id
from .._run._random import Tape
from ._descriptors import is_tangent
from ._passes import Steps, namer
from ._probes import Probed, buffers_at_probe

#: Past their first, the results of these are workspace for their own backward, and partly unset.
_WITH_WORKSPACE = ("attention", "rnn", "cudnn", "miopen", "_embedding_bag", "_ctc_loss")
_MOST_SUSPECTS = 100


def _unset_results(program: Program, saved_from: int) -> set[Label]:
    found: set[Label] = set()
    for at, result in enumerate(program.results):
        each = program.by_id[result.id] if isinstance(result, Ref) and at >= saved_from else None
        if each is not None and each.target is operator.getitem and each.args[1] != 0:
            maker = program.by_id[each.inputs[0]]
            name = f"{maker.target} {maker.args[:2]}"
            is_unused = "batch_norm" in name and "no_training" in name
            if is_unused or any(part in name for part in (*_WITH_WORKSPACE, "rng_state")):
                found.add(("result", at))
    return found


def _of_handler(of_code: Judgement) -> Judgement:
    if of_code.differs:
        return Judgement("not_checked", "The compiled code is wrong in another place.")
    return replace(of_code, message=f"Its handler ran in the lowering. {of_code.message}")


@dataclass
class Codegen:
    report: Report
    steps: Steps
    lowered: Lowered | None
    #: Inductor's settings when it compiled the graph.
    options: dict[str, Any]

    def compare(self, real: Outcome, saved_from: int | None, held_elsewhere: set[str]) -> Judgement:
        """The results from `saved_from` on are saved for the backward. `held_elsewhere` names
        the tangents that the backward does not have to itself."""
        final = self.steps.end
        if final.native.error is not None and real.error is None:
            final = self.steps.start  # Inductor lowers some graphs that do not run eagerly
        require_results(final, "The graph that was lowered")
        program, draws = final.graph, final.native.draws
        assert draws is not None
        if real.error is not None:
            if isinstance(real.error, (torch.OutOfMemoryError, MemoryError)):
                raise MemoryError
            text = f"The graph runs, but its compiled code raises {first_line(real.error)}."
            judgement = Judgement("differs", text)
        else:
            left_out = set() if saved_from is None else _unset_results(program, saved_from)
            tangents = {("input", each.name) for each in program.placeholders if is_tangent(each)}
            judgement = judge(
                final,
                real,
                aligned=draws.matches_real_call(self.lowered is not None),
                name=namer(program),
                left_out=left_out | tangents,
            )
            for label in judge(final, real, left_out=set(real.values) - tangents).wrong:
                # That does harm where the program, or another node of autograd's, reads it again.
                text = f"The code overwrites `{label[1]}`, the gradient that it is given"
                if label[1] in held_elsewhere:
                    judgement.raise_to("differs", f"{text}, while others still hold it.")
                judgement.raise_to("caveat", f"{text}.")
        if final is not self.steps.end:
            judgement.omitted.append("It was compared with the graph before its passes.")
        return judgement

    def write(self, judgement: Judgement) -> None:
        graph, blame = self.steps.trail.graph, None
        if judgement.differs and self.steps.end.native.error is None:
            blame = self.report.searched(graph, functools.partial(self._blame, judgement))
        elif judgement.verdict == "not_checked":
            self.report.note(graph, judgement.message)
        handlers = self._lowering_patterns()
        blamed = {each.id for each in blame.nodes} if blame else set()
        wrong = next((number for number, made in handlers.items() if made & blamed), None)
        for number in handlers:
            if number != wrong and self.steps.trail.steps[number - 1].is_users:
                self.report.verdict(graph, "pass", _of_handler(judgement), steps=[number, number])
        self.report.verdict(graph, "codegen", judgement, blame, steps=wrong and [wrong, wrong])

    def _lowering_patterns(self) -> dict[int, set[int]]:
        """By step. Their handlers run only in the lowering, so nothing before has judged them."""
        made = (step.lowering_patterns() for step in self.steps.trail.steps)
        return {number: nodes for number, nodes in enumerate(made, 1) if nodes}

    def _blame(self, judgement: Judgement, blame: Blame) -> None:
        final = self.steps.end
        program = final.graph
        suspects = self._last_makers(judgement.wrong)
        if self.lowered is not None:
            with contextlib.suppress(_operators.Unchecked):
                blame.kernel, found = self._first_wrong_kernel(self.lowered)
                suspects = found or suspects
        blame.nodes = [each for each in program.walk() if each.id in suspects and each.is_call]
        self._describe(blame)
        alone = self._wrong_alone(blame.nodes) if self.lowered is not None else None
        if alone is not None:
            blame.nodes = [alone]
            self._describe(blame)
            blame.text += " That operator is wrong when it is compiled alone, too."
        elif script := self.steps.compiled_script():
            blame.reproducer = script
            return
        blame.reproducer = _scripts.of_compiled(
            final,
            {each.id for each in blame.nodes},
            judgement.message,
            self.report.with_data,
            {"torch._inductor.config": self.options},
        )

    def _describe(self, blame: Blame) -> None:
        kernels = self.lowered.kernels if self.lowered else []
        if blame.kernel is None and blame.nodes:
            holding = (n for n, each in enumerate(kernels) if blame.nodes[-1].id in each.nodes)
            blame.kernel = max(holding, default=None)
        where = "" if blame.kernel is None else f" in `{kernels[blame.kernel].name}`"
        blame.text = f"It goes wrong{where} at {spelt(blame.nodes)}." if blame.nodes else ""

    def _last_makers(self, wrong: list[Label]) -> set[int]:
        """The nodes of the kernels that wrote these results."""
        program = self.steps.end.graph
        kernels = self.lowered.kernels if self.lowered else []
        makers = (n for n in makers_of(program, wrong) if program.by_id[n].is_call)
        waiting, found = list(itertools.islice(makers, 1)), set()
        while waiting:
            number = waiting.pop()
            holding = [each for each in kernels if number in each.nodes]
            found.update(holding[-1].nodes if holding else [number])
            waiting += () if holding or not kernels else program.by_id[number].inputs[:1]
        return found

    def _first_wrong_kernel(self, lowered: Lowered) -> tuple[int | None, set[int]]:
        """With the nodes that its wrong buffer is made of."""
        final = self.steps.end
        expected, seen = Expected(final), Summaries()
        # A scatter's buffer starts as a copy, and has its node's value only after the last call.
        last = {node: at for at, each in enumerate(lowered.kernels) for node in each.nodes}
        running: list[int] = []
        wrong: list[tuple[int, set[int]]] = []

        def after(number: int) -> None:
            variables, kernel = buffers_at_probe(), lowered.kernels[number]
            running.clear()
            for buffer in kernel.buffers:
                value = variables.get(buffer.name)
                got = Fingerprint.of(value)
                if got is None or buffer.node is None or buffer.node not in expected.native.of:
                    continue
                if last.get(buffer.node, number) > number:
                    continue
                if got.count == expected.native.of[buffer.node].count:
                    seen(final.graph.by_id[buffer.node], value)
                    if not expected.matches(buffer.node, got):
                        fused = final.graph.ancestors([buffer.node]) & set(kernel.nodes)
                        wrong.append((number, fused | {buffer.node}))

        probed = Probed(lowered, final.graph, final.inputs, final.tape)
        try:
            probed.run(running.append, after)
        except Exception:
            wrong += [(number, set(lowered.kernels[number].nodes)) for number in running]
        trail = self.steps.trail
        self.report.values(trail.graph, trail.last, seen.rows([final.wide_samples]))
        return wrong[0] if wrong else (None, set())

    def _wrong_alone(self, suspects: list[Instruction]) -> Instruction | None:
        """Compiles the suspects side by side, each on its own right operands."""
        suspects = [each for each in suspects if _operators.is_pure(each.target)]
        suspects = [each for each in suspects if each.target is not operator.getitem]
        suspects = [each for each in suspects if "inductor_" not in str(each.target)]
        suspects = suspects[:_MOST_SUSPECTS]
        values = values_at(self.steps.end, {n for each in suspects for n in each.inputs})
        inputs: dict[str, Any] = {}
        body: list[Instruction] = []
        owners: list[Instruction] = []

        def operand(leaf: Any) -> Any:
            value = values[leaf.id] if isinstance(leaf, Ref) else leaf
            if not isinstance(value, torch.Tensor):
                return value
            body.append(Instruction(new_id(), f"operand{len(inputs)}", "placeholder", ""))
            inputs[body[-1].name] = value
            return Ref(body[-1].id)

        results = []
        for each in suspects:
            args, kwargs = mapped((each.args, each.kwargs), operand)
            body.append(Instruction(new_id(), each.name, each.op, each.target, args, kwargs))
            call, dtypes = Ref(body[-1].id), self.steps.end.native.dtypes.get(each.id)
            for at, dtype in enumerate(leaves(dtypes)):
                if isinstance(dtypes, (tuple, list)):
                    body.append(
                        Instruction(new_id(), "item", each.op, operator.getitem, (call, at))
                    )
                if dtype is not None:
                    results.append(Ref(body[-1].id))
                    owners.append(each)
        if not results:
            return None
        body.sort(key=lambda each: each.op != "placeholder")
        reference = Reference(Program.returning((), tuple(results), body), Inputs(inputs), Tape())
        operands = list(Workspace(reference.inputs).values.values())
        try:
            got = compile_alone(reference.program.module(), operands, self.options)(operands)
        except Exception:
            return None
        wrong = judge(reference, Outcome.of(got, {})).wrong
        return owners[wrong[0][1]] if wrong else None
