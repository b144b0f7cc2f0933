"""Reads PyTorch's own counts, without importing what keeps them."""

from __future__ import annotations

import sys

import torch


def _counter(group: str, name: str) -> int:
    counters = getattr(sys.modules.get("torch._dynamo.utils"), "counters", {})
    return int(counters.get(group, {}).get(name, 0))


def _matcher_group() -> str:
    return getattr(sys.modules.get("torch._inductor.pattern_matcher"), "backend", "inductor")


def counted_firings() -> int:
    return _counter(_matcher_group(), "pattern_matcher_count")


def uncount_firing(nodes: int) -> None:
    """The matcher counts a firing that was left out, too."""
    counters = sys.modules["torch._dynamo.utils"].counters[_matcher_group()]
    counters.subtract(pattern_matcher_count=1, pattern_matcher_nodes=nodes)


def cache_hits() -> int:
    return _counter("inductor", "fxgraph_cache_hit") + _counter(
        "aot_autograd", "autograd_cache_hit"
    )


def compile_id() -> str | None:
    number = torch._guards.CompileContext.current_compile_id()
    return None if number is None else str(number)
