"""Finds the argument in which a node differs from a call of a pattern."""

from __future__ import annotations

from typing import Any

import torch
from torch.fx import Node

from ._patterns import kind_of


def spell(thing: Any) -> str:
    if isinstance(thing, torch._ops.OperatorBase):
        return str(thing)
    text = "a tensor" if isinstance(thing, torch.Tensor) else repr(thing)
    return text if len(text) <= 120 else text[:119] + "…"


def _spell_wanted(wanted: Any) -> str:
    if isinstance(wanted, (list, tuple)):
        return f"[{', '.join(map(_spell_wanted, wanted))}]"
    kind = kind_of(wanted)
    if kind in ("call", "varargs"):
        return f"a result of {wanted.fns_repr()}"
    return spell(wanted) if kind is None else str(getattr(wanted, "name", "any value"))


def _differs(wanted: Any, found: Any) -> bool:
    """In its constants or its nesting. The patterns inside it have their own comparisons."""
    if kind_of(wanted):
        return False
    if isinstance(wanted, (list, tuple)):
        return (
            not isinstance(found, (list, tuple))
            or len(found) != len(wanted)
            or any(map(_differs, wanted, found))
        )
    if isinstance(wanted, dict):
        return (
            not isinstance(found, dict)
            or list(found) != list(wanted)
            or any(map(_differs, wanted.values(), found.values()))
        )
    return isinstance(found, Node) or bool(found != wanted)


def argument_difference(call: Any, node: Node) -> str | None:
    """A sentence on the first one, or None if no single argument is to blame."""
    declared = getattr(getattr(node.target, "_schema", None), "arguments", [])
    names = [each.name for each in declared if not each.kwarg_only]
    names += [f"argument {at + 1}" for at in range(len(names), max(len(node.args), len(call.args)))]
    defaults = {each.name: each.default_value for each in declared if each.has_default_value()}
    found = {**dict(zip(names, node.args)), **node.kwargs}
    wanted = {**dict(zip(names, call.args)), **call.kwargs}

    def default(name: str) -> str:
        return f" ({spell(defaults[name])} by default)" if name in defaults else ""

    for name, value in wanted.items():
        if name in found and _differs(value, found[name]):
            has = spell(found[name])
            return f"{node.name}'s {name} is {has}; the rule wants {_spell_wanted(value)}."
    for name in names[len(call.args) : len(node.args)]:
        want = "it by keyword" if name in wanted else f"it left out{default(name)}"
        return f"{node.name}'s {name} is {spell(found[name])}; the rule wants {want}."
    for name in names[len(node.args) : len(call.args)]:
        if name in found:
            return f"{node.name} takes {name} by keyword; the rule wants it by position."
    for name, value in wanted.items():
        # The matcher may fill in the default of a keyword.
        filled = name in call.kwargs and name in defaults and not _differs(value, defaults[name])
        if name not in found and not filled:
            want = _spell_wanted(value)
            return f"{node.name}'s {name} is left out{default(name)}; the rule wants {want}."
    order = [name for name in node.kwargs if name in call.kwargs]
    if len(order) == len(call.kwargs) and order != list(call.kwargs):
        has, want = ", ".join(order), ", ".join(call.kwargs)
        return f"{node.name}'s keywords are in the order {has}; the rule wants {want}."
    return None
