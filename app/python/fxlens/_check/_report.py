"""Writes what the check finds. A failure of its own costs a note and a verdict of `not_checked`."""

from __future__ import annotations

import contextlib
import os
import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from .._record._session import Session
from ._judge._verdict import Judgement, first_line
from ._run._operators import Unchecked
from ._run._program import Instruction

_FRAME = re.compile(r'File "(.+)", line (\d+)(?:, in (\S+))?')
_TORCH = os.path.dirname(torch.__file__)
_MOST_NODES = 200


@dataclass
class Blame:
    nodes: list[Instruction] = field(default_factory=list)
    #: These are of other graphs, and only add their operators and their line.
    others: list[Instruction] = field(default_factory=list)
    kernel: int | None = None
    #: A sentence on the place.
    text: str = ""
    reproducer: str | None = None

    def record(self) -> dict[str, Any]:
        nodes = {each.id: each for each in self.nodes[:_MOST_NODES] if each.id >= 0}
        everyone = [*self.nodes[:_MOST_NODES], *self.others]
        operators = dict.fromkeys(name for each in everyone for name in each.operators())
        operators.pop("operator.getitem", None)
        return {
            "nodes": list(nodes) or None,
            "names": [each.name for each in nodes.values()] or None,
            "operators": list(operators) or None,
            "kernel": self.kernel,
            "source": next(filter(None, map(_users_line, everyone)), None),
            "reproducer": self.reproducer,
        }


def _users_line(each: Instruction) -> str | None:
    """As in the Node panel: in or beside the innermost `forward`, and not in a library's helper."""
    frames = _FRAME.findall(each.meta.get("stack_trace") or "")[::-1]
    users = [frame for frame in frames if not frame[0].startswith(_TORCH)] or frames
    if not users:
        return None
    models = [file for file, _, function in users if function == "forward"]
    own = [file for file, _, _ in users if "-packages/" not in file]
    folder = os.path.dirname((models or own or users[0])[0])
    return next(f"{file}:{line}" for file, line, _ in users if os.path.dirname(file) == folder)


def spelt(nodes: Iterable[Instruction]) -> str:
    names = [f"`{each.name}`" for each in nodes]
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def reason_for(error: BaseException) -> str:
    if isinstance(error, Unchecked):
        return str(error)
    if isinstance(error, (torch.OutOfMemoryError, MemoryError)) or "can't allocate" in str(error):
        return "The check ran out of memory."
    if os.environ.get("FXLENS_DEBUG"):
        traceback.print_exception(type(error), error, error.__traceback__)
    return f"The check failed with {first_line(error)}."


class Report:
    def __init__(self, session: Session, with_data: bool) -> None:
        self._session = session
        #: Whether a reproducer may hold the run's tensors.
        self.with_data = with_data
        self._noted: set[str] = set()
        self._wrong: set[tuple[int, str, str]] = set()
        #: How many stages were found wrong so far.
        self.faults = 0
        #: And how many could not be judged.
        self.gaps = 0
        #: While a call is checked for a second time, only a fault is news.
        self.only_faults = False

    def verdict(
        self, graph: int, stage: str, judgement: Judgement, blame: Blame | None = None, **more: Any
    ) -> None:
        self.faults += judgement.differs
        self.gaps += judgement.verdict == "not_checked"
        place = graph, stage, str(more.get("steps"))
        if self.only_faults and (not judgement.differs or place in self._wrong):
            return
        if judgement.differs:
            self._wrong.add(place)
        message = f"{judgement.message} {blame.text}".strip() if blame else judgement.message
        message = f"In a later call: {message}" if self.only_faults else message
        record = {"type": "check", "graph": graph, "stage": stage, "verdict": judgement.verdict}
        record.update(message=message, omitted=" ".join(dict.fromkeys(judgement.omitted)) or None)
        self._session.write({**record, **(blame.record() if blame else {}), **more})

    def values(self, graph: int, state: int, rows: list[list[Any]]) -> None:
        for first in range(0, 0 if self.only_faults else len(rows), 2000):
            about = {"graph": graph, "after": state, "nodes": rows[first : first + 2000]}
            self._session.write({"type": "values", **about})

    def write(self, record: dict[str, Any]) -> None:
        self._session.write(record)

    def note(self, graph: int, reason: str, lost: str = "Part of the run is not checked.") -> None:
        if reason not in self._noted and not self.only_faults:
            self._noted.add(reason)
            self._session.note("check", f"{lost} {reason}", graph=graph)

    def not_checked(self, graph: int, stage: str, reason: str, **more: Any) -> None:
        self.note(graph, reason)
        self.verdict(graph, stage, Judgement("not_checked", reason), **more)

    @contextlib.contextmanager
    def attempt(self, graph: int, stage: str, **more: Any) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.not_checked(graph, stage, reason_for(error), **more)

    def searched(self, graph: int, search: Callable[[Blame], None]) -> Blame:
        """The verdict stands even if the search for its place fails halfway."""
        blame = Blame()
        try:
            search(blame)
        except Exception as error:
            self.note(graph, reason_for(error), "A fault's place or reproducer is missing.")
        return blame
