"""What the verifier must know besides the nodes: custom operators, small literals and guards."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.fx import Node
from torch.utils._python_dispatch import _disable_current_modes

from .._format._writer import Record

_MAX_ELEMENTS = 64
_KNOWN_NAMESPACES = ("aten", "prims")


def _is_literal(node: Node) -> bool:
    """Whether tracing made it of numbers in the code. Weights and inputs are not lifted."""
    aten = torch.ops.aten
    lifts = (aten.lift_fresh_copy.default, aten.lift_fresh.default)
    return node.target.startswith("_tensor_constant") and any(
        user.target in lifts for user in node.users
    )


def _elements(tensor: Any) -> list[Any] | None:
    if type(tensor) is not torch.Tensor or tensor.numel() > _MAX_ELEMENTS:
        return None
    if tensor.device.type != "cpu" or tensor.is_complex() or tensor.layout != torch.strided:
        return None
    with _disable_current_modes():
        numbers = tensor.reshape(-1).tolist()
    if any(isinstance(n, int) and abs(n) > 2**53 for n in numbers):
        return None
    return [float(n) if math.isfinite(n) else repr(n) for n in numbers]


class Facts:
    """Those of one history that the file does not have yet."""

    def __init__(self) -> None:
        self._new: Record = {}
        self._operators: set[Any] = set()
        self._constants: dict[str, list[Any] | None] = {}
        self._guards: set[tuple[str, str, str]] = set()
        self._guards_read = -1

    def note(self, node: Node, at_top: bool) -> None:
        # A higher-order operator, such as auto_functionalized, is given the one that it wraps.
        for target in (node.target, *node.args[:1]):
            if isinstance(target, torch._ops.OpOverload) and target not in self._operators:
                self._note_operator(target)
        if node.op == "get_attr" and at_top and _is_literal(node):
            self._note_constant(node.target, getattr(node.graph.owning_module, node.target, None))

    def _note_operator(self, operator: Any) -> None:
        self._operators.add(operator)
        if operator.namespace in _KNOWN_NAMESPACES:
            return
        schema = str(operator._schema)
        tags = " ".join(tag.name for tag in operator.tags)
        described = {"name": str(operator), "schema": schema[schema.index("(") :], "tags": tags}
        self._new.setdefault("operators", []).append(described)

    def _note_constant(self, target: str, tensor: Any) -> None:
        elements = _elements(tensor)
        if target in self._constants:
            if self._constants[target] in (elements, None):
                return
            elements = None  # the name now stands for another tensor
        self._constants[target] = elements
        self._new.setdefault("constants", []).append({"target": target, "elements": elements})

    def note_guards(self, shape_env: Any, spell: Callable[[Any], str]) -> None:
        if len(shape_env.guards) == self._guards_read:
            return
        self._guards_read = len(shape_env.guards)
        for left, relation, right in _conditions(shape_env):
            guard = (spell(left), relation, spell(right))
            if guard not in self._guards:
                self._guards.add(guard)
                self._new.setdefault("guards", []).append(guard)

    def take(self) -> Record:
        new, self._new = self._new, {}
        return new


def _conditions(shape_env: Any) -> Iterator[tuple[Any, str, Any]]:
    for symbol, bounds in shape_env.var_to_range.items():
        if getattr(bounds.lower, "is_Integer", False) and bounds.lower > 2:
            yield symbol, ">=", bounds.lower
        if getattr(bounds.upper, "is_Integer", False):
            yield symbol, "<=", bounds.upper
    waiting = [guard.expr for guard in shape_env.guards]
    for condition in waiting:
        if type(condition).__name__ == "And":
            waiting.extend(condition.args)
        elif getattr(condition, "is_Relational", False):
            yield condition.lhs, condition.rel_op, condition.rhs
        else:  # the format cannot spell it, so its symbols keep the sizes of the run
            for symbol in condition.free_symbols:
                yield symbol, "!=", symbol
