"""Says what a graph is of: its function, and why Dynamo ended it or compiled it again."""

from __future__ import annotations

import os
import re
import sys
from typing import Any

import torch
from torch.fx import Graph

from .._format._writer import Record
from . import _code, _counters
from ._stack import frames, pass_name_of

_RESUMED = re.compile(r"(?:torch_dynamo_resume_in_)+(.+?)(?:_at_\d+)*_at_(\d+)")
_VAGUE = {"inner", "wrapper", "wrapped", "call", "run", "transform", "apply", "decorate_context"}
_LONGEST_REASON = 200


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:_LONGEST_REASON]


def _traced_function(output: Any) -> str:
    name, resumed = output.co_fields["co_name"], ""
    if parts := _RESUMED.fullmatch(name):
        name, resumed = parts[1], f" from line {parts[2]}"
    # PyTorch puts its own modules behind a function whose closure calls them `fn`.
    code, variables = output.root_tx.f_code, output.local_scope
    owner = variables.get(code.co_varnames[0] if code.co_argcount and not resumed else "fn")
    owner = variables.get("self", owner)
    if isinstance(owner, torch.nn.Module):
        name = f"{type(owner).__name__}.{'forward' if name in _VAGUE else name}"
    elif kind := getattr(code, "co_qualname", "").rpartition(">.")[2].rpartition(".")[0]:
        name = f"{kind}.{name}"
    return f"{name}{resumed}"


def _break_of(reason: Any) -> str | None:
    if not getattr(reason, "graph_break", False):
        return None
    text = _first_line(reason.reason)
    if text.startswith("generic_jump"):
        text = "A branch depends on a tensor's data"
    for frame in reversed(reason.user_stack or ()):
        return f"{text}, at {os.path.basename(frame.filename)}:{frame.lineno}"
    return text


def _calling_function() -> str | None:
    """The function of PyTorch's that the user's code has called, or else that code itself. Only
    names that say something count."""
    called = None
    for frame in frames():
        code = frame.f_code
        if code.co_name == "<module>":
            return called or pass_name_of(frame)
        if _code.is_ours(code) or code.co_name[0] in "_<" or code.co_name in _VAGUE:
            continue
        name = str(getattr(code, "co_qualname", code.co_name)).rpartition(">.")[2]
        if _code.is_users(code):
            return called or name
        called = name
    return called


def _delegated_as(graph: Graph) -> str | None:
    """ExecuTorch lowers each partition as a graph of its own."""
    tags = {node.meta.get("delegation_tag") for node in graph.nodes} - {None}
    return str(tags.pop()) if len(tags) == 1 else None


def _compile_range() -> str | None:
    """vLLM compiles each piece once for each range of token counts."""
    passes = sys.modules.get("vllm.compilation.passes.inductor_pass")
    sizes = getattr(getattr(passes, "_pass_context", None), "compile_range", None)
    if sizes is None:
        return None
    return " to ".join(map(str, sorted({sizes.start, sizes.end}))) + " tokens"


class Titles:
    def __init__(self) -> None:
        self._compilations: dict[str | None, Record] = {}

    def _current(self) -> Record:
        return self._compilations.setdefault(_counters.compile_id(), {})

    def note_recompile(self, failed_guards: list[str]) -> None:
        if failed_guards:
            guard = re.sub(r"^\d+/\d+: ", "", _first_line(failed_guards[0]))
            self._current()["recompiled"] = guard.partition("  #")[0].strip()

    def note_traced(self, output: Any) -> None:
        """`output` is Dynamo's OutputGraph."""
        code = output.co_fields
        self._current().update(
            function=_traced_function(output),
            source=f"{code['co_filename']}:{code['co_firstlineno']}",
            broke=_break_of(output.compile_subgraph_reason),
        )

    def of(self, graph: Graph, stage: str | None, piece: str | None) -> Record:
        """The keys for its `graph` record."""
        if _counters.compile_id() is None:
            return {"function": _calling_function(), "piece": piece or _delegated_as(graph)}
        variant = None if stage == "pre_grad" else _compile_range()
        return {**self._current(), "piece": piece, "variant": variant}
