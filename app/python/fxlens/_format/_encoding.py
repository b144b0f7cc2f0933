"""Spells a node's target, arguments, value and origin as the format does."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import _get_qualified_name

from ._tags import NAMED_TAGS, one_line, plain_text, tag_lines
from ._writer import Record, Writer

#: The entries of `node.meta` that a value and an origin are made from.
VALUE_KEYS = ("val", "example_value", "tensor_meta")
ORIGIN_KEYS = (
    "stack_trace",
    "nn_module_stack",
    "fwd_nn_module_stack",
    "autograd_backward",
    *NAMED_TAGS,
)

_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_FRAME = re.compile(r'\s*File "(.+)", line (\d+), in (.+)')


class Unknown:
    """An operator or constant that this Python does not have. It keeps its spelling."""

    def __init__(self, text: str) -> None:
        self.spelling = text
        module, _, self.__name__ = text.rpartition(".")
        self.__module__, self.__qualname__ = module or "unknown", self.__name__

    def __repr__(self) -> str:
        return self.spelling

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(f"{self} is not defined in this Python; import it in the pass's file")


def target_name(target: Any) -> str:
    if isinstance(target, str):
        return target
    if isinstance(target, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
        return f"torch.ops.{target}"
    if isinstance(target, Unknown):
        return target.spelling
    try:
        name = str(_get_qualified_name(target))
    except Exception:
        name = str(getattr(target, "__name__", type(target).__name__))
    return name[1:] if name.startswith("_operator.") else name


def value_of(node: Node) -> Any:
    if node.op == "output":  # some passes give it its operands' values, which FX does not print
        return None
    return next((node.meta[key] for key in VALUE_KEYS if node.meta.get(key) is not None), None)


def attribute_path(path: str) -> str:
    """`layers.0` for Dynamo's `L['self']._modules['layers'][0]` and its likes."""
    path = re.sub(r"\._(modules|parameters|buffers)\b|getattr\(|^[LG]__self___", "", path)
    path = re.sub(r"\[['\"]?([^\]'\"]*)['\"]?\]|, '([^']*)'\)", lambda m: f".{m[1] or m[2]}", path)
    return re.sub(r"^[LG]\.(self(\.|$))?", "", path)


def _comment(stack: str) -> str | None:
    lines = stack.strip().split("\n")
    for line, code in zip(reversed(lines[:-1]), reversed(lines)):
        if frame := _FRAME.fullmatch(line):
            return f"File: {frame[1]}:{frame[2]} in {frame[3]}, code: {code.strip()}"
    return None


