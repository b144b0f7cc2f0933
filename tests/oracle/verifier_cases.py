"""Right and wrong rewrites for check_verifier.py, each as the code before and after.

`inputs` has a word for each tensor and a letter for each of its dimensions, whose sizes the check
chooses. "i:", "n:" and "m:" make it indices, any integers or a mask, and "h:" or "f:" fix its dtype
as float16 or float32. `feed` makes the operands from the inputs, and `then` uses the results.
"""

# ruff: noqa: E501
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F

aten = torch.ops.aten
sdpa = F.scaled_dot_product_attention
f8, bf16, f32 = torch.float8_e4m3fn, torch.bfloat16, torch.float32


@dataclass
class Case:
    name: str
    inputs: str
    before: Callable
    after: Callable
    feed: Callable = lambda *inputs: inputs
    then: Callable = lambda result: result
    single: bool = False  # only float32 is fine enough to show it
    sized: bool = False  # its constants or slices need sizes that are numbers


def rms(x, eps=1e-6):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps)


def standardized(x, correction=0):
    variance, mean = torch.var_mean(x, -1, correction=correction, keepdim=True)
    return (x - mean) * torch.rsqrt(variance + 1e-5)


def attention(q, k, v, bias=0, dim=-1):
    return (q @ k.mT / math.sqrt(q.shape[-1]) + bias).softmax(dim) @ v


def distances(x):
    positions = torch.arange(x.shape[-2])
    return positions[:, None] - positions


def future(x, start=0):
    return torch.where(distances(x) >= -start, 0, -math.inf).to(x.dtype)


def rotated(x):
    first, second = x.chunk(2, -1)
    return torch.cat([-second, first], -1)


def half_width(x):
    return x.shape[-1] // 2


def grouped(x):
    return x[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2)


def read_around_a_write(x, copy):
    made = x.sin()
    kept = copy(made)
    made[0].mul_(2)
    return kept + made


def ident(x):
    return x


def neg(x):
    return -x


