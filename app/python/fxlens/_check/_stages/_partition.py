"""Judges the split of the joint graph: its two halves, run in turn, must give what it gives."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

from .._judge._fingerprints import Expected, Fingerprints, makers_of
from .._judge._reference import Reference
from .._judge._verdict import Judgement, failure_of, judge, require_results
from .._report import Blame, Report
from .._reproduce import _scripts
from .._run._operators import Unchecked
from .._run._program import Instruction, Program, Ref, new_id
from ._descriptors import kind_of, of_results
from ._passes import Steps, namer


@dataclass
class Halves:
    forward: Program
    backward: Program
    #: How many of the forward graph's results are the joint graph's. The others are saved.
    results: int

    def joined(self, joint: Program, generators: dict[str, Any]) -> Program:
        """With the joint graph's inputs and results. The `generators` become constants."""
        given = {each.name: each.id for each in joint.placeholders}
        body = [
            Instruction(new_id(), name.replace("fwd", half), "constant", generator)
            for name, generator in generators.items()
            for half in ("fwd", "bwd")
        ]
        given.update((each.name, each.id) for each in body)
        results = self.forward.results
        saved = {
            self.forward.by_id[ref.id].name: ref.id
            for ref in results[self.results :]
            if isinstance(ref, Ref)
        }
        wanted = {each.name for each in self.backward.placeholders}
        # The states of generators are saved under other names, in order.
        spare = (number for name, number in saved.items() if name not in wanted)
        ids: dict[int, int] = {}
        for half, known in ((self.forward, given), (self.backward, given | saved)):
            for each in half.placeholders:
                source = known[each.name] if each.name in known else next(spare, None)
                if source is None or (half is self.forward and each.name not in known):
                    raise Unchecked(f"The partitioner added the input `{each.name}`.")
                ids[each.id] = ids.get(source, source)
        halves = (*self.forward.instructions, *self.backward.instructions)
        body += [each for each in halves if each.op not in ("placeholder", "output")]
        whole = Program.returning((), (*results[: self.results], *self.backward.results), body)
        return Program([*joint.placeholders, *(each.rewired(ids) for each in whole.instructions)])


def check_partition(
    report: Report, steps: Steps, halves: Halves, generators: dict[str, Any], real_call_raised: bool
) -> None:
    joint, graph = steps.end, steps.trail.graph
    require_results(joint, "The joint graph")
    split = Reference(halves.joined(joint.graph, generators), joint.inputs, joint.tape)
    if split.native.error is not None:
        text = f"The two halves stop {failure_of(split.native)}."
        if not real_call_raised:
            raise Unchecked(text)
        judgement = Judgement("differs", text)
    else:
        assert joint.native.draws is not None and split.native.draws is not None
        aligned = joint.native.draws.matches(split.native.draws)
        tokens = [at for at, d in enumerate(of_results(joint.graph)) if "Token" in kind_of(d)]
        judgement = judge(
            joint,
            split.native,
            aligned=aligned,
            name=namer(joint.graph),
            left_out={("result", at) for at in tokens},
        )
    search = functools.partial(_blame, report, steps, halves, split, judgement)
    report.verdict(
        graph, "partition", judgement, report.searched(graph, search) if judgement.differs else None
    )


def _blame(
    report: Report,
    steps: Steps,
    halves: Halves,
    split: Reference,
    judgement: Judgement,
    blame: Blame,
) -> None:
    joint = steps.end
    expected, got = Expected(joint), Fingerprints()
    split.run(got)
    namesakes = {each.name: each for each in joint.graph.instructions}
    suspects = split.graph.ancestors(makers_of(split.graph, judgement.wrong))
    for each in split.graph.instructions:
        original = namesakes.get(each.name)
        if original is None or each.id not in suspects or each.id not in got.of:
            continue
        if original.id in expected.native.of and not expected.matches(original.id, got.of[each.id]):
            half = "backward" if each.id in halves.backward.by_id else "forward"
            blame.nodes, blame.others = [original], [each]
            blame.text = f"In the {half} graph, `{each.name}` is the first to get another value."
            break
    blame.reproducer = steps.compiled_script() or _scripts.of_pair(
        joint, split, ("joint", "forward_then_backward"), judgement.message, report.with_data
    )