class Encoder:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._targets: dict[int, tuple[Any, int]] = {}
        self._spellings: dict[Any, str] = {}
        #: What to call a symbol in place of PyTorch's name for it.
        self.symbol_names: dict[Any, Any] = {}

    def target(self, target: Any) -> int:
        if not isinstance(target, torch._ops.OpOverload):
            return self._writer.text(target_name(target))
        if id(target) not in self._targets:
            self._targets[id(target)] = target, self._writer.text(target_name(target))
        return self._targets[id(target)][1]

    def argument(self, given: Any, mention: Callable[[Node], Any]) -> Any:
        kind = type(given)
        if given is None or kind is bool or kind is str:
            return given
        if isinstance(given, Node):
            return mention(given)
        if kind is int:
            return given if -(2**63) <= given < 2**63 else {"py": str(given)}
        if isinstance(given, float):
            return float(given) if math.isfinite(given) else {"float": repr(float(given))}
        if isinstance(given, (list, tuple)):
            items = [self.argument(item, mention) for item in given]
            if hasattr(given, "_fields"):
                return {"new": kind.__name__, "args": items}
            return items if isinstance(given, list) else {"tuple": items}
        if isinstance(given, dict):
            return {"dict": [self.argument(x, mention) for pair in given.items() for x in pair]}
        if isinstance(given, slice):
            parts = (given.start, given.stop, given.step)
            return {"new": "slice", "args": [self.argument(part, mention) for part in parts]}
        if isinstance(given, torch.device):
            index = [] if given.index is None else ["index", given.index]
            return {"new": "device", "args": [], "kwargs": ["type", given.type, *index]}
        if isinstance(given, torch._ops.OperatorBase):
            return {"py": target_name(given)}
        return {"py": self._symbolic(given) if isinstance(given, _SYMBOLIC) else plain_text(given)}

    def _symbolic(self, scalar: Any) -> str:
        expr = getattr(scalar.node, "expr", None)
        return str(scalar) if expr is None else self.expression(expr)

    def expression(self, expr: Any) -> str:
        if expr not in self._spellings:
            self._spellings[expr] = f"{expr.xreplace(self.symbol_names)}"
        return self._spellings[expr]

    def _size(self, size: Any) -> int | str:
        if type(size) is int:
            return size
        text = self._symbolic(size)
        return int(text) if text.lstrip("-").isdecimal() else text

    def value(self, given: Any, storage_number: Callable[[int], int]) -> Any:
        """`storage_number` is asked for each tensor that has storage, by its address."""
        if isinstance(given, torch.Tensor):
            try:
                return self._tensor(given, storage_number)
            except RuntimeError:  # a nested tensor has no sizes
                return None
        if isinstance(given, _SYMBOLIC):
            return {"sym": self._symbolic(given)}
        if type(given).__name__ == "TensorMetadata":
            return {
                "tensor": self._tensor_index(given.dtype, given.shape, given.stride, None, None)
            }
        if isinstance(given, (list, tuple)):
            return [self.value(item, storage_number) for item in given]
        return None

    def _tensor(self, tensor: torch.Tensor, storage_number: Callable[[int], int]) -> Record:
        strided = tensor.layout == torch.strided
        stride, offset = (tensor.stride(), tensor.storage_offset()) if strided else (None, None)
        index = self._tensor_index(tensor.dtype, tensor.shape, stride, offset, tensor.device)
        if hasattr(tensor, "__tensor_flatten__"):
            return {"tensor": index, "annotation": self._annotation(tensor)}
        if not strided or not torch._C._has_storage(tensor):
            return {"tensor": index}
        return {"tensor": index, "storage": storage_number(tensor.untyped_storage()._cdata)}

    def _annotation(self, tensor: torch.Tensor) -> str:
        """For a subclass that wraps other tensors, such as DTensor."""
        dtype = getattr(torch.fx.graph, "dtype_abbrs", {}).get(tensor.dtype, tensor.dtype)
        shape, stride = (
            ", ".join(str(self._size(n)) for n in sizes)
            for sizes in (tensor.shape, tensor.stride())
        )
        placed = "".join(map(str, getattr(tensor, "placements", ())))
        inner = f"{dtype}[{shape}][{stride}]{tensor.device}" + (f", {placed}" if placed else "")
        return f'"{type(tensor).__name__}({inner})"'

    def _tensor_index(self, dtype: Any, shape: Any, stride: Any, offset: Any, device: Any) -> int:
        shape = tuple(map(self._size, shape))
        stride = None if stride is None else tuple(map(self._size, stride))
        offset = None if offset is None else self._size(offset)
        key = (dtype, shape, stride, offset, device)
        index = self._writer.tensors.indices.get(key)
        if index is not None:
            return index
        tensor = {"dtype": str(dtype)[6:], "shape": shape, "stride": stride, "offset": offset}
        return self._writer.tensors.add(key, {**tensor, "device": device and str(device)})

    def origin(self, node: Node, phase: str | None, input_name: str | None) -> int | None:
        """`phase` is that of the node's whole graph, if it has just one."""
        meta = node.meta
        stack = meta.get("stack_trace")
        stack = stack if isinstance(stack, str) else None
        modules = meta.get("nn_module_stack") or meta.get("fwd_nn_module_stack")
        modules = tuple(modules.values()) if isinstance(modules, dict) else ()
        if node.op == "call_module":
            modules = self._with_called_module(node, modules)
        backward = bool(meta.get("autograd_backward"))
        side = str(meta.get("partitioner_tag") or "")
        if phase is None and (backward or side):
            phase = "backward" if backward or side.endswith("backward") else "forward"
        tags = tag_lines(meta)

        key = (stack, tuple(map(_hashable, modules)), phase, backward, tags, input_name)
        index = self._writer.origins.indices.get(key)
        if index is not None or not any(key):
            return index
        comment = stack and _comment(stack)
        texts = {
            "comment": comment and "Backward of forward node: " * backward + comment,
            "stack": stack,
            "modules": "\n".join(filter(None, map(_module_line, modules))),
            "tags": tags,
            "input": input_name,
        }
        origin: Record = {name: self._writer.text(text) for name, text in texts.items() if text}
        return self._writer.origins.add(key, {**origin, "phase": phase} if phase else origin)

    @staticmethod
    def _with_called_module(node: Node, modules: tuple[Any, ...]) -> tuple[Any, ...]:
        try:
            kind = type(node.graph.owning_module.get_submodule(node.target))
        except AttributeError:
            return modules
        if modules and _module_line(modules[-1]).endswith(f"\t{kind.__name__}"):
            return modules
        return (*modules, (node.target, kind))


def _hashable(entry: Any) -> Any:
    return tuple(entry) if isinstance(entry, list) else entry


def _module_line(entry: Any) -> str:
    """Empty for the root."""
    if not isinstance(entry, (tuple, list)) or len(entry) != 2:
        return ""
    path, kind = attribute_path(str(entry[0])), entry[1]
    name = kind.__name__ if isinstance(kind, type) else str(kind).rpartition(".")[2]
    return path and f"{one_line(path)}\t{one_line(name)}"
