"""What a thread is in the middle of: its stages and passes."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from types import CodeType
from typing import Any

from torch.fx import Graph, GraphModule

from .._format._writer import Record
from .._graphs._history import Body
from ._code import is_users, source_of
from ._misses import Misses


def graph_of(thing: Any) -> Graph | None:
    """Of a graph, a module, an exported program or a pass's result."""
    for attribute in ("exported_program", "graph_module", "graph"):
        if not isinstance(thing, Graph) and (
            attribute == "graph" or not isinstance(thing, GraphModule)
        ):
            thing = getattr(thing, attribute, thing)
    return thing if isinstance(thing, Graph) else None


@dataclass(eq=False)
class Scope:
    """A running stage or pass. A stage has no `id`, and a pass on a scratch graph no `body`."""

    body: Body | None
    stage: str | None
    parent: Scope | None = None
    id: int | None = None
    name: str | None = None
    slot: str | None = None
    function: Any = None
    code: CodeType | None = None
    started: float = 0.0
    misses: Misses | None = None
    #: The function within a user's pass that is editing the graph, and its name.
    part: tuple[CodeType, str] | None = None
    #: For the hooks of Inductor's matcher and of replace_pattern.
    matching: Any = None
    #: The GraphTransformObserver whose `with` block this is.
    observer: Any = None
    #: Whether it tries rules of the user's, and what it returned.
    has_users_rules: bool = False
    result: Any = None
    #: If the check cannot run this pass, the keys of the `check` record for each of its own steps.
    unchecked: Record | None = None
    #: Which run of a pass of this name it is, and what a skip or a breakpoint may call it.
    nth: int | None = None
    answers_to: list[str] | None = None
    #: The hook must not call the pass.
    is_skipped: bool = False

    @property
    def key(self) -> str | None:
        """The same on all ranks. None for what the user does not take for a pass of its own."""
        return f"pass {self.name}:{self.nth}" if self.answers_to is not None else None

    @property
    def source(self) -> str | None:
        return source_of(self.code)

    def passes(self) -> list[Scope]:
        """This and the passes around it that work on the same graph, innermost first."""
        found, scope = [], self
        while self.body is not None:
            if scope.id is not None and scope.body and scope.body.history is self.body.history:
                found.append(scope)
            if scope.parent is None:
                break
            scope = scope.parent
        return found

    def outermost(self) -> Scope | None:
        """Of those that the check can run."""
        return next((each for each in reversed(self.passes()) if not each.unchecked), None)

    @property
    def is_compiler(self) -> bool:
        """Whether it is a backend, or one of `aot_autograd`'s compilers."""
        return self.slot is not None and self.slot.endswith(("backend", "_compiler"))

    def is_users(self) -> bool:
        return self.has_users_rules or is_users(self.code)


class ThreadState(threading.local):
    # No dataclass, as Dynamo would compile its generated `__init__` along with the user's function.
    def __init__(self) -> None:
        self.scopes: list[Scope] = []
        #: How many of a rule's handlers and checks are running.
        self.in_rule = 0
        #: PyTorch's name for the pass that is about to start.
        self.slot: str | None = None
        self.reported: list[BaseException] = []
        self.firings = 0
        self.counted = 0
