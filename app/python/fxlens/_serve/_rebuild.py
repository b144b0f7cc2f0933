"""Makes a live GraphModule from a `graph` record, without importing or evaluating its text."""

from __future__ import annotations

import ast
import builtins
import functools
import math
import operator
import re
import sys
from types import ModuleType
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx._lazy_graph_module import _LazyGraphModule
from torch.utils.checkpoint import CheckpointPolicy

from .._format._encoding import Unknown, target_name
from .._format._tags import NAMED_TAGS
from .._format._writer import Record
from .._graphs._history import Numbering
from ._fakes import Fakes

_BUILTINS = (
    "getattr",
    "len",
    "int",
    "float",
    "bool",
    "abs",
    "min",
    "max",
    "pow",
    "round",
    "Ellipsis",
)
_COMMENT = re.compile(r"File: (.+):(\d+) in (.+?), code: ?(.*)")
_COMPLEX = re.compile(r"\(?[-+\d.e]+j\)?")


class Rebuilt:
    def __init__(self, section: list[Record], numbering: Numbering, users: ModuleType) -> None:
        shared = [record for record in section if record["type"] == "shared"]
        self._texts, tensors, self._origins = (
            [item for record in shared for item in record.get(table) or ()]
            for table in ("texts", "tensors", "origins")
        )
        graph = next((record for record in section if record["type"] == "graph"), None)
        if graph is None:
            raise ValueError("the request has no graph")
        self.fakes = Fakes(tensors, graph.get("hints") or {}, graph.get("bindings") or {})
        self._numbering, self._users = numbering, users
        self._named: dict[str, Any] = {}
        self._nodes: dict[int, Node] = {}
        #: By the ids of the subgraphs.
        self.modules: dict[int, GraphModule] = {}
        for body in graph["subgraphs"]:
            # Lazy, as generating code takes longer than most passes.
            module = self.modules[body["id"]] = _LazyGraphModule(torch.nn.Module(), Graph())
            numbering.given[module.graph] = body["id"]
            if body.get("parent") is not None:
                _attach(self.modules[body["parent"]], body["name"], module)
        for body in graph["subgraphs"]:
            self._fill(self.modules[body["id"]], body["nodes"])

    def _text(self, text: int | str | None) -> str:
        return str(self._texts[text]) if isinstance(text, int) else text or ""

    def _fill(self, module: GraphModule, forms: list[list[Any]]) -> None:
        graph = module.graph
        for number, name, op, target, *_ in forms:
            op, target = self._text(op), self._text(target)
            node = graph.create_node(
                op, self._lookup(target) if op == "call_function" else target, name=name
            )
            if node.name != name:  # FX avoids names such as `input`, which a file may have
                node.name = name
            self._nodes[number], self._numbering.given[node] = node, number
        for number, _, _, _, args, kwargs, value, origin, *_ in forms:
            node = self._nodes[number]
            node._update_args_kwargs(tuple(map(self._argument, args)), self._keywords(kwargs))
            fake = self.fakes.value(value)
            if fake is not None:
                node.meta["val"] = node.meta["example_value"] = fake
            origin = self._origins[origin] if isinstance(origin, int) else origin
            self._restore_origin(node, origin or {})
            if node.op == "get_attr":
                _attach(module, str(node.target), fake)
            elif node.op == "call_module":
                _attach(module, str(node.target), self._called_module(node))
        module.recompile()

    def _lookup(self, name: str) -> Any:
        if name not in self._named:
            found = self._find(name)
            self._named[name] = Unknown(name) if found is None else found
        return self._named[name]

    def _find(self, name: str) -> Any:
        if name in _BUILTINS:
            return getattr(builtins, name)
        root, *path = name.split(".")
        roots = {"torch": torch, "operator": operator, "math": math}
        roots.update(dict.fromkeys(("__main__", self._users.__name__), self._users))
        if root == "executorch" and "executorch.exir.dialects._ops" in sys.modules:
            roots[root] = sys.modules["executorch.exir.dialects._ops"].ops.edge
            path = name.removeprefix("executorch.exir.dialects.edge._ops.").split(".")
        try:
            found = functools.reduce(getattr, path, roots[root])
        except (KeyError, AttributeError, RuntimeError):
            return None
        # A path may lead out again through a module's imports, as torch.os.system would.
        is_constant = not callable(found) and not isinstance(found, ModuleType)
        home = target_name(found).partition(".")[0] if callable(found) else ""
        return found if is_constant or home in roots else None

    def _keywords(self, flat: list[Any]) -> dict[str, Any]:
        return dict(zip(flat[::2], map(self._argument, flat[1::2])))

    def _argument(self, given: Any) -> Any:
        if isinstance(given, list):
            return list(map(self._argument, given))
        if not isinstance(given, dict):
            return given
        if "n" in given:
            return self._nodes[given["n"]]
        if "tuple" in given:
            return tuple(map(self._argument, given["tuple"]))
        if "dict" in given:
            items = self._argument(given["dict"])
            return dict(zip(items[::2], items[1::2]))
        if "float" in given:
            return float(given["float"])
        if "new" in given:
            args, kwargs = self._argument(given["args"]), self._keywords(given.get("kwargs") or [])
            if given["new"] in ("device", "torch.device"):
                return torch.device(*args, **kwargs)
            if given["new"] == "slice":
                return slice(*args)
            return complex(*args) if given["new"] == "complex" else (*args, *kwargs.values())
        return self._constant(given["py"])

    def _constant(self, text: str) -> Any:
        if text.lstrip("-").isdecimal():
            return int(text)
        if _COMPLEX.fullmatch(text):
            return complex(text)
        return self.fakes.size(text) if re.search(r"\b[su]\d+\b", text) else self._lookup(text)

    def _restore_origin(self, node: Node, origin: Record) -> None:
        meta = node.meta
        comment = self._text(origin.get("comment"))
        place = _COMMENT.search(comment)
        stack = self._text(origin.get("stack"))
        if stack or place:
            meta["stack_trace"] = stack or (
                place and place.expand(r'  File "\1", line \2, in \3\n    \4\n')
            )
        if comment.startswith("Backward of"):
            meta["autograd_backward"] = True
        modules = _pairs(self._text(origin.get("modules")))
        if modules:
            meta["nn_module_stack"] = {path: (path, _module_class(kind)) for path, kind in modules}
        for key, text in _pairs(self._text(origin.get("tags"))):
            if key.startswith("custom."):
                meta.setdefault("custom", {})[key.removeprefix("custom.")] = self._literal(text)
            elif key in NAMED_TAGS and not text.isdecimal():
                meta[key] = CheckpointPolicy.__members__.get(text, text)
            else:
                meta.setdefault(key, self._literal(text))

    def _literal(self, text: str) -> Any:
        try:
            return ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return self._lookup(text)

    @staticmethod
    def _called_module(node: Node) -> torch.nn.Module:
        """Of the right class, for `isinstance` and patterns, but with no weights or settings."""
        stack = list(node.meta.get("nn_module_stack", {}).values())
        kind = stack[-1][1] if stack else torch.nn.Module
        module = kind.__new__(kind)
        torch.nn.Module.__init__(module)
        return module


def _pairs(lines: str) -> list[tuple[str, str]]:
    return [line.partition("\t")[::2] for line in lines.splitlines()]


@functools.cache
def _module_class(name: str) -> type:
    known = getattr(torch.nn, name, None)
    is_module = isinstance(known, type) and issubclass(known, torch.nn.Module)
    return known if is_module and known else type(name or "Module", (torch.nn.Module,), {})


def _attach(module: torch.nn.Module, path: str, member: Any) -> None:
    """Leaves alone what is there already."""
    *owners, name = path.split(".")
    for owner in owners:
        if owner not in module._modules:
            module._modules[owner] = torch.nn.Module()
        module = module._modules[owner]
    if name not in module._modules:
        (module._modules if isinstance(member, torch.nn.Module) else module._buffers)[name] = member
