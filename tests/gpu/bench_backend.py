"""Times two transformer layers under torch.compile, with and without fxlens.backend.

Needs a GPU, torch and transformers:

    FXLENS_GPU=build/bin/fxlens-gpu python tests/gpu/bench_backend.py [NAME_REGEX]

The first call of each way is timed as its compile. For cold compiles, point TORCHINDUCTOR_CACHE_DIR
and XDG_CACHE_HOME at empty folders; for warm ones, run it again.
"""

import copy
import functools
import re
import statistics
import sys
import time
from pathlib import Path

import torch
import transformers

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "app/python"))
import fxlens  # noqa: E402

ROUNDS, CALLS, REST_S = 7, 3, 0.2
COMMON = {"vocab_size": 1024, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


def widths(hidden, intermediate, heads, **more):
    sizes = {"hidden_size": hidden, "intermediate_size": intermediate, "num_attention_heads": heads}
    return sizes | more


#: The architecture, the batch and length, and the published model's sizes.
MODELS = {
    "llama_1b": ("Llama", (4, 2048), widths(2048, 8192, 32, num_key_value_heads=8)),
    "qwen3_600m": (
        "Qwen3",
        (16, 1024),
        widths(1024, 3072, 16, num_key_value_heads=8, head_dim=128),
    ),
    "phi3_mini": ("Phi3", (8, 1024), widths(3072, 8192, 32)),
    "gpt2_medium": (
        "GPT2",
        (16, 1024),
        {"n_embd": 1024, "n_head": 16, "resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0},
    ),
    "qwen2_1500m": ("Qwen2", (8, 1024), widths(1536, 8960, 12, num_key_value_heads=2)),
    "bert_large": ("Bert", (32, 512), widths(1024, 4096, 16, hidden_dropout_prob=0)),
    "vit_base": ("ViT", (64, 197), widths(768, 3072, 12)),
    "gemma_2b": ("Gemma", (4, 2048), widths(2048, 16384, 8, num_key_value_heads=1, head_dim=256)),
    "mistral_7b": ("Mistral", (2, 2048), widths(4096, 14336, 32, num_key_value_heads=8)),
    "pythia_1400m": ("GPTNeoX", (4, 2048), widths(2048, 8192, 16)),
    "phi2": ("Phi", (4, 2048), widths(2560, 10240, 32, partial_rotary_factor=0.4)),
}


def build(architecture, tokens, sizes):
    torch.manual_seed(0)
    config = getattr(transformers, architecture + "Config")(
        attn_implementation="sdpa", num_hidden_layers=2, use_cache=False, **COMMON, **sizes
    )
    config.attention_probs_dropout_prob = 0
    with torch.device("cuda"):
        model = getattr(transformers, architecture + "Model")(config)
        for weight in model.parameters():  # ones and zeros would hide a norm or a bias that is lost
            if weight.ndim == 1:
                weight.data += 0.1 * torch.randn_like(weight)
        x, seed = torch.randn(2, *tokens, config.hidden_size).bfloat16()
        if model.main_input_name == "pixel_values":
            x = torch.randn(tokens[0], 3, config.image_size, config.image_size).bfloat16()
    return model.bfloat16(), x.clone(), seed.clone()


def step(model, weights, x, seed):
    """The output, and a gradient for each of `weights`."""
    with torch.set_grad_enabled(bool(weights)):
        y = model(**{"pixel_values" if x.ndim == 4 else "inputs_embeds": x}).last_hidden_state
    gradients = torch.autograd.grad(y, weights, seed, materialize_grads=True) if weights else []
    return [y.detach(), *gradients]


def microseconds(call):
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    time.sleep(REST_S)
    call()
    start.record()
    for _ in range(CALLS):
        call()
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop) * 1e3 / CALLS


def measure(spec, train):
    """Each way's time and compile time, and the backend's error as a multiple of eager's."""
    model, x, seed = build(*spec)
    wide = copy.deepcopy(model.train(train)).float()
    weights = list(model.parameters()) if train else []
    exact = step(wide, list(wide.parameters()) if train else [], x.float(), seed.float())
    torch.compiler.reset()
    calls, compiles = [], []
    for backend in ("inductor", fxlens.backend):
        compiled = torch.compile(model, backend=backend, dynamic=False)
        calls.append(functools.partial(step, compiled, weights, x, seed))
        start = time.perf_counter()
        results = calls[-1]()
        torch.cuda.synchronize()
        compiles.append(time.perf_counter() - start)
    ratios = [
        (got.float() - want).norm() / (eager.float() - want).norm().clamp(min=1e-30)
        for got, eager, want in zip(results, step(model, weights, x, seed), exact, strict=True)
    ]
    rounds = [[microseconds(call) for call in calls] for _ in range(ROUNDS)]
    times = [statistics.median(way) for way in zip(*rounds, strict=True)]
    return times, compiles, torch.stack(ratios).max().item()


def main():
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{'':20}{'Inductor us':>12}{'fxlens us':>12}{'gain':>7}{'compiles, s':>14}{'error':>7}")
    gains, right = [], True
    for name, spec in MODELS.items():
        for mode in ("infer", "train"):
            if not re.search(sys.argv[1] if sys.argv[1:] else "", f"{name}:{mode}"):
                continue
            (theirs, ours), compiles, error = measure(spec, mode == "train")
            gains.append(theirs / ours)
            right &= error <= 2.5
            print(
                f"{name + ':' + mode:20}{theirs:12.0f}{ours:12.0f}{gains[-1]:7.3f}"
                f"{compiles[0]:7.1f}{compiles[1]:7.1f}{error:7.2f}",
                flush=True,
            )
    print(f"geometric mean {statistics.geometric_mean(gains):.3f}, lowest {min(gains):.3f}")
    return int(not right)


if __name__ == "__main__":
    sys.exit(main())
