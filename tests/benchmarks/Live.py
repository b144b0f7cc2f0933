"""What Live.cpp debugs: a graph of 3,000 nodes, in which one rule fires 600 times."""

import torch
from torch._inductor.pattern_matcher import PatternMatcherPass, fwd_only, register_replacement
from torch._inductor.virtualized import V
from torch.fx.experimental.proxy_tensor import make_fx


def gated(x):
    return x * torch.sigmoid(x)


def divided(x):
    return x / (1 + torch.exp(-x))


def model(x, weight):
    for _ in range(600):
        x = x + gated(x @ weight).tanh()
    return x


rules = PatternMatcherPass(pass_name="rules")
register_replacement(gated, divided, [torch.empty(8, 8)], fwd_only, rules)
module = make_fx(model, tracing_mode="fake")(torch.empty(8, 8), torch.empty(8, 8))
with V.set_fake_mode(next(iter(module.graph.nodes)).meta["val"].fake_mode):
    rules.apply(module)
