#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ranges>

#include "core/base/Files.h"
#include "core/ir/GraphAt.h"
#include "core/verify/Counterexample.h"
#include "core/verify/Reproducer.h"
#include "core/verify/VerdictCache.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"

using namespace fxlens;
using namespace fxlens::test;

namespace {

/// "x f32[4, 8]; y bf16[8][1]" as parameters.
std::string parametersOf(std::string_view inputs) {
    return joined(split(inputs, ';'), ", ", [](std::string_view input) {
        input = trimmed(input);
        const auto space = input.find(' ');
        return std::string(input.substr(0, space)) + ": \"" + std::string(input.substr(space + 1)) +
               "\"";
    });
}

/// Inputs without strides are contiguous. Statements have ";" between them.
Graph graphOf(std::string_view inputs, std::string_view code) {
    Lines lines;
    for (const std::string_view line : split(code, ';')) lines.emplace_back(trimmed(line));
    Graph graph = forward(parametersOf(inputs), lines);
    for (const NodeId id : graph.nodes()) {
        if (!graph[id].stated.tensor()) continue;
        TensorMeta tensor = *graph[id].stated.tensor();
        if (!tensor.stride) tensor.stride = contiguousStrides(tensor.shape);
        tensor.device = "cpu";
        replay(graph, {edit::SetStated{id, tensor}});
    }
    return graph;
}

/// Nodes of the same name are the same node.
Step stepTo(History& history, const Graph& goal, Cause cause = {}) {
    Rewriter rewriter = history.rewriter();
    const Graph& graph = rewriter.graph();
    const std::vector<NodeId> old = graph.nodes();
    std::map<NodeId, NodeId> ids;
    NodeId previous = NodeId::None;
    for (const NodeId wanted : goal.nodes()) {
        Node node = goal[wanted];
        node.call.mapNodes([&](NodeId id) { return ids.at(id); });
        NodeId id = graph.find(node.name);
        const NodeId next = previous == NodeId::None ? graph.first() : graph.next(previous);
        if (id == NodeId::None) {
            id = rewriter.insertBefore(next, node);
        } else {
            NodeId kept = next;
            while (kept != id && goal.find(graph[kept].name) == NodeId::None)
                kept = graph.next(kept);
            if (kept != id) rewriter.moveBefore(id, next);
            if (graph[id].call != node.call) rewriter.setCall(id, node.call);
        }
        previous = ids[wanted] = id;
    }
    for (const NodeId id : std::views::reverse(old))
        if (goal.find(graph[id].name) == NodeId::None) rewriter.erase(id);
    return rewriter.finish(std::move(cause));
}

struct Case {
    const char *name, *inputs, *before, *after, *verdict;
    const char* says = "";
};

// clang-format off
const std::vector<Case> kCases{
    // Values
    {"sound identity", "x f32[4, 8]; y f32[4, 8]", "n = -y; a = x + n; return a", "s = x - y; return s", "equal"},
    {"swapped operands", "x f32[4, 8]; y f32[4, 8]", "a = x - y; return a", "b = y - x; return b", "differs", "a is off by 200%"},
    {"reassociated", "x f32[64]; y f32[64]; z f32[64]", "a = x + y; b = a + z; return b", "c = y + z; d = x + c; return d", "rounding"},
    {"reassociated in bf16", "x bf16[64]; y bf16[64]; z bf16[64]", "a = x * y; b = a * z; return b", "c = y * z; d = x * c; return d", "rounding"},
    {"small mistake in bf16", "x bf16[64]", "a = x * 1.05; return a", "b = x * 1.1; return b", "differs"},
    {"sum that cancels", "x f32[9]; y f32[9]", "a = x + y; s = a.sum(); return s", "b = x.sum(); c = y.sum(); d = b + c; return d", "rounding"},
    {"noise for zero", "x f32[4, 8]", "m = x.mean(1, True); a = x - m; s = a.sum(1); return s", "z = torch.zeros([4]); return z", "caveat"},
    {"rounding at a jump", "x bf16[4096]", "a = x * 3; b = a * 1.7; c = b.long(); return c", "d = x * 5.1; e = d.long(); return e", "rounding", "jump"},
    {"rounding that is the point", "x f32[64]", "a = x + 12582912.0; b = a - 12582912.0; return b", "c = x.clone(); return c", "differs", "exact arithmetic"},
    {"ignored alpha", "x f32[8]; y f32[8]", "a = aten.add.Tensor(x, y, alpha = 2); return a", "a = aten.add.Tensor(x, y); return a", "differs"},
    {"scales folded in place", "x f32[8]", "a = x * 3.0; b = a / 4.0; c = b.sin(); return c", "a = x * 0.75; c = a.sin(); return c", "equal", "a is not the same, but"},
    {"scales folded wrongly", "x f32[8]", "a = x * 3.0; b = a / 4.0; c = b.sin(); return c", "a = x * 12.0; c = a.sin(); return c", "differs", "c is off by"},
    {"scales folded wrongly twice", "x f32[8]", "a = x * 3.0; b = a / 4.0; c = b.sin(); d = c * 3.0; e = d / 4.0; f = e.cos(); return f", "a = x * 12.0; c = a.sin(); d = c * 12.0; f = d.cos(); return f", "differs", "c is off by"},
    {"softmax dimension", "x f32[8, 8]", "a = x.softmax(0); return a", "b = x.softmax(1); return b", "differs"},
    {"permutation of a cube", "x f32[512, 512, 512]", "a = x.permute(1, 2, 0); b = a.permute(1, 2, 0); c = b.sin(); return c", "c = x.sin(); return c", "differs", "512 to"},
    {"floor for trunc", "i i64[16]", "a = torch.div(i, 3, rounding_mode = 'trunc'); return a", "b = i // 3; return b", "differs"},
    {"shift for floor", "i i64[16]", "a = i // 4; return a", "b = i >> 2; return b", "equal"},
    {"one element", "x f32[]", "a = x.abs(); return a", "b = x.relu(); return b", "differs"},
    {"edge operators", "x f32[4, 8]", "a = executorch_exir_dialects_edge__ops_aten_permute_copy_default(x, [1, 0]); b = executorch_exir_dialects_edge__ops_aten_relu_default(a); return b", "a = executorch_exir_dialects_edge__ops_aten_permute_copy_default(x, [1, 0]); b = executorch_exir_dialects_edge__ops_aten_abs_default(a); return b", "differs"},
    // Systematic errors, however small
    {"half a percent in bf16", "x bf16[256]", "a = x * 3.0; return a", "b = x * 3.015; return b", "caveat", "off by 0.50%"},
    {"less than bf16 can show", "x bf16[256]", "a = x * 0.9999; n = -a; return n", "n = -x; return n", "caveat", "approximation"},
    {"half a percent in f16", "x f16[256]", "a = x / 255; return a", "b = x / 256; return b", "differs", "off by 0.39%"},
    {"small decay in f32", "x f32[256]", "a = x * 0.999995; n = -a; return n", "n = -x; return n", "differs"},
    {"small slope", "x bf16[256]", "a = aten.leaky_relu.default(x, 0.02); return a", "b = x.relu(); return b", "differs"},
    {"constant of single precision", "x f32[256]", "a = x * 20; b = a.exp2(); return b", "c = x * 13.862943649291992; d = c.exp(); return d", "rounding|caveat"},
    {"constant folded in bf16", "x bf16[64]", "o = torch.ones([64], dtype = torch.bfloat16); t = o * 0.3; m = x * t; return m", "f = torch.full([64], 0.30078125, dtype = torch.bfloat16); m = x * f; return m", "equal"},
    {"reassociated in bf16, then widened", "x bf16[64]; y bf16[64]; z bf16[64]", "a = x * y; b = a * z; f = b.float(); return f", "c = y * z; d = x * c; g = d.float(); return g", "rounding"},
    // Inputs that models produce
    {"residual beside a deep product", "x bf16[16, 2048]; w bf16[2048, 2048]", "p = x @ w; s = x * 0.05; a = p + s; return a", "p = x @ w; return p", "differs"},
    {"scale beside a fill", "x bf16[8, 32]; m b8[8, 32]", "s = x * 0.25; a = s.masked_fill(m, -30000.0); return a", "b = x.masked_fill(m, -30000.0); return b", "differs"},
    {"scale beside an additive mask", "x f16[8, 32]; m f16[8, 32]", "s = x * 0.25; k = m * -20000.0; a = s + k; p = a.softmax(1); return p", "k = m * -20000.0; b = x + k; p = b.softmax(1); return p", "differs", "a is off by 3"},
    {"all of a part", "m b8[16, 256]", "a = m.all(1); return a", "v = m[:, 100:]; b = v.all(1); return b", "differs", "mostly 1"},
    {"hidden rows", "x f32[8, 32]; m b8[8, 32]", "a = x.masked_fill(m, -1e9); p = a.softmax(1); return p", "b = x.masked_fill(m, -inf); q = b.softmax(1); return q", "caveat", "whole row"},
    {"small activations in f16", "x f16[8, 64]", "a = aten.layer_norm.default(x, [64], None, None, 1e-5); return a", "b = aten.layer_norm.default(x, [64], None, None, 1e-4); return b", "caveat"},
    {"ignored targets", "x f32[16, 10]; t i64[16]", "a = aten.nll_loss.default(x, t, None, 2, -1); return a", "b = aten.nll_loss.default(x, t, None, 2, -100); return b", "caveat", "threshold"},
    {"edge of a clamp", "x bf16[64]", "a = x.clamp(-240, 240); return a", "b = x.clamp(-240, 239); return b", "caveat", "threshold"},
    {"last element of a long row", "x f32[4, 3001]", "a = x.amax(1); return a", "v = x[:, :3000]; b = v.amax(1); return b", "differs"},
    {"tail behind a normalization", "x f32[4, 64]", "n = aten.layer_norm.default(x, [64]); a = n.clamp(max = 4); b = -a; return b", "n = aten.layer_norm.default(x, [64]); b = -n; return b", "caveat", "ten times"},
    {"upper half of a byte", "q u8[64]", "a = q.float(); return a", "s = q.to(torch.int8); b = s.float(); return b", "differs"},
    {"sign of a zero that counts", "x f32[8]", "a = x + 0.0; r = a.reciprocal(); return r", "r = x.reciprocal(); return r", "caveat", "other sign"},
    {"sign of a zero that does not", "x f32[8]", "a = x + 0.0; r = a.cos(); return r", "r = x.cos(); return r", "equal"},
    // Dtypes and shapes
    {"lost rounding", "x f32[64]", "a = x.half(); b = a.float(); c = b.sin(); return c", "c = x.sin(); return c", "differs", "round to float16 in different places"},
    {"lost rounding to fp8", "x bf16[64]", "a = x.to(torch.float8_e4m3fn); b = a.bfloat16(); c = -b; return c", "c = -x; return c", "differs"},
    {"lost precision", "x bf16[8, 8]", "a = x.float(); b = a @ a; return b", "c = x @ x; d = c.float(); return d", "differs"},
    {"widening cast", "x bf16[64]", "a = x.float(); b = a.bfloat16(); c = -b; return c", "c = -x; return c", "equal"},
    {"dropped dtype", "x f16[4096, 8]", "a = x.sum(1, dtype = torch.float32); return a", "b = x.sum(1); return b", "differs", "is f16[4096], where it was f32[4096]"},
    {"dropped keepdim", "x f32[4, 8]", "a = x.sum(1, True); return a", "b = x.sum(1); return b", "differs", "is f32[4], where"},
    {"refused shapes", "x f32[4, 8]; y f32[8, 5]", "a = x @ y; return a", "b = y @ x; return b", "differs", "would refuse"},
    {"fewer results", "x f32[4]", "a = -x; return (a, x)", "a = -x; return (a,)", "differs", "returns 1 result"},
    // Caveats
    {"times zero", "x f32[8]", "a = x * 0; return a", "b = torch.zeros_like(x); return b", "caveat", "loses NaN"},
    {"softmax without shift", "x f32[4, 8]", "a = x.softmax(1); return a", "e = x.exp(); s = e.sum(1, True); d = e / s; return d", "caveat"},
    {"dropped clamp", "x f32[8]", "a = x.clamp(-50, 50); b = a.tanh(); c = a + b; return c", "b = x.tanh(); c = x + b; return c", "caveat"},
    {"range of int32", "i i64[8]", "a = i.int(); b = a.long(); n = -b; return n", "n = -i; return n", "caveat", "beyond 32 bits"},
    {"digits of a float", "i i64[8]", "a = i.float(); b = a.long(); n = -b; return n", "n = -i; return n", "caveat", "lose digits"},
    {"range of float16", "x bf16[8]", "a = x.half(); b = a.bfloat16(); n = -b; return n", "n = -x; return n", "caveat", "around a million"},
    {"another epsilon", "x f32[64]", "s = x * x; m = s.mean(); a = m + 1e-8; r = x / a; return r", "s = x * x; m = s.mean(); b = m + 1e-7; q = x / b; return q", "caveat", "around 0.01"},
    {"a padding token", "i i64[16]", "a = i != 50256; b = i >= 0; c = a & b; return c", "b = i >= 0; return b", "caveat", "threshold"},
    {"ties", "x f32[8]", "a = x > 0; return a", "b = x >= 0; return b", "caveat", "zeros and ties"},
    {"aliased input", "x f32[8]", "a = x * 1.0; return a", "return x", "caveat", "now aliases the input x"},
    {"aliased through a view", "x f32[8]", "a = x * 1.0; v = a.view(2, 4); return v", "v = x.view(2, 4); return v", "caveat", "now aliases the input x"},
    {"aliased outputs", "x f32[8]", "a = x.sin(); b = a.clone(); return (a, b)", "a = x.sin(); return (a, a)", "caveat", "now aliases output"},
    {"harmless alias", "x f32[8]", "a = x * 1.0; b = a.sin(); return b", "b = x.sin(); return b", "equal"},
    {"output stride", "x f32[4, 8]", "t = x.t(); c = t.contiguous(); s = c.sin(); return s", "t = x.t(); s = t.sin(); return s", "caveat", "strides [1, 8], where it had [4, 1]"},
    {"view refused further on", "x f32[4, 8]", "t = x.t(); c = t.contiguous(); s = c.sin(); n = -s; v = n.view(32); return v", "t = x.t(); s = t.sin(); n = -s; v = n.view(32); return v", "caveat", "would refuse v"},
    {"read by strides", "x f32[4, 8]", "t = x.t(); c = t.contiguous(); s = c.as_strided([32], [1]); n = -s; return n", "t = x.t(); s = t.as_strided([32], [1]); n = -s; return n", "differs"},
    {"lost NaN of a root", "x f32[64]", "r = x.sqrt(); a = r * r; b = -a; return b", "b = -x; return b", "differs", "loses NaN"},
    // What feeds the region, and what it feeds
    {"after a sigmoid", "x f32[64]; g f32[64]", "s = g.sigmoid(); m = x * s; r = m.relu(); return r", "s = g.sigmoid(); p = x.relu(); q = p * s; return q", "equal", "what feeds it here"},
    {"after a tanh", "x f32[64]; g f32[64]", "s = g.tanh(); m = x * s; r = m.relu(); return r", "s = g.tanh(); p = x.relu(); q = p * s; return q", "differs"},
    {"after a product of positives", "x f32[8, 8]", "e = x.exp(); p = e @ e; a = p.abs(); n = -a; return n", "e = x.exp(); p = e @ e; n = -p; return n", "equal"},
    {"after a large factor", "x f32[64]", "b = x * 40; c = b.clamp(-20, 20); n = -c; return n", "b = x * 40; n = -b; return n", "differs"},
    {"after a product", "x f32[8, 64]; w f32[64, 8]", "p = x @ w; c = p.clamp(-9, 9); n = -c; return n", "p = x @ w; n = -p; return n", "caveat"},
    {"folded constant", "x f32[8]", "o = torch.ones([8]); t = o * 3; u = t + 1; m = x * u; return m", "o = torch.ones([8]); t = o * 3; u = t + 1; f = torch.full([8], 4.0); m = x * f; return m", "equal"},
    {"misfolded constant", "x f32[8]", "o = torch.ones([8]); t = o * 3; u = t + 1; m = x * u; return m", "o = torch.ones([8]); t = o * 3; u = t + 1; f = torch.full([8], 3.0); m = x * f; return m", "differs"},
    {"common subexpression", "x f32[8]", "a = x.sin(); b = x.sin(); c = a + b; return c", "a = x.sin(); c = a + a; return c", "equal"},
    {"rewired view", "x f32[4, 6]", "a = x.view(24); b = a.view(2, 12); n = -b; return n", "b = x.view(2, 12); n = -b; return n", "equal", "what is computed from it"},
    {"moved across a node", "x f32[4, 6]", "a = x.t(); r = a.relu(); s = r.sin(); b = s.t(); n = -b; return n", "r = x.relu(); s = r.sin(); n = -s; return n", "equal"},
    {"scale moved across a product", "x f32[4, 6]; w f32[6, 5]", "a = x * 0.5; p = a @ w; n = -p; s = n.sin(); return s", "p = x @ w; n = -p; b = n * 0.5; s = b.sin(); return s", "equal"},
    {"moved up to the output", "x f32[4, 6]", "a = x * 2; r = a.relu(); s = r.abs(); return s", "r = x.relu(); s = r.abs(); b = s * 2; return b", "equal"},
    {"moved up to a result that is kept", "x f32[4, 6]", "a = x * 2; r = a.relu(); s = r.abs(); return (s, r)", "r = x.relu(); s = r.abs(); b = s * 2; return (b, r)", "differs"},
    {"scale moved across a sine", "x f32[4, 6]", "a = x * 0.5; p = a.sin(); n = -p; s = n.sin(); return s", "p = x.sin(); n = -p; b = n * 0.5; s = b.sin(); return s", "differs"},
    // Sizes
    {"heads of a large model", "x bf16[2048, 4096]; w bf16[4096, 4096]", "p = x @ w; v = p.view(1, 2048, 32, 128); t = v.transpose(1, 2); c = t.contiguous(); return c", "u = w.view(4096, 32, 128); q = u.permute(1, 0, 2); m = x @ q; o = m.unsqueeze(0); return o", "equal", "shrunk"},
    {"mean as a sum", "x f32[2048, 4096]", "a = x.mean(1); return a", "s = x.sum(1); d = s / 4096; return d", "equal", "2048 to"},
    {"mean of two dimensions", "x f32[512, 256, 56, 56]", "a = x.mean([2, 3]); return a", "s = x.sum([2, 3]); d = s * 0.00031887755102040814; return d", "rounding"},
    {"mean by the wrong size", "x f32[2048, 4096]", "a = x.mean(1); return a", "s = x.sum(1); d = s / 2048; return d", "differs"},
    {"slices of slices", "x f32[4096, 4096]", "a = x[10:]; b = a[21:90]; n = -b; return n", "c = x[31:100]; n = -c; return n", "equal"},
    {"slices off by one", "x f32[4096, 4096]", "a = x[10:]; b = a[21:90]; n = -b; return n", "c = x[32:101]; n = -c; return n", "differs"},
    {"sliding window", "x f32[4]", "p = torch.arange(4096); q = p.unsqueeze(1); d = q - p; w = d < 300; return w", "p = torch.arange(4096); q = p.unsqueeze(1); d = q - p; w = d <= 300; return w", "differs", "4096 to 377"},
    {"distant diagonal", "x f32[8192, 8192]", "t = x.tril(8000); n = -t; return n", "n = -x; return n", "not_checked", "too large"},
    {"an unread item", "x f32[8192, 8192]", "t = x.sort(); v = t[0]; a = v.abs(); b = a.abs(); n = -b; return n", "t = x.sort(); v = t[0]; a = v.abs(); n = -v; return n", "differs", "8192 to"},
    {"odd sizes", "x f32[8, 197, 768]; w f32[768, 50257]", "p = x @ w; return p", "v = x.view(1576, 768); m = v @ w; o = m.view(8, 197, 50257); return o", "equal"},
    {"default scale of attention", "q f32[1, 32, 2048, 128]; k f32[1, 32, 2048, 128]", "t = k.transpose(2, 3); s = q @ t; d = s * 0.08838834764831845; p = d.softmax(-1); o = p @ k; n = o.sum(); return n", "a = aten.scaled_dot_product_attention.default(q, k, k); n = a.sum(); return n", "caveat|rounding"},
    {"wrong scale of attention", "q bf16[1, 32, 2048, 128]; k bf16[1, 32, 2048, 128]", "t = k.transpose(2, 3); s = q @ t; d = s * 0.125; p = d.softmax(-1); o = p @ k; return o", "a = aten.scaled_dot_product_attention.default(q, k, k); return a", "differs"},
    {"large convolution", "x f32[32, 64, 112, 112]; w f32[128, 64, 3, 3]", "c = torch.conv2d(x, w, None, [2, 2], [1, 1]); m = c * 2; return m", "v = w * 2; d = torch.conv2d(x, v, None, [2, 2], [1, 1]); return d", "equal"},
    {"symbols", "n Sym(s0); x f32[s0, s1]", "a = x.mean(0); return a", "s = x.sum(0); d = s / n; return d", "rounding", "s0 = 6, s1 = 10"},
    {"the wrong symbol", "n Sym(s1); x f32[s0, s1]", "a = x.mean(0); return a", "s = x.sum(0); d = s / n; return d", "differs"},
    {"indices", "w f32[32000, 4096]; i i64[2048]", "a = aten.embedding.default(w, i); return a", "b = aten.index.Tensor(w, [i]); return b", "equal"},
    {"positions in bf16", "x bf16[2048, 64]", "p = torch.arange(2048); f = p.float(); c = f.sin(); h = c.bfloat16(); u = h.unsqueeze(1); m = x * u; return m", "q = torch.arange(2048); g = q.bfloat16(); s = g.sin(); v = s.unsqueeze(1); o = x * v; return o", "differs"},
    {"argmax in a byte", "x f32[8192, 200]", "a = x.argmax(1); return a", "b = x.argmax(1); c = b.to(torch.int8); d = c.long(); return d", "differs"},
    {"tokens in 16 bits", "w f32[40000, 512]; i i64[64]", "a = aten.embedding.default(w, i); return a", "s = i.short(); l = s.long(); b = aten.embedding.default(w, l); return b", "differs"},
    {"half of a row lost", "x f32[4096, 2048]", "a = x.sum(1); return a", "v = x[:, :1024]; b = v.sum(1); return b", "differs"},
    {"padding counted in a mean", "x f32[512, 1021]", "a = x.mean(1); return a", "p = aten.constant_pad_nd.default(x, [0, 3]); b = p.mean(1); return b", "differs"},
    {"factors of a view swapped", "x f32[4096, 2048]", "a = x.view(4096, 32, 64); t = a.transpose(1, 2); r = t.reshape(4096, 2048); return r", "b = x.view(4096, 64, 32); u = b.transpose(1, 2); s = u.reshape(4096, 2048); return s", "differs"},
    {"slice that a longer input outgrows", "x f32[s0, 8]", "v = x[:500]; a = v.sum(0); return a", "b = x.sum(0); return b", "caveat", "but with s0 = 626"},
    // Mutation
    {"reinplaced", "x f32[8]", "a = x.sin(); b = aten.add.Tensor(a, 1); c = b.cos(); return c", "a = x.sin(); b = aten.add_.Tensor(a, 1); c = b.cos(); return c", "equal"},
    {"reinplaced though read later", "x f32[8]", "a = x.sin(); b = aten.add.Tensor(a, 1); c = b * a; return c", "a = x.sin(); b = aten.add_.Tensor(a, 1); c = b * a; return c", "differs", "as c reads it"},
    {"copy that is read before the write", "x f32[8]", "c = x.clone(); s = c.sin(); w = x.add_(s); return w", "s = x.sin(); w = x.add_(s); return w", "equal"},
    {"copy that is read after the write", "x f32[8]", "c = x.clone(); w = x.add_(1); s = c.sin(); return s", "w = x.add_(1); s = x.sin(); return s", "differs"},
    {"computed anew past a write", "x f32[8]", "a = x.sin(); w = a.add_(1); c = a.cos(); return c", "a = x.sin(); w = a.add_(1); b = x.sin(); c = b.cos(); return c", "differs"},
    {"reinplaced on an input", "x f32[8]", "b = aten.add.Tensor(x, 1); c = b.cos(); return c", "b = aten.add_.Tensor(x, 1); c = b.cos(); return c", "differs"},
    {"reinplaced cache", "x f32[8, 4]; i i64[2]; v f32[2, 4]", "p = aten.index_put.default(x, [i], v); s = p.sum(); c = aten.copy_.default(x, p); return s", "p = aten.index_put_.default(x, [i], v); s = p.sum(); return s", "equal"},
    {"reinplaced lists", "x f32[8]; y f32[4]", "m = aten._foreach_mul.Scalar([x, y], 0.5); a = m[0]; b = m[1]; c = x.copy_(a); d = y.copy_(b); return ()", "n = aten._foreach_mul_.Scalar([x, y], 0.5); return ()", "equal"},
    {"removed write", "x f32[8]", "a = x.sin(); c = aten.copy_.default(x, a); return a", "a = x.sin(); return a", "differs"},
    {"removed write to a dead value", "x f32[8]", "a = x.sin(); b = a.add_(1); c = -x; return c", "c = -x; return c", "equal"},
    {"removed clone before a write", "x f32[8]", "a = x.sin(); k = a.clone(); v = a[:4]; w = v.mul_(2); r = k + a; return r", "a = x.sin(); v = a[:4]; w = v.mul_(2); r = a + a; return r", "differs"},
    {"moved past a write", "x f32[8]", "a = x.sin(); w = x.add_(1); return a", "w = x.add_(1); a = x.sin(); return a", "differs"},
    {"recomputed after a write", "x f32[8]", "a = -x; w = x.add_(1); b = -a; n = b.sin(); return n", "w = x.add_(1); n = x.sin(); return n", "differs"},
    {"reordered", "x f32[8]; y f32[8]", "a = x.sin(); w = y.add_(1); b = x.cos(); return (a, b)", "b = x.cos(); w = y.add_(1); a = x.sin(); return (a, b)", "equal"},
    {"dead code", "x f32[8]", "a = x.sin(); b = x.cos(); return b", "b = x.cos(); return b", "equal"},
    // Random numbers
    {"dropout dropped", "x f32[64]", "a = aten.dropout.default(x, 0.5, True); n = -a; return n", "n = -x; return n", "differs"},
    {"dropout that is off", "x f32[64]", "a = aten.dropout.default(x, 0.5, False); n = -a; return n", "n = -x; return n", "equal"},
    {"dropout decomposed", "x f32[64]", "a = aten.dropout.default(x, 0.5, True); return a", "u = torch.rand([64]); k = u > 0.5; m = x * k; s = m * 2; return s", "caveat", "random numbers"},
    {"dropout drawn otherwise", "x f32[64]", "a = aten.dropout.default(x, 0.5, True); return a", "u = torch.rand([64]); k = u < 0.5; m = x * k; s = m * 2; return s", "caveat", "same distribution"},
    {"dropout at another rate", "x f32[64]", "a = aten.dropout.default(x, 0.2, True); return a", "u = torch.rand([64]); k = u < 0.5; m = x * k; s = m * 1.25; return s", "differs", "another distribution"},
    {"uniform for normal", "x f32[64]", "u = torch.randn([64]); a = x + u; return a", "v = torch.rand([64]); b = x + v; return b", "differs", "another distribution"},
    {"one draw for all rows", "x f32[8, 8]", "u = torch.rand([8, 8]); a = x + u; return a", "v = torch.rand([8]); b = x + v; return b", "differs"},
    {"two draws merged", "x f32[64]", "u = torch.rand([64]); v = torch.rand([64]); a = x * u; b = x + v; return (a, b)", "u = torch.rand([64]); a = x * u; b = x + u; return (a, b)", "differs", "now share"},
    {"a draw made again", "x f32[64]", "u = torch.rand([64]); a = x * u; b = x + u; return (a, b)", "u = torch.rand([64]); a = x * u; v = torch.rand([64]); b = x + v; return (a, b)", "differs", "now draws others"},
    {"two draws merged inside", "x f32[64]", "u = torch.rand([64]); v = torch.rand([64]); a = u + v; return a", "w = torch.rand([64]); b = w * 2; return b", "differs", "another distribution"},
    // What cannot be evaluated
    {"unknown operator", "x f32[8]", "a = x.sin(); return a", "b = torch.ops.mylib.sine.default(x); return b", "not_checked", "no reference for mylib.sine.default"},
    {"unknown operator beside it", "x f32[8]", "a: \"f32[8]\" = torch.ops.mylib.op.default(x); b = a + a; return b", "a: \"f32[8]\" = torch.ops.mylib.op.default(x); c = a * 2; return c", "equal"},
    {"unknown operator removed", "x f32[8]", "a = torch.ops.mylib.log.default(x); n = -x; return n", "n = -x; return n", "not_checked", "effects are not known"},
    {"unknown writer moved", "x f32[8]", "a = -x; w = torch.ops.mylib.bump.default(a); s = a.sin(); return s", "a = -x; s = a.sin(); w = torch.ops.mylib.bump.default(a); return s", "not_checked"},
    {"unknown writer doubled", "x f32[8]", "a = -x; w = torch.ops.mylib.bump.default(a); s = a.sin(); return s", "a = -x; w = torch.ops.mylib.bump.default(a); v = torch.ops.mylib.bump.default(a); s = a.sin(); return s", "not_checked"},
    {"buffer of an unknown writer", "x f32[8]", "a = torch.zeros([8]); w = torch.ops.mylib.fill.default(a, x); s = a.sin(); return s", "a = torch.empty([8]); w = torch.ops.mylib.fill.default(a, x); s = a.sin(); return s", "not_checked"},
    {"sign of an unknown result", "x f32[8]", "a: \"f32[8]\" = torch.ops.mylib.op.default(x); b = a.abs(); n = -b; return n", "a: \"f32[8]\" = torch.ops.mylib.op.default(x); n = -a; return n", "not_checked", "some values of a"},
    {"mistake after an unknown result", "x f32[8]", "a: \"f32[8]\" = torch.ops.mylib.op.default(x); b = a + a; return b", "a: \"f32[8]\" = torch.ops.mylib.op.default(x); c = a * 3; return c", "differs"},
    {"unknown shape", "x f32[8]", "a = torch.ops.mylib.op.default(x); b = a + a; return b", "a = torch.ops.mylib.op.default(x); c = a * 2; return c", "not_checked", "shape of a"},
    {"unknown constant", "x f32[8]", "c: \"f32[]\" = self._tensor_constant0; l = c.clone(); m = x * l; return m", "c: \"f32[]\" = self._tensor_constant0; l = c.clone(); f = torch.full([], 2.0); m = x * f; return m", "not_checked", "elements of c"},
    {"always NaN", "x f32[8]", "a = x.abs(); b = -1 - a; r = b.sqrt(); return r", "c = x.abs(); d = -2 - c; s = d.log(); return s", "not_checked", "NaN on all"},
};
// clang-format on

const Case& caseNamed(std::string_view name) {
    return *std::ranges::find(kCases, name,
                              [](const Case& each) { return std::string_view(each.name); });
}

History historyOf(const Case& given, Cause cause = {}, std::optional<Graph> start = {}) {
    History history(start ? std::move(*start) : graphOf(given.inputs, given.before));
    Step step = stepTo(history, graphOf(given.inputs, given.after), std::move(cause));
    history.commit(std::move(step));
    return history;
}

std::shared_ptr<const Counterexample> counterexampleTo(const Case& given) {
    const History history = historyOf(given);
    return Verifier(graphAt(history, StepId::Start)).refute(history.step(history.current()));
}

}  // namespace

