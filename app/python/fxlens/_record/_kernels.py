"""The kernels that Inductor generates or calls for one graph, each with its nodes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from torch.fx import Node

from .._format._writer import Record, Writer
from .._graphs._history import History


@dataclass
class Buffer:
    #: Its variable in the generated code.
    name: str
    #: The node whose value it holds, if there is one.
    node: int | None


@dataclass
class Kernel:
    name: str
    #: The generated function that calls it.
    function: str
    device: Any
    buffers: list[Buffer]
    nodes: list[int]


@dataclass
class Lowered:
    kernels: list[Kernel] = field(default_factory=list)
    #: The generated Python module.
    module: Any = None
    #: The positions of the inputs that the code writes, or reuses for its own buffers.
    overwritten: set[int] = field(default_factory=set)


class KernelLog:
    """Inductor marks operations as run, and then writes the call that runs them."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.lowered = Lowered()
        self._shadows = {
            node: shadow
            for body in history.root.with_descendants()
            for node, shadow in body.shadows.items()
        }
        self._marked: dict[int, Any] = {}
        self._sources: dict[str, str] = {}
        self.is_written = False

    def _ids(self, nodes: Iterable[Node]) -> list[int]:
        known = {node: self._shadows[node] for node in nodes if node in self._shadows}
        calls = [shadow for node, shadow in known.items() if node.op.startswith("call_")]
        return [shadow.id for shadow in sorted(calls, key=lambda s: (s.body.id, s.rank))]

    def defined(self, name: str, source: str) -> None:
        self._sources[name] = source

    def marked(self, operation: Any) -> None:
        self._marked[id(operation)] = operation

    def called(self, name: str | None, function: str) -> None:
        """Takes what has been marked. Without a name, that was no kernel."""
        operations, self._marked = list(self._marked.values()), {}
        if name is None or self.is_written:
            return
        buffers, nodes = [], []
        for operation in operations:
            nodes += self._origins(operation)
            for buffer in operation.get_outputs():
                holds = self._ids([buffer.get_origin_node()])
                buffers.append(Buffer(buffer.get_name(), next(iter(holds), None)))
        device = operations[0].get_device() if operations else None
        self.lowered.kernels.append(Kernel(name, function, device, buffers, self._ids(nodes)))

    def is_marked(self, operation: Any) -> bool:
        return id(operation) in self._marked

    @staticmethod
    def _origins(operation: Any) -> list[Node]:
        """A library call's origins include the nodes that made its operands."""
        origins = list(operation.origins)
        is_extern = any(kind.__name__ == "ExternKernel" for kind in type(operation).__mro__)
        called = getattr(operation, "fx_node", None) if is_extern else None
        return [called] if called in origins else origins

    def records(self, writer: Writer) -> list[Record]:
        self.is_written = True
        return [
            {
                "type": "kernel",
                "graph": self.history.id,
                "id": number,
                "name": kernel.name,
                "nodes": kernel.nodes,
                "source": writer.text(self._sources[kernel.name].strip())
                if kernel.name in self._sources
                else None,
            }
            for number, kernel in enumerate(self.lowered.kernels)
        ]
