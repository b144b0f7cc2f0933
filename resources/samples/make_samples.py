"""Traces models.py with the installed PyTorch and writes the start page's samples."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import models
import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._inductor.decomposition import select_decomp_table
from torch.fx import GraphModule

HERE = Path(__file__).parent


def readable(module: GraphModule, **options: bool) -> str:
    """The printed graph, without the paths of the machine that traced it."""
    options = {"include_stride": True, "include_device": True} | options
    text: str = module.print_readable(print_output=False, **options)
    text = re.sub(r"File: \S*/(torch/\S+:\d+ in)", r"File: \1", text)
    text = re.sub(r"File: /\S*/", "File: ", text)
    return "".join(f"{line.rstrip()}\n" for line in text.rstrip().split("\n"))


def stages(
    model: Callable[..., Any], *inputs: torch.Tensor, dynamic: bool = False
) -> dict[str, str]:
    """The graphs that torch.compile makes on its way, before any of Inductor's passes."""
    texts: dict[str, str] = {}

    def keep(stage: str) -> Callable[..., Any]:
        def compiler(module: GraphModule, _: object) -> Any:
            texts[stage] = readable(module)
            return torch._functorch.aot_autograd.make_boxed_func(module.forward)

        return compiler

    def partition(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
        texts["joint"] = readable(joint, expanded_def=True)
        return min_cut_rematerialization_partition(joint, *args, **kwargs)

    def backend(module: GraphModule, examples: list[torch.Tensor]) -> Any:
        texts["dynamo"] = readable(module)
        return aot_autograd(
            fw_compiler=keep("forward"),
            bw_compiler=keep("backward"),
            partition_fn=partition,
            decompositions=select_decomp_table(),
        )(module, examples)

    torch.compiler.reset()
    result = torch.compile(model, backend=backend, fullgraph=True, dynamic=dynamic)(*inputs)
    if result.requires_grad:
        result.sum().backward()
    return texts


def main() -> None:
    tokens = torch.randn(8, 128, 256)
    samples = {"block_joint": stages(models.Block(), tokens)["joint"]}
    with torch.no_grad():
        samples["block_forward"] = stages(models.Block(), tokens)["forward"]
        samples["router_dynamo"] = stages(models.Router(), torch.randn(4, 32))["dynamo"]
        shapes = [(4096, 1024), (4096, 1024), (4096,), (1024, 4096)]
        operands = [torch.randn(shape, dtype=torch.bfloat16) for shape in shapes]
        samples["mlp_flex_gemm"] = stages(models.fused_mlp, *operands)["forward"]
    free = torch.export.Dim.AUTO
    exported = torch.export.export(
        models.Mixer(), (torch.randn(4, 100, 64),), dynamic_shapes=[{0: free, 1: free}]
    )
    samples["mixer_export"] = readable(exported.graph_module)
    for name, text in samples.items():
        (HERE / f"{name}.txt").write_text(text)


if __name__ == "__main__":
    main()