# fmt: off
RIGHT = [
    Case("silu", "sd", F.silu, lambda x: x * x.sigmoid()),
    Case("gelu by erf", "sd", F.gelu, lambda x: 0.5 * x * (1 + torch.erf(x / math.sqrt(2)))),
    Case("softplus", "sd", F.softplus, lambda x: x.relu() + torch.log1p(torch.exp(-x.abs()))),
    Case("hardswish", "sd", F.hardswish, lambda x: x * (x + 3).clamp(0, 6) / 6),
    Case("lerp", "sd sd sd", torch.lerp, lambda a, b, w: a + w * (b - a)),
    Case("addcmul", "sd sd d", lambda a, b, c: torch.addcmul(a, b, c, value=0.3), lambda a, b, c: a + 0.3 * b * c),
    Case("alpha", "sd d", lambda a, b: torch.sub(a, b, alpha=3), lambda a, b: a - 3 * b),
    Case("distributed", "sd sd d", lambda a, b, c: a * c + b * c, lambda a, b, c: (a + b) * c),
    Case("two divisions", "sd sd sd", lambda a, b, c: a / b / c, lambda a, b, c: a / (b * c), single=True),
    Case("reciprocal", "sd sd", torch.div, lambda a, b: a * b.reciprocal(), single=True),
    Case("cube", "sd", lambda x: x**3, lambda x: x * x * x),
    Case("log softmax", "sd", lambda x: x.softmax(-1).log(), lambda x: x.log_softmax(-1)),
    Case("logsumexp", "sd", lambda x: x.log_softmax(0), lambda x: x - x.logsumexp(0, True)),
    Case("layer norm", "bsd", lambda x: F.layer_norm(x, x.shape[-1:]), standardized),
    Case("rms norm", "bsd", rms, lambda x: F.rms_norm(x, x.shape[-1:], eps=1e-6)),
    Case("variance", "sd", lambda x: x.var(1, correction=0), lambda x: (x * x).mean(1) - x.mean(1) ** 2),
    Case("mean", "bsd", lambda x: x.mean((1, 2)), lambda x: x.sum((1, 2)) / (x.shape[1] * x.shape[2])),
    Case("norm", "sd", lambda x: x.norm(dim=1), lambda x: (x * x).sum(1).sqrt()),
    Case("sum of a product", "sd de", lambda x, w: (x @ w).sum(1), lambda x, w: x @ w.sum(1)),
    Case("weight folded", "bsd d ed", lambda x, g, w: F.linear(x * g, w), lambda x, g, w: F.linear(x, w * g)),
    Case("projections joined", "sd de de", lambda x, a, b: (x @ a, x @ b), lambda x, a, b: (x @ torch.cat([a, b], 1)).chunk(2, 1), then=lambda r: r[0].sin() * r[1]),
    Case("products joined", "sd de sk ke", lambda a, b, c, d: a @ b + c @ d, lambda a, b, c, d: torch.cat([a, c], 1) @ torch.cat([b, d])),
    Case("low rank merged", "sd de dk ke", lambda x, w, a, b: x @ w + x @ a @ b, lambda x, w, a, b: x @ (w + a @ b)),
    Case("addmm", "se sd de", lambda c, a, b: 0.5 * c + 2 * (a @ b), lambda c, a, b: torch.addmm(c, a, b, beta=0.5, alpha=2)),
    Case("einsum", "bhsk bhsk", lambda q, k: torch.einsum("bhik,bhjk->bhij", q, k), lambda q, k: q @ k.mT),
    Case("padded product", "sd de", torch.mm, lambda a, b: F.pad(a, (0, 3)) @ F.pad(b, (0, 0, 0, 3))),
    Case("padded columns", "sd de", torch.mm, lambda a, b: (a @ F.pad(b, (0, 7)))[:, :-7], then=neg),
    Case("attention", "bhsk bhsk bhsk", attention, sdpa, then=neg, sized=True),
    Case("causal attention", "bhsk bhsk bhsk", lambda q, k, v: attention(q, k, v, future(q)), lambda q, k, v: sdpa(q, k, v, is_causal=True), then=neg, sized=True),
    Case("mask known to be causal", "bhsk", lambda q, m: sdpa(q, q, q, m), lambda q, m: sdpa(q, q, q, is_causal=True), lambda q: (q, future(q)), neg),
    Case("grouped heads", "bhsk", lambda q, k: sdpa(q, grouped(k), grouped(k)), lambda q, k: sdpa(q, k, k, enable_gqa=True), lambda k: (grouped(k).sin(), k), neg),
    Case("rotation", "bhsk", rotated, lambda x: torch.cat([-x[..., half_width(x):], x[..., :half_width(x)]], -1)),
    Case("roll", "sd", lambda x: x.roll(3, 1), lambda x: torch.cat([x[:, -3:], x[:, :-3]], 1)),
    Case("split and joined", "sd", lambda x: torch.cat(x.split([3, x.shape[1] - 3], 1), 1), ident, then=neg),
    Case("stacked", "sd sd", lambda a, b: torch.stack([a.relu(), b.relu()]), lambda a, b: torch.stack([a, b]).relu()),
    Case("permutes composed", "kkk", lambda x: x.permute(1, 2, 0).permute(1, 2, 0), lambda x: x.permute(2, 0, 1)),
    Case("triangle", "ss", torch.tril, lambda x: torch.where(distances(x) >= 0, x, 0)),
    Case("masked fill", "sd m:sd", lambda x, m: x.masked_fill(m, -3.0), lambda x, m: torch.where(~m, x, -3.0)),
    Case("De Morgan", "m:sd m:d", lambda a, b: ~(a & b), lambda a, b: ~a | ~b),
    Case("embedding", "ed i:bs", lambda w, i: F.embedding(i, w) * 2, lambda w, i: (w * 2)[i]),
    Case("cross entropy", "se i:s", F.cross_entropy, lambda x, t: -x.log_softmax(1).gather(1, t[:, None]).mean()),
    Case("argmax of softmax", "se", lambda x: x.softmax(-1).argmax(-1), lambda x: x.argmax(-1), single=True),
    Case("top k", "se", lambda x: x.topk(5)[0], lambda x: x.sort(descending=True)[0][:, :5], then=neg),
    Case("last of a running sum", "sd", lambda x: x.cumsum(1)[:, -1], lambda x: x.sum(1), then=neg),
    Case("scatter", "sd i:k kd", lambda x, i, v: x.index_add(0, i, v), lambda x, i, v: x.index_put((i,), v, True)),
    Case("remainder", "n:sd", lambda n: n % 8, lambda n: n & 7),
    Case("quotient and remainder", "n:sd", lambda n: n // 6 * 6 + n % 6, ident, then=neg),
    Case("batch norm folded", "bhww kh33 k k", lambda x, w, m, v: F.batch_norm(F.conv2d(x, w), m, v), lambda x, w, m, v: F.conv2d(x, w * (s := (v + 1e-5).rsqrt())[:, None, None, None], -m * s), lambda x, w, m, v: (x, w, m, v.exp())),
    Case("pad in a convolution", "bhww kh33", lambda x, w: F.conv2d(F.pad(x, (1, 1, 1, 1)), w), lambda x, w: F.conv2d(x, w, padding=1)),
    Case("pointwise convolution", "bhww kh", lambda x, w: F.conv2d(x, w[..., None, None]), lambda x, w: (x.movedim(1, 3) @ w.t()).movedim(3, 1), then=torch.sum),
    Case("relu after pooling", "bhww", lambda x: F.max_pool2d(x.relu(), 2), lambda x: F.max_pool2d(x, 2).relu()),
    Case("global pooling", "bhww", lambda x: F.adaptive_avg_pool2d(x, 1), lambda x: x.mean((2, 3), True)),
    Case("pooling as a convolution", "bhww", lambda x: F.avg_pool2d(x, 2), lambda x: F.conv2d(x, x.new_full((x.shape[1], 1, 2, 2), 0.25), stride=2, groups=x.shape[1]), sized=True),
    Case("widened and narrowed", "sd", lambda x: x.double().to(x.dtype), ident, then=neg),
    Case("cast moved past a view", "sd", lambda x: x.half().t(), lambda x: x.t().half()),
    Case("inner alias", "sd", lambda x: x * 1.0, ident, then=neg),
    Case("inner strides", "sd", lambda x: x.t().contiguous(), lambda x: x.t(), then=lambda r: r.sum(0)),
    Case("integer times zero", "n:sd", lambda n: n * 0, torch.zeros_like),
    Case("in place on a temporary", "sd", lambda x: x.relu(), lambda x: x.relu_(), lambda x: (x.sin(),), neg),
    Case("shift before a softmax", "sd", lambda x: x - x.amax(-1, True), ident, then=lambda r: r.softmax(-1)),
    # Right only for what feeds them
    Case("abs of a softmax", "sd", torch.abs, ident, lambda x: (x.softmax(-1),), neg),
    Case("relu of squares", "sd", torch.relu, ident, lambda x: ((x * x).mean(0).view(-1, 1).t(),), neg),
    Case("clamp of a tanh", "sd", lambda x: x.clamp(-1, 1), ident, lambda x: (x.tanh(),), neg),
    Case("root of a product", "sd sd", lambda a, b: (a * b).sqrt(), lambda a, b: a.sqrt() * b.sqrt(), lambda a, b: (a.exp(), F.softplus(b))),
    Case("mix of positives", "ss sd", torch.relu, ident, lambda p, v: (p.softmax(-1) @ v.sigmoid(),), neg),
    Case("trunc of positions", "sd", lambda p: p.div(3, rounding_mode="trunc"), lambda p: p // 3, lambda x: (torch.arange(x.shape[0]),)),
    Case("cast of what was half", "h:sd", lambda x: x.half().float(), ident, lambda x: (x.float().relu(),), neg),
    Case("transpose of a Gram matrix", "sd", lambda x: x.t(), ident, lambda x: (x @ x.t(),), lambda r: r.sum(0)),
    Case("product with ones", "sd", torch.mul, lambda x, _: x, lambda x: (x, torch.ones_like(x[0]).cumprod(0)), neg),
    Case("weights that sum to one", "sd", lambda p: p / p.sum(-1, True), ident, lambda x: (x.softmax(-1),), neg),
    Case("window wider than the text", "sd", lambda d: (d >= 0) & (d < 100_000), lambda d: d >= 0, lambda x: (distances(x),)),
]

WRONG = [
    # An ignored argument
    Case("alpha of sub", "sd d", lambda a, b: torch.sub(a, b, alpha=1.5), torch.sub),
    Case("beta of addmm", "se sk ke", lambda c, a, b: torch.addmm(c, a, b, beta=3), torch.addmm),
    Case("value of addcdiv", "sd sd sd", lambda a, b, c: torch.addcdiv(a, b, c, value=-1), torch.addcdiv),
    Case("slope", "sd", lambda x: F.leaky_relu(x, 0.2), F.leaky_relu),
    Case("approximate gelu", "sd", lambda x: F.gelu(x, approximate="tanh"), F.gelu, single=True),
    Case("correction", "sk", lambda x: standardized(x, 1), standardized, single=True),
    Case("correction of a wide row", "sd", lambda x: x.var(1), lambda x: x.var(1, correction=0), single=True),
    Case("dimension of a softmax", "bss", lambda x: x.softmax(1), lambda x: x.softmax(-1)),
    Case("dimension in attention", "bhsk bhsk bhsk", lambda q, k, v: attention(q, k, v, dim=-2), sdpa, sized=True),
    Case("dimension of a running sum", "ss", lambda x: x.cumsum(0), lambda x: x.cumsum(1)),
    Case("permutation", "bkkk", lambda x: x.permute(0, 2, 3, 1), lambda x: x.permute(0, 3, 1, 2), then=neg),
    Case("step of a slice", "sd", lambda x: x[:, ::2], lambda x: x[:, : half_width(x)], then=neg),
    Case("diagonal", "ss", lambda x: x.triu(1), torch.triu),
    Case("distant diagonal", "ss", lambda x: x.tril(x.shape[0] - 3), ident, then=neg),
    Case("shift of a roll", "sd", lambda x: x.roll(half_width(x), 1), lambda x: x.roll(half_width(x) + 1, 1)),
    Case("value of a pad", "sd", lambda x: F.pad(x, (0, 1), value=1), lambda x: F.pad(x, (0, 1))),
    Case("mode of a pad", "bhww", lambda x: F.pad(x, (1, 1, 1, 1), "reflect"), lambda x: F.pad(x, (1, 1, 1, 1), "replicate")),
    Case("accumulate", "sd i:k kd", lambda x, i, v: x.index_put((i,), v, True), lambda x, i, v: x.index_put((i,), v)),
    Case("count of the padding", "bhww", lambda x: F.avg_pool2d(x, 3, 1, 1, count_include_pad=False), lambda x: F.avg_pool2d(x, 3, 1, 1)),
    Case("corners", "bhww", lambda x: F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True), lambda x: F.interpolate(x, scale_factor=2, mode="bilinear")),
    Case("smallest", "se", lambda x: x.topk(3, largest=False)[0], lambda x: x.topk(3)[0]),
    Case("scale of attention", "bhsk bhsk bhsk", lambda q, k, v: sdpa(q, k, v, scale=1.0), sdpa),
    Case("mask of attention", "bhsk m:ss", lambda q, m: sdpa(q, q.sin(), q, m), lambda q, m: sdpa(q, q.sin(), q, is_causal=True)),
    Case("smoothing", "se i:s", lambda x, t: F.cross_entropy(x, t, label_smoothing=0.3), F.cross_entropy, single=True),
    Case("fmod", "n:sd", lambda n: n.fmod(5), lambda n: n % 5),
    # Dtypes, shapes and rounding
    Case("dtype of a softmax", "h:sd", lambda x: x.softmax(-1, dtype=f32), lambda x: x.softmax(-1)),
    Case("dtype of a sum that is cast", "h:sd", lambda x: x.sum(1, dtype=f32), lambda x: x.sum(1).float()),
    Case("dtype of a running sum", "m:sd", lambda m: m.cumsum(1, dtype=torch.int32), lambda m: m.cumsum(1)),
    Case("promotion", "n:sd", lambda n: n * 1.0, ident, then=neg),
    Case("promotion by zeros", "h:sd", lambda x: x + torch.zeros(x.shape), ident, then=neg),
    Case("broadcast by zeros", "d sd", lambda x, y: x + torch.zeros_like(y), lambda x, y: x, then=neg),
    Case("through bfloat16", "f:sd", lambda x: x.to(bf16).float(), ident, then=neg),
    Case("through float16 into a product", "f:sd f:de", lambda x, w: x.half().float() @ w, torch.mm),
    Case("through float8", "sd", lambda x: x.to(f8).to(x.dtype), ident, then=neg, single=True),
    Case("through int8", "sd", lambda x: (x * 4).round().to(torch.int8).to(x.dtype) / 4, ident, then=neg),
    Case("through bool", "n:sd", lambda n: n.bool().long(), ident, then=neg),
    Case("through uint8", "n:sd", lambda n: n.to(torch.uint8).long(), ident, then=neg),
    Case("norm in half", "h:sd", lambda x: rms(x.float()), lambda x: rms(x).float()),
    # Mistaken algebra and indexing
    Case("rotation's sign", "bhsk", rotated, lambda x: x.roll(half_width(x), -1)),
    Case("heads repeated in turn", "bhsk", grouped, lambda x: x.repeat(1, 2, 1, 1)),
    Case("heads split by a view", "bshk", lambda x: x.transpose(1, 2), lambda x: x.view(x.transpose(1, 2).shape), then=neg),
    Case("projections swapped", "sd de de", lambda x, a, b: (x @ a, x @ b), lambda x, a, b: (x @ torch.cat([b, a], 1)).chunk(2, 1), then=lambda r: r[0].sin() * r[1]),
    Case("bias scaled too", "sk ke e", lambda x, w, b: x @ w * 0.1 + b, lambda x, w, b: torch.addmm(b, x, w) * 0.1),
    Case("mask off by one", "bhsk bhsk bhsk", lambda q, k, v: attention(q, k, v, future(q, 1)), lambda q, k, v: sdpa(q, k, v, is_causal=True), sized=True),
    Case("window dropped", "sd", lambda d: (d >= 0) & (d < d.shape[0] // 3), lambda d: d >= 0, lambda x: (distances(x),)),
    Case("window off by one", "sd", lambda d: d < d.shape[0] // 8, lambda d: d <= d.shape[0] // 8, lambda x: (distances(x),)),
    Case("positions clamped", "sd", lambda x: x * torch.arange(x.shape[0]).clamp_max(x.shape[0] * 2 // 3)[:, None], lambda x: x * torch.arange(x.shape[0])[:, None]),
    Case("mean of means", "sd", lambda x: x.mean(1), lambda x: (x[:, :3].mean(1) + x[:, 3:].mean(1)) / 2),
    Case("last row lost", "sd", lambda x: x.sum(0), lambda x: x[:-1].sum(0), single=True),
    Case("relu before a mean", "bhww", lambda x: F.avg_pool2d(x, 2).relu(), lambda x: F.avg_pool2d(x.relu(), 2)),
    Case("bias before a pad", "bhww kh33", lambda x, w: F.conv2d(x + 1, w, padding=1), lambda x, w: F.conv2d(x, w, w.sum((1, 2, 3)), padding=1)),
    Case("maximum of negatives", "sd", lambda x: (x * -2).amax(1), lambda x: x.amax(1) * -2),
    Case("integer division moved", "n:sd", lambda n: n // 3 * 3, ident, then=neg),
    Case("sum of masks", "m:sd m:sd", lambda a, b: a + b, lambda a, b: a ^ b),
    Case("clamp of a scaled tanh", "sd", lambda x: x.clamp(-1, 1), ident, lambda x: (x.tanh() * 1.5,), neg),
    Case("relu of a gelu", "sd", torch.relu, ident, lambda x: (F.gelu(x),), neg),
    Case("relu6 after a product", "sd de", F.relu6, F.relu, lambda x, w: (x @ w * 8,)),
    Case("mask as a factor", "ss", lambda x, m: x + m, lambda x, m: x + m.exp().log().nan_to_num(neginf=-1.0), lambda x: (x, future(x)), lambda r: r.softmax(-1)),
    Case("NaN that was guarded", "sd", lambda x: x.nan_to_num(), ident, lambda x: (x.log(),), neg),
    # Writes
    Case("in place on an input", "sd", torch.relu, torch.relu_, then=neg),
    Case("in place on a view of an input", "sd", lambda x: x * 2, lambda x: x.mul_(2), lambda x: (x.t()[1:],), neg),
    Case("copy before a write", "sd", lambda x: read_around_a_write(x, torch.clone), lambda x: read_around_a_write(x, ident)),
    Case("write dropped", "sd d", lambda x, row: (x[0].copy_(row), row.sin())[1], lambda x, row: row.sin()),
]

CAVEATS = [
    Case("times one", "sd", lambda x: x * 1.0, ident),
    Case("plus zero, then viewed", "sd", lambda x: x + 0, ident, then=lambda r: r.t()[1:]),
    Case("cat of one", "sd", lambda x: torch.cat([x]), ident),
    Case("view becomes a copy", "sd", lambda x: x.flatten(), lambda x: x.clone().flatten()),
    Case("results shared", "sd", lambda x: (x.sin(), x.sin()), lambda x: (x.sin(),) * 2),
    Case("times zero", "sd", lambda x: x * 0, torch.zeros_like),
    Case("minus itself", "sd", lambda x: x - x, torch.zeros_like, then=torch.cos),
    Case("over itself", "sd", lambda x: x / x, torch.ones_like),
    Case("equal to itself", "sd", lambda x: x == x, lambda x: torch.ones_like(x, dtype=torch.bool)),
    Case("where as a product", "sd m:sd", lambda x, m: torch.where(m, x, 0), torch.mul),
    Case("relu as a where", "sd", torch.relu, lambda x: torch.where(x > 0, x, 0)),
    Case("negated comparison", "sd sd", lambda a, b: ~(a < b), torch.ge),
    Case("padding token", "n:bs", lambda n: (n != 50256) & (n > 0), lambda n: n > 0),
    Case("fmax", "sd sd", torch.maximum, torch.fmax),
    Case("beta of zero", "se sd de", lambda c, a, b: c * 0 + a @ b, lambda c, a, b: torch.addmm(c, a, b, beta=0)),
    Case("log of exp", "sd", lambda x: x.exp().log(), torch.clone),
    Case("unguarded logsumexp", "sd", lambda x: x.logsumexp(1), lambda x: x.exp().sum(1).log()),
    Case("epsilon dropped", "sd", lambda x: rms(x, 1e-7), lambda x: rms(x, 0)),
    Case("epsilon changed", "sd", lambda x: rms(x, 1e-8), lambda x: rms(x, 1e-7), single=True),
    Case("distant clamp dropped", "f:sd", lambda x: x.clamp(-65504, 65504), torch.clone),
    Case("through float16's range", "f:sd", lambda x: x.to(bf16).half().to(bf16), lambda x: x.to(bf16)),
    Case("through int8's range", "n:sd", lambda n: n.to(torch.int8).long(), torch.clone),
    Case("through int32's range", "n:sd", lambda n: n.int().long(), torch.clone),
    Case("integers through a float", "n:sd", lambda n: n.float().long(), torch.clone),
    Case("contiguous dropped", "sd", lambda x: x.t().contiguous(), lambda x: x.t(), then=neg),
    Case("transposed product", "sd de", torch.mm, lambda a, b: (b.t() @ a.t()).t()),
    Case("channels last", "bhww", torch.relu, lambda x: x.contiguous(memory_format=torch.channels_last).relu()),
    Case("padded result", "sd de", torch.mm, lambda a, b: (a @ F.pad(b, (0, 7)))[:, :-7]),
    Case("expanded result", "d", lambda x: x.sin().repeat(3, 1), lambda x: x.sin().expand(3, -1)),
]
# fmt: on
