"""What a graph hands down to those that are derived from it."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch.fx import Node

from .._format._encoding import attribute_path, value_of


class Heritage(NamedTuple):
    #: Which piece of a split graph it is.
    piece: str | None = None
    #: What the program calls each input of the graph that AOTAutograd was given.
    inputs: tuple[str | None, ...] = ()

    def name_of(self, node: Node) -> str | None:
        """`layers.0.q_proj.weight` for `primals_14`."""
        if node.op != "placeholder" or not isinstance(value_of(node), torch.Tensor):
            return None
        described = node.meta.get("desc")
        if type(described).__name__ == "PlainAOTInput":
            at = getattr(described, "idx", len(self.inputs))
            return self.inputs[at] if at < len(self.inputs) else None
        if described is not None:
            return getattr(described, "target", None)
        source = getattr(getattr(node.meta.get("grapharg"), "source", None), "name", None)
        return source and attribute_path(source() if callable(source) else source)

    def with_inputs(self, placeholders: list[Node]) -> Heritage:
        """Those of AOTAutograd's graphs refer to the inputs that are known already."""
        if any("desc" in node.meta for node in placeholders):
            return self
        return self._replace(inputs=tuple(map(self.name_of, placeholders)))
