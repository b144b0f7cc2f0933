"""Damages real rewrites of real models, one fault at a time, and lets PyTorch judge each.

The rewrites are the decompositions that Inductor applies to the models' forward and backward
graphs, and the firings of its patterns that firings.py reads from recordings. Each runs in its
place, among the nodes around it and on the model's own activations.
"""

import copy
import operator
from dataclasses import dataclass

import torch
from torch import fx, nn
from torch._inductor.pattern_matcher import stable_topological_sort
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten

#: How many nodes before and after a rewritten one are kept with it.
BEFORE, AFTER = 6, 3
#: Relative to the result, as root mean squares: above it, PyTorch finds a rewrite wrong.
#: The narrowest dtype among the result and the inputs counts.
WRONG_ABOVE = {torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 5e-2}
#: Each operator is mistaken for another of its group.
LOOKALIKES = [
    (aten.add.Tensor, aten.sub.Tensor, aten.mul.Tensor, aten.div.Tensor, aten.maximum.default),
    (aten.exp.default, aten.tanh.default, aten.sigmoid.default, aten.erf.default, aten.neg.default),
    (aten.rsqrt.default, aten.sqrt.default, aten.reciprocal.default, aten.log.default),
    (aten.sum.dim_IntList, aten.mean.dim, aten.amax.default, aten.amin.default),
    (
        aten.eq.Scalar,
        aten.ne.Scalar,
        aten.gt.Scalar,
        aten.ge.Scalar,
        aten.lt.Scalar,
        aten.le.Scalar,
    ),
]


def torch_models():
    """Each with its inputs and its loss."""
    tokens, labels = torch.randint(24, (2, 2, 6))
    labels[0, :2] = -100
    hidden = torch.arange(6) >= torch.tensor([[6], [4]])

    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding, self.head = nn.Embedding(24, 8, padding_idx=1), nn.Linear(8, 24)
            self.layer = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True)

        def forward(self, tokens, hidden, labels):
            logits = self.head(self.layer(self.embedding(tokens), src_key_padding_mask=hidden))
            return nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())

    yield Encoder(), (tokens, hidden, labels), lambda loss: loss

    class Attention(nn.Module):
        def __init__(self):
            super().__init__()
            self.qkv, self.out = nn.Linear(16, 48), nn.Linear(16, 16)

        def forward(self, x, mask):
            q, k, v = self.qkv(x).view(2, 6, 3, 2, 8).permute(2, 0, 3, 1, 4).contiguous()
            mixed = (q @ k.transpose(-2, -1) / 8**0.5 + mask).softmax(-1) @ v
            return x + self.out(mixed.transpose(1, 2).flatten(2))

    inputs = torch.randn(2, 6, 16), -1e4 * hidden[:, None, None]
    yield Attention(), inputs, lambda y: y.square().mean()
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4).eval(), nn.Hardswish(), nn.GroupNorm(2, 4)]
    layers += [nn.SiLU(), nn.LeakyReLU(), nn.Flatten(), nn.Softplus(), nn.RMSNorm(64), nn.ELU()]
    yield nn.Sequential(*layers), (torch.randn(2, 3, 6, 6),), lambda y: y.square().mean()


def transformers_models():
    import transformers as hub

    sizes = {"vocab_size": 24, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 24, "initializer_range": 0.25, "use_cache": False}
    tokens = torch.randint(24, (2, 6))
    sizes |= {"num_key_value_heads": 1, "head_dim": 8}
    causal = torch.full((2, 1, 6, 6), -1e4).triu(1)

    class Language(nn.Module):
        def __init__(self, kind, head, attention):
            super().__init__()
            config = getattr(hub, f"{kind}Config")(**sizes, attn_implementation=attention)
            self.model = getattr(hub, kind + head)(config)

        def forward(self, tokens, mask=None):
            return self.model(tokens, attention_mask=mask).logits.float().logsumexp(-1).mean()

    # Inductor's patterns look for attention that is written out, which "eager" is.
    for *kind, inputs in [
        ("Llama", "ForCausalLM", "sdpa", (tokens, causal)),
        ("Gemma", "ForCausalLM", "eager", (tokens, causal)),
        ("GPTNeoX", "ForCausalLM", "eager", (tokens, causal)),
        ("Bert", "ForMaskedLM", "eager", (tokens,)),
    ]:
        yield Language(*kind).eval(), inputs, lambda loss: loss


