"""Prints the joint graph of a Llama with the widths of Llama 3 8B, for the benchmarks to read.

python tests/benchmarks/make_llama.py [--layers 48] [--inference] > llama.txt

It needs transformers. The weights are never touched, so they take no memory.
"""

import argparse
import sys

import torch
import transformers
from torch._inductor import config


def print_and_leave(graph):
    graph.owning_module.print_readable(include_stride=True, include_device=True)
    sys.exit()


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--layers", type=int, default=48)
    parser.add_argument("--inference", action="store_true", help="print the forward graph")
    options = parser.parse_args()
    settings = transformers.LlamaConfig(
        num_hidden_layers=options.layers,
        intermediate_size=14336,
        num_key_value_heads=8,
        use_cache=False,
    )
    with torch.device("meta"):
        model = transformers.LlamaForCausalLM(settings).bfloat16()
    model.to_empty(device="cpu")
    with (
        torch.set_grad_enabled(not options.inference),
        config.patch(joint_custom_pre_pass=print_and_leave, force_disable_caches=True),
    ):
        torch.compile(model, fullgraph=True)(torch.zeros(1, 2048, dtype=torch.int64))


if __name__ == "__main__":
    main()
