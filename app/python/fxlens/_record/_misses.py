"""Keeps the closest misses of each rule, out of the many attempts of one pass."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from torch._ops import OpOverload
from torch.fx import Node

from .._format._encoding import target_name
from .._format._writer import Record
from .._graphs._history import History
from ._arguments import argument_difference, spell
from ._code import is_users
from ._patterns import Rule, kind_of, operands_of, parts_of, targets_of

#: How many misses of one rule in one run of a pass are kept.
_MOST_OF_USERS_RULE, _MOST_OF_BUILTIN_RULE = 200, 5

_REASONS = {
    "multiple_users": "multiple_users",
    "args_structure": "args_structure",
    "constant_args": "constant_args",
    "get_attr_value": "constant_args",
    "kwarg mismatch": "kwarg_mismatch",
    "repeated pattern": "repeated_pattern_differs",
    "exclusive arg": "exclusive_arg_twice",
    "list": "list_mismatch",
    "non_list": "list_mismatch",
    "no anchor": "no_anchor",
}


def _most_of(rule: Rule) -> int:
    return _MOST_OF_USERS_RULE if rule.is_users else _MOST_OF_BUILTIN_RULE


def _short(target: str) -> str:
    return target.removeprefix("torch.ops.")


def users_message(node: Node, wanted: int) -> str:
    count, names = len(node.users), spell(list(node.users)).strip("[]")
    return (
        f"{node.name} has {count} user{'s' * (count != 1)} ({names}), but the rule wants {wanted}."
    )


def _wraps_another(pattern: Any, node: Node) -> bool:
    """What `auto_functionalized` does is up to the operator that it is given."""
    wanted = next(iter(getattr(pattern, "args", ())), None)
    return isinstance(wanted, OpOverload) and wanted not in node.args[:1]


def _fits_better_swapped(pattern: Any, node: Node) -> bool:
    def meetings(arguments: Iterable[Any]) -> int:
        return sum(
            kind_of(operand) == "call"
            and isinstance(argument, Node)
            and operand._match_fns(argument)
            for operand, argument in zip(pattern.args, arguments)
        )

    return len(node.args) == 2 and meetings(reversed(node.args)) > meetings(node.args)


def _fitting(pattern: Any, found: Any, fitted: dict[int, Node], lenient: bool = True) -> None:
    """Collects the calls whose operator and arity fit, past swaps and one wrong operator."""
    kind = kind_of(pattern)
    if kind in ("outputs", "repeated"):
        first, *others = operands_of(pattern)
        _fitting(first, found, fitted, lenient)
        for other in others:
            shared = fitted.get(id(next(iter(operands_of(other)), None)))
            users = [] if shared is None else [n for n in shared.users if n not in fitted.values()]
            _fitting(
                other, next(filter(other._match_fns, users), None) if users else None, fitted, False
            )
    elif kind == "list_of" and isinstance(found, (list, tuple)) and found:
        _fitting(pattern.pattern, found[0], fitted, lenient)
    elif kind in ("call", "varargs"):
        if id(pattern) in fitted or not isinstance(found, Node):
            return
        right_arity = kind == "varargs" or len(found.args) == len(pattern.args)
        right_operator = pattern._match_fns(found) and not _wraps_another(pattern, found)
        swapped = kind == "call" and right_operator and _fits_better_swapped(pattern, found)
        if right_arity and right_operator and not swapped:
            fitted[id(pattern)] = found
        elif not right_operator and (not right_arity or not lenient):
            return
        lenient = lenient and right_operator
        if kind == "call":
            _fitting(pattern.args, found.args[:: -1 if swapped else 1], fitted, lenient)
            for name, operand in pattern.kwargs.items():
                _fitting(operand, found.kwargs.get(name), fitted, lenient)
    elif isinstance(pattern, (list, tuple)) and isinstance(found, (list, tuple)):
        for operand, argument in zip(pattern, found):
            _fitting(operand, argument, fitted, lenient)


@dataclass
class _Stop:
    """The innermost comparison that failed."""

    failure: Any
    pattern: Any
    found: Any
    node: Node  # `found`, or else the node that has it as an argument
    earlier: Any


def _find_stop(pattern: Any, anchor: Node) -> _Stop | None:
    """Matches again and watches, since most of PyTorch's failures do not name their node."""
    matcher = sys.modules["torch._inductor.pattern_matcher"]
    context = matcher.MatchContext(getattr(pattern, "outputs", [pattern]), graph=anchor.graph)
    compare, nodes = context.match, [anchor]
    stops: list[_Stop] = []

    def watched(part: Any, found: Any) -> Any:
        nodes.append(found if isinstance(found, Node) else nodes[-1])
        earlier = context.pattern_to_node.get(part)
        try:
            result = compare(part, found)
        except matcher.FailedMatch as failure:
            result = failure
        if not result and not (stops and stops[-1].failure is result):
            stops.append(_Stop(result, part, found, nodes[-1], earlier))
        nodes.pop()
        return result

    context.match = watched
    return None if watched(pattern, anchor) else stops[-1]


