"""The scripts. Each runs two functions on the same inputs, and exits 1 if their results differ."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Sequence
from typing import Any

import torch

from .._judge._reference import Reference
from .._judge._rewrites import Change
from .._run._inputs import Inputs
from .._run._interpreter import arguments_for
from .._run._isolation import Modes
from .._run._program import Instruction, Program, Ref, mapped
from ._slices import cut, open_inputs, values_at
from ._source import Source

#: A graph of up to so many calls is given whole, since a fault may need its surroundings.
SMALL = 60
_LARGEST = 2000
#: Settings by the name of their module.
Options = dict[str, dict[str, Any]]

#: `fxlens verify --reproducer` replaces only a script that starts like this.
_SIGNATURE = '"""Written by fxlens."""\n\n'

_COMPARE = """
def results(function):
    inputs = make_inputs()
    with {context}:
        found = torch.utils._pytree.tree_leaves(function(*inputs))
    ends = [each for each in found if getattr(each, "requires_grad", False)]
    leaves = [each for each in tensors if each.requires_grad and each.is_leaf]
    named = {{f"result {{at}}": each for at, each in enumerate(found)}}
    named |= {{f"input {{at}} afterwards": each for at, each in enumerate(inputs)}}
    if ends and leaves:
        torch.manual_seed(1)
        tangents = [torch.randn(each.shape).to(each) for each in ends]
        gradients = torch.autograd.grad(ends, leaves, tangents, materialize_grads=True)
        named |= {{f"gradient {{at}}": each for at, each in enumerate(gradients)}}
    return named


expected, actual = results({expected}), results({actual})
differences = 0
for name, value in expected.items():
    tolerance = {{}}
    if torch.is_tensor(value) and value.is_floating_point() and value.numel():
        share = max(4 * torch.finfo(value.dtype).eps, 1e-5)
        size = value.double().nan_to_num(0, 0, 0).abs().mean().item()
        tolerance = {{"rtol": share, "atol": share * size}}
    try:
        torch.testing.assert_close(actual.get(name), value, equal_nan=True, **tolerance)
    except (AssertionError, TypeError) as error:
        differences += 1
        print(f"{{name}}: {{error}}\\n")
if differences:
    print(f"{{differences}} of {{len(expected)}} values differ.")
else:
    print({nothing!r})
