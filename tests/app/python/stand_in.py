"""Evaluates with PyTorch the programs that StandInWorker.cpp stores in the place of kernels."""

import torch

PRIMITIVES = {
    "and": lambda a, b: (a != 0) & (b != 0),
    "or": lambda a, b: (a != 0) | (b != 0),
    "not": lambda a: a == 0,
    "select": lambda condition, a, b: torch.where(condition != 0, a, b),
    "fabs": torch.abs,
    "round_bf16": lambda x: x.bfloat16(),
    "round_f16": lambda x: x.half(),
}
INTRINSICS = {"less": torch.lt, "equal": torch.eq, "cast": torch.trunc}
REDUCTIONS = [torch.sum, torch.amax, torch.amin, torch.prod]


def reduced(kind, matrix, given, block):
    """Each element of [rows, heads, columns] becomes the result of its block."""
    for dim, step, size in zip((0, 2), given, block, strict=True):
        parts = matrix.movedim(dim, 0).split(size)
        results = [REDUCTIONS[kind](part[::step], 0).expand_as(part) for part in parts]
        matrix = torch.cat(results).movedim(0, dim)
    return matrix


def run(kernel, tensors, offsets, sizes):
    """Stands for `Kernel.run`. A value has an element for each row, head and pair of a section."""
    program, parts = kernel.description["program"], kernel.description["program"]["parts"]
    sections, width, m = program["sections"], program["section_width"], sizes[-1]

    def view(index, shape):
        tensor, stride = tensors[index], program["views"][index][1]
        start = tensor.storage_offset() + offsets[index] // tensor.element_size()
        return tensor.as_strided(shape, stride, start).float()

    def pairs(matrix, side, section):
        heads = matrix.reshape(-1, matrix.shape[-1] // (sections * width), sections, width // 2, 2)
        return heads[:, :, section, :, side]

    batch, _, k = program["views"][0][0]
    a = view(0, [batch, m, k])
    products = [a @ view(1 + i, program["views"][1 + i][0]).mT for i in range(parts)]
    if program["views"][1][0][0] > batch:  # a matrix for each group, whose ends come last
        groups = torch.bucketize(torch.arange(m), view(-1, [len(products[0])]), right=True)
        products = [each[groups, torch.arange(m)] for each in products]
    captures = []
    for i, repeats in enumerate(program["widths"]):
        shape = program["views"][1 + parts + i][0]
        whole = view(1 + parts + i, [batch, m // sizes[i], sizes[i], *shape[3:]])
        captures.append(whole.reshape(batch * m, -1).repeat_interleave(repeats, -1))

    values, like = [], pairs(products[0], 0, 0)
    for name, operands in program["steps"]:
        if name == "constant":
            value = torch.tensor(float(operands))
        elif name in ("product", "capture"):
            value = pairs((products if name == "product" else captures)[operands[0]], *operands[1:])
        elif name == "column":
            value = torch.arange(operands[1], width, 2) % (operands[0] or width)
        elif name == "intrinsic":
            function, inputs, number = operands
            inputs = [values[i] for i in inputs]
            value = INTRINSICS[function](*inputs) if inputs else torch.tensor(number)
        elif name == "reduction":
            kind, pair, side, *blocks = operands
            matrix = torch.stack([values[i].expand_as(like) for i in pair], -1).flatten(-2)
            value = reduced(kind, matrix, *blocks)[..., side::2]
        else:
            value = (PRIMITIVES.get(name) or getattr(torch, name))(*(values[i] for i in operands))
        values.append(value.float())

    results = kernel.allocate(tensors[0], m)
    for result, output in zip(results, program["outputs"], strict=True):
        sides = torch.stack([values[i].expand_as(like) for i in output["sides"]], 2)
        rows = sides.unflatten(2, (-1, 2)).transpose(-1, -2).flatten(1)
        given = len(output["sides"]) // 2
        rows = rows[:, :: output["width"] * min(given, sections) // sections]
        if output["copies"] > 1 and given <= sections:
            rows = rows.unflatten(1, (-1, 1, output["period"]))
            rows = rows.expand(-1, -1, output["copies"], -1).flatten(1)
        result.copy_(rows[:: len(rows) // len(result)])
    return results
