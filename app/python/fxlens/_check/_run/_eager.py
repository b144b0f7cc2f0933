"""Runs Python or a graph of torch functions eagerly, and keeps the ATen operators that it came to.

Those make a Program too, backward and autocast's casts included, which can run in float64.
"""

from __future__ import annotations

import contextlib
import operator
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils.weak import WeakIdKeyDictionary

from . import _operators
from ._inputs import Inputs, Workspace, is_plain, storage_key
from ._interpreter import Label, Observer, Outcome, Walker, arguments_for, attempt, call_operator
from ._isolation import Modes
from ._operators import Traits, Unchecked
from ._precision import dtypes_of
from ._program import Instruction, Program, Ref, leaves, mapped, new_id, tensors_in
from ._random import Draws
from ._side_effects import Undo

_aten = torch.ops.aten


def tangent_for(label: Label, shape: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    """The same for every stage. None of its elements is near zero, so none hides a fault."""
    generator = torch.Generator(device).manual_seed(zlib.crc32(repr(label).encode()))
    numbers = torch.rand(shape, generator=generator, device=device, dtype=torch.float32) * 2 - 1
    return (numbers + numbers.sign() / 2).to(dtype)


@dataclass
class Call:
    """How to call a graph of torch functions."""

    modes: Modes
    #: What gets a tangent: a result, the "base" of one, or an input, by position. If None, each
    #: result.
    tangents: Sequence[Label] | None = None
    #: For the draws that Inductor makes itself, in their order: the operator, and its numbers.
    numbers: Sequence[tuple[str, Tensor]] = ()


@dataclass
class Trace:
    outcome: Outcome
    program: Program
    #: What the program's results are.
    labels: list[Label]
    #: By the id of a node of the graph, the instruction that has its value.
    values: dict[int, int] = field(default_factory=dict)
    #: The program's own tensors that the run wrote, each with what it left there.
    effects: list[tuple[Tensor, Tensor]] = field(default_factory=list)


class Tracer(TorchDispatchMode):
    """Writes to tensors that the run does not own are undone when it ends."""

    supports_higher_order_operators = True

    def __init__(
        self, workspace: Workspace, draws: Draws, fill: int, numbers: Sequence[tuple[str, Tensor]]
    ) -> None:
        super().__init__()
        self._workspace, self._draws, self._fill = workspace, draws, fill
        self._numbers = list(numbers)
        self._refs = WeakIdKeyDictionary()
        self._own = {storage_key(t) for t in tensors_in(workspace.values)}
        self._undo = Undo()
        self.instructions: list[Instruction] = []
        self.dtypes: dict[int, Any] = {}
        self.effects: list[tuple[Tensor, Tensor]] = []
        #: The node that is running, and by sequence number the one that made each `grad_fn`.
        self.owner: int | None = None
        self.makers: dict[int, int] = {}
        self.in_backward = False

    def add(self, name: str, op: str, target: Any, operands: Any, value: Any) -> Ref:
        meta: dict[str, Any] = {} if self.owner is None else {"owner": self.owner}
        if self.in_backward and (node := torch._C._current_autograd_node()) is not None:
            number = node._sequence_nr()
            meta = {"grad_fn": number, "owner": self.makers.get(number, new_id())}
        name = f"{name}_{len(self.instructions)}" if op != "placeholder" else name
        each = Instruction(new_id(), name, op, target, operands[0], operands[1], meta)
        self.instructions.append(each)
        self.dtypes[each.id] = dtypes_of(value)
        if isinstance(value, Tensor):
            self._refs[value] = Ref(each.id)
        elif isinstance(value, (tuple, list)):
            for at, item in enumerate(value):
                if tensors_in(item):
                    self.add(
                        "item", "call_function", operator.getitem, ((Ref(each.id), at), {}), item
                    )
        return Ref(each.id)

    def ref(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        if value not in self._refs:
            self.add("constant", "constant", value, ((), {}), value)
        return self._refs[value]

    def known(self, value: Any) -> int | None:
        return self._refs[value].id if isinstance(value, Tensor) and value in self._refs else None

    def __torch_dispatch__(
        self, target: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        traits = _operators.traits_of(target)
        if _operators.is_print(target, args):
            return None
        _operators.refuse_if_unsafe(target, args)
        if target is _aten.lift_fresh.default:  # a literal, which the run may go on to write
            self._own.add(storage_key(args[0]))
            literal = self.ref(args[0].clone())
            self.add("clone", "call_function", _aten.clone.default, ((literal,), {}), args[0])
            return args[0]
        if traits is not None and self._numbers and _operators.draws(traits, args, kwargs):
            served = self._served(traits, args, kwargs)
            if served is not None:
                return served
        operands = mapped((args, kwargs), self.ref)
        for tensor in self._written(target, traits, args, kwargs):
            if storage_key(tensor) not in self._own or self._workspace.is_shared(tensor):
                self._undo.before_write(tensor)
        result = call_operator(target, traits, self._draws, self._fill, args, kwargs)
        given = set(map(storage_key, tensors_in((args, kwargs))))
        self._own.update(set(map(storage_key, tensors_in(result))) - given)
        self.add(
            traits.name if traits else target.name(), "call_function", target, operands, result
        )
        return result

    @staticmethod
    def _written(target: Any, traits: Traits | None, args: Any, kwargs: Any) -> list[Tensor]:
        if traits is not None:
            return tensors_in(_operators.written(traits, args, kwargs))
        mutates = _operators.higher_order_name(target) == "triton_kernel_wrapper_mutation"
        return tensors_in(kwargs) if mutates else []

    def _served(self, traits: Traits, args: Any, kwargs: Any) -> Any:
        """The draw's result from the numbers of the compiled code, if those are next."""
        kind, numbers = self._numbers[0]
        name = traits.name.rstrip("_")
        like = args[0] if args and isinstance(args[0], Tensor) else None
        is_mask = numbers.dtype == torch.bool and name in ("bernoulli", "native_dropout")
        if not is_mask and (name != kind or not name.startswith("rand")):
            return None
        shape = (
            like.shape if like is not None else _operators.argument(traits, "size", args, kwargs)
        )
        if list(shape) != list(numbers.shape):
            return None
        del self._numbers[0]
        self._draws.seeded += 1
        with self:
            if like is None or not is_mask:
                return numbers.clone()
            if name == "native_dropout":
                return like * numbers * (
                    0.0 if args[1] == 1 else 1 / (1 - args[1])
                ), numbers.clone()
            return like.copy_(numbers) if traits.writes else numbers.to(like.dtype)

    @contextlib.contextmanager
    def undoing(self, outcome: Callable[[], Outcome | None]) -> Iterator[None]:
        with self._undo:
            yield
            done = outcome()
            self.effects = [(each, each.detach().clone()) for each in self._undo.tensors.values()]
            for label, value in done.values.items() if done else ():
                if isinstance(value, Tensor):
                    kept = storage_key(value) in self._undo.tensors
                    done.values[label] = value.detach().clone() if kept else value.detach()  # type: ignore[union-attr]


class _EagerWalker(Walker):
    def __init__(self, workspace: Workspace, tracer: Tracer, observer: Observer | None) -> None:
        super().__init__(workspace, self._note)
        self._tracer, self._outer = tracer, observer
        self.values: dict[int, int] = {}

    def _note(self, each: Instruction, value: Any) -> None:
        if (known := self._tracer.known(value)) is not None:
            self.values[each.id] = known
        if self._outer is not None:
            with _disable_current_modes(), torch.no_grad():
                self._outer(each, value)

    def constant(self, value: Any) -> Any:
        with _disable_current_modes():
            local = super().constant(value)
        if isinstance(local, Tensor):
            self._tracer.add("constant", "constant", value, ((), {}), local)
        return local

    def _evaluate(self, each: Instruction, args: Any, kwargs: Any) -> Any:
        self._tracer.owner, first = each.id, torch.autograd._get_sequence_nr()
        result = super()._evaluate(each, args, kwargs)
        for number in range(first, torch.autograd._get_sequence_nr()):
            self._tracer.makers.setdefault(number, each.id)
        return result


def with_gradients(inputs: Inputs, workspace: Workspace) -> dict[str, Tensor]:
    """Makes the workspace's inputs take gradients as the real ones do, and returns the leaves."""
    found = {}
    for name, is_leaf in inputs.differentiable.items():
        local = workspace.values[name]
        if not is_plain(local):
            raise Unchecked(f"`{name}` takes a gradient, and is not a strided tensor.")
        if is_leaf or workspace.is_shared(local) or 0 in local.stride():
            found[name] = local.requires_grad_()
        else:  # it may be written
            found[name] = local.clone().requires_grad_()
            with torch.enable_grad():
                local.copy_(found[name])
    return found


def _gradients(
    tracer: Tracer,
    values: dict[Label, Any],
    wanted: Sequence[Label] | None,
    names: list[str],
    of: dict[str, Tensor],
) -> dict[Label, Any]:
    ends, tangents = [], []
    for label in [each for each in values if each[0] == "result"] if wanted is None else wanted:
        kind, at = label
        end = values["input", names[at]] if kind == "input" else values["result", at]
        end = end._base if kind == "base" else end
        if isinstance(end, Tensor) and end.requires_grad:
            ends.append(end)
            with _disable_current_modes():
                tangents.append(tangent_for(label, end.shape, end.dtype, end.device))
    if not ends or not of:
        return {}
    tracer.in_backward, tracer.owner = True, None
    found = torch.autograd.grad(ends, list(of.values()), tangents, allow_unused=True)
    return {("gradient", name): gradient for name, gradient in zip(of, found)}


def trace(
    subject: Program | Callable[..., Any],
    inputs: Inputs,
    call: Call,
    draws: Draws,
    *,
    fill: int = 0,
    observer: Observer | None = None,
) -> Trace:
    """A function is called with the inputs' values, and gets no backward."""
    workspace = Workspace(inputs)
    differentiable = with_gradients(inputs, workspace)
    tracer = Tracer(workspace, draws, fill, () if fill else call.numbers)
    walker = _EagerWalker(workspace, tracer, observer)
    for name, value in workspace.values.items():
        tracer.add(name, "placeholder", name, ((), {}), value)
    refs: list[Any] = []

    def run() -> Outcome:
        with tracer:
            with call.modes.entered():
                if isinstance(subject, Program):
                    results = walker.walk(subject, *arguments_for(subject, workspace.values))
                else:
                    results = subject(*workspace.values.values())
            outcome = Outcome.of(results, workspace.values)
            if isinstance(subject, Program):
                names = list(workspace.values)
                outcome.values |= _gradients(
                    tracer, outcome.values, call.tangents, names, differentiable
                )
        refs.extend(map(tracer.ref, outcome.values.values()))
        return outcome

    done: list[Outcome] = []
    with tracer.undoing(lambda: next(iter(done), None)):
        done.append(attempt(walker, run))
    outcome = done[0]
    outcome.draws, outcome.dtypes = draws, tracer.dtypes
    kept = [(label, ref) for label, ref in zip(outcome.values, refs) if len(leaves(ref)) == 1]
    program = Program.returning((), tuple(ref for _, ref in kept), tracer.instructions)
    return Trace(outcome, program, [label for label, _ in kept], walker.values, tracer.effects)