class VerifierTest : public QObject {
    Q_OBJECT

private slots:
    void judges_data() {
        QTest::addColumn<std::size_t>("index");
        for (std::size_t i = 0; i < kCases.size(); ++i) QTest::newRow(kCases[i].name) << i;
    }

    void judges() {
        QFETCH(std::size_t, index);
        const Case& given = kCases[index];
        const Verdict verdict = judgeLine(historyOf(given)).at(0);
        const std::string told = std::string(nameOf(verdict.kind)) + ": " + verdict.message;
        QVERIFY2(contains(given.verdict, nameOf(verdict.kind)), told.c_str());
        VERIFY_CONTAINS(verdict.message, given.says);
        // FXLENS_REPRODUCERS names a folder for check_reproducers.py to run.
        const auto counterexample = counterexampleTo(given);
        QVERIFY(!counterexample || verdict.fails(true));
        if (const char* folder = std::getenv("FXLENS_REPRODUCERS"); folder && counterexample)
            writeFile(std::string(folder) + "/" + given.name + ".py",
                      reproducerOf(*counterexample));
    }

    void neverBlamesWhatIsMeant() {
        const auto meant =
            judgeLine(historyOf(caseNamed("lost rounding"), {.byDesign = "It drops a cast."}))
                .at(0);
        QVERIFY(meant.fails() && meant.byDesign);
        VERIFY_CONTAINS(meant.message, "by design. It drops a cast.");
        const Verdict wrong{Verdict::Kind::Differs}, caveat{Verdict::Kind::Caveat};
        QCOMPARE(firstWrong({caveat, meant, wrong}), 2U);
        QVERIFY(!firstWrong({caveat, meant}, false));
        QCOMPARE(firstWrong({meant, caveat}, true), 1U);
        QVERIFY(!firstWrong({caveat}));
    }

