"""Times a graph that the window sent under torch.compile."""

from __future__ import annotations

from types import ModuleType

import torch

from .._format._writer import Record
from .._graphs._history import Numbering
from .._timing._region import time_region
from ._rebuild import Rebuilt


def run(request: Record, section: list[Record]) -> Record:
    module = Rebuilt(section, Numbering(0, 0), ModuleType("nothing")).modules[0]
    timing = time_region(
        module,
        request.get("device"),
        bool(request.get("own_backend")),
        request.get("group_rows", ()),
    )
    torch.cuda.empty_cache()  # the GPU worker needs the memory next
    return timing