def in_dtype(model, inputs, dtype):
    inputs = tuple(x.to(dtype) if x.is_floating_point() else x for x in inputs)
    return copy.deepcopy(model).to(dtype), inputs


def fill_values(module, graph, inputs):
    """Makes each node's `val` what it computes."""
    run = fx.Interpreter(module, garbage_collect_values=False, graph=graph)
    with torch.no_grad():
        run.run(*inputs, enable_io_processing=False)
    for node, value in run.env.items():
        node.meta = {"val": tree_map_only(torch.Tensor, torch.Tensor.detach, value)}


def traced(model, inputs, loss):
    """The forward and backward graph, with its values."""

    def step(weights, inputs):
        value = loss(torch.func.functional_call(model, weights, inputs))
        return value, torch.autograd.grad(value, list(weights.values()), allow_unused=True)

    weights = dict(model.named_parameters())
    module = make_fx(step, _error_on_data_dependent_ops=False)(weights, inputs)
    fill_values(module, module.graph, tree_leaves((weights, inputs)))
    return module


def is_pure(node):
    return node.op == "call_function" and not node.is_impure()


def nearby(starts, neighbours, count):
    found = [*starts]
    for node in found:
        found += [other for other in neighbours(node) if is_pure(other) and other not in found]
    return found[: len(starts) + count]


def excerpt(changed, results):
    """A graph of the changed nodes and those around them, and its inputs."""
    after = nearby(results, lambda node: node.users, AFTER)
    kept = {*nearby(changed, lambda node: node.all_input_nodes, BEFORE), *after}
    # A list stays with its items.
    kept |= {node.args[0] for node in kept if node.target is operator.getitem}
    items = {user for node in after for user in node.users if user.target is operator.getitem}
    graph, copies, inputs = fx.Graph(), {}, []
    nodes = sorted(kept | items)
    for node in nodes:
        for given in node.all_input_nodes:
            if given not in copies and given not in nodes:
                copies[given] = graph.placeholder(given.name)
                copies[given].meta = dict(given.meta)
                inputs.append(given.meta["val"])
    for node in nodes:
        copies[node] = graph.node_copy(node, copies.get)
    ends = [node for node in nodes if node in {*after, *items} and not copies[node].users]
    graph.output([copies[node] for node in ends])
    return graph, inputs


class Guarded(fx.Interpreter):
    """The CPU's attention kernels end the process on some shapes that they should refuse."""

    def call_function(self, target, args, kwargs):
        if "flash_attention" in str(target):
            shapes = [tuple(x.shape) for x in args if isinstance(x, torch.Tensor)]
            batch, heads, length, width = shapes[0]
            if {*shapes} - {shapes[0], (batch, 1, length, width), (batch, heads, length)}:
                raise ValueError("these are not the shapes of self-attention")
        return super().call_function(target, args, kwargs)


def results_of(graph, inputs):
    return tree_leaves(Guarded(nn.Module(), graph=graph).run(*inputs))


def is_wrong(expected, actual, inputs):
    given = tree_leaves(inputs)
    least = max(WRONG_ABOVE.get(getattr(x, "dtype", None), 0) for x in [*given, None])
    for a, b in zip(expected, actual, strict=True):
        if a is None or b is None:
            continue
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return True
        bound = max(WRONG_ABOVE.get(a.dtype, 0), least) if a.is_floating_point() else 0
        a, b = a.double(), b.double()
        numbers = a.isfinite()
        if not torch.equal(numbers, b.isfinite()):
            return True
        if (a - b)[numbers].norm() > bound * a[numbers].norm() + 1e-5 * bool(bound):
            return True
    return False


@dataclass
class Rewrite:
    name: str
    graph: fx.Graph
    inputs: list
    replacement: fx.Graph
    operands: list  # the names of the nodes that the replacement takes,
    results: list  # and of those that it stands in for

    @classmethod
    def around(cls, name, changed, results, operands, replacement):
        names = [node.name for node in results]
        return cls(name, *excerpt(changed, results), replacement, operands, names)