    void usesTheSizesOfARun() {
        const History history = historyOf(
            {"", "x f32[s0, 8]", "a = x.mean(0); return a", "s = x.sum(0); d = s / 4; return d"});
        QVERIFY(judgeLine(history).at(0).fails());
        QVERIFY(!judgeLine(history, {{"s0", 4}}).at(0).fails());
    }

    void triesOtherSizesThatTheGuardsAllow() {
        const Case given{"", "x f32[s0, s1]; n Sym(s0)", "a = x.mean(1); return a",
                         "s = x.sum(1); d = s / n; return d"};
        const Bindings hints{{"s0", 8}, {"s1", 8}};
        VERIFY_CONTAINS(judgeLine(historyOf(given), hints).at(0).message,
                        "is right with s0 = 8, s1 = 8, but with s0 = 9, s1 = 11");
        Graph guarded = graphOf(given.inputs, given.before);
        guarded.declare().guards.insert({"s0", "==", "s1"});
        QVERIFY(!judgeLine(historyOf(given, {}, guarded), hints).at(0).fails(true));
    }

    void judgesALinkOfALongChain_data() {
        QTest::addColumn<std::string>("start");
        QTest::addColumn<std::string>("end");
        QTest::addColumn<bool>("wrong");
        const auto row = [](const char* name, const char* start, const char* end, bool wrong) {
            QTest::newRow(name) << std::string(start) << std::string(end) << wrong;
        };
        row("of a temporary", "a0 = -x", "return a40", false);
        row("of an input", "a0 = x.view(8)", "return a40", true);
        row("whose start is read at the end", "a0 = -x", "r = a0 + a40; return r", true);
        row("whose middle is read at the end", "a0 = -x", "r = a19 + a40; return r", true);
    }

