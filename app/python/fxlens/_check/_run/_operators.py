"""What the check needs to know of an operator before it dares to call it."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any

import torch
from torch._ops import HigherOrderOperator, OpOverload

_BUILTIN = ("aten", "prims")
#: Libraries of PyTorch's own whose operators have no side effects, but may not take float64.
_SHIPPED = ("mkldnn", "mkl", "onednn", "quantized", "quantized_decomposed", "inductor", "rngprims")
_COLLECTIVES = ("c10d", "_c10d_functional", "c10d_functional", "_dtensor", "symm_mem", "fsdp")
_STATEFUL = ("call_torchbind", "invoke_leaf_function", "register_hook")
_WRAPPERS = {"auto_functionalized": 0, "auto_functionalized_v2": 0, "with_effects": 1}
#: These update their running statistics without declaring it.
_BATCH_NORMS = ("native_batch_norm", "cudnn_batch_norm", "miopen_batch_norm")


class Unchecked(Exception):
    """The check cannot go on. The text is a sentence for the user."""


@dataclass(frozen=True)
class Traits:
    name: str
    arguments: tuple[str, ...]
    writes: tuple[str, ...]
    is_view: bool
    is_builtin: bool
    may_draw: bool
    is_pure: bool


_traits: dict[Any, Traits] = {}


def unwrapped(target: Any) -> Any:
    """ExecuTorch's operators each stand for one of PyTorch's."""
    inner = getattr(target, "_op", None) if hasattr(target, "_schema") else None
    return inner if isinstance(inner, OpOverload) else target


def traits_of(target: Any) -> Traits | None:
    if not isinstance(target, OpOverload):
        target = unwrapped(target)
        if not isinstance(target, OpOverload):
            return None
    if target not in _traits:
        _traits[target] = _read_schema(target)
    return _traits[target]


def _read_schema(target: OpOverload) -> Traits:
    schema, builtin = target._schema, target.namespace in _BUILTIN
    name = schema.name.partition("::")[2]
    writes = tuple(a.name for a in schema.arguments if a.alias_info and a.alias_info.is_write)
    is_view = not writes and any(each.alias_info for each in schema.returns)
    if builtin and name in _BATCH_NORMS:
        writes = ("running_mean", "running_var")
    draws = torch.Tag.nondeterministic_seeded in target.tags
    return Traits(
        name,
        tuple(each.name for each in schema.arguments),
        writes,
        is_view=is_view or (builtin and name == "_unsafe_view"),
        is_builtin=builtin,
        may_draw=draws,
        is_pure=builtin and bool(schema.returns) and not writes and not draws,
    )


def argument(traits: Traits, name: str, args: Any, kwargs: Any, default: Any = None) -> Any:
    at = traits.arguments.index(name) if name in traits.arguments else len(args)
    return args[at] if at < len(args) else kwargs.get(name, default)


def written(traits: Traits, args: Any, kwargs: Any) -> list[Any]:
    if traits.name in _BATCH_NORMS and not argument(traits, "training", args, kwargs):
        return []
    return [argument(traits, name, args, kwargs) for name in traits.writes]


def draws(traits: Traits, args: Any, kwargs: Any) -> bool:
    if not traits.may_draw:
        return False
    if "dropout_p" in traits.arguments:
        return bool(argument(traits, "dropout_p", args, kwargs))
    return all(argument(traits, flag, args, kwargs) is not False for flag in ("train", "training"))


def higher_order_name(target: Any) -> str | None:
    return str(target.name()) if isinstance(target, HigherOrderOperator) else None


def wrapped(target: Any, args: Any) -> Any:
    at = _WRAPPERS.get(higher_order_name(target) or "")
    return target if at is None or at >= len(args) else args[at]


def is_pure(target: Any) -> bool:
    traits = traits_of(target)
    return traits.is_pure if traits else target is operator.getitem


def is_low_level(target: Any) -> bool:
    """An operator with a schema, or what AOTAutograd's graphs use besides: arithmetic on sizes."""
    if traits_of(target) is not None or isinstance(target, HigherOrderOperator):
        return higher_order_name(target) != "autograd_function_apply"
    module, name = getattr(target, "__module__", None), getattr(target, "__name__", "")
    if module == "_operator":
        return name != "setitem" and not (name.startswith("i") and hasattr(operator, name[1:]))
    return module == "math" or (module == "torch" and name.startswith(("sym_", "_sym_")))


def is_shipped(target: OpOverload) -> bool:
    return target.namespace in (*_BUILTIN, *_SHIPPED)


def is_custom(target: Any) -> bool:
    target = unwrapped(target)
    return isinstance(target, OpOverload) and not is_shipped(target)


def is_print(target: Any, args: Any) -> bool:
    target = wrapped(target, args)
    return target is torch.ops.aten._print.default or higher_order_name(target) == "print"


def has_other_ranks() -> bool:
    distributed = torch.distributed
    initialized = distributed.is_available() and distributed.is_initialized()
    return bool(initialized and distributed.get_world_size() > 1)


def refuse_if_unsafe(target: Any, args: Any) -> None:
    """Each rank runs its graphs as often as it needs to, so none may wait for another."""
    inner = unwrapped(wrapped(target, args))
    if higher_order_name(inner) in _STATEFUL:
        raise Unchecked(f"`{inner}` has side effects, so it cannot be called again.")
    if not is_custom(inner):
        return
    if inner.namespace.removesuffix("_autograd") in _COLLECTIVES:
        raise Unchecked(f"`{inner}` is a collective, which one rank cannot run alone.")
    if higher_order_name(target) == "with_effects" or _is_effectful(inner):
        raise Unchecked(f"`{inner}` has side effects, so it cannot be called again.")
    if has_other_ranks():
        raise Unchecked(f"`{inner}` is a custom operator, which may wait for other ranks.")


def _is_effectful(target: OpOverload) -> bool:
    from torch._higher_order_ops import effects

    if hasattr(effects, "_get_effect"):
        return effects._get_effect(target) is not None
    return target in effects.SIDE_EFFECTS
