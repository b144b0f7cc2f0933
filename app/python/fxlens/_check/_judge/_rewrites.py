"""Compares two states of one graph. Both run in float64 too, which shows what rounding hides."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from .._run._interpreter import Label
from .._run._precision import Noise
from .._run._program import Instruction, Program, Ref, mapped
from ._distance import distance, is_discrete
from ._reference import Reference
from ._verdict import Judgement, Namer, judge, layout_change, require_results, sentence

#: Below this, two results in float64 are the same. Python's constants may pass through float32.
_SAME_FUNCTION = 3e-7
#: How hard the changed nodes are shaken: by about two epsilons.
_TWO_EPSILONS = 4


@dataclass
class Change:
    """What two states do not share, of what they run."""

    #: Gone or called differently, as they were; and new or called differently, as they are.
    before: list[Instruction]
    after: list[Instruction]
    #: The same call on other inputs, as it is.
    rewired: list[Instruction]

    @staticmethod
    def between(old: Program, new: Program) -> Change:
        change = Change([], [], [])
        for each in old.live.values():
            other = new.live.get(each.id)
            if other is None or not _same_call(each, other):
                change.before.append(each)
        for each in new.live.values():
            other = old.live.get(each.id)
            if other is None or not _same_call(each, other):
                change.after.append(each)
            elif (each.args, each.kwargs) != (other.args, other.kwargs):
                change.rewired.append(each)
        return change


def _same_call(left: Instruction, right: Instruction) -> bool:
    if left is right or left.op == right.op == "output":
        return True
    both_programs = isinstance(left.target, Program) and isinstance(right.target, Program)
    if not both_programs and left.target is not right.target:
        return left.op == right.op == "placeholder"
    calls = [(each.args, each.kwargs) for each in (left, right)]
    first, second = mapped(calls, lambda leaf: Ref if isinstance(leaf, Ref) else repr(leaf))
    return bool(first == second)


def _result_count(reference: Reference) -> int:
    return sum(label[0] == "result" for label in reference.native.values)


def judge_rewrite(
    old: Reference, new: Reference, name: Namer, is_users: bool, spent: Collection[Label] = ()
) -> Judgement:
    """`new` must have run to its end. It is free to overwrite and return the `spent` inputs."""
    require_results(old)
    if _result_count(old) != _result_count(new):
        counts = f"{_result_count(new)} results, and returned {_result_count(old)}"
        return Judgement("differs", f"The graph returns {counts}.")
    assert old.native.draws is not None and new.native.draws is not None
    aligned = old.native.draws.matches(new.native.draws)
    judgement = judge(old, new.native, aligned=aligned, name=name, left_out=spent)
    if not judgement.differs and aligned and judgement.moved:
        _compare_functions(old, new, judgement, name, is_users)
    if is_users and (text := layout_change(old.native, new.native, name, spent)):
        judgement.raise_to("caveat", text)
    return judgement


def _compare_functions(
    old: Reference, new: Reference, judgement: Judgement, name: Namer, is_users: bool
) -> None:
    apart: dict[Label, float] = {}
    for label in judgement.moved:
        (native, before), after = old.tensors(label), new.tensors(label)[1]
        if before is not None and after is not None and not is_discrete(native):
            found = distance(after, native, before)
            if found.rms > _SAME_FUNCTION and found.largest > 1e-12:
                apart[label] = found.rms
    if not apart or old.is_stale:
        return
    change = Change.between(old.graph, new.graph)
    gone, added = ({each.id for each in side} for side in (change.before, change.after))
    unexplained = dict(apart)
    for seed in (1, 2, 3, 4):
        for side, changed in ((old, gone), (new, added)):
            moved = side.shaken(Noise(_TWO_EPSILONS, seed, changed), unexplained)
            for label, found in moved.items():
                if unexplained[label] <= 2 * found.rms:
                    del unexplained[label]
            if not unexplained:
                break
        if not unexplained:
            break
    label = max(unexplained or apart, key=apart.__getitem__)
    text = f"in float64, {name(label)} moves by a relative {apart[label]:.2g}"
    # A constant was rounded when it was made, and a pinned operator rounds even in float64.
    rounds = any(each.op == "constant" or not each.inputs for each in change.after)
    rounds = rounds or bool(gone & old.wide.pinned or added & new.wide.pinned)
    if unexplained:
        judgement.wrong = list(unexplained)
        judgement.raise_to("differs", f"It is another function: {text}.")
    elif is_users and not rounds and (gone or added):
        judgement.raise_to("caveat", sentence(f"it is an approximation: {text}."))