    void judgesALinkOfALongChain() {
        QFETCH(std::string, start);
        QFETCH(std::string, end);
        QFETCH(bool, wrong);
        std::string before = start, after = start;
        for (int i = 0; i < 40; ++i) {
            const std::string link = fmt::format("; a{} = a{}.add_(1)", i + 1, i);
            before += i == 20 ? "; c = a20.clone(); a21 = c.add_(1)" : link;
            after += link;
        }
        before += "; " + end;
        after += "; " + end;
        const Verdict verdict =
            judgeLine(historyOf({"", "x f32[8]", before.c_str(), after.c_str(), ""})).at(0);
        COMPARE_TEXT(nameOf(verdict.kind), wrong ? "differs" : "equal");
    }

    void knowsDeclaredConstants() {
        const Case& given = caseNamed("unknown constant");
        for (const double element : {2.0, 3.0}) {
            Graph graph = graphOf(given.inputs, given.before);
            graph.declare().constants["_tensor_constant0"] = {element};
            COMPARE_TEXT(nameOf(judgeLine(historyOf(given, {}, graph)).at(0).kind),
                         element == 2 ? "equal" : "differs");
        }
    }

    void sharesStorageAsTheFileDoes() {
        const Case given{"", "x f32[8]; y f32[8]", "a = y.sin(); w = x.add_(1); return a",
                         "w = x.add_(1); a = y.sin(); return a"};
        QVERIFY(!judgeLine(historyOf(given)).at(0).fails(true));
        Graph graph = graphOf(given.inputs, given.before);
        for (const int offset : {0, 4}) {
            const NodeId id = graph.find(offset == 0 ? "x" : "y");
            TensorMeta tensor = *graph[id].stated.tensor();
            tensor.storage = 7;
            tensor.offset = offset;
            replay(graph, {edit::SetStated{id, tensor}});
        }
        const History history = historyOf(given, {}, graph);
        QVERIFY(judgeLine(history).at(0).fails());
        const auto found = Verifier(graph).refute(history.step(history.current()));
        VERIFY_CONTAINS(reproducerOf(*found), "    view_of(0, [8], [1], ");
    }

