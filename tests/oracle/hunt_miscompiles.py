"""Runs the check over generated programs, and keeps a reproducer of each fault that it finds.

python tests/oracle/hunt_miscompiles.py FOLDER [--opinfo] [--seeds 0:100] [--device cuda]

A program is a few random statements with views, writes and reductions, on tensors of several
dtypes, with or without gradients and symbolic sizes. With --opinfo it is one of the samples of
PyTorch's own operator tests, on a view or in place. A plain comparison of the eager and the
compiled results judges the check in turn: the two should seldom disagree.
"""

import argparse
import collections
import itertools
import random
import sys
import tempfile
import warnings
from pathlib import Path

import torch
import torch.nn.functional as F
from torch.utils import _pytree

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "app/python"))
from checking import checked

#: Each takes and gives tensors of 6 by 6. `i` is a permutation and `m` a mask.
VIEWS = ["{a}.t()", "{a}.view(36).view(6, 6)", "{a}[:1].expand(6, 6)", "{a}[:]", "{a}.detach()"]
VIEWS += ["{a}.contiguous()", "{a}.unsqueeze(0)[0]", "{a}.unfold(0, 6, 1)[0]", "{a}.clone()"]
VALUES = """\
{a} + {b}; {a} * {b}; {a} - 2 * {b}; torch.add({a}, {b}, alpha=3); {a} * 1; {a} + 0
{a}.flip(0); {a}.roll(1, 1); {a}.cumsum(1); {a}.tril(1); {a}[i]; {a}.gather(1, i.expand(6, 6))
torch.where(m, {a}, {b}); {a}.masked_fill(m, 2); torch.maximum({a}, {b}); {a}.clamp(-1, 1)
{a} @ {b}; torch.addmm({a}, {b}, {a}, beta=2, alpha=-1); {a}.sum(0, keepdim=True) + {b}
{a}.amax(1, keepdim=True) - {b}; {a}.sort(dim=1, stable=True)[0]; {a}.cummax(0)[0]
torch.cat([{a}[3:], {b}[:3]]); F.pad({a}, (1, -1)); F.pad({a}[None, :, 1:-1], (1, 1), "reflect")[0]
{a}.index_add(0, i, {b}); {a}.scatter(1, i.expand(6, 6), {b}); {a}.diagonal().diag_embed()
{a}.slice_scatter({b}[:2], 0, 1, 5, 2); {a}.select_scatter({b}[0], 1, 2); {a}.abs().neg().sign()
{a}[:3].repeat_interleave(2, 0); torch.zeros_like({a}); torch.full_like({a}, 3) * {b}
{a}.scatter_reduce(0, (i // 2).expand(6, 6), {b}, "amax"); {a}.double().to({a}.dtype)
({a} > {b}).to({a}.dtype); torch.stack([{a}, {b}]).sum(0); {a}.diff(dim=0, prepend={b}[:1])"""
FLOAT_VALUES = """\
{a}.softmax(1); {a}.log_softmax(0); F.layer_norm({a}, [6]); {a}.tanh(); F.gelu({a})
{a} / ({b}.abs() + 1); {a}.var(1, keepdim=True) + {b}; F.softplus({a}, 2); {a}.logcumsumexp(1)
F.avg_pool2d({a}[None], 3, 1, 1, count_include_pad=False)[0]; F.max_pool2d({a}[None], 3, 1, 1)[0]
F.interpolate({a}[None, None, :4, :5], (6, 6), mode="bilinear")[0, 0]; {a}.lerp({b}, 0.3)
F.conv2d({a}[None], {b}[None, None, :3, :3], padding=1)[0]; F.normalize({a}); F.elu({a}, 0.5)
F.adaptive_avg_pool2d({a}[None, :5], 6)[0]; F.hardtanh({a}); torch.atan2({a}, {b}); {a}.cumprod(1)\
"""
INTEGER_VALUES = """{a} // 3; {a} % -3; {a} & {b}; {a} >> 1; {a}.fmod(3); ~{a}
torch.div({a}, -2, rounding_mode="trunc"); {a}.pow(2)"""
WRITES = """\
{a}.add_({b}.clone()); {a}.mul_(2); {a}.copy_({b}.clone()); {a}[1:3].zero_()
{a}[:, ::2] = {b}[:, :3].clone(); {a}[i[:2]] = {b}[:2].clone(); {a}.masked_fill_(m, 1)
{a}.diagonal().add_(1); {a}.index_add_(0, i, {b}.clone()); {a}.t()[0].neg_(); {a}.clamp_(min=0)
{a}.scatter_(1, i.expand(6, 6), {b}.clone()); {a}.sub_({b}.flip(1)); {a}.tril_()
{a}.index_put_((i // 2,), {b}.clone(), accumulate=True); torch._foreach_add_([{a}], [{b}.clone()])\
"""


def choices(*tables):
    return [each.strip() for table in tables for each in table.replace("\n", ";").split(";")]


