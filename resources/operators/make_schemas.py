"""Writes schemas.txt from the operator registry of the installed PyTorch.

Each line is `NAMESPACE.NAME.OVERLOAD<tab>SIGNATURE<tab>TAGS`. Lines are sorted, because the
reader searches them by bisection.
"""

import importlib
from pathlib import Path

import torch

NAMESPACES = {"aten", "prims", "inductor", "_c10d_functional", "quantized_decomposed"}
TAGS = {"core", "pointwise", "reduction", "nondeterministic_seeded"}
# Operators whose result, or whose inputs, Inductor always writes to memory.
LOWERING_TAGS = {"fallback": "fallbacks", "realizes": "needs_realized_inputs"}
# Importing these registers the operators that only compiled graphs contain.
REGISTERING_MODULES = (
    "torch._inductor.inductor_prims",
    "torch._inductor.decomposition",
    "torch.ao.quantization.fx._decomposed",
)


def is_dispatched(schema: torch.FunctionSchema) -> bool:
    name = f"{schema.name}.{schema.overload_name}".rstrip(".")
    return bool(torch._C._dispatch_has_kernel(name))


def is_autocast(schema: torch.FunctionSchema) -> bool:
    """Whether autocast may change the dtype that it computes in."""
    name = f"{schema.name}.{schema.overload_name}".rstrip(".")
    return is_dispatched(schema) and any(
        torch._C._dispatch_has_kernel_for_dispatch_key(name, key)
        for key in ("AutocastCPU", "AutocastCUDA")
    )


def describe(schema: torch.FunctionSchema) -> str | None:
    namespace, name = schema.name.split("::")
    overload = schema.overload_name or "default"
    if namespace not in NAMESPACES:
        return None
    operator = getattr(getattr(getattr(torch.ops, namespace), name, None), overload, None)
    signature = str(schema)
    # The registry also holds TorchScript's arithmetic on plain numbers and lists.
    if operator is None or not ("Tensor" in signature or is_dispatched(schema)):
        return None
    tags = sorted(TAGS & {tag.name for tag in operator.tags})
    lowering = importlib.import_module("torch._inductor.lowering")
    tags += [tag for tag, table in LOWERING_TAGS.items() if operator in getattr(lowering, table)]
    tags += ["autocast"] if is_autocast(schema) else []
    return f"{namespace}.{name}.{overload}\t{signature[signature.index('(') :]}\t{' '.join(tags)}"


def main() -> None:
    for module in REGISTERING_MODULES:
        importlib.import_module(module)
    described = (describe(schema) for schema in torch._C._jit_get_all_schemas())
    lines = {line.split("\t")[0]: line for line in described if line}
    text = "".join(f"{lines[name]}\n" for name in sorted(lines))
    Path(__file__).with_name("schemas.txt").write_text(text)


if __name__ == "__main__":
    main()
