"""Spells graphs, their inputs and the user's functions as Python."""

from __future__ import annotations

import base64
import inspect
import io
import keyword
import math
import re
import textwrap
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ..._format._encoding import target_name
from ..._record import _code
from .._judge._summaries import numbers_of, summary_of
from .._run import _operators
from .._run._inputs import is_plain, storage_key
from .._run._operators import Unchecked
from .._run._program import Instruction, Program, Ref
from .._run._python_state import names_used

_MOST_DATA_BYTES = 24 << 20
_TAKEN = ("torch", "math", "operator", "made", "sys", "getattr", "slice", "float", "complex")

MADE = '''
def made(count, dtype, device, low, high, mean, spread, nans=0, infinities=0):
    """Random numbers with the summary of the run's own."""
    if dtype == torch.bool:
        return (torch.rand(count) < mean).to(device)
    if not dtype.is_floating_point and not dtype.is_complex:
        return torch.randint(low, high + 1, (count,)).to(device, dtype)
    numbers = torch.randn(count * (1 + dtype.is_complex)).double()
    numbers = (numbers * spread + mean).clamp(low, high)
    places = torch.randperm(len(numbers))
    numbers[places[:nans]] = math.nan
    numbers[places[nans : nans + infinities]] = math.inf
    if dtype.is_complex:
        numbers = torch.view_as_complex(numbers.view(-1, 2))
    return numbers.to(device, dtype)
'''


def identifier(name: str) -> str:
    name = re.sub(r"\W", "_", name)
    return f"{name}_" if keyword.iskeyword(name) or name in _TAKEN else name


