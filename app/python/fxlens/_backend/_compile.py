"""What `fxlens.backend` does."""

from __future__ import annotations

from typing import Any

import torch
from torch._inductor import config, list_mode_options
from torch._inductor.compile_fx import compile_fx, compile_fx_inner

from ._fusion_pass import FusionPass, say_once
from ._steps import with_hints
from ._worker import WorkerError, find_worker

_SLOT = "post_grad_custom_post_pass"


def _usable_cards() -> dict[Any, str]:
    """Raises WorkerError if there is none."""
    count = torch.cuda.device_count() if torch.cuda.is_available() and torch.version.cuda else 0
    found = {torch.device("cuda", i): torch.cuda.get_device_properties(i) for i in range(count)}
    cards = {
        device: f"{card.name} with {card.multi_processor_count} multiprocessors"
        for device, card in found.items()
        if card.major >= 8
    }
    if not cards:
        raise WorkerError("PyTorch sees no NVIDIA GPU from sm_80 on")
    return cards


def _keeping_strides_dynamic(module: Any, inputs: list[Any], **options: Any) -> Any:
    """A kernel may give a saved tensor other strides than it had. Inductor reports those as the
    numbers of the first call, and the backward would be compiled for just these."""
    results = module.graph.output_node().args[0]
    traced = [getattr(each, "meta", {}).get("val") for each in results]  # the passes replace these
    compiled = compile_fx_inner(module, inputs, **options)
    context = torch._guards.TracingContext.try_get()
    if not context or not context.output_strides or not (shapes := context.fake_mode.shape_env):
        return compiled
    for index, (value, strides) in enumerate(zip(traced, context.output_strides)):
        if strides and (value is None or strides != with_hints(value).stride()):
            symbolic = map(shapes.deserialize_symexpr, compiled.output_strides[index])
            context.output_strides[index] = tuple(symbolic)
    return compiled


def compile_graph(
    module: Any, inputs: list[Any], mode: str | None, options: dict[str, Any] | None
) -> Any:
    patches = dict(list_mode_options(mode)) if mode and mode != "default" else {}
    patches.update({name.replace("-", "_"): value for name, value in (options or {}).items()})
    theirs = patches.get(_SLOT, getattr(config, _SLOT)) or []
    earlier = theirs if isinstance(theirs, (list, tuple)) else [theirs]
    try:
        cards = _usable_cards()
        patches[_SLOT] = FusionPass(find_worker(), cards, earlier)
    except WorkerError as error:
        say_once(str(error))
        return compile_fx(module, inputs, config_patches=patches)
    return compile_fx(module, inputs, _keeping_strides_dynamic, config_patches=patches)