def statements(rng, device):
    """A description, a function and its inputs."""
    dtype = rng.choice(
        [torch.float32] * 4 + [torch.bfloat16, torch.float64, torch.int32, torch.int8]
    )
    values = choices(VALUES, FLOAT_VALUES if dtype.is_floating_point else INTEGER_VALUES)
    names, lines = ["x", "y", "z"], []
    for _ in range(rng.randint(4, 9)):
        operands = {"a": rng.choice(names[-3:] + names), "b": rng.choice(names)}
        kind = rng.choice([values, values, VIEWS, None, None])
        if kind is None:
            lines.append(rng.choice(choices(WRITES)).format(**operands))
        else:
            names.append(f"v{len(names)}")
            lines.append(f"{names[-1]} = {rng.choice(kind).format(**operands)}")
    lines.append(f"return {names[-1]}, {rng.choice(names)} + {rng.choice(names)}")
    source = "def f(x, y, z, i, m):\n" + "".join(f"    {line}\n" for line in lines)
    scope = {"torch": torch, "F": F}
    exec(source, scope)
    scale = 1 if dtype.is_floating_point else 4
    x, y, z = ((torch.randn(6, 6) * scale).to(device, dtype) for _ in range(3))
    trains = dtype.is_floating_point and rng.random() < 0.4
    inputs = [x.requires_grad_(trains), y.requires_grad_(trains), z]
    inputs += [torch.randperm(6).to(device), (torch.rand(6, 6) < 0.5).to(device)]
    return f"{source}{dtype}, {trains=}", scope["f"], inputs


def opinfo_sample(rng, device):
    from torch.testing._internal.common_methods_invocations import op_db

    info = rng.choice([each for each in op_db if not each.has_nondeterministic_output])
    dtype = rng.choice([torch.float32] * 3 + [torch.bfloat16, torch.float16, torch.int32])
    dtype = dtype if info.supports_dtype(dtype, device) else torch.float32
    trains = dtype in info.supported_backward_dtypes(device) and rng.random() < 0.5
    samples = info.sample_inputs(device, dtype, requires_grad=trains)
    sample = rng.choice(list(itertools.islice(samples, 30)))
    leaves, spec = _pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
    in_place = info.inplace_variant is not None and rng.random() < 0.5
    operator = info.inplace_variant if in_place else info.op

    def f(wide, *tensors):
        given = iter((wide[..., 1], *tensors))
        filled = [next(given) if torch.is_tensor(each) else each for each in leaves]
        first, args, kwargs = _pytree.tree_unflatten(filled, spec)
        return operator(first, *args, **kwargs), wide * 2

    first, *others = filter(torch.is_tensor, leaves)
    wide = torch.stack([first, first], -1).detach().requires_grad_(first.requires_grad)
    about = f"{info.full_name}, {in_place=}, {dtype}, {trains=}: {sample.summary()}"
    return about, f, [wide, *others]


def results_of(function, originals):
    torch.manual_seed(0)
    copies = [each.detach().clone().requires_grad_(each.requires_grad) for each in originals]
    leaves = [each for each in copies if each.requires_grad]
    inputs = [each.clone() for each in copies]
    results = [each for each in _pytree.tree_leaves(function(*inputs)) if torch.is_tensor(each)]
    ends = [each for each in results if each.requires_grad]
    torch.manual_seed(1)
    tangents = [torch.randn(each.shape).to(each) for each in ends]
    gradients = torch.autograd.grad(ends, leaves, tangents, materialize_grads=True) if ends else ()
    everything = [each.detach().to_dense() for each in (*results, *inputs, *gradients)]
    return [torch.view_as_real(x.resolve_conj()) if x.is_complex() else x for x in everything]


def are_close(expected, actual):
    share = 0.1 if any(each.element_size() == 2 for each in expected) else 1e-3
    return len(expected) == len(actual) and all(
        (a.dtype, a.shape) == (b.dtype, b.shape)
        and (
            not a.numel()
            or torch.allclose(
                a.double(),
                b.double(),
                share,
                share * float(a.double().nan_to_num(0, 0, 0).abs().mean()),
                True,
            )
        )
        for a, b in zip(expected, actual, strict=True)
    )


def hunt(seed, options, scratch):
    rng, generate = random.Random(seed), opinfo_sample if options.opinfo else statements
    try:
        torch.manual_seed(seed)
        about, function, inputs = generate(rng, options.device)
        expected = results_of(function, inputs)
    except ImportError:
        raise
    except Exception:
        return "not a valid program"
    dynamic = rng.random() < 0.2
    with checked(scratch / f"{seed}.fxlens") as found:
        try:
            compiled = torch.compile(function, backend=options.backend, dynamic=dynamic)
            same = are_close(expected, results_of(compiled, inputs))
        except Exception as error:
            same, about = None, f"{about}\nraises {error!r:.300}"
    wrong = found.first_wrong
    plain = {True: "same", False: "other", None: "no"}[same]
    verdict = (
        f"wrong in {wrong['stage']}" if wrong else "unchecked" if found.complaints() else "right"
    )
    outcome = f"{verdict}, {plain} results"
    if outcome != "right, same results":
        omitted = dict.fromkeys(each["omitted"] for each in found.all("check") if "omitted" in each)
        said = [f"seed {seed}: {outcome}; {dynamic=}", about, *found.complaints(), *omitted]
        print("\n".join(said), end="\n\n", flush=True)
    if wrong and "reproducer" in wrong:
        (options.folder / f"seed{seed}_{wrong['stage']}.py").write_text(wrong["reproducer"])
    return outcome


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--opinfo", action="store_true", help="needs expecttest")
    parser.add_argument("--seeds", default="0:100")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--backend", default="inductor")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for seed in range(*map(int, options.seeds.split(":"))):
                counts[hunt(seed, options, Path(scratch))] += 1
        finally:
            print(dict(counts))


if __name__ == "__main__":
    main()
