"""Judges AOTAutograd's graph against an eager run of the graph that it traced."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import torch

from .._judge._fingerprints import first_unmatched
from .._judge._reference import Reference
from .._judge._verdict import Judgement, failure_of, judge, require_results
from .._report import Blame, Report
from .._reproduce import _scripts
from .._run._interpreter import Label, Outcome
from .._run._operators import Unchecked, traits_of
from .._run._program import Instruction, Program, Ref
from .._run._random import is_seeded
from . import _descriptors
from ._passes import Steps, namer

#: What a decomposition does to its random numbers before it uses them.
_FINISHING = ("gt", "lt", "ge", "le", "clone", "convert_element_type", "_to_copy")


def in_source_terms(program: Program, outcome: Outcome, names: list[str]) -> Outcome:
    """Labels the results of one of AOTAutograd's graphs as the traced graph's, whose inputs have
    these names."""
    values: dict[Label, Any] = {}
    for each in program.placeholders:
        at = _descriptors.position_of(each.meta.get("desc"))
        if at is not None and ("input", each.name) in outcome.values:
            values["input", names[at]] = outcome.values["input", each.name]
    for at, descriptor in enumerate(_descriptors.of_results(program)):
        label = _descriptors.label_of(descriptor)
        if label is not None and ("result", at) in outcome.values:
            key = label if label[0] in ("result", "base") else (label[0], names[label[1]])
            values[key] = outcome.values["result", at]
    return Outcome(values, draws=outcome.draws)


def tangents_of(program: Program) -> list[Label] | None:
    """None if they cannot be given to an eager run."""
    found = [
        _descriptors.tangent_label(p) for p in program.placeholders if _descriptors.is_tangent(p)
    ]
    labels = [each for each in found if each is not None]
    return labels if len(labels) == len(found) and _descriptors.are_plain(program) else None


def numbers_drawn(traced: Reference) -> list[tuple[str, torch.Tensor]]:
    """For each draw that Inductor makes itself: the operator that it stands for, and its result.
    That of a dropout is its mask."""
    program = traced.graph
    draws = [each for each in program.instructions if is_seeded(each.target, each.kwargs)]
    if not draws or not traced.tape.seeds:
        return []
    users: dict[int, list[Instruction]] = {}
    for each in program.instructions:
        for number in each.inputs:
            users.setdefault(number, []).append(each)
    ends = {}
    for each in draws:
        original = each.meta.get("original_aten", each.target)
        while len(users.get(each.id, ())) == 1:
            user = users[each.id][0]
            traits = traits_of(user.target)
            finishes = traits is not None and (traits.is_view or traits.name in _FINISHING)
            if not finishes or str(user.meta.get("original_aten")) != str(original):
                break
            each = user
        ends[each.id] = getattr(traits_of(original), "name", "")
    numbers: dict[int, torch.Tensor] = {}
    traced.run(
        lambda each, value: numbers.update({each.id: value.clone()} if each.id in ends else {})
    )
    return [(name, numbers[number]) for number, name in ends.items() if number in numbers]


@dataclass
class Aot:
    report: Report
    #: The traced graph's, and AOTAutograd's.
    source: Steps
    graph: int
    traced: Reference

    def check(self, real_call_raised: bool, omitted: list[str]) -> Judgement:
        eager, traced = self.source.end, self.traced
        require_results(eager, "Dynamo's graph")
        if traced.native.error is not None:
            text = f"AOTAutograd's graph stops {failure_of(traced.native)}."
            if not real_call_raised:
                raise Unchecked(text)
            blamed = [traced.native.failed] if traced.native.failed else []
            blame = Blame(blamed, reproducer=self.source.compiled_script())
            judgement = Judgement("differs", text)
            self.report.verdict(self.graph, "aot", judgement, blame)
            return judgement
        assert eager.native.draws and traced.native.draws
        got = in_source_terms(traced.graph, traced.native, list(eager.inputs.values))
        # What is done to an input's shape, or to inputs that were merged, is done after the graph.
        left_out = [
            label
            for label, value in got.values.items()
            if label[0] == "input"
            and getattr(value, "shape", 0) != getattr(eager.native.values.get(label), "shape", 0)
        ]
        judgement = judge(
            eager,
            got,
            aligned=drew_alike(eager, traced),
            name=namer(eager.graph),
            left_out=left_out,
        )
        judgement.omitted += omitted
        found = None
        if judgement.differs:
            found = self.report.searched(self.graph, functools.partial(self._blame, judgement))
        self.report.verdict(self.graph, "aot", judgement, found)
        return judgement

    def _blame(self, judgement: Judgement, blame: Blame) -> None:
        eager = self.source.end
        blame.reproducer = self.source.compiled_script()
        first = first_unmatched(eager, judgement.wrong, self.traced)
        node = eager.graph.by_id.get(first.owner) if first else None
        if first is None or node is None:
            return
        backward = "grad_fn" in first.meta
        group = (first.owner, first.meta.get("grad_fn"))
        called = [
            x for x in eager.program.instructions if (x.owner, x.meta.get("grad_fn")) == group
        ]
        blame.nodes = _traced_from(self.traced.graph, node.name, backward)
        blame.others = [node, *(each for each in called if not _is_view(each))]
        what = "The gradient of" if backward else "The value of"
        blame.text = f"{what} `{node.name}` ({node.operators()[0]}) is the first to go wrong."
        if blame.reproducer is None:
            with_data = self.report.with_data
            blame.reproducer = _scripts.of_compiled(
                eager, {node.id}, judgement.message, with_data, {}
            )


def drew_alike(eager: Reference, traced: Reference) -> bool:
    ours, theirs = eager.native.draws, traced.native.draws
    assert ours is not None and theirs is not None
    return ours.matches(theirs) and (ours.seeded == theirs.seeded or not theirs.any)


def _is_view(each: Instruction) -> bool:
    traits = traits_of(each.target)
    return traits is not None and traits.is_view


def _traced_from(program: Program, name: str, backward: bool) -> list[Instruction]:
    """The backward's nodes name no source, but share its sequence number."""
    forward = program.ancestors(
        result.id
        for result, descriptor in zip(program.results, _descriptors.of_results(program))
        if isinstance(result, Ref) and _descriptors.kind_of(descriptor) != "Grad"
    )

    def in_backward(each: Instruction) -> bool:
        tag = each.meta.get("partitioner_tag")
        return "backward" in tag if tag else each.id not in forward and each.id not in writers

    writers = program.ancestors(n for found in program.writers().values() for n in found)
    calls = [each for each in program.walk() if each.is_call]
    group = [
        each
        for each in calls
        if not in_backward(each) and any(x.name == name for x in each.meta.get("from_node") or ())
    ]
    if not backward:
        return group
    numbers = {each.meta.get("seq_nr") for each in group} - {None}
    return [each for each in calls if in_backward(each) and each.meta.get("seq_nr") in numbers]
