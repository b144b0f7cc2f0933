"""The functions that check_passes.py traces, each with its inputs and the passes to compare."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn
from torch._inductor.fx_passes import fuse_attention

aten = torch.ops.aten
prims = torch.ops.prims
f16, bf16, f32, f64 = torch.float16, torch.bfloat16, torch.float32, torch.float64
JOINT = ("joint_graph_passes",)
CLEANING = (*JOINT, "remove_noop_ops", "constant_fold_uniform_value", "eliminate_dead_code")


@dataclass
class Case:
    name: str
    function: Callable
    inputs: list
    passes: tuple = JOINT
    dynamic: bool = False
    cuda: bool = False  # traced on the CPU, with the passes' tests of the device lifted


def x(*shape, dtype=f32, grad=False):
    return torch.zeros(shape, dtype=dtype, requires_grad=grad)


def attention_forms():
    """Each function that PyTorch searches for, on its example inputs and on variants of them."""
    for name, entry in fuse_attention._get_sfdp_patterns(torch.device("cpu")):
        training = name.endswith("training")
        numbers = {"inv_scale": 3.0, "dropout_p": 0.25}
        search = entry["search_fn"]
        tensors = [t for t in entry["example_inputs"] if t.dim() > 0]
        rest = [0.5] * (len(entry["example_inputs"]) - len(tensors))
        rest += [numbers[key] for key in entry["scalar_workaround"]]

        def function(*inputs, search=search, rest=rest):
            return search(*inputs, *rest)

        def inputs(half, tensors=tensors, training=training):
            return [
                torch.empty_strided(
                    t.shape,
                    t.stride(),
                    dtype=half if t.dtype == f16 else t.dtype,
                    requires_grad=training and t.requires_grad,
                )
                for t in tensors
            ]

        name = name.removeprefix("_sfdp_")
        yield Case(name, function, inputs(f16))
        if name.endswith("half_inference") and not any(f"_{n}_" in name for n in (7, 8, 9, 10, 24)):
            yield Case(name + "_bf16", function, inputs(bf16))
        if "half_inference" in name or "2_half_training" in name:
            yield Case(name + "_dynamic", function, inputs(f16), dynamic=True)


def attend(q, k, v, mask=None):
    scores = q @ k.transpose(-1, -2) / math.sqrt(q.shape[-1])
    return (scores if mask is None else scores + mask).softmax(-1) @ v


def attention_variants():
    """Inputs that the CPU's kernel does not take, so that the math form is traced."""
    for grad, dtype in itertools.product((False, True), (f32, bf16)):
        kind = f"{'training' if grad else 'inference'}_{str(dtype)[6:]}"

        def like(*shape, grad=grad, dtype=dtype):
            return x(*shape, dtype=dtype, grad=grad)

        q, k = (2, 3, 5, 8), (2, 3, 7, 8)
        yield Case(f"cross_{kind}", attend, [like(*q), like(*k), like(*k)])
        yield Case(f"narrow_value_{kind}", attend, [like(*q), like(*k), like(2, 3, 7, 4)])
        yield Case(f"five_dims_{kind}", attend, [like(2, *q), like(2, *k), like(2, *k)])
        shared = (1, 1, 7, 8)
        yield Case(f"shared_key_{kind}", attend, [like(*q), like(*shared), like(*shared)])
        for shape in (5, 7), (3, 5, 7), (2, 1, 1, 7):
            inputs = [like(*q), like(*k), like(*k), x(*shape, dtype=dtype)]
            yield Case(f"mask_rank{len(shape)}_{kind}", attend, inputs)
        inputs = [like(*q), like(*k), like(*k), x(5, 7, dtype=torch.bool)]
        yield Case(f"added_bool_mask_{kind}", attend, inputs)
    inputs = [x(2, 3, 5, 8, grad=True) for _ in range(3)]
    yield Case(
        "self_training_dynamic",
        lambda q, k, v: ((q @ k.mT) * 0.3).softmax(-1) @ v,
        inputs,
        dynamic=True,
    )
    yield Case("one_tensor_thrice", lambda q: attend(q, q, q), [x(2, 3, 5, 8)])


