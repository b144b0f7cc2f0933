"""Writes the graphs of the lesson in lesson/, for docs/walkthroughs/teaching.md."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx


def shown(x: Tensor, y: Tensor) -> Tensor:
    widened = x.float().bfloat16()
    narrowed = y.bfloat16().float()
    return widened * narrowed


def hidden(x: Tensor, y: Tensor) -> Tensor:
    same_size = x.half().bfloat16()
    widened = y.double().float()
    return same_size * widened


def write(function: Callable[[Tensor, Tensor], Tensor], name: str) -> None:
    module = make_fx(function)(torch.ones(4, 8, dtype=torch.bfloat16), torch.ones(4, 8))
    text = module.print_readable(print_output=False, include_stride=True, include_device=True)
    Path(__file__).with_name("lesson").joinpath(name).write_text(text.rstrip() + "\n")
    print(f"Wrote lesson/{name}")


if __name__ == "__main__":
    write(shown, "graph.txt")
    write(hidden, "hidden.txt")
