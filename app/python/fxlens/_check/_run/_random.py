"""Gives every stage the random numbers that the compiled code draws.

Inductor draws one seed for each `rand`, `randn` and `randint` of a graph, in their order, and makes
the numbers from it. Any other random operator is the library's, and uses the default generator.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule

from ._isolation import RandomState
from ._lowering import compile_alone
from ._operators import Traits, traits_of
from ._program import tensors_in

_aten = torch.ops.aten
_SEEDED = (_aten.rand.default, _aten.randn.default, _aten.randint.low)
SEEDS = ("inductor_seed", "inductor_seeds")
FROM_SEED = ("inductor_random", "inductor_randint")
#: How a checkpoint's forward draws, so that its backward can draw the same.
REPEATABLE_DRAWS = ("run_and_save_rng_state", "graphsafe_run_with_rng_state")
#: On other devices, the numbers that a seed gives may depend on how the kernel is tiled.
_SEED_DECIDES_ON = {"cpu"}
#: Stands for a number that a dropout has kept. It is exact in bfloat16.
KEPT = 1 - 2**-8

_kernels: dict[tuple[Any, ...], tuple[int, Callable[[list[Any]], Any]]] = {}


def _numbers(kind: tuple[Any, ...], size: list[int], seed: Tensor) -> Tensor:
    """`kind` is `rand` or `randn`, or the bounds of integers. Eager PyTorch ignores the seed."""
    count, key = math.prod(size), (*kind, seed.device)
    if key not in _kernels or _kernels[key][0] < count:
        from torch._inductor import inductor_prims as prims

        room = max(1 << 12, 1 << (count - 1).bit_length())
        graph = Graph()
        one = graph.call_function(prims.lookup_seed, (graph.placeholder("seeds"), 0))
        if len(kind) == 1:
            graph.output((graph.call_function(prims.random, ([room], one, *kind)),))
        else:
            graph.output((graph.call_function(prims.randint, (*kind, [room], one)),))
        _kernels[key] = room, compile_alone(GraphModule({}, graph), [seed.reshape(1).clone()])
    return _kernels[key][1]([seed.reshape(1).clone()])[0][:count].reshape(size).clone()


@dataclass
class Tape:
    """What one call drew. The first run fills it, which must be of the graph that was lowered."""

    start: RandomState = field(default_factory=RandomState)
    seeds: list[Tensor] = field(default_factory=list)
    #: Before each of the library's draws.
    states: list[RandomState] = field(default_factory=list)
    #: Before a checkpoint's seeds.
    seeding: RandomState | None = None
    is_filled: bool = False
    #: Whether the seeds were drawn in several places, so that their order says nothing.
    is_scattered: bool = False
    #: The real call's dropout masks, by the place of their seed.
    masks: dict[int, Tensor] = field(default_factory=dict)
    #: Whether the real call's library draws got the numbers that the graph's order gives them.
    keeps_order: bool = False

    def mask_of(self, seed: Tensor) -> Tensor | None:
        if not self.masks or self.is_scattered or seed.device.type in _SEED_DECIDES_ON:
            return None
        places = (torch.stack(self.seeds) == seed).nonzero().tolist() if self.seeds else []
        return self.masks.get(places[0][0]) if places else None


def is_seeded(target: Any, kwargs: dict[str, Any]) -> bool:
    return target in _SEEDED and not kwargs.get("pin_memory")


class Draws:
    """The draws of one run. With `other`, all its numbers are different."""

    def __init__(self, tape: Tape, other: bool = False, reverses_ties: bool = False) -> None:
        #: How a sort or a scatter breaks ties is chance too.
        self.reverses_ties, self.may_have_ties = reverses_ties, False
        self._tape, self._other = tape, other
        self._fills, tape.is_filled = not tape.is_filled, True
        self.seeded = 0
        self.library: list[tuple[str, int]] = []
        self.devices: set[str] = set()
        if other:
            tape.start.restore_another()
        else:
            tape.start.restore()

    def forget(self) -> None:
        """The run starts again."""
        if self._fills:
            self._tape.is_filled, self._tape.seeds, self._tape.states = False, [], []

    @property
    def any(self) -> bool:
        return bool(self.seeded or self.library or self.devices)

    def matches(self, other: Draws) -> bool:
        """Whether a run that drew like `other` must have seen this one's numbers."""
        if not other.any:
            return True
        scattered = self._tape.is_scattered
        return self.library == other.library and self.seeded <= other.seeded and not scattered

    def matches_real_call(self, is_lowered: bool) -> bool:
        """Only Inductor's kernels use the seeds."""
        if not is_lowered:
            return not self.seeded and not self.devices
        in_order = self._tape.keeps_order or not self.library
        return in_order and not self._tape.is_scattered and self.devices <= _SEED_DECIDES_ON

    def _seeds(self, count: int, device: Any) -> Tensor:
        tape, first = self._tape, self.seeded
        self.seeded += count
        if self._fills:
            tape.is_scattered = bool(tape.seeds)
            tape.seeds += torch.randint(-(2**63), 2**63 - 1, [count], device=device).unbind()
        known = [seed.to(device) for seed in tape.seeds[first : first + count]]
        made_up = range(first + len(known), first + count)
        return torch.stack(known + [torch.tensor(7919 * n + 1, device=device) for n in made_up])

    def _from_seed(self, kind: tuple[Any, ...], size: list[int], seed: Tensor) -> Tensor:
        mask = None if self._other else self._tape.mask_of(seed)
        if mask is not None and kind == ("rand",) and list(mask.shape) == list(size):
            return mask.contiguous().float() * KEPT
        self.devices.add(seed.device.type)
        return _numbers(kind, size, seed ^ 1 if self._other else seed)

    def inductors(self, target: Any, traits: Traits, args: Any, kwargs: Any) -> Tensor | None:
        """The result, if Inductor makes these numbers itself."""
        if traits.name in SEEDS:
            seeds = self._seeds(args[0] if len(args) > 1 else 1, args[-1])
            return seeds if len(args) > 1 else seeds[0]
        if traits.name == "inductor_random":
            return self._from_seed((args[2],), args[0], args[1])
        if traits.name == "inductor_randint":
            return self._from_seed(tuple(args[:2]), args[2], args[3])
        if self._fills or not self._tape.seeds or not is_seeded(target, kwargs):
            return None
        seed = self._seeds(1, kwargs.get("device") or "cpu")[0]
        kind = tuple(args[:2]) if traits.name == "randint" else (traits.name,)
        numbers = self._from_seed(kind, args[-1], seed)
        return numbers.to(kwargs.get("dtype") or numbers.dtype)

    def repeatable(self, wrapper: Any, args: Any, kwargs: Any) -> Any:
        """The operator is the first argument."""
        tape, traits = self._tape, traits_of(args[0])
        if traits is None or traits.name not in SEEDS:
            # One with a generator of its own does not draw as the joint graph does.
            name = traits.name if traits and "rng_state" not in kwargs else str(wrapper)
            self.before_library_draw(name, tensors_in(args[1:]))
            return wrapper(*args, **kwargs)
        if self._fills:
            tape.seeding = RandomState()
        elif tape.seeding is not None:
            tape.seeding.restore()
        result = wrapper(*args, **kwargs)
        seeds = tensors_in(result)[-1].reshape(-1)
        self.seeded += len(seeds)
        if self._fills:
            tape.is_scattered = bool(tape.seeds)
            tape.seeds += seeds.unbind()
        return result

    def before_library_draw(self, name: str, operands: list[Tensor]) -> None:
        states = self._tape.states
        if self._fills:
            states.append(RandomState())
        elif len(self.library) < len(states) and not self._other:
            states[len(self.library)].restore()
        self.library.append((name.rstrip("_"), operands[0].numel() if operands else 0))