def carry_out(rewrite, graph):
    """Returns the new nodes."""
    known = {node.name: node for node in graph.nodes}
    given = [known[name] for name in rewrite.operands]
    twins = dict(zip(rewrite.replacement.find_nodes(op="placeholder"), given, strict=True))
    olds = [known[name] for name in rewrite.results]
    with graph.inserting_before(min(olds)):
        news = graph.graph_copy(rewrite.replacement, twins)
    for old, new in zip(olds, news, strict=True):
        old.replace_all_uses_with(new, lambda user: user.name in known)
    stable_topological_sort(graph)
    graph.eliminate_dead_code(lambda node: node.op != "call_function")
    return [node for node in graph.nodes if node.name not in known]


def decomposed(node, table):
    leaves, shape = torch.utils._pytree.tree_flatten((node.args, node.kwargs))

    def call(*tensors):
        given = iter(tensors)
        filled = [next(given) if isinstance(x, fx.Node) else x for x in leaves]
        args, kwargs = torch.utils._pytree.tree_unflatten(filled, shape)
        return node.target(*args, **kwargs)

    values = [x.meta["val"].view_as(x.meta["val"]) for x in leaves if isinstance(x, fx.Node)]
    graph = make_fx(call, decomposition_table=table)(*values).graph
    output = graph.output_node()
    [result] = output.args
    results = [node] if isinstance(result, fx.Node) else [*node.users]
    items = [result] if isinstance(result, fx.Node) else [result[x.args[1]] for x in results]
    output.args = ([item for item in items if item],)
    graph.eliminate_dead_code()
    operands = [x.name for x in leaves if isinstance(x, fx.Node)]
    results = [old for old, item in zip(results, items, strict=True) if item]
    return Rewrite.around(node.name, [node], results, operands, graph)


def rewrites_in(module, seen):
    from torch._inductor.decomposition import select_decomp_table

    table = select_decomp_table()
    for node in module.graph.nodes:
        if not is_pure(node) or node.target not in table or not node.users:
            continue
        values = [x.meta["val"] for x in node.all_input_nodes]
        if not values or not all(isinstance(x, torch.Tensor) for x in values):
            continue
        key = node.target, tuple((x.dtype, x.dim()) for x in values)
        if key in seen:
            continue
        seen.add(key)
        rewrite = decomposed(node, table)
        targets = [each.target for each in rewrite.replacement.nodes if each.op != "placeholder"]
        if node.target not in targets and not rewrite.replacement.find_nodes(op="get_attr"):
            yield rewrite


def damage(nodes, random):
    """Makes one mistake in one of the nodes, and says which; or returns None."""
    node = random.choice(nodes)
    given = {**dict(enumerate(node.args)), **node.kwargs}
    args, places = dict(given), list(given)
    kind = random.choice(["constant", "operand", "operator", "dimension", "dropped node"])
    operands = [i for i in places if isinstance(args[i], fx.Node)]
    if kind == "constant" and (some := [i for i in places if type(args[i]) in (int, float, bool)]):
        i = random.choice(some)
        factor = random.choice([0, -1, 2, 10] if type(args[i]) is int else [0, 1.01, 1.1, 2, 100])
        args[i] = not args[i] if type(args[i]) is bool else args[i] * factor if args[i] else 1
    elif kind == "operand" and operands:
        earlier = [each for each in node.graph.nodes if each < node and each.users]
        args[random.choice(operands)] = random.choice(earlier[-8:])
    elif kind == "operator" and (group := [g for g in LOOKALIKES if node.target in g]):
        node.target = random.choice([each for each in group[0] if each is not node.target])
        return f"{kind} of {node.name}: {node.target}"
    elif kind == "dimension" and (some := [i for i in places if isinstance(args[i], list)]):
        i = random.choice(some)
        if not args[i] or not all(type(d) is int for d in args[i]):
            return None
        dims = args[i]
        args[i] = random.sample(dims, len(dims)) if len(dims) > 1 else [dims[0] - 1]
    elif kind == "dropped node" and operands:
        node.replace_all_uses_with(args[random.choice(operands)])
        node.graph.erase_node(node)
        return f"{kind} {node.name}"
    if args == given:
        return None
    node.args = tuple(args[i] for i in range(len(node.args)))
    node.kwargs = {key: args[key] for key in node.kwargs}
    return f"{kind} of {node.name}: {[*args.values()]}"
