"""The post-grad pass that puts fxlens's kernels into a graph."""

from __future__ import annotations

import functools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch._inductor.virtualized import V
from torch._ops import OpOverload
from torch.fx.passes.graph_transform_observer import GraphTransformObserver

from .._version import __version__
from . import _store
from ._steps import StepMaker
from ._trials import Trials
from ._worker import WorkerError, ask_worker

log = logging.getLogger("fxlens")

_PRODUCTS = ("mm", "addmm", "bmm", "baddbmm", "_scaled_mm", "_scaled_mm_v2", "_grouped_mm")

#: A smaller gain is within the noise of the timing.
_LEAST_GAIN_US, _LEAST_GAIN_SHARE = 1.0, 0.005


@functools.cache
def say_once(why: str) -> None:
    log.warning("fxlens.backend runs as plain Inductor: %s.", why.rstrip("."))


class FusionPass(CustomGraphPass):
    """Runs after `earlier`, the user's own passes. `cards` names each device that it may use."""

    def __init__(self, worker: Path, cards: dict[Any, str], earlier: Sequence[Any] = ()) -> None:
        self._worker, self._cards, self._earlier = worker, cards, earlier
        status = worker.stat()
        self._build = (__version__, status.st_size, status.st_mtime_ns)

    def uuid(self) -> Any:
        theirs = [
            each.uuid() if isinstance(each, CustomGraphPass) else None for each in self._earlier
        ]
        if None in theirs:
            return None  # Inductor then caches no graph, as it would not without this pass
        return repr((self._build, list(self._cards.values()), _store.generation(), theirs))

    def __call__(self, graph: Any) -> None:
        module = graph.owning_module
        for each in self._earlier:
            GraphTransformObserver(module, "post_grad_custom_post_pass").apply_graph_pass(each)
        device = self._device_of(graph)
        if device is None:
            return
        if self._earlier:
            torch._inductor.pattern_matcher.stable_topological_sort(graph)
        try:
            folder = _store.folder_for(self._build, self._cards[device])
            answer = self._winners(graph, device, folder)
        except (WorkerError, OSError) as error:
            say_once(str(error))
            self._try_again_next_time()
            return
        for gemm in answer["gemms"]:
            log.info("%s: %s", gemm["node"], gemm["why"] or "It stays Inductor's.")
        maker = StepMaker(graph, {node.name: node for node in graph.nodes}, folder.name)
        for step in answer["steps"]:
            observer = GraphTransformObserver(module, f"fxlens.{step['rule']}")
            try:
                observer.apply_graph_pass(lambda _, step=step: maker.make(step))
            except Exception as error:  # each step stands alone, so the graph is still right
                log.warning("fxlens.backend fuses nothing from %s on: %r", step["anchor"], error)
                break
        if not answer["final"]:
            self._try_again_next_time()

    def _winners(self, graph: Any, device: Any, folder: Path) -> Any:
        """Asks the worker again without the fusions that lose their trials, until none does."""
        text = graph.owning_module.print_readable(False, include_stride=True, include_device=True)
        skipped: set[str] = set()
        while True:
            answer = ask_worker(self._worker, text, _hints(), device, folder, skipped)
            trials = Trials(graph, answer["steps"], device, folder)
            lost = {trial["skip"] for trial in answer["trials"] if not self._wins(trials, trial)}
            if not lost:
                return answer
            skipped |= lost

    def _wins(self, trials: Trials, trial: dict[str, Any]) -> bool:
        products = ", ".join(trial["products"])
        try:
            plain, fused = trials.microseconds(trial)
        except Exception as error:  # such as a lack of memory
            log.warning("fxlens.backend cannot time the fusion of %s: %r", products, error)
            self._try_again_next_time()
            return False
        log.info("%s: Inductor takes %.1f us, and %.1f us with the fusion.", products, plain, fused)
        return plain - fused > max(_LEAST_GAIN_US, _LEAST_GAIN_SHARE * plain)

    def _device_of(self, graph: Any) -> Any:
        """That of the first product that a kernel might take."""
        for node in graph.nodes:
            name = node.target._schema.name if isinstance(node.target, OpOverload) else ""
            value = (
                node.args[1].meta.get("val") if name.removeprefix("aten::") in _PRODUCTS else None
            )
            if value is not None and value.dtype.itemsize <= 2 and value.device in self._cards:
                return value.device
        return None

    @staticmethod
    def _try_again_next_time() -> None:
        """Inductor is about to cache a graph that lacks kernels which it could have."""
        _store.start_generation()


def _hints() -> dict[str, int]:
    """The sizes that the symbols have in the call that is being compiled."""
    shapes = V.fake_mode.shape_env
    if shapes is None:
        return {}
    known = shapes.backed_var_to_val if hasattr(shapes, "backed_var_to_val") else shapes.var_to_val
    return {
        str(symbol): int(size)
        for symbol, size in known.items()
        if str(symbol).startswith("s") and size.is_Integer and size > 0
    }