def _reason_and_message(stop: _Stop) -> tuple[str, str]:
    failure, part, node = stop.failure, stop.pattern, stop.node
    form = failure.format_string
    reason = next(
        (r for start, r in _REASONS.items() if form.startswith(start)), "function_mismatch"
    )
    is_call = kind_of(part) in ("call", "varargs")
    wanted = " or ".join(map(_short, targets_of(part)[:3])) if is_call else type(part).__name__
    if reason == "multiple_users":
        return reason, users_message(node, part.users)
    if (
        form.startswith(("constant_args", "args_structure", "function_mismatch"))
        and kind_of(part) == "call"
        and stop.found is node
        and part._match_fns(node)
        and (difference := argument_difference(part, node))
    ):
        return reason, difference
    if form.startswith("constant_args"):
        found = failure.args[1]
        constants = [each for each in operands_of(part) if not kind_of(each)]
        expected = failure.kwargs.get("pattern", constants[0] if len(constants) == 1 else constants)
        return reason, f"{node.name} takes {spell(found)} where the rule wants {spell(expected)}."
    if reason == "kwarg_mismatch":
        return reason, f"The rule captures {failure.args[0]} twice, and the two differ."
    if reason == "repeated_pattern_differs":
        return (
            reason,
            f"The rule wants {spell(stop.earlier)} again, but finds {spell(stop.found)}.",
        )
    if reason == "exclusive_arg_twice":
        return reason, f"{spell(stop.found)} is captured twice, but {part.name} is exclusive."
    if reason == "list_mismatch":
        return (
            reason,
            f"{node.name} takes {spell(stop.found)}, which is not the list that the rule wants.",
        )
    if reason == "no_anchor":
        return reason, f"No node near {node.name} fits the rule's other outputs."
    if stop.found is not node:
        return reason, f"{node.name} takes {spell(stop.found)} where the rule wants {wanted}."
    if is_call and part._match_fns(node):
        has = spell([*node.args, *([dict(node.kwargs)] if node.kwargs else [])])
        return reason, f"{node.name} takes {has}, but the rule wants other arguments for {wanted}."
    what = "an input" if node.op == "placeholder" else _short(target_name(node.target))
    return reason, f"{node.name} is {what}, but the rule wants {wanted}."


def _placement(node: Node) -> str:
    custom = node.meta.get("custom", {})
    stream, pool = f"stream {custom.get('stream', 0)}", custom.get("mempool")
    device = custom.get("mempool_device")
    return stream if pool is None else f"{stream} with the pool {pool} of device {device}"


