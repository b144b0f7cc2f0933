"""Runs as each Python of a measured command starts, so it imports little."""

import os
from types import ModuleType

from .._hooks._imports import after_import

#: The folder into which each process writes its times, and whether to compile with the fusions.
FOLDER_VARIABLE, FUSED_VARIABLE = "FXLENS_MEASURE_FOLDER", "FXLENS_MEASURE_FUSED"


def measure_once_torch_loads() -> None:
    after_import("torch._inductor.output_code", _time_graphs)
    if os.environ.get(FUSED_VARIABLE):
        after_import("torch", _add_fusions)
    else:
        after_import("fxlens._backend._compile", _remove_fusions)


def _time_graphs(output_code: ModuleType) -> None:
    from ._calls import time_calls

    time_calls(output_code.CompiledFxGraph, os.environ[FOLDER_VARIABLE])


def _add_fusions(torch: ModuleType) -> None:
    def compile_fused(self: object, module: object, inputs: list[object], **more: object) -> object:
        from .._backend._compile import compile_graph

        patches = more.get("config_patches")
        options = {**vars(self)["config"], **(patches if isinstance(patches, dict) else {})}
        return compile_graph(module, inputs, None, options)

    torch._TorchCompileInductorWrapper.__call__ = compile_fused


def _remove_fusions(backend: ModuleType) -> None:
    """For a script that asks for fxlens.backend itself."""

    def compile_plain(module: object, inputs: object, mode: object, options: object) -> object:
        import torch

        return torch._TorchCompileInductorWrapper(mode, options, None)(module, inputs)

    vars(backend)["compile_graph"] = compile_plain