class Block(nn.Module):
    def __init__(self, dropout):
        super().__init__()
        self.norm = nn.LayerNorm(24)
        self.qkv, self.out = nn.Linear(24, 72), nn.Linear(24, 24)
        self.up, self.down = nn.Linear(24, 50), nn.Linear(50, 24, bias=False)
        self.dropout = dropout

    def forward(self, h, padding):
        batch, length, _ = h.shape
        q, k, v = (t.view(batch, length, 3, 8) for t in self.qkv(self.norm(h)).split(24, -1))
        mask = (1.0 - padding[:, None, None, :].to(h.dtype)) * -1e4
        scores = q.transpose(1, 2) @ k.transpose(1, 2).transpose(-1, -2) / 2.5 + mask
        mixed = F.dropout(scores.softmax(-1), self.dropout) @ v.transpose(1, 2)
        h = h + self.out(mixed.transpose(1, 2).reshape(batch, length, 24)) * 1.0
        return h + F.dropout(self.down(F.gelu(self.up(h))), self.dropout)


def module_case(name, module, inputs, grad, **options):
    names, weights = zip(*module.state_dict().items(), strict=True)

    def function(*tensors):
        state = dict(zip(names, tensors, strict=False))
        return torch.func.functional_call(module, state, tensors[len(names) :])

    weights = [
        w.clone().requires_grad_(grad and "running" not in n and w.is_floating_point())
        for n, w in zip(names, weights, strict=True)
    ]
    return Case(name, function, [*weights, *inputs], (*CLEANING, "replace_random"), **options)


def models():
    for grad, dtype, batch in itertools.product((False, True), (f32, bf16), (1, 2)):
        kind = f"{'training' if grad else 'inference'}_{str(dtype)[6:]}_batch{batch}"
        inputs = [x(batch, 6, 24, dtype=dtype), x(batch, 6, dtype=torch.int64)]
        yield module_case(f"block_{kind}", Block(0.0).to(dtype), inputs, grad)
        if batch == 2:
            yield module_case(f"block_dropout_{kind}", Block(0.1).to(dtype), inputs, grad)
        head = nn.Sequential(nn.Linear(24, 50), nn.GELU(), nn.Linear(50, 7, bias=False))
        yield module_case(f"head_cuda_{kind}", head.to(dtype), inputs[:1], grad, cuda=True)
    for grad in False, True:
        kind = "training" if grad else "inference"
        layer = nn.TransformerDecoderLayer(16, 2, 30, batch_first=True)
        yield module_case(f"decoder_{kind}", layer, [x(2, 5, 16), x(2, 7, 16)], grad)
        vision = nn.Sequential(
            nn.Conv2d(3, 4, 3),
            nn.BatchNorm2d(4),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.GroupNorm(2, 4),
            nn.Flatten(),
            nn.Linear(36, 5),
            nn.LogSoftmax(1),
        )
        yield module_case(f"vision_{kind}", vision, [x(2, 3, 8, 8)], grad)
        mlp = nn.Sequential(nn.Linear(10, 18), nn.SiLU(), nn.Dropout(0.2), nn.Linear(18, 7))
        yield module_case(f"mlp_dynamic_{kind}", mlp, [x(5, 3, 10)], grad, dynamic=True)