class Attempt:
    """A rule that was tried at a node and has not fired."""

    def __init__(self, rule: Rule, anchor: Node, result: Any, fitted: int) -> None:
        self.rule, self.anchor, self.result, self.fitted = rule, anchor, result, fitted
        self.checked = False
        #: A replacement's check traces the search function again, and matches that.
        self.second: tuple[Any, Any] | None = None
        self.returned_at: int | None = None
        self._check_frame: FrameType | None = None

    def watch_check(self, frame: FrameType, event: str, _value: Any) -> None:
        """A profile function. It only takes the check's frame, which then runs at full speed."""
        if event == "call" and frame.f_code is self.rule.check_code:
            self._check_frame = frame
            sys.setprofile(None)

    def check_ended(self) -> None:
        """A frame that has returned still knows its last line."""
        if sys.getprofile() == self.watch_check:
            sys.setprofile(None)
        if self._check_frame is not None:
            self.returned_at, self._check_frame = self._check_frame.f_lineno, None

    def explain(self, history: History) -> Record | None:
        if not self.result:
            return self._mismatch(self.rule.pattern, history)
        if not self.checked:
            return self._dropped(history)
        refusal = {"reason": "extra_check", "node": history.id_of(self.anchor)}
        if self.second is not None and not self.second[1]:
            miss = self._mismatch(self.second[0], history) or {"message": "it differs."}
            text = f"In the second match, with the real shapes and constants, {miss['message']}"
            second = parts_of(self.second[0], history.encoder)
            return {**refusal, **miss, "reason": "extra_check", "message": text, "second": second}
        if self.second is None and self.rule.kind == "replacement":
            return {**refusal, "message": "The search function cannot be traced with these inputs."}
        code, text = self.rule.check_code, f"The check {self.rule.check_name} refuses"
        if code is None or self.returned_at is None:
            source = code and f"{code.co_filename}:{code.co_firstlineno}"
            return {**refusal, "message": f"{text}.", "source": source}
        line = linecache.getline(code.co_filename, self.returned_at).strip()
        file = "" if is_users(code) else f" of {os.path.basename(code.co_filename)}"
        text += f" at line {self.returned_at}{file}" + (f": {line}" if line else ".")
        return {**refusal, "message": text, "source": f"{code.co_filename}:{self.returned_at}"}

    def _mismatch(self, pattern: Any, history: History) -> Record | None:
        stop = _find_stop(pattern, self.anchor)
        if stop is None:
            return None
        reason, message = _reason_and_message(stop)
        miss: Record = {"reason": reason, "node": history.id_of(stop.node), "message": message}
        if reason == "multiple_users":
            inside: dict[int, Node] = {}
            _fitting(pattern, self.anchor, inside)
            others = [user for user in stop.node.users if user not in inside.values()]
            miss["culprits"] = history.ids_of(others)
        return miss

    def _dropped(self, history: History) -> Record:
        """The matcher drops these matches without a word."""
        nodes, anchor = self.result.nodes, self.anchor
        regions = {node.meta.get("mutation_region_id", 0) for node in nodes}
        if len(regions) > 1:
            first = min(regions)
            node = next(node for node in nodes if node.meta.get("mutation_region_id", 0) == first)
            while node.op != "output" and node.meta.get("mutation_region_id", first) == first:
                node = node.next
            reason = "mutation_region"
            text = (
                f"{node.name} mutates a tensor between the matched nodes; no match may span that."
            )
        elif apart := [node for node in nodes if _placement(node) != _placement(anchor)]:
            node, reason = apart[0], "stream_boundary"
            there, here = _placement(node), _placement(anchor)
            text = f"{node.name} runs on {there}, and {anchor.name} on {here}."
        else:
            text = (
                f"Inductor's matcher skips {anchor.name}, as it generates no code for one of its "
                "tensors: a complex, sparse or meta one, for example."
            )
            return {"reason": "unsupported_type", "node": history.id_of(anchor), "message": text}
        number = history.id_of(anchor)
        return {
            "reason": reason,
            "node": number,
            "message": text,
            "culprits": history.ids_of([node]),
        }


class Misses:
    """Of one run of a pass. It formats nothing for an attempt that it will not keep."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._pending: list[Attempt] = []  # all at one anchor
        self.kept: dict[Rule, list[Record]] = {}
        self.omitted = 0

    @property
    def latest(self) -> Attempt | None:
        return self._pending[-1] if self._pending else None

    def tried(self, rule: Rule, anchor: Node, result: Any) -> None:
        if self._pending and self._pending[0].anchor is not anchor:
            self.settle()
        total = fitted = len(rule.calls)
        if not result:
            # Nearly all attempts end here: one of PyTorch's rules meets another operator early on.
            if not rule.is_users and result.format_string.startswith("function_mismatch: "):
                reached = rule.calls.get(id(result.args[-1]), 0)
                if reached < 2 or 3 * reached < total:
                    return
            fitting: dict[int, Node] = {}
            _fitting(rule.pattern, anchor, fitting)
            fitted = len(fitting)
            if not rule.is_users and (fitted < 2 or 2 * fitted <= total):
                return
        self._pending.append(Attempt(rule, anchor, result, fitted))

    def would_keep(self, attempt: Attempt) -> bool:
        kept = self.kept.get(attempt.rule, [])
        return len(kept) < _most_of(attempt.rule) or any(
            miss["fitted"] < attempt.fitted for miss in kept
        )

    def settle(self, firing: Rule | None = None) -> None:
        """To be called before the graph changes. A variant of a rule that fires has not missed."""
        pending, self._pending = self._pending, []
        for attempt in pending:
            rule = attempt.rule
            if firing and (not rule.is_users or rule.is_variant_of(firing)):
                continue
            kept = self.kept.setdefault(rule, [])
            if len(kept) >= _most_of(rule):
                self.omitted += 1
                farthest = min(reversed(kept), key=lambda miss: int(miss["fitted"]))
                if farthest["fitted"] >= attempt.fitted:
                    continue
                kept.remove(farthest)
            miss = attempt.explain(self._history)
            if miss is not None:
                self.keep(rule, attempt.anchor, attempt.fitted, len(rule.calls), miss)

    def keep(self, rule: Rule, anchor: Node, fitted: int, total: int, miss: Record) -> None:
        history = self._history
        number = history.id_of(anchor)
        if number is not None and miss["node"] is not None:
            where = {"graph": history.id, "after": history.state, "anchor": number}
            self.kept.setdefault(rule, []).append(
                {**where, "fitted": fitted, "total": total, **miss}
            )