    void cutsTheCounterexampleToTheChange() {
        const auto found = counterexampleTo(caseNamed("after a tanh"));
        COMPARE_TEXT(codeOf(found->after), "p = x.relu()\nq = p * s\nreturn (q,)\n");
        // The scale is what a tanh gives, and the two differ just where it is negative.
        COMPARE_TEXT(found->inputName(1), "s");
        const eval::Array scale = found->inputs.at(1).tensor()->read(),
                          difference = *differenceOf(*found);
        for (std::size_t i = 0; i < scale.size(); ++i) {
            QVERIFY(std::fabs(scale[i]) <= 1);
            QCOMPARE(difference[i] > 0, scale[i] < 0);
        }
        VERIFY_CONTAINS(reproducerOf(*found), "def after(x, s):\n    p = x.relu()\n");
    }

    void keepsTextOutOfScripts() {
        Counterexample found = *counterexampleTo(caseNamed("swapped operands"));
        found.message = "a\nimport os";
        VERIFY_CONTAINS(reproducerOf(found), "# a?import os\n");
        found.after.nodes.at(2).call.args.push_back(Argument::verbatim("open('x')"));
        VERIFY_CONTAINS(errorOf([&] { reproducerOf(found); }), "cannot safely hold");
    }

    void judgesBranchesInBatches() {
        const Case& wrong = caseNamed("swapped operands");
        History history = historyOf(wrong);
        VerdictCache cache;
        const auto work = [&](const Progress& progress) {
            cache.nextBatch(history, {})(progress,
                                         [&](Verdict verdict) { cache.add(std::move(verdict)); });
        };
        work({});
        history.undo();
        Step sound = stepTo(history, graphOf(wrong.inputs, "n = -y; s = x + n; return s"));
        const StepId branch = history.commit(std::move(sound));
        std::stop_source source;
        source.request_stop();
        COMPARE_TEXT(errorOf([&] { work({source.get_token()}); }), "cancelled");
        QVERIFY(!cache.find(branch));
        work({});
        QVERIFY(cache.isComplete(history));
        QVERIFY(cache.find(StepId{1})->fails());
        COMPARE_TEXT(tallyOf(cache.ofLine(history)), "1 step: 1 equal.");
    }
};

QTEST_APPLESS_MAIN(VerifierTest)
#include "VerifierTest.moc"