sys.exit(bool(differences))
"""


def call_count(program: Program) -> int:
    return sum(each.is_call for each in program.walk())


def _script(
    source: Source,
    about: str,
    functions: Sequence[str],
    values: Sequence[Any],
    compared: tuple[str, str],
    modes: Modes | None = None,
    options: Options | None = None,
) -> str:
    inputs = source.make_inputs(values)
    nothing = "These inputs show no difference."
    notes = [about, f"It was found with PyTorch {torch.__version__}."]
    if not source.with_data:
        notes.append("The inputs are random, with the range, mean and spread of the run's own.")
        nothing += " `fxlens record --check --reproducer-data` keeps the run's own."
    if "compile" in compared[1]:
        notes.append(
            "Passes, lowerings and decompositions of your own must be registered here too."
        )
    if source.missing:
        notes.append(f"Import what defines {', '.join(sorted(source.missing))}.")
    settings = []
    for module, changed in (options or {}).items():
        source.imports.update([f"import {module}"] if changed else [])
        settings += [f"{module}.{name} = {value!r}" for name, value in changed.items()]
    contexts = [f"torch.set_grad_enabled({bool(modes and modes.grad)})"]
    for device, dtype in modes.autocast.items() if modes else ():
        contexts.append(f"torch.autocast({device!r}, {dtype})")
    compare = _COMPARE.format(
        context=", ".join(contexts), expected=compared[0], actual=compared[1], nothing=nothing
    )
    parts = [
        _SIGNATURE + textwrap.indent(textwrap.fill(" ".join(notes), 96), "# "),
        "\n".join(sorted(source.imports, key=lambda line: (line.startswith("from"), line))),
        "\n".join([*settings, "tensors = []"]),
        *source.definitions.values(),
        *functions,
        inputs,
        compare,
    ]
    return "\n\n\n".join(part.strip("\n") for part in parts) + "\n"


def _values(inputs: Inputs, program: Program) -> list[Any]:
    values = mapped(inputs.values, inputs.before)
    for name, is_leaf in inputs.differentiable.items():
        if name in values and (is_leaf or name not in program.writers()):
            values[name].requires_grad_()
    return arguments_for(program, values)


def _piece(
    program: Program, part: list[Instruction], inputs: list[int], results: Sequence[Any]
) -> Program:
    names = (program.by_id[n].name if n in program.by_id else f"value{n}" for n in inputs)
    given = [Instruction(n, name, "placeholder", "") for n, name in zip(inputs, names)]
    return Program.returning(given, tuple(results), part)


def of_pair(
    old: Reference, new: Reference, names: tuple[str, str], about: str, with_data: bool
) -> str | None:
    """Two whole graphs."""
    first, second, modes = old.graph, new.graph, old.call.modes if old.call else None
    if _calls_modules(first) or _calls_modules(second):
        first, second, modes = old.program, new.program, None
    if call_count(first) > _LARGEST or len(first.placeholders) != len(second.placeholders):
        return None
    source = Source(with_data)
    functions = [source.function(names[0], first), source.function(names[1], second)]
    return _script(source, about, functions, _values(old.inputs, first), names, modes)


def _calls_modules(program: Program) -> bool:
    return any(each.op == "call_module" for each in program.walk())


def of_rewrite(old: Reference, new: Reference, about: str, with_data: bool) -> str | None:
    """What a step changed, as it was and as it is."""
    first, second, names = old.graph, new.graph, ("before", "after")
    about = f"A graph before and after a rewrite. {about}"
    change = Change.between(first, second)
    kept = {each.id for each in (*change.after, *change.rewired)} & first.live.keys()
    parts = [
        cut(first, {each.id for each in change.before} | kept),
        cut(second, {each.id for each in change.after} | kept),
    ]
    if call_count(first) <= SMALL or _calls_modules(first) or not any(parts):
        return of_pair(old, new, names, about, with_data)
    ends = [Ref(each.id) for each in parts[1] if each.id in kept]
    changed = [pair for pair in zip(first.results, second.results) if pair[0] != pair[1]]
    results = [[*ends, *(pair[side] for pair in changed)] for side in (0, 1)]
    wholes = [Program.returning((), each, part).instructions for each, part in zip(results, parts)]
    inputs = open_inputs(*wholes)
    values = values_at(new, inputs) | values_at(old, inputs)
    source = Source(with_data)
    functions = []
    for name, program, part, ends in zip(names, (first, second), parts, results):
        part = [each for each in part if each.id not in inputs]
        functions.append(source.function(name, _piece(program, part, inputs, ends)))
    modes = old.call.modes if old.call else None
    return _script(source, about, functions, [values[n] for n in inputs], names, modes)


def of_compiled(
    reference: Reference, ids: Collection[int], about: str, with_data: bool, options: Options
) -> str | None:
    """These nodes, eager and compiled."""
    program = reference.graph
    part = cut(program, ids)
    if not part:
        return None
    inputs = open_inputs(part)
    values = values_at(reference, inputs)
    read = {number for each in part for number in each.inputs}
    read -= {n for each in program.walk() if each.id not in ids for n in each.inputs}
    ends = [Ref(each.id) for each in part if each.is_call and each.id not in read]
    source = Source(with_data)
    function = source.function("function", _piece(program, part, inputs, ends))
    return _script(
        source,
        f"A function that torch.compile gets wrong. In the whole graph: {about}",
        [function],
        [values[number] for number in inputs],
        ("function", "torch.compile(function)"),
        reference.call.modes if reference.call else None,
        options,
    )


def of_dynamos_graph(
    program: Program, inputs: Inputs, modes: Modes, with_data: bool, options: Options
) -> str | None:
    """The whole of it, eager and compiled; None if it is not small."""
    if call_count(program) > SMALL or _calls_modules(program):
        return None
    source = Source(with_data)
    symbolic = any(isinstance(each.meta["val"], torch.SymInt) for each in program.placeholders)
    return _script(
        source,
        "A function that torch.compile gets wrong, as Dynamo traced it.",
        [source.function("function", program)],
        _values(inputs, program),
        ("function", f"torch.compile(function{', dynamic=True' * symbolic})"),
        modes,
        options,
    )


def of_function(
    function: Any,
    arguments: tuple[Any, Any],
    modes: Modes,
    dynamic: Any,
    about: str,
    with_data: bool,
) -> str:
    """The user's own function, with what it refers to."""
    source = Source(with_data)
    source.define(function)
    passed = [f"inputs[{at}]" for at in range(len(arguments[0]))]
    passed += [f"{key}=inputs[{len(arguments[0]) + at}]" for at, key in enumerate(arguments[1])]
    name = function.__name__
    compiled = f"torch.compile({name}, backend='eager', dynamic={dynamic})"
    calls = [f"lambda *inputs: {each}({', '.join(passed)})" for each in (name, compiled)]
    return _script(
        source,
        f"A function that Dynamo traces wrongly. {about}",
        [],
        [*arguments[0], *arguments[1].values()],
        (calls[0], calls[1]) if arguments[1] else (name, compiled),
        modes,
    )
