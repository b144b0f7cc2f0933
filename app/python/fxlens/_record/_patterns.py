"""Describes rules, and their patterns as PyTorch traced them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from torch.fx import Graph, Node

from .._format._encoding import Encoder, target_name
from .._format._writer import Record
from . import _code
from ._rule_names import Origin, distinct_names

_LEAVES = {
    "Arg": "arg",
    "Ignored": "ignored",
    "KeywordArg": "keyword",
    "ExclusiveKeywordArg": "exclusive",
}
_KINDS = {
    **_LEAVES,
    "_TargetArgsExpr": "call",
    "_TargetExprVarArgs": "varargs",
    "ListOf": "list_of",
    "MultiOutputPattern": "outputs",
    "RepeatedExpr": "repeated",
    "PatternExpr": "any",
}
_kinds_by_class: dict[type, str | None] = {}


def kind_of(pattern: Any) -> str | None:
    """None for what is not one of Inductor's PatternExprs."""
    kind = type(pattern)
    if kind not in _kinds_by_class:
        names = (base.__name__ for base in kind.__mro__)
        _kinds_by_class[kind] = next((_KINDS[name] for name in names if name in _KINDS), None)
    return _kinds_by_class[kind]


def operands_of(pattern: Any) -> list[Any]:
    """In the order in which the matcher visits them."""
    kind = kind_of(pattern)
    if kind == "call":
        return list(pattern.flat_args_kwargs[0])
    if kind == "outputs":
        return list(pattern.outputs)
    if kind == "list_of":
        return [pattern.pattern]
    return [pattern.inner_pattern] if kind == "repeated" else []


def is_anchored_at(pattern: Any, node: Node) -> bool:
    """Whether the matcher would start this pattern at the node."""
    while kind_of(pattern) in ("outputs", "repeated"):
        pattern = operands_of(pattern)[0]
    return kind_of(pattern) in ("call", "varargs") and bool(pattern._match_fns(node))


def targets_of(pattern: Any) -> list[str]:
    """Without the overloads of a packet that is among them."""
    packets = {id(fn) for fn in pattern.fns}
    plain = [fn for fn in pattern.fns if id(getattr(fn, "_overloadpacket", [])) not in packets]
    return list(dict.fromkeys(map(target_name, plain)))


class _Parts:
    """A pattern as the format's list of parts."""

    def __init__(self, encoder: Encoder) -> None:
        self.parts: list[Record] = []
        self._encoder = encoder
        self._indices: dict[int, int] = {}

    def _append(self, part: Record) -> int:
        self.parts.append(part)
        return len(self.parts) - 1

    def add(self, thing: Any) -> int:
        if isinstance(thing, Node) or kind_of(thing):
            if id(thing) not in self._indices:
                part = self._node(thing) if isinstance(thing, Node) else self._expression(thing)
                self._indices[id(thing)] = self._append(part)
            return self._indices[id(thing)]
        if isinstance(thing, (list, tuple)):
            return self._append({"kind": "sequence", "args": list(map(self.add, thing))})
        if isinstance(thing, dict):
            keys, args = list(map(self._constant, thing)), list(map(self.add, thing.values()))
            return self._append({"kind": "sequence", "args": args, "keys": keys})
        return self._append({"kind": "constant", "value": self._constant(thing)})

    def _constant(self, value: Any) -> Any:
        return self._encoder.argument(value, lambda node: {"py": node.name})

    def _arguments(self, call: Any) -> Record:
        args = list(map(self.add, call.args))
        kwargs = [x for name, value in call.kwargs.items() for x in (name, self.add(value))]
        return {"args": args, "kwargs": kwargs} if kwargs else {"args": args}

    def _expression(self, pattern: Any) -> Record:
        kind = kind_of(pattern)
        part: Record = {"kind": kind}
        if kind in ("keyword", "exclusive"):
            part["name"] = pattern.name
        elif kind in ("call", "varargs"):
            users = pattern.users if isinstance(pattern.users, int) else -1
            part.update(op=pattern.op, targets=targets_of(pattern), users=users)
            part.update(self._arguments(pattern) if kind == "call" else {})
        elif kind in ("list_of", "outputs", "repeated"):
            part["args"] = list(map(self.add, operands_of(pattern)))
            part.update({"partial": bool(pattern.partial)} if kind == "list_of" else {})
        return part

    def _node(self, node: Node) -> Record:
        if node.op == "placeholder":
            return {"kind": "keyword", "name": node.name}
        if node.op == "get_attr":
            return {"kind": "any"}
        if node.op == "output":
            return {"kind": "outputs", "args": list(map(self.add, node.all_input_nodes))}
        target = node.target
        if node.op == "call_module":
            target = type(node.graph.owning_module.get_submodule(target))
        returned = any(user.op == "output" for user in node.users)
        users = -1 if returned else len(node.users)
        call = {"kind": "call", "op": node.op, "targets": [target_name(target)], "users": users}
        return {**call, **self._arguments(node)}


