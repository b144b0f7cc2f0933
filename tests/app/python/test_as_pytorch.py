"""`fxlens gemms --as-pytorch`: the text computes the region, and QUACK accepts it."""

import contextlib
import json
import subprocess
import unittest
from unittest import mock

import torch
import torch.nn.functional as F
from layers import rotate_halves
from support import PROGRAM, Case
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V
from torch.fx.experimental.proxy_tensor import make_fx

try:
    from torch._inductor.kernel.flex_gemm import constraints, fx_cutedsl_codegen, lowering
except ImportError:
    lowering = None

B, S, K, N = 2, 32, 64, 128


def normal(*shape):
    return (torch.randn(shape) / 4).bfloat16()


def swiglu(gate, up):
    return F.silu(gate) * up


def quantized(y):
    groups = y.float().unflatten(-1, (-1, 32))
    scale = groups.abs().amax(-1, keepdim=True)
    return (groups / scale).flatten(-2).bfloat16(), scale.squeeze(-1)


#: The backend, and a function of x and w, with the shapes of any other operands.
CASES = {
    "bias": ("QUACK", lambda x, w, b: F.gelu(F.linear(x, w, b)), (N,)),
    "residual": ("QUACK", lambda x, w, b, r: r + F.linear(x, w, b), (N,), (B, S, N)),
    "two_results": ("QUACK", lambda x, w, b: ((y := F.linear(x, w, b)).tanh(), y), (N,)),
    "each_sequence": ("QUACK", lambda x, w, g, c: F.linear(x, w) * g + c, (B, 1, N), (B, S, 1)),
    "halves": ("QUACK", lambda x, w: swiglu(*F.linear(x, w).chunk(2, -1))),
    "two_weights": ("QUACK", lambda x, w, v: swiglu(F.linear(x, w), F.linear(x, v)), (N, K)),
    "pairs": ("QUACK", lambda x, w: swiglu(*F.linear(x, w).unflatten(-1, (-1, 2)).unbind(-1))),
    "strided": ("QUACK", lambda x, w: swiglu((y := F.linear(x, w))[..., ::2], y[..., 1::2])),
    "sliced": ("QUACK", lambda x, w: swiglu((y := F.linear(x, w))[..., :64], y[..., 64:])),
    "groups": ("QUACK", lambda x, w: quantized(F.linear(x, w))),
    "backward": (
        "QUACK",
        lambda x, w, h: (y := F.linear(x, w) * h.float().sigmoid().bfloat16(), y.sum((0, 1))),
        (B, S, N),
    ),
    "kept_halves": ("TRITON", lambda x, w: (swiglu(*(y := F.linear(x, w)).chunk(2, -1)), y)),
    "rope": (
        "TRITON",
        lambda x, w, *t: rotate_halves(F.linear(x, w).view(B, S, 2, 64).transpose(1, 2), *t),
        (S, 64),
        (S, 64),
    ),
}


def as_list(result):
    return [result] if isinstance(result, torch.Tensor) else list(result)


@unittest.skipUnless(PROGRAM and lowering, "it needs the built program and PyTorch's flex_gemm")
class AsPyTorchTest(Case):
    def fxlens(self, *words):
        return subprocess.check_output([PROGRAM, *words], text=True)

    def check_with_quack(self, gemm, operands, epilogue):
        """What PyTorch's lowering does before it needs a GPU."""
        body = make_fx(lambda *args: epilogue(gemm(*args)))(*operands)
        captures = {}
        for node in body.graph.find_nodes(op="get_attr"):
            captures.setdefault(node.target, getattr(body, node.target))
            node.op = "placeholder"
        (product,) = (n for n in body.graph.nodes if str(n.target).endswith("mm.default"))
        analysis = fx_cutedsl_codegen.analyze_flex_gemm_epilogue(body, product)
        size = list(product.meta["val"].shape)
        sized = [mock.Mock(get_size=lambda t=each: list(t.shape)) for each in captures.values()]
        graph = GraphLowering(torch.fx.symbolic_trace(lambda: None))
        with V.set_graph_handler(graph):
            kinds = lowering.infer_flex_gemm_epilogue_arg_kinds(product.target, sized, size)
            lowering.validate_flex_gemm_aux_outputs(
                product.target, analysis.outputs.aux_outputs, size
            )
            placeholders = lowering.flex_gemm_epilogue_arg_placeholders(body, product)
            with contextlib.suppress(ModuleNotFoundError):  # some functions need CUTLASS
                fx_cutedsl_codegen.materialize_flex_gemm_epilogue(body, analysis, placeholders)
        if contraction := analysis.outputs.output_contraction:
            self.assertFalse(contraction.chunked and operands[-1].stride(-1) == 1)
            for kind in kinds:
                self.assertTrue(constraints.output_contraction_capture_supported(kind, False))

    def check(self, backend, function, *shapes):
        args = [normal(*shape) for shape in [(B, S, K), (N, K), *shapes]]
        decompositions = select_decomp_table()
        traced = make_fx(lambda *given: function(*given), decompositions, "fake")(*args)
        traced.graph.set_codegen(torch.fx.graph.CodeGen())
        traced.graph.eliminate_dead_code()
        traced.recompile()
        path = self.write("graph.txt", traced.print_readable(False, include_stride=True))
        first = json.loads(self.fxlens("gemms", path, "--json"))["gemms"][0]["node"]
        text = self.fxlens("gemms", path, "--as-pytorch", first)
        scope = {}
        exec(text, scope)
        real = scope["flex_gemm"]

        def flex_gemm(gemm, operands, epilogue, kernel_options):
            self.assertEqual(kernel_options["backend"], backend, text)
            if backend == "QUACK":
                self.check_with_quack(gemm, operands, epilogue)
            return real(gemm, operands, epilogue, kernel_options=kernel_options)

        scope["flex_gemm"] = flex_gemm
        inputs = traced.graph.find_nodes(op="placeholder")
        values = {node.name: value for node, value in zip(inputs, args, strict=True)}
        code = scope["fused_gemm"].__code__
        results = as_list(
            scope["fused_gemm"](*map(values.get, code.co_varnames[: code.co_argcount]))
        )
        for got, want in zip(results, as_list(function(*args)), strict=True):
            got = got.sum(0) if want.ndim == 1 else got.reshape(want.shape)
            torch.testing.assert_close(got.float(), want.float(), atol=0.02, rtol=0.02)

    def test_cases(self):
        torch.manual_seed(0)
        for name, case in CASES.items():
            with self.subTest(name):
                self.check(*case)
