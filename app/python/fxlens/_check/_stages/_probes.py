"""A private copy of Inductor's generated module that reports around each call of a kernel."""

from __future__ import annotations

import ast
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..._record._kernels import Lowered
from .._run._inputs import Inputs, Workspace
from .._run._interpreter import arguments_for
from .._run._operators import Unchecked, is_custom, refuse_if_unsafe, wrapped
from .._run._program import Program
from .._run._random import Tape
from .._run._side_effects import watched

#: Gets the kernel's id.
Probe = Callable[[int], None]


class _Inserter(ast.NodeTransformer):
    def __init__(self, lowered: Lowered) -> None:
        self._waiting: dict[tuple[str, str], deque[int]] = {}
        for number, kernel in enumerate(lowered.kernels):
            self._waiting.setdefault((kernel.function, kernel.name), deque()).append(number)
        self._function = ""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        outer, self._function = self._function, node.name
        self.generic_visit(node)
        self._function = outer
        return node

    def _statement(self, node: ast.Expr | ast.Assign) -> Any:
        if not isinstance(node.value, ast.Call):
            return node
        called = ast.unparse(node.value.func)
        # A Triton kernel is called as `name.run`, and a CUTLASS one as `name.name`.
        for name in (called, called.rpartition(".")[0]):
            if waiting := self._waiting.get((self._function, name)):
                number = waiting.popleft()
                probes = ast.parse(f"_before({number}); _after({number})").body
                return [probes[0], node, probes[1]]
        return node

    visit_Expr = visit_Assign = _statement


def _is_a_definition(statement: ast.stmt) -> bool:
    """Anything else would compile the kernels again."""
    if isinstance(statement, ast.Assign):
        return ast.unparse(statement.targets[0]) in ("runner", "call")
    return isinstance(statement, (ast.FunctionDef, ast.ClassDef))


def buffers_at_probe() -> dict[str, Any]:
    """The generated function's variables, for a probe that it has called."""
    return dict(sys._getframe(2).f_locals)


class Probed:
    def __init__(self, lowered: Lowered, program: Program, inputs: Inputs, tape: Tape) -> None:
        if lowered.module is None:
            raise Unchecked("Inductor's code for this graph is not a Python module.")
        for each in program.walk():
            refuse_if_unsafe(each.target, each.args)
        path = lowered.module.__file__
        tree = ast.parse(Path(path).read_text())
        tree.body = list(filter(_is_a_definition, tree.body))
        self._namespace = dict(vars(lowered.module))
        probed = ast.fix_missing_locations(_Inserter(lowered).visit(tree))
        exec(compile(probed, path, "exec"), self._namespace)
        self._program, self._inputs, self._tape = program, inputs, tape
        if any(is_custom(wrapped(each.target, each.args)) for each in program.walk()):
            # Watching slows a run, and one run shows what has to be undone.
            watched(self.run, lambda _: None, lambda _: None)

    def run(self, before: Probe, after: Probe) -> None:
        self._namespace.update(_before=before, _after=after)
        arguments = arguments_for(self._program, Workspace(self._inputs).values)
        self._tape.start.restore()
        self._namespace["call"](list(map(_aligned, arguments)))


def _aligned(value: Any) -> Any:
    """GPU kernels count on it, and the real call goes through a wrapper that sees to it."""
    if isinstance(value, torch.Tensor) and not value.is_cpu and value.data_ptr() % 16:
        from torch._inductor.utils import clone_preserve_strides

        return clone_preserve_strides(value)
    return value
