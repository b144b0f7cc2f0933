"""Has PyTorch's matcher try a file's rules on a graph, with their checks, and applies none."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.pattern_matcher import GraphPatternEntry, PatternMatcherPass

from .._format._writer import Record, Writer, header
from .._hooks._matcher_hooks import firing
from .._record._errors import error_record
from .._record._session import Session
from . import _registering
from ._run_pass import following, warm_up


class _Trial:
    """One run of all the sets. A match that PyTorch would apply is a firing with no edits."""

    def __init__(self, rules: _registering.RuleFile, left_out: dict[int, Record]) -> None:
        self.answer: list[bytes] = []
        #: By the ids of the entries, the errors of checks that raised.
        self.failed: dict[int, Record] = {}
        self._rules, self._left_out = rules, left_out
        self._session = Session(
            Writer(self.answer.append, lambda: header("message", torch=str(torch.__version__)))
        )

    def _stand_in(self, entry: Any) -> Any:
        twin = copy.copy(entry)
        rule = self._session.rule_of(twin)
        rule.is_users = True  # a file of PyTorch's is reported in full too

        def check(match: Any) -> Any:
            try:
                return entry.extra_check(match)
            except Exception as error:
                record = error_record(error)
                record["message"] += f" (the rule {rule.name} is left out)"
                self.failed[id(entry)] = {**record, "source": record["source"] or rule.source}
                return False

        twin.extra_check = check
        twin.apply = functools.partial(firing, self._session, lambda *_: None, twin)
        return twin

    def _sets(self) -> list[PatternMatcherPass]:
        sets = []
        for each in self._rules.sets:
            entries = {id(e): e for listed in each.entries.values() for e in listed}
            twins = {
                key: self._stand_in(e) for key, e in entries.items() if key not in self._left_out
            }
            sets.append(PatternMatcherPass(pass_name=each.name))
            for target, listed in each.entries.items():
                sets[-1].patterns[target] = [twins[id(e)] for e in listed if id(e) in twins]
        sets.append(PatternMatcherPass(pass_name="patterns"))
        for name, pattern in self._rules.patterns.items():
            twin = self._stand_in(GraphPatternEntry(pattern, lambda _: True, None))
            self._session.rule_of(twin).name = name
            twin.register(sets[-1])
        return sets

    def run(self, request: Record, section: list[Record]) -> None:
        session = self._session
        for remark in [*self._rules.remarks, *self._left_out.values()]:
            session.write(remark)
        graph = following(session, request, section, self._rules.module)
        with graph as module, session.running(session.begin_stage(module)):
            for each in self._sets():
                each.apply(module)


def run(request: Record, section: list[Record], send: Callable[[bytes], None]) -> bool:
    warm_up()
    try:
        rules = _registering.load(request["file"], request.get("source"), request.get("function"))
    except (Exception, SystemExit) as error:
        Session(Writer(send, lambda: header("message"))).write(error_record(error))
        return False
    trial = _Trial(rules, {})
    trial.run(request, section)
    if trial.failed:
        trial = _Trial(rules, trial.failed)
        trial.run(request, section)
    send(b"".join(trial.answer))
    return True
