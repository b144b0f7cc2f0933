"""What the real call of compiled code shows of its random numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ..._record._kernels import Kernel
from ._operators import traits_of
from ._program import Instruction, Program, Ref, leaves
from ._random import FROM_SEED, KEPT, SEEDS


def _name_of(each: Instruction | None) -> str:
    traits = traits_of(each.target) if each else None
    return traits.name if traits else ""


def dropout_masks(program: Program, results: Any) -> dict[int, Tensor]:
    """Those that the call has saved for its backward, by the place of their seed."""

    def operand(each: Instruction, at: int) -> Any:
        given = each.args[at]
        return program.by_id[given.id] if isinstance(given, Ref) else None

    masks = {}
    for result, value in zip(program.results, leaves(results)):
        mask = program.by_id[result.id] if isinstance(result, Ref) else None
        if mask is None or _name_of(mask) != "gt" or not isinstance(mask.args[1], float):
            continue
        draw = operand(mask, 0)
        if _name_of(draw) == "convert_element_type":
            draw = operand(draw, 0)
        if _name_of(draw) == "inductor_random" and 0 < mask.args[1] < KEPT:
            readers = sum(draw.id in each.inputs for each in program.instructions)
            if readers == 1 and _name_of(seed := operand(draw, 1)) == "inductor_lookup_seed":
                masks[seed.args[1]] = value
    return masks


def keeps_order_of_draws(program: Program, kernels: Sequence[Kernel]) -> bool:
    """Whether the code takes from the generator in the graph's order, which the scheduler may
    change. Only attention's numbers are then the same, as others follow the order in memory."""
    draws = []
    for each in program.walk():
        traits = traits_of(each.target)
        if traits is None or traits.name in (*FROM_SEED, "inductor_lookup_seed"):
            continue
        if traits.name in SEEDS or "dropout_p" in traits.arguments:
            draws.append(each.id)
        elif traits.may_draw:
            return False
    # A generated kernel also lists the nodes whose operands it prepares.
    called = [node for each in kernels if "_fused" not in each.name for node in each.nodes]
    return [node for node in called if node in draws] == draws
