"""Checks torch.compile on ten Hugging Face architectures, with and without planted faults.

python tests/oracle/check_models.py [--device cuda] [--jobs N] [--keep FOLDER] [FILTER...]

Each is tiny and has random weights, and runs in bfloat16 and float32, for inference and training.
A correct run must raise no alarm and leave no stage unchecked. A planted fault must be found at
its stage and operator. A FILTER is part of a case's name, as in `llama` or `bfloat16-training`.
"""

import argparse
import contextlib
import itertools
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import torch
import torch._inductor.compile_fx
import transformers
from torch._inductor import config, lowering

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "app/python"))
from checking import checked

transformers.logging.set_verbosity_error()
aten = torch.ops.aten
_TEXT = {"vocab_size": 96, "hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}
_TEXT |= {"num_hidden_layers": 1, "initializer_range": 0.15}
_DECODER = {**_TEXT, "num_key_value_heads": 1, "head_dim": 16, "use_cache": False}
_IMAGE = {**_TEXT, "image_size": 16, "patch_size": 4}
_T5 = {"vocab_size": 96, "d_model": 32, "d_ff": 48, "d_kv": 16, "num_layers": 1, "num_heads": 2}
_STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}

#: The class, its configuration, and whether it takes images.
MODELS = {
    "llama": ("LlamaForCausalLM", _DECODER, False),
    "gemma2": ("Gemma2ForCausalLM", _DECODER, False),
    "mixtral": ("MixtralForCausalLM", {**_DECODER, "num_local_experts": 4}, False),
    "gpt2": ("GPT2LMHeadModel", {**_TEXT, "n_positions": 16, "use_cache": False}, False),
    "gpt_neox": ("GPTNeoXForCausalLM", {**_TEXT, "use_cache": False}, False),
    "bert": ("BertForMaskedLM", _TEXT, False),
    "t5": (
        "T5ForConditionalGeneration",
        {**_T5, "decoder_start_token_id": 0, "use_cache": False},
        False,
    ),
    "vit": ("ViTForImageClassification", _IMAGE, True),
    "resnet": ("ResNetForImageClassification", {**_STAGES, "embedding_size": 8}, True),
    "convnext": (
        "ConvNextForImageClassification",
        {**_STAGES, "num_stages": 2, "layer_scale_init_value": 1.0},
        True,
    ),
}


@torch.library.custom_op("planted::scaled_rsqrt", mutates_args=())
def scaled_rsqrt(x: torch.Tensor, epsilon: float) -> torch.Tensor:
    return torch.rsqrt(x + epsilon)


@torch.library.custom_op("planted::scaled_rsqrt_wrong", mutates_args=())
def scaled_rsqrt_wrong(x: torch.Tensor, epsilon: float) -> torch.Tensor:
    return torch.rsqrt(1.5 * x + epsilon)


for _each in (scaled_rsqrt, scaled_rsqrt_wrong):
    _each.register_fake(lambda x, epsilon: torch.empty_like(x))


def fusion_into(operator):
    """Each normalisation has an rsqrt(variance + epsilon), or in inference a sqrt of that."""

    def fuse(graph):
        for target in (aten.rsqrt.default, aten.sqrt.default):
            for node in graph.find_nodes(op="call_function", target=target):
                add = node.args[0]
                if add.target is not aten.add.Tensor or not isinstance(add.args[1], float):
                    continue
                with graph.inserting_before(node):
                    fused = graph.call_function(operator, add.args)
                    fused.meta["val"] = node.meta["val"]
                    if target is aten.sqrt.default:
                        fused = graph.call_function(aten.reciprocal.default, (fused,))
                        fused.meta["val"] = node.meta["val"]
                node.replace_all_uses_with(fused)
                graph.erase_node(node)

    return config.patch(post_grad_custom_post_pass=fuse)


def wrong_lowering():
    table = lowering.lowerings

    def off(target):
        right = table[target]
        return lambda x: right(table[aten.mul](x, 1.5))

    return mock.patch.dict(
        table, {each: off(each) for each in (aten.rsqrt.default, aten.sqrt.default)}
    )


#: What is planted, and where the check must find it.
PLANTS = {
    "correct": (contextlib.nullcontext, None, None),
    "fusion": (lambda: fusion_into(torch.ops.planted.scaled_rsqrt.default), None, None),
    "wrong_fusion": (
        lambda: fusion_into(torch.ops.planted.scaled_rsqrt_wrong.default),
        "pass",
        "wrong",
    ),
    "wrong_lowering": (wrong_lowering, "codegen", "sqrt"),
}


def run_model(name, dtype, training, device):
    kind, settings, takes_images = MODELS[name]
    kind = getattr(transformers, kind)
    torch.manual_seed(0)
    model = kind(kind.config_class(**settings)).to(device, dtype).train(training)
    if takes_images:
        inputs = {"pixel_values": torch.randn(4, 3, 16, 16).to(device, dtype)}
        labels = torch.randint(2, (4,), device=device)
    else:
        labels = torch.randint(3, 96, (2, 8), device=device)
        inputs = {"input_ids": labels}
    if training or name == "t5":
        inputs["labels"] = labels.clone()
    with torch.set_grad_enabled(training):
        result = torch.compile(model)(**inputs)
        if training:
            result.loss.backward()


def problems_of(case, device, folder):
    name, dtype, mode, plant = case
    patch, stage, operator = PLANTS[plant]
    with patch(), checked(Path(folder) / f"{'-'.join(case)}.fxlens") as found:
        run_model(name, getattr(torch, dtype), mode == "training", device)
    wrong = found.first_wrong
    if stage is None:
        missing = {"aot", "pass", "codegen"} - found.stages()
        omitted = sorted({each["omitted"] for each in found.all("check") if "omitted" in each})
        return found.complaints() + [f"{each} has no verdict" for each in missing], omitted
    if wrong is None or wrong["stage"] != stage or operator not in str(wrong.get("operators")):
        return [f"not found at {stage}, {operator}", *found.complaints()], []
    return [], [f"found: {', '.join(wrong['operators'])}"]


def report(job):
    started = time.monotonic()
    try:
        problems, remarks = problems_of(*job)
    except Exception as error:
        problems, remarks = [f"raised {error!r:.400}"], []
    lines = [
        f"{'FAIL' if problems else 'ok  '} {'-'.join(job[0])} ({time.monotonic() - started:.0f} s)"
    ]
    print("\n       ".join([*lines, *problems, *remarks]), flush=True)
    return not problems


def cases():
    """Each model gets each plant once, in turn with each dtype and mode."""
    settings = list(itertools.product(("bfloat16", "float32"), ("inference", "training")))
    for at, name in enumerate(MODELS):
        yield from ((name, *each, "correct") for each in settings)
        for turn, plant in enumerate(list(PLANTS)[1:]):
            yield (name, *settings[(at + turn) % 4], plant)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("filters", nargs="*", default=[""])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", help="a folder for the recordings")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        chosen = [x for x in cases() if any(part in "-".join(x) for part in options.filters)]
        jobs = [(case, options.device, options.keep or scratch) for case in chosen]
        if options.jobs == 1:
            passed = list(map(report, jobs))
        else:
            with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
                passed = pool.map(report, jobs, chunksize=1)
    print(f"{sum(passed)} of {len(passed)} cases pass.")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
