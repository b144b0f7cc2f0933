"""Reads PyTorch's own counts, without importing what keeps them."""

from __future__ import annotations

import sys

import torch


def _counter(group: str, name: str) -> int:
    counters = getattr(sys.modules.get("torch._dynamo.utils"), "counters", {})
    return int(counters.get(group, {}).get(name, 0))


def counted_firings() -> int:
    backend = getattr(sys.modules.get("torch._inductor.pattern_matcher"), "backend", "inductor")
    return _counter(backend, "pattern_matcher_count")


def cache_hits() -> int:
    return _counter("inductor", "fxgraph_cache_hit") + _counter(
        "aot_autograd", "autograd_cache_hit"
    )


def compile_id() -> str | None:
    number = torch._guards.CompileContext.current_compile_id()
    return None if number is None else str(number)
