"""Makes fake tensors and symbolic sizes from the values in a message."""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any

import sympy
import torch
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from .._format._writer import Record

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base ** min(power, 64),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "CeilDiv": lambda a, b: (a + b - 1) // b,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Max": torch.sym_max,
    "Min": torch.sym_min,
    "Eq": operator.eq,
    "Ne": operator.ne,
}


class Fakes:
    def __init__(
        self, tensors: list[Record], hints: dict[str, int], bindings: dict[str, int]
    ) -> None:
        self._tensors, self._hints = tensors, {**hints, **bindings}
        self._shapes = ShapeEnv()
        self.mode = FakeTensorMode(shape_env=self._shapes, allow_non_fake_inputs=True)
        self._sizes: dict[str, Any] = {}
        self._storages: dict[int, Any] = {}
        #: For each of PyTorch's symbols, the one that the message meant.
        self.symbol_names: dict[Any, Any] = {}

    def storage_numbers(self) -> dict[int, int]:
        """By address."""
        return {storage._cdata: number for number, storage in self._storages.items()}

    def size(self, given: int | str) -> Any:
        if isinstance(given, int):
            return given
        if given not in self._sizes:
            try:
                self._sizes[given] = self._evaluate(ast.parse(given, mode="eval").body)
            except (SyntaxError, KeyError, TypeError, ZeroDivisionError):
                self._sizes[given] = self._symbol(f"({given})")
        return self._sizes[given]

    def _evaluate(self, expr: ast.expr) -> Any:
        """Raises KeyError or TypeError for what is not arithmetic on sizes."""
        if isinstance(expr, ast.Constant) and isinstance(expr.value, (int, float)):
            return expr.value
        if isinstance(expr, ast.Name):
            if expr.id not in self._sizes:
                self._sizes[expr.id] = self._symbol(expr.id)
            return self._sizes[expr.id]
        if isinstance(expr, ast.UnaryOp) and isinstance(expr.op, ast.USub):
            return -self._evaluate(expr.operand)
        if isinstance(expr, ast.BinOp):
            return _OPERATORS[type(expr.op)](self._evaluate(expr.left), self._evaluate(expr.right))
        if isinstance(expr, ast.Compare) and len(expr.ops) == 1:
            left, right = self._evaluate(expr.left), self._evaluate(expr.comparators[0])
            return _OPERATORS[type(expr.ops[0])](left, right)
        if isinstance(expr, ast.Call) and isinstance(expr.func, ast.Name):
            return functools.reduce(_FUNCTIONS[expr.func.id], map(self._evaluate, expr.args))
        raise TypeError(ast.dump(expr))

    def _symbol(self, name: str) -> Any:
        if name.startswith("u") and name not in self._hints:
            size = self._shapes.create_unbacked_symint()
            torch._check(size >= 0)
            self._shapes.pending_fresh_unbacked_symbols.clear()
        else:
            # Sizes 0 and 1 would be specialised, and equal guesses would make unlike sizes alike.
            hint = max(self._hints.get(name, 64 + 16 * len(self.symbol_names)), 2)
            source = ConstantSource(f"size_{len(self.symbol_names)}")
            symbol = self._shapes.create_symbol(hint, source, DimDynamic.DYNAMIC)
            size = self._shapes.create_symintnode(symbol, hint=hint)
        self.symbol_names[size.node.expr] = sympy.Symbol(name, integer=True, positive=True)
        return size

    def value(self, given: Any) -> Any:
        if isinstance(given, list):
            return [self.value(item) for item in given]
        if not isinstance(given, dict):
            return None
        if "items" in given:
            return self.value(given["items"])
        if "sym" in given:
            return self.size(given["sym"])
        return self._tensor(given["tensor"], given.get("storage")) if "tensor" in given else None

    def _tensor(self, tensor: Any, number: int | None) -> torch.Tensor:
        tensor = self._tensors[tensor] if isinstance(tensor, int) else tensor
        dtype, shape = getattr(torch, tensor["dtype"]), list(map(self.size, tensor["shape"]))
        if tensor.get("stride") is None:
            stride = torch._prims_common.make_contiguous_strides_for(shape)
        else:
            stride = list(map(self.size, tensor["stride"]))
        offset = self.size(tensor.get("offset") or 0)
        meta = torch.empty_strided(shape, stride, dtype=dtype, device="meta")
        storage = meta.untyped_storage()
        if number is not None:
            storage = self._storages.setdefault(number, storage)
        if storage._cdata != meta.untyped_storage()._cdata or not isinstance(offset, int) or offset:
            meta.set_(storage, offset, shape, stride)
        device = torch.device(tensor.get("device") or "cpu")
        if device.type not in ("cpu", "meta") and device.index is None:
            device = torch.device(device.type, 0)
        return FakeTensor(self.mode, meta, device)
