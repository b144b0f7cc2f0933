"""Writes a live graph as a file that the program opens."""

from __future__ import annotations

from typing import Any

from .._format._encoding import Encoder
from .._format._writer import Writer, header
from .._graphs._history import Body, History, Lineage
from .._record._scopes import graph_of


class _Glance(History):
    """Leaves no mark on the graph, which a recording may be following at this moment."""

    def _mark(self, body: Body) -> None:
        pass


def snapshot_of(thing: Any) -> bytes:
    graph = graph_of(thing)
    if graph is None:
        raise TypeError(
            "fxlens.show takes a GraphModule, a Graph, an ExportedProgram or a path, not "
            f"{type(thing).__name__}. torch.export.export or torch.fx.symbolic_trace makes a graph."
        )
    data = bytearray()
    writer = Writer(data.extend, lambda: header("workspace"))
    history = _Glance(0, graph, Encoder(writer), Lineage())
    name = history.root.name if graph.owning_module else "Graph"
    writer.write({"type": "graph", "id": 0, "name": name, **history.snapshot()})
    if facts := history.new_facts():
        writer.write({"type": "facts", "graph": 0, **facts})
    writer.write({"type": "state", "graph": 0, "shown": True})
    writer.write({"type": "workspace", "tools": {}})
    return bytes(data)
