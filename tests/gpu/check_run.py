"""Checks and times a few small programs on a GPU, with Triton's kernels.

python tests/gpu/check_run.py [NAME...]
"""

import sys
import tempfile
from pathlib import Path
from unittest import mock

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch._inductor import lowering
from torch.utils.checkpoint import checkpoint

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "app/python"))
from checking import checked

aten = torch.ops.aten


@triton.jit
def double_in_place(pointer, BLOCK: tl.constexpr):  # noqa: N803
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(pointer + places, 2 * tl.load(pointer + places))


def randn(*shape, dtype=torch.bfloat16, grad=False):
    return torch.randn(*shape, device="cuda", dtype=dtype, requires_grad=grad)


def times(path):
    """The times must be near those of the same product under Triton's own timer."""
    x, w = randn(4096, 4096), randn(4096, 4096)
    with checked(path, profile=True) as found:
        torch.compile(lambda x, w: F.silu(x @ w) + 1)(x, w)
    names = [each["name"] for each in found.all("kernel")]
    measured = dict(zip(names, found.all("times")[0]["us"], strict=True))
    expected = triton.testing.do_bench(lambda: x @ w) * 1000
    print(f"    {measured}; do_bench gives the product {expected:.0f} us")
    return found.complaints() + ["the time is off"] * (
        abs(measured["extern_kernels.mm"] / expected - 1) > 0.25
    )


def attention_with_dropout(path):
    q = randn(2, 4, 64, 32, grad=True)
    with checked(path, profile=True) as found:
        step = torch.compile(lambda q: F.dropout(F.scaled_dot_product_attention(q, q, q), 0.2))
        step(q).sum().backward()
    return found.complaints() + [
        each["omitted"] for each in found.all("check") if "omitted" in each
    ]


def checkpoint_with_dropout(path):
    with checked(path) as found:
        step = torch.compile(
            lambda x: checkpoint(lambda x: F.dropout(x @ x).sin(), x, use_reentrant=False)
        )
        step(randn(64, 64, grad=True)).sum().backward()
    return found.complaints()


def users_triton_kernel(path):
    def function(x):
        double_in_place[(x.numel() // 128,)](x, 128)
        return x.sin()

    x = torch.ones(1 << 18, device="cuda")
    with checked(path, profile=True) as found:
        torch.compile(function)(x)
    return found.complaints() + ["it was doubled again"] * (not bool((x == 2).all()))


def cuda_graphs(path):
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU()).cuda()
    with checked(path, profile=True) as found:
        compiled = torch.compile(model, mode="reduce-overhead")
        for _ in range(4):
            model.zero_grad()
            compiled(randn(8, 64, dtype=torch.float32)).sum().backward()
    return found.complaints()


def half_the_card(path):
    side = 16384
    count = int(torch.cuda.mem_get_info()[1] * 0.52 / (2 * side * side))
    weights = [torch.empty(side, side, device="cuda", dtype=torch.bfloat16) for _ in range(count)]
    for weight in weights:
        weight.normal_(0, side**-0.5)

    def function(x):
        for weight in weights:
            x = x + (x @ weight).tanh() * 0.1
        return x

    with checked(path) as found:
        torch.compile(function)(randn(4, side))
    held, peak = torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()
    print(f"    weights {held / 2**30:.1f} GiB, peak {peak / 2**30:.1f} GiB")
    return found.complaints()


def wrong_lowering(path):
    with (
        mock.patch.dict(
            lowering.lowerings, {aten.erf.default: lowering.lowerings[aten.tanh.default]}
        ),
        checked(path) as found,
    ):
        torch.compile(lambda x: (x @ x).erf().sum(0))(randn(64, 64, dtype=torch.float32) / 8)
    wrong = found.first_wrong or {}
    return ["it was not found"] * (wrong.get("operators") != ["aten.erf.default"])


def main():
    cases = [
        times,
        attention_with_dropout,
        checkpoint_with_dropout,
        users_triton_kernel,
        cuda_graphs,
        wrong_lowering,
        half_the_card,
    ]
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for case in [each for each in cases if each.__name__ in sys.argv or not sys.argv[1:]]:
            problems = case(Path(folder) / f"{case.__name__}.fxlens")
            print("FAIL" if problems else "ok  ", case.__name__, *problems, flush=True)
            failed += bool(problems)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
