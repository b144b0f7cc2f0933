"""Before each pass and firing: whether to leave it out, as the options or a debugger say."""

from __future__ import annotations

import functools
import time
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import torch
from torch.fx import Node

from .._format._encoding import target_name
from .._format._writer import Record, rank
from .._graphs._diff import Edit
from .._graphs._history import History
from . import _counters
from ._patterns import Rule
from ._scopes import Scope

#: Inductor has no lowering for what these rules and passes replace.
_NEEDED = {
    "replace_random",
    "replace_random_passes",
    "decompose_auto_functionalized",
    "decompose_triton_kernel_wrapper_functional",
    "decompose_scan_to_while_loop",
    "decompose_map_to_while_loop",
}


@functools.cache
def _spellings(*names: str) -> tuple[str, ...]:
    """`Norm.fuse(eps=1)` also answers without its class, and without its parameters."""
    found = []
    for name in names:
        path, bracket, parameters = name.partition("(")
        parts = path.split(".")
        tails = [".".join(parts[at:]) for at in range(len(parts))]
        found += [tail + bracket + parameters for tail in tails] + tails
    return tuple(dict.fromkeys(found))


def _names(history: History, ids: Iterable[int], nodes: Iterable[Node]) -> set[str]:
    """Those of the breakpoints on some nodes and on their operators."""
    names = {f"#{history.id}/{each}" for each in ids}
    for node in nodes:
        target = target_name(node.target)
        operator = target.removeprefix("torch.ops.")
        names |= {target, operator}
        if operator != target:
            names.add(operator.rpartition(".")[0])  # any overload
    return names


def _is_rank() -> bool:
    """vLLM's workers have no RANK."""
    distributed = torch.distributed
    return rank() is not None or (distributed.is_available() and distributed.is_initialized())


def _warning(name: str) -> str | None:
    if name.partition(".")[0] not in _NEEDED:
        return None
    return f"PyTorch cannot do without {name}: Inductor has no lowering for what it replaces."


