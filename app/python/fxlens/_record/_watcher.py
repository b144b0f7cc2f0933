"""How the check of a run attaches to a session, which does not import it."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, Protocol

from .._graphs._history import History, Observer
from ._kernels import Lowered
from ._scopes import Scope


class Watcher(Protocol):
    def follows(self, history: History) -> Observer: ...
    def lowers(self, history: History, lowered: Lowered) -> None: ...
    def pass_begins(self, scope: Scope, given: Any) -> None: ...
    def pass_ends(self, scope: Scope, has_failed: bool) -> None: ...


class MutedThreads(set[int]):
    """Those whose work the hooks pass over, as it is the check's own."""

    def has_current(self) -> bool:
        return threading.get_ident() in self

    @contextlib.contextmanager
    def with_current(self) -> Iterator[None]:
        added = {threading.get_ident()} - self
        self.update(added)
        try:
            yield
        finally:
            self.difference_update(added)
