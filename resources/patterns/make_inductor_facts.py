"""Writes inductor_facts.txt: the operators that fwd_only takes apart, and Inductor's switches."""

from pathlib import Path

import torch
from torch._inductor import config
from torch._inductor.decomposition import select_decomp_table

# These are in the table, but are left alone except for rare dtypes and sizes.
USUALLY_KEPT = {"add", "addmm", "amax", "amin", "bmm", "cat", "flip", "max", "min", "mm"}


def is_composite(name: str) -> bool:
    packet, overload = name.split(".")[1:]
    op = getattr(getattr(torch.ops.aten, packet, None), overload, None)
    if op is None or not torch._C._dispatch_has_kernel(op.name()):
        return False
    return bool(op._can_decompose())


def main() -> None:
    here = Path(__file__).parent
    schemas = (here.parent / "operators/schemas.txt").read_text().splitlines()
    names = [line.split("\t")[0] for line in schemas if line.startswith("aten.")]
    table = {str(op) for op in select_decomp_table()}
    table -= {name for name in names if name.split(".")[1] in USUALLY_KEPT}
    lines = [f"{name} decomposed" for name in names if name in table or is_composite(name)]
    flags = config.get_config_copy().items()
    lines += [f"config.{name} {value}" for name, value in flags if isinstance(value, bool)]
    (here / "inductor_facts.txt").write_text("\n".join(sorted(lines)) + "\n")


if __name__ == "__main__":
    main()
