"""Runs a Program once."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from . import _operators
from ._bounds import check_bounds
from ._inputs import Inputs, Restart, Workspace, overlap, storage_key
from ._operators import Traits, Unchecked
from ._precision import Precision, dtypes_of
from ._program import Instruction, Program, Ref, leaves, mapped, tensors_in
from ._random import FROM_SEED, REPEATABLE_DRAWS, Draws
from ._side_effects import watched
from ._ties import may_break_ties, with_ties_reversed

#: ("result", position), ("input", name) for its value afterwards, or ("gradient", name).
Label = tuple[str, Any]
Observer = Callable[[Instruction, Any], None]

_aten = torch.ops.aten
_UNFILLED = ("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty")
#: By name, where the operands start. What is between them and the subgraph does not matter.
_INLINED = {"tag_activation_checkpoint": 1, "wrap_activation_checkpoint": 1, "wrap": 1}
_INLINED |= {"invoke_subgraph": 2, "invoke_quant": 1, "invoke_quant_packed": 1}


@dataclass
class Outcome:
    """What a run leaves behind."""

    values: dict[Label, Any] = field(default_factory=dict)
    error: Exception | None = None
    #: Where it was raised.
    failed: Instruction | None = None
    draws: Draws | None = None
    #: By instruction.
    dtypes: dict[int, Any] = field(default_factory=dict)
    pinned: set[int] = field(default_factory=set)
    #: The calls that read, in another place, memory that they write. They got a copy to read.
    races: list[Instruction] = field(default_factory=list)

    @staticmethod
    def of(results: Any, inputs: dict[str, Any]) -> Outcome:
        values: dict[Label, Any] = {("result", at): v for at, v in enumerate(leaves(results))}
        values.update((("input", n), v) for n, v in inputs.items() if isinstance(v, Tensor))
        return Outcome(values)


def arguments_for(program: Program, values: dict[str, Any]) -> list[Any]:
    """By position, as a call passes them, unless a stage has dropped or added some."""
    if len(program.placeholders) == len(values):
        return list(values.values())
    for each in program.placeholders:
        if each.name not in values:
            raise Unchecked(f"The run has no value for the input `{each.name}`.")
    return [values[each.name] for each in program.placeholders]


class Walker:
    """Goes through a program and its subgraphs, and calls what they name."""

    def __init__(self, workspace: Workspace, observer: Observer | None) -> None:
        self.workspace, self._observer = workspace, observer
        self.current: Instruction | None = None
        self.dtypes: dict[int, Any] = {}

    def walk(self, program: Program, *arguments: Any) -> Any:
        values: dict[int, Any] = {}
        for each, value in zip(program.placeholders, arguments):
            values[each.id] = value
            self._made(each, value)

        def resolved(leaf: Any) -> Any:
            return values[leaf.id] if type(leaf) is Ref else leaf

        for each, dying in program.schedule:
            if each.op != "placeholder":
                self.current = each
                args = mapped(each.args, resolved)
                if each.op == "output":
                    return args[0]
                kwargs = mapped(each.kwargs, resolved) if each.kwargs else {}
                values[each.id] = self._evaluate(each, args, kwargs)
                self._made(each, values[each.id])
                del args, kwargs
            for number in dying:
                values.pop(number, None)
        return None

    def _made(self, each: Instruction, value: Any) -> None:
        self.dtypes[each.id] = dtypes_of(value)
        if self._observer is not None:
            self._observer(each, value)

    def _evaluate(self, each: Instruction, args: Any, kwargs: Any) -> Any:
        target = each.target
        if each.op == "constant":
            return self.constant(target)
        if isinstance(target, Program):
            return self.walk(target, *args, *kwargs.values())
        if each.op == "call_method":
            return getattr(args[0], target)(*args[1:], **kwargs)
        name = _operators.higher_order_name(target)
        if name == "cond":
            return self.walk(_program(args[1] if args[0] else args[2]), *args[3])
        if name == "while_loop":
            carried = tuple(args[2])
            while self.walk(_program(args[0]), *carried, *args[3]):
                carried = tuple(self.walk(_program(args[1]), *carried, *args[3]))
            return carried
        if name in _INLINED:
            return self.walk(_program(args[0]), *args[_INLINED[name] :])
        if _operators.is_print(target, args):
            return (args[0], None) if name == "with_effects" else None
        if name is not None:
            args, kwargs = mapped((args, kwargs), _as_module)
        return self.call(each, args, kwargs)

    def constant(self, value: Any) -> Any:
        return self.workspace.local(value)

    def call(self, each: Instruction, args: Any, kwargs: Any) -> Any:
        return each.target(*args, **kwargs)


def _program(subgraph: Any) -> Program:
    return subgraph if isinstance(subgraph, Program) else Program.of(subgraph)


def _as_module(value: Any) -> Any:
    return value.module() if isinstance(value, Program) else value


def call_operator(
    target: Any, traits: Traits | None, draws: Draws, fill: int, args: Any, kwargs: Any
) -> Any:
    """`fill` is for memory that an operator leaves as it finds it."""
    if _operators.is_custom(_operators.wrapped(target, args)):
        if traits is not None and _operators.draws(traits, args, kwargs):
            draws.before_library_draw(traits.name, tensors_in(args))
        return watched(target, *args, **kwargs)
    if traits is None:
        if _operators.higher_order_name(target) in REPEATABLE_DRAWS:
            return draws.repeatable(target, args, kwargs)
        return target(*args, **kwargs)
    if traits.name in FROM_SEED or _operators.draws(traits, args, kwargs):
        numbers = draws.inductors(target, traits, args, kwargs)
        if numbers is not None:
            return numbers
        draws.before_library_draw(traits.name, tensors_in(args))
    if may_break_ties(traits, args, kwargs):
        draws.may_have_ties = True
        if draws.reverses_ties:
            return with_ties_reversed(target, traits, args, kwargs)
    check_bounds(traits, args, kwargs)
    try:
        result = target(*args, **kwargs)
    except RuntimeError:
        if target not in (_aten.view.default, _aten._unsafe_view.default):
            raise
        return args[0].reshape(args[1])  # a kernel chose other strides than the trace expected
    if traits.is_builtin and traits.name.removesuffix("_strided") in _UNFILLED:
        result.new_empty(0).set_(result.untyped_storage()).fill_(fill)
    return result


def _or_written(result: Any, traits: Traits | None, args: Any) -> Any:
    """Inductor makes a foreach operator work in place, and goes on reading its result."""
    is_foreach = traits is not None and traits.name.startswith("_foreach_")
    return args[0] if result is None and is_foreach else result


class _Interpreter(Walker):
    def __init__(
        self,
        workspace: Workspace,
        draws: Draws,
        fill: int,
        observer: Observer | None,
        precision: Precision | None,
        native: dict[int, Any],
    ) -> None:
        super().__init__(workspace, observer)
        self._draws, self._fill = draws, fill
        self._precision, self._native = precision, native
        self.races: list[Instruction] = []

    def call(self, each: Instruction, args: Any, kwargs: Any) -> Any:
        target = _operators.unwrapped(each.target)
        traits = _operators.traits_of(target)
        is_operator = traits is not None or _operators.higher_order_name(target) is not None
        if not is_operator:
            return target(*args, **kwargs)
        if traits is None or not traits.is_builtin:
            _operators.refuse_if_unsafe(target, args)
        written = self._written(target, traits, args, kwargs)
        if written and traits is not None and traits.is_builtin and traits.name != "set_":
            args = self._apart_from(written, each, args)
        call = functools.partial(call_operator, target, traits, self._draws, self._fill)
        if self._precision is None:
            return _or_written(call(args, kwargs), traits, args)

        def native() -> tuple[Any, Any]:
            operands = mapped(
                (each.args, each.kwargs), lambda x: self._native.get(x.id) if type(x) is Ref else x
            )
            return operands, self._native.get(each.id)

        draws = traits is not None and (
            traits.name in FROM_SEED or _operators.draws(traits, args, kwargs)
        )
        result = self._precision.call(each, traits, call, (args, kwargs), written, native, draws)
        return _or_written(result, traits, args)

    def _apart_from(self, written: list[Tensor], each: Instruction, args: Any) -> Any:
        """Eager PyTorch refuses such operands, or races. Inductor may well get them right."""
        targets = {storage_key(tensor): tensor for tensor in written}
        unseen = list(written)

        def apart(leaf: Any) -> Any:
            if not isinstance(leaf, Tensor) or storage_key(leaf) not in targets:
                return leaf
            for at, tensor in enumerate(unseen):
                if tensor is leaf:
                    return unseen.pop(at)
            target = targets[storage_key(leaf)]
            if not same_memory(leaf, target) and overlap(leaf, target):
                self.races.append(each)
            return leaf.clone()

        return mapped(args, apart)

    def _written(self, target: Any, traits: Traits | None, args: Any, kwargs: Any) -> list[Tensor]:
        if traits is None:
            # Which operands a Triton kernel writes is known only from the graph before this one.
            mutates = _operators.higher_order_name(target) == "triton_kernel_wrapper_mutation"
            return tensors_in(kwargs) if mutates else []
        written = tensors_in(_operators.written(traits, args, kwargs)) if traits.writes else []
        self.workspace.before_write(written)
        return written


def attempt(walker: Walker, run: Callable[[], Outcome]) -> Outcome:
    """What the graph raises is part of the outcome."""
    try:
        return run()
    except (Unchecked, Restart, torch.OutOfMemoryError, MemoryError):
        raise
    except Exception as error:
        return Outcome(error=error.with_traceback(None), failed=walker.current)


def interpret(
    program: Program,
    inputs: Inputs,
    make_draws: Callable[[], Draws],
    *,
    fill: int = 0,
    observer: Observer | None = None,
    precision: Precision | None = None,
    native: dict[int, Any] | None = None,
) -> Outcome:
    """Of a program of ATen operators. A run in float64 needs the `native` run's dtypes."""
    while True:
        workspace, draws = Workspace(inputs), make_draws()
        walker = _Interpreter(workspace, draws, fill, observer, precision, native or {})
        try:
            outcome = attempt(walker, functools.partial(_run, walker, program))
        except Restart:
            draws.forget()
            continue
        outcome.draws, outcome.dtypes, outcome.races = draws, walker.dtypes, walker.races
        outcome.pinned = precision.pinned if precision else set()
        return outcome


def _run(walker: Walker, program: Program) -> Outcome:
    values = walker.workspace.values
    return Outcome.of(walker.walk(program, *arguments_for(program, values)), values)


def same_memory(left: Any, right: Any) -> bool:
    if not isinstance(left, Tensor) or not isinstance(right, Tensor):
        return False
    if storage_key(left) != storage_key(right) or left.layout != torch.strided:
        return False
    layouts = [(t.dtype, t.shape, t.stride(), t.storage_offset()) for t in (left, right)]
    return layouts[0] == layouts[1] and left.is_conj() == right.is_conj()