class Source:
    """Collects what a script must define before its own work."""

    def __init__(self, with_data: bool) -> None:
        self.with_data = with_data
        self.definitions: dict[Any, str] = {}
        self.imports = {"import math", "import operator", "import sys", "import torch"}
        #: Custom operators whose definition is not to be had.
        self.missing: set[str] = set()
        self._data: list[Tensor] = []
        self._storages: dict[tuple[int, torch.dtype], str] = {}
        self._lines: list[str] = []
        #: Of the user's functions, which may change them. They are set anew for each run.
        self._globals: dict[str, str] = {}

    def literal(self, value: Any, names: dict[int, str]) -> str:
        if isinstance(value, Ref):
            return names[value.id]
        if isinstance(value, (list, tuple)):
            items = ", ".join(self.literal(each, names) for each in value)
            return (
                f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
            )
        if isinstance(value, dict):
            pairs = (f"{key!r}: {self.literal(each, names)}" for key, each in value.items())
            return "{" + ", ".join(pairs) + "}"
        if isinstance(value, slice):
            return f"slice{self.literal((value.start, value.stop, value.step), names)}"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if isinstance(value, torch.device):
            return f"torch.device('{value}')"
        if isinstance(value, Tensor):
            return self.tensor(value)
        if callable(value):
            return self.callee(value)
        plain = (bool, int, float, complex, str, torch.dtype, torch.layout, torch.memory_format)
        if value is None or value is ... or isinstance(value, plain):
            return repr(value)
        raise Unchecked(f"A {type(value).__name__} cannot be written as Python.")

    def callee(self, target: Any) -> str:
        target = _operators.unwrapped(target)
        name = target_name(target)
        if isinstance(target, torch._ops.OpOverload):
            self._define_operator(target)
        elif inspect.isfunction(target) and _code.is_users(target.__code__):
            self.define(target)
            return str(target.__name__)
        elif name.startswith("torch._") and inspect.isfunction(target):
            self.imports.add(f"import {target.__module__}")
        return name

    def _define_operator(self, target: Any) -> None:
        if "inductor" in str(target) or target.namespace == "prims":
            self.imports.add("import torch._inductor.lowering")
        if _operators.is_shipped(target):
            return
        from torch._library.custom_ops import OPDEFS

        definition = OPDEFS.get(target._schema.name)
        try:
            self.define(definition)
        except (OSError, TypeError):
            self.missing.add(str(target))

    def define(self, thing: Any) -> None:
        """A function, class or custom operator of the user's, after what it refers to."""
        if thing in self.definitions:
            return
        code = getattr(thing, "_init_fn", thing)
        text = textwrap.dedent(inspect.getsource(code))
        if code is not thing:
            fake = getattr(thing, "_abstract_fn", None)
            if inspect.isfunction(fake) and "register_fake" in (more := inspect.getsource(fake)):
                text += "\n\n" + textwrap.dedent(more)
        else:
            text = re.sub(r"(?m)^@(torch\.)?compile\b.*\n", "", text)
        self.definitions[thing] = ""
        scope = dict(vars(inspect.getmodule(code) or ModuleType("")))
        if inspect.isfunction(code):
            scope |= {**code.__globals__, **inspect.getclosurevars(code).nonlocals}
        for name in dict.fromkeys(re.findall(r"(?<![\w.])(?!__)[A-Za-z_]\w*", text)):
            if name in scope and f"def {name}(" not in text and f"class {name}" not in text:
                self._refer(name, scope[name], code)
        del self.definitions[thing]
        self.definitions[thing] = text

    def _refer(self, name: str, value: Any, user: Any) -> None:
        home = getattr(value, "__module__", None) or ""
        if isinstance(value, ModuleType):
            self.imports.add(f"import {value.__name__}" + f" as {name}" * (name != value.__name__))
        elif hasattr(value, "_init_fn") or (
            (inspect.isfunction(value) or inspect.isclass(value)) and home == user.__module__
        ):
            self.define(inspect.unwrap(value))
        elif getattr(value, "__name__", None) == name and home:
            self.imports.add(f"from {home} import {name}")
        elif not inspect.isfunction(user) or name in names_used(user.__code__):
            self._globals.setdefault(name, self.literal(value, {}))

    def function(self, name: str, program: Program) -> str:
        """Tensors that it holds become globals, which are made anew for each run."""
        names: dict[int, str] = {}
        for each in program.instructions:
            wish = identifier(each.name)
            names[each.id] = wish if wish not in names.values() else f"{wish}_{len(names)}"
        lines = []
        for each, _ in program.schedule:
            if each.op == "output":
                lines.append(f"return {self.literal(each.args[0], names)}")
            elif each.op != "placeholder":
                lines.append(f"{names[each.id]} = {self._expression(each, names, name)}")
        parameters = ", ".join(names[each.id] for each in program.placeholders)
        return f"def {name}({parameters}):\n" + "".join(f"    {line}\n" for line in lines)

    def _expression(self, each: Instruction, names: dict[int, str], around: str) -> str:
        operands = [self.literal(value, names) for value in each.args]
        operands += [f"{key}={self.literal(value, names)}" for key, value in each.kwargs.items()]
        if isinstance(each.target, Program):
            inner = f"{around}_{names[each.id]}"
            self.definitions[inner] = self.function(inner, each.target)
            return f"{inner}({', '.join(operands)})" if each.is_call else inner
        if each.op == "constant":
            return self.literal(each.target, names)
        if each.op == "call_method":
            return f"{operands[0]}.{each.target}({', '.join(operands[1:])})"
        if each.op == "call_module":
            raise Unchecked("A module cannot be written as Python.")
        return f"{self.callee(each.target)}({', '.join(operands)})"

    def tensor(self, tensor: Tensor) -> str:
        """An item of `tensors`. Views of one storage stay so."""
        if not is_plain(tensor):
            raise Unchecked("A tensor that is not strided cannot be written as Python.")
        key = storage_key(tensor), tensor.dtype
        count = tensor.untyped_storage().nbytes() // tensor.element_size()
        if key not in self._storages:
            self._storages[key] = base = f"storage{len(self._storages)}"
            self._data.append(tensor.new_empty(0).detach().set_(tensor.untyped_storage()))
            if self.with_data:
                made = f"saved[{len(self._data) - 1}].to('{tensor.device}')"
            else:
                made = f"made({count}, {tensor.dtype}, '{tensor.device}', {_summary(tensor)})"
            self._lines.append(f"{base} = {made}")
        if tensor.is_contiguous() and tensor.numel() == count:
            view = f"view({list(tensor.shape)})"
        else:
            view = f"as_strided{list(tensor.shape), list(tensor.stride()), tensor.storage_offset()}"
        view += ".conj()" * tensor.is_conj() + ".requires_grad_()" * tensor.requires_grad
        self._lines.append(f"tensors.append({self._storages[key]}.{view})")
        return f"tensors[{len(self._lines) - len(self._storages) - 1}]"

    def make_inputs(self, values: Sequence[Any]) -> str:
        """The function that makes all tensors. To be called last."""
        result = self.literal(list(values), {})
        lines = ["torch.manual_seed(0)", "tensors.clear()", *self._lines]
        for name, value in self._globals.items():
            lines += [f"global {name}", f"{name} = {value}"]
        lines.append(f"return {result}")
        head = MADE.strip() if self._data else ""
        if self.with_data:
            if sum(each.nbytes for each in self._data) > _MOST_DATA_BYTES:
                raise Unchecked("The tensors are too large for a reproducer with data.")
            self.imports |= {"import base64", "import io"}
            file = io.BytesIO()
            torch.save([each.to("cpu", copy=True) for each in self._data], file)
            head = f'DATA = """\n{base64.encodebytes(file.getvalue()).decode()}"""'
            lines.insert(
                0, "saved = torch.load(io.BytesIO(base64.b64decode(DATA)), weights_only=True)"
            )
        body = "".join(f"    {line}\n" for line in lines)
        return f"{head}\n\n\ndef make_inputs():\n{body}".lstrip()


def _summary(tensor: Tensor) -> str:
    numbers = numbers_of(tensor)
    if numbers is None:
        return "0, 0, 0, 0"
    *moments, nans, infinities = summary_of(numbers)
    low, high, mean = (0 if math.isnan(each) else each for each in moments)
    if not tensor.is_floating_point() and not tensor.is_complex():
        return f"{int(low)}, {min(int(high), 2**62)}, {mean:.3g}, 0"
    spread = float(numbers[numbers.isfinite()].double().std(correction=0).nan_to_num(0, 0, 0))
    special = f", {nans}, {infinities}" * bool(nans or infinities)
    return f"{low:.4g}, {high:.4g}, {mean:.3g}, {spread:.3g}{special}"
