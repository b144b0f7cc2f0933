"""Names the rules whose functions are just called `pattern`, or the like."""

from __future__ import annotations

import enum
import inspect
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from . import _code

#: Names of a rule's function, or of the method that makes it, which say nothing about the rule.
_VAGUE = {"", "fn", "inner", "wrapper", "pattern", "handler"}
_VAGUE_METHODS = {"register", "pattern", "get_pattern", "init", "call"}
_MOST_PARAMETERS, _DEEPEST = 200, 4


def _spelling(value: Any) -> str | None:
    """None for what is no plain value."""
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, (list, tuple)) and len(value) <= 8:
        items = list(map(_spelling, value))
        return None if None in items else f"[{', '.join(map(str, items))}]"
    if isinstance(value, (torch.dtype, torch.device, torch._ops.OperatorBase)):
        return str(value).removeprefix("torch.")
    if inspect.isroutine(value) or inspect.isclass(value):
        return getattr(value, "__name__", None)
    return repr(value)[:40] if value is None or isinstance(value, (int, float, str)) else None


def _parameters(variables: dict[str, Any]) -> dict[str, str]:
    """The plain values among the variables and their attributes, the least nested first."""
    found: dict[str, str] = {}
    queue = list(variables.items())
    for name, value in queue:
        if (text := _spelling(value)) is not None:
            found.setdefault(name.removeprefix("self."), text)
        elif name.count(".") < _DEEPEST and not inspect.ismodule(value):
            inner = getattr(value, "__dict__", {}).items()
            public = [(f"{name}.{k}", v) for k, v in inner if not str(k).startswith("_")]
            queue.extend(public[: max(0, _MOST_PARAMETERS - len(queue))])
    return found


class Origin:
    """The class that made such a rule, and the values that its function can see."""

    def __init__(self, function: Any) -> None:
        variables = dict(getattr(function, "keywords", {}))
        function = _code.unwrapped(function)
        self.owner: str | None = None
        self.says_nothing = False
        if inspect.ismethod(function):
            variables["self"] = function.__self__
        else:
            for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
                try:
                    variables[name] = cell.cell_contents
                except ValueError:  # the variable was never set
                    continue
            scopes = function.__qualname__.split(".<locals>.")
            written_in, _, method = scopes[-2].rpartition(".") if len(scopes) > 1 else ("", "", "")
            if written_in:
                self.owner = type(variables["self"]).__name__ if "self" in variables else written_in
                self.says_nothing = method.strip("_") in _VAGUE_METHODS
        self.parameters = _parameters(variables)

    @classmethod
    def of(cls, function: Any) -> Origin | None:
        """None if the function has a name of its own."""
        inner = _code.unwrapped(function)
        written = inspect.isfunction(inner) or inspect.ismethod(inner)
        return cls(function) if written and inner.__name__.strip("_") in _VAGUE else None


def _places_by_name(names: Sequence[str]) -> list[list[int]]:
    places = defaultdict(list)
    for at, name in enumerate(names):
        places[name].append(at)
    return list(places.values())


def _telling(siblings: list[dict[str, str]]) -> list[str]:
    """Parameters, each of which tells apart some siblings that those before it do not."""
    chosen: list[str] = []
    kinds = 1
    for key in dict.fromkeys(key for each in siblings for key in each):
        count = len({tuple(map(each.get, [*chosen, key])) for each in siblings})
        if count > kinds:
            chosen, kinds = [*chosen, key], count
    return chosen


def distinct_names(names: Sequence[str], origins: Sequence[Origin]) -> list[str]:
    """For the rules of one set, from the names of their functions."""
    better = list(names)
    for places in _places_by_name(names):
        for at in places:
            if len(places) > 1 or origins[at].says_nothing:
                better[at] = origins[at].owner or names[at]
    for places in _places_by_name(better):
        keys = _telling([origins[at].parameters for at in places])
        for at in places:
            values = origins[at].parameters
            if shown := [f"{key}={values[key]}" for key in keys if key in values]:
                better[at] += f"({', '.join(shown)})"
    return better