def parts_of(pattern: Any, encoder: Encoder) -> list[Record]:
    """Of one of Inductor's patterns, or of a graph."""
    parts = _Parts(encoder)
    if isinstance(pattern, Graph):
        *nodes, output = pattern.nodes
        for node in nodes if len(nodes) > 100 else ():  # in order, so that no chain recurses
            parts.add(node)
        results = output.all_input_nodes
        parts.add(results[0] if len(results) == 1 else output)
    else:
        parts.add(pattern)
    return parts.parts


class Rule:
    """What a firing or a miss says of its rule."""

    def __init__(
        self, kind: str, function: Any, check: Any, pattern: Any, name: str | None
    ) -> None:
        self.kind, self.pattern = kind, pattern
        self.id: int | None = None  # once it is written
        self.name = name or _code.name_of(function)
        self.code = _code.code_of(function)
        self.source = _code.source_of(self.code)
        self.is_users = _code.is_users(self.code)
        #: For a rule with no name of its own, which `tell_apart` names.
        self.origin = Origin.of(function) if self.is_users and not name else None
        self.function_name = self.name
        self.check_name = None if check is None else _code.name_of(check)
        if self.check_name == "_return_true":
            self.check_name = None
        self.check_code = _code.code_of(check) if self.check_name else None

    @classmethod
    def of_entry(cls, entry: Any) -> Rule:
        """For one of Inductor's PatternEntries."""
        if hasattr(entry, "handler"):
            kind = "lowering" if "Lowering" in type(entry).__name__ else "graph"
            return cls(kind, entry.handler, entry.extra_check, entry.pattern, None)
        search = _code.captured(entry.extra_check, "search_fn")
        check = _code.captured(entry.extra_check, "extra_check") if search else entry.extra_check
        name = getattr(entry, "pattern_name", None)
        return cls("replacement", search or entry, check, entry.pattern, name)

    def is_variant_of(self, other: Rule) -> bool:
        """Whether it is the same rule, registered for other constants or dtypes."""
        return self.name == other.name or (self.origin is not None and self.code is other.code)

    @cached_property
    def calls(self) -> dict[int, int]:
        """By the id of each call of the pattern, how many the matcher passes on its way there."""
        calls: dict[int, int] = {}
        stack = [self.pattern]
        while stack:
            part = stack.pop()
            if id(part) not in calls:
                if kind_of(part) in ("call", "varargs"):
                    calls[id(part)] = len(calls)
                stack.extend(reversed(operands_of(part)))
        return calls

    def record(self, encoder: Encoder, set_name: str | None) -> Record:
        check = self.check_name and {
            "name": self.check_name,
            "source": _code.source_of(self.check_code),
            "code": _code.text_of(self.check_code),
        }
        return {
            "type": "rule",
            "id": self.id,
            "name": self.name,
            "kind": self.kind,
            "builtin": not self.is_users or None,
            "set": set_name,
            "source": self.source,
            "code": _code.text_of(self.code),
            "check": check,
            "pattern": parts_of(self.pattern, encoder),
        }


def tell_apart(rules: list[Rule]) -> None:
    """Names the rules of a set that have no name of their own. A name that is written stays."""
    vague = [(rule, rule.origin) for rule in rules if rule.origin]
    if any(rule.id is None for rule, _ in vague):
        names = [rule.function_name for rule, _ in vague]
        for (rule, _), name in zip(vague, distinct_names(names, [origin for _, origin in vague])):
            if rule.id is None:
                rule.name = name