def constants():
    def ones(a, **options):
        return torch.ones(a.shape, **options)

    functions = {
        "chain": lambda a: a + (ones(a) * 3 - 1).sqrt().exp(),
        "to_no_op": lambda a: (a * (ones(a) * 2 - 1) + (ones(a) - 1)).sin(),
        "half_rounding": lambda a: a + (ones(a, dtype=bf16) / 3).float() + ones(a, dtype=f16) * 1e5,
        "integers": lambda a: a + (ones(a, dtype=torch.int32) * 7 // 2 % 2 | 6) + (~ones(a).long()),
        "wraps": lambda a: a + (ones(a, dtype=torch.int8) * 100 + 100),
        "large": lambda a: a.long() + (torch.full(a.shape, 2**62 + 1) + 2),
        "shifts": lambda a: a + (ones(a).long() << 4) + (ones(a).long() * -9 >> 1),
        "bools": lambda a: torch.where((ones(a) > 0) & ~(ones(a) < 0), a, 2.0),
        "views": lambda a: a + ones(a).t().unsqueeze(0).squeeze(0).t()[:, :1].expand(a.shape) * 2,
        "aliased": lambda a: (a + (c := ones(a) * 2), a.t() * c.t(), a.flatten() * c.view(-1)),
        "returned": lambda a: (a.sin(), c := ones(a) + 1, c * 2, c.view(-1)),
        "bits": lambda a: a + ones(a).view(torch.int32) + ones(a).view(torch.int16)[:, :1],
        "times_zero": lambda a: (a * 0 + 1, a.long() * 0 + 1, (a > 0) * False, a.int() * 0.0),
        "scalar_tensor": lambda a: torch.where(a > 0, a, -math.inf) * torch.scalar_tensor(1.0),
        "not_finite": lambda a: a + (ones(a) * 0).log() + (ones(a) * 0) / (ones(a) * 0),
        "reduced": lambda a: a + ones(a).sum(0) + torch.cat([ones(a), ones(a)])[:1],
        "unsigned": lambda a: a + ones(a, dtype=torch.uint8) * 3,
        "promoted": lambda a: (a.half() * ones(a) + 1, a.int() / 1, a.int() + 0.0, 1 * a.cos()),
        "input_as_result": lambda a: (a + 0, a * ones(a), a.clone(), a[:]),
        "mask": lambda a: a + (1.0 - ones(a)[None, :, None]) * torch.finfo(f32).min,
        "clamped": lambda a: a + torch.clamp(ones(a) * 5, max=2).pow(3).neg().abs().tanh(),
        "copies": lambda a: (
            a.sin().clone().repeat(1, 1),
            torch.cat([a.cos()]),
            a.int().ceil() ** 1,
        ),
        "slices": lambda a: torch.slice_scatter(a.sin(), a.cos(), 1) + F.pad(a, (0, 0))[0:99],
        "dtype_views": lambda a: (
            a.view(torch.int32).view(f32).view(torch.int32) + a.view(torch.int32)
        ),
        "casts": lambda a: (
            a.half().float(),
            a.double().half(),
            a.bfloat16().half(),
            a.int().half(),
        ),
    }
    for name, function in functions.items():
        yield Case(f"constant_{name}", function, [x(4, 6)], CLEANING)
        yield Case(f"constant_{name}_dynamic", function, [x(4, 6)], CLEANING, dynamic=True)
    for name in "chain", "to_no_op", "views", "slices":
        yield Case(f"constant_{name}_training", functions[name], [x(4, 6, grad=True)], CLEANING)


def others():
    def index_add(a, b):
        index = torch.randperm(a.shape[0])[: b.shape[0]]
        return torch.index_add(a, 0, index, b), index

    functions = {
        "random": lambda a: a + torch.rand_like(a) + torch.randn(a.shape, dtype=f16),
        "randint": lambda a: (
            a + torch.randint(2, 9, a.shape) + torch.randint(5, (6,), dtype=torch.int32)
        ),
        "unused_random": lambda a: (torch.rand_like(a), a + torch.randn_like(a))[1],
        "randperm": lambda a: a[torch.randperm(a.shape[0])],
        "randperm_slice": lambda a: a[torch.randperm(a.shape[0])[:3]],
        "randperm_add": lambda a: index_add(a, a[:2].sin()),
        "softmax_mul": lambda a: (a * 0.3).softmax(-1) + (-2 * a).softmax(0),
        "softmax_div": lambda a: (a / -3).softmax(1) + (a.half() / 3.0).softmax(1),
        "softmax_tensor": lambda a: (a / a[:, :1]).softmax(1) + (a[:1] * a).log_softmax(0),
        "softmax_half": lambda a: (a.half() * a[:, :1].half()).softmax(1) + (a * a).softmax(1),
        "scatter": lambda a: torch.full(a.shape, 2.0).scatter(1, a[:, :1].long(), 0.5),
        "scatter_half": lambda a: torch.zeros(a.shape, dtype=f16).scatter(-2, a[:1].long(), 1),
    }
    for (name, function), dynamic in itertools.product(functions.items(), (False, True)):
        yield Case(name + "_dynamic" * dynamic, function, [x(4, 6)], dynamic=dynamic)
    yield Case("cross_entropy", F.cross_entropy, [x(4, 6, grad=True), x(4, dtype=torch.int64)])

    for dtype, grad in itertools.product((f32, bf16, f64), (False, True)):
        kind = f"{str(dtype)[6:]}{'_training' * grad}"

        def like(*shape, grad=grad, dtype=dtype):
            return x(*shape, dtype=dtype, grad=grad)

        def addmm(c, a, b):
            return torch.addmm(c, a, b, beta=0.5, alpha=2)

        yield Case(f"pad_mm_{kind}", torch.mm, [like(5, 16), like(16, 9)], cuda=True)
        yield Case(f"pad_bmm_{kind}", torch.bmm, [like(3, 8, 6), like(3, 6, 7)], cuda=True)
        yield Case(f"pad_bmm_of_one_{kind}", torch.bmm, [like(1, 8, 6), like(1, 6, 7)], cuda=True)
        for number, bias in enumerate([(9,), (1,), (5, 9), (1, 9), (5, 1)]):
            inputs = [like(*bias), like(5, 6), like(6, 9)]
            yield Case(f"pad_addmm{number}_{kind}", addmm, inputs, cuda=True)


def all_cases():
    return itertools.chain(attention_forms(), attention_variants(), models(), constants(), others())