class Gates:
    """Of one process. All ranks and all runs count alike, so `name:3` is the same in each."""

    def __init__(self, skips: Sequence[str]) -> None:
        self._skips = skips
        #: The skips that have named something.
        self.met: set[str] = set()
        #: Tells a debugger of a gate, and waits for its answer.
        self.ask: Callable[[Record], Record] | None = None
        self._breakpoints: list[str] = []
        self._counts: Counter[tuple[str, str]] = Counter()
        self._left_out: defaultdict[str | None, list[tuple[str, int]]] = defaultdict(list)
        self._refused: defaultdict[str, weakref.WeakSet[Node]] = defaultdict(weakref.WeakSet)
        #: The stage and the state of each graph at its last gate.
        self._last: weakref.WeakKeyDictionary[History, tuple[str | None, int]]
        self._last = weakref.WeakKeyDictionary()
        self._touched: set[str] = set()

    def names(self) -> set[str]:
        """Those that skips and breakpoints use, without their numbers."""
        return {each.partition(":")[0] for each in (*self._skips, *self._breakpoints)}

    def _count(self, kind: str, spellings: Sequence[str]) -> tuple[int, list[str]]:
        """The number of this one, and the names that it answers to."""
        self._counts.update((kind, each) for each in spellings)
        numbered = [f"{each}:{self._counts[kind, each]}" for each in spellings]
        return self._counts[kind, spellings[0]], [*spellings, *numbered]

    def _skips_among(self, names: Sequence[str]) -> list[str]:
        skips = [each for each in self._skips if each in names]
        self.met.update(skips)
        return skips

    def _leave_out(self, name: str, nth: int, skips: list[str]) -> Record:
        """The keys of its step."""
        self._left_out[_counters.compile_id()].append((name, nth))
        reason = f"Left out by --skip {skips[0]}." if skips else "Left out in the debugger."
        return {"skipped": True, "skips": skips or None, "reason": reason}

    def number_pass(self, scope: Scope, rules: Sequence[Rule]) -> None:
        around = scope.parent
        if around is not None and around.name == scope.name and around.body is scope.body:
            scope.nth = around.nth  # to the user, the two are one pass
            return
        scope.nth, names = self._count("pass", _spellings(str(scope.name)))
        # A name that a set shares with one of its rules means the rule.
        taken = {each for rule in rules for each in _spellings(rule.name)}
        scope.answers_to = [name for name in names if name.partition(":")[0] not in taken]

    def before_pass(self, scope: Scope, can_skip: bool) -> Record | None:
        """If the pass is to be left out, the keys of its step; just `skips` if it cannot be."""
        if scope.key is None or scope.answers_to is None:
            return None
        skips, name = self._skips_among(scope.answers_to), str(scope.name)
        gate = {"at": "pass", "nth": scope.nth, "can_skip": can_skip, "warning": _warning(name)}
        if not skips and not self._asks(scope, scope.key, scope.answers_to, gate):
            return None
        return self._leave_out(name, scope.nth or 0, skips) if can_skip else {"skips": skips}

    def before_firing(
        self, scope: Scope, rule: Rule, anchor: Node, matched: Sequence[Node]
    ) -> Record | None:
        """The keys of its step. None if it has been left out at this node before, as a variant of
        the rule or another round of its pass must not make up for that."""
        if anchor in self._refused[rule.name]:
            return None
        nth, names = self._count("rule", _spellings(rule.name, rule.function_name))
        skips = self._skips_among(names)
        leaves = bool(skips)
        if not leaves and self.ask and scope.body:
            history = scope.body.history
            gate = {"at": "firing", "rule": rule.name, "nth": nth, "source": rule.source}
            gate.update(anchor=history.id_of(anchor), matched=history.ids_of(matched))
            gate.update(can_skip=True, warning=_warning(rule.name))
            names += _names(history, history.ids_of(matched), matched)
            leaves = self._asks(scope, f"rule {rule.name}:{nth}", names, gate)
        if not leaves:
            return {"nth": nth}
        self._refused[rule.name].add(anchor)
        return {"nth": nth, **self._leave_out(rule.name, nth, skips)}

    def after_pass(self, scope: Scope) -> None:
        if scope.key:
            self._asks(scope, f"end of {scope.key}", [], {"at": "end", "nth": scope.nth})

    def note_change(self, history: History, touched: Iterable[Node], edits: list[Edit]) -> None:
        """One outside a rule is not known beforehand, so its breakpoints hold at the next gate."""
        if self.ask is None:
            return
        ids = {e[3][0] if e[0] == "insert" else e[1] for e in edits if "subgraph" not in e[0]}
        changed = (node for node in touched if node._erased or history.id_of(node) in ids)
        self._touched |= _names(history, ids, changed)

    def _asks(self, scope: Scope, key: str, names: Sequence[str], gate: Record) -> bool:
        """Whether the debugger says to leave it out."""
        if self.ask is None or scope.body is None or scope.body.history.closed:
            return False
        history = scope.body.history
        stage, state = self._last.get(history, (None, history.state))
        self._last[history] = scope.stage, history.state
        entered = [scope.stage] if scope.stage and scope.stage != stage else []
        touched, self._touched = self._touched, set()
        started = time.perf_counter()
        answer = self.ask(
            {
                "key": key,
                "is_rank": _is_rank(),
                "names": [*names, *entered, *touched],
                "within": [each.key for each in scope.passes() if each.key],
                "graph": history.id,
                "stage": scope.stage,
                "pass": scope.name,
                "source": scope.source,
                "users": scope.is_users(),
                "changed": history.state != state,
                **gate,
            }
        )
        running: Scope | None = scope
        while running is not None:  # the wait is no part of a pass's time
            running.started += time.perf_counter() - started
            running = running.parent
        self._breakpoints = answer.get("breakpoints", [])
        return bool(answer.get("skip"))

    def blame(self) -> str | None:
        """For a compile that has just failed: what was left out of it."""
        left_out = self._left_out.pop(_counters.compile_id(), None)
        if not left_out:
            return None
        known = next(filter(None, (_warning(name) for name, _ in left_out)), None)
        name, nth = left_out[-1]
        others = f" and {len(left_out) - 1} more" * (len(left_out) > 1)
        return known or (
            f"The compile failed after it left out {name}:{nth}{others}. If it succeeds with "
            "nothing left out, PyTorch cannot do without that."
        )
