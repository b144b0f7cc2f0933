#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "core/gemm/fusion/GemmRegion.h"
#include "core/ops/meta/Tensors.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/OpBuilder.h"

/// The rules that give a GEMM on a GPU other shapes: bmm_to_mm and pad_mm.
namespace fxlens {
namespace {

using namespace pattern;
using literal::integer;

/// Why neither rule may touch the GEMM; empty if they may.
std::string objectionTo(const Graph& graph, const Match& match) {
    for (const Name operand : {"a", "b"}) {
        const TensorMeta tensor = tensorAt(graph, match[operand]);
        if (!isOnGpu(tensor))
            return tensor.device.empty() ? "The file does not say that its operands are on a GPU."
                                         : "Its operands are not on a GPU.";
    }
    if (flexGemmCalling(graph, graph.subgraphOf(match.anchor)) != NodeId::None)
        return "It is the GEMM of a flex_gemm, whose body must keep it as it is.";
    return "";
}

Outcome dropBatch(const Match& match, Rewriter& rewriter) {
    if (std::string objection = objectionTo(rewriter.graph(), match); !objection.empty())
        return declined(std::move(objection));
    OpBuilder builder(rewriter, match);
    for (const Name operand : {"a", "b"})
        if (const Sizes shape = builder[match[operand].node()].shape;
            shape.size() != 3 || !meta::is(shape[0], 1))
            return declined("An operand is " + sizesText(shape) + ", not a batch of one.");
    const NodeId a = builder.add(target::kSqueeze, {match["a"], integer(0)});
    const NodeId b = builder.add(target::kSqueeze, {match["b"], integer(0)});
    // Inductor's tracer makes an outer product a multiplication.
    const Sizes left = builder[a].shape;
    const bool outer = meta::is(left[1], 1) && left[0] != 1 && builder[b].shape[1] != 1;
    const NodeId product = builder.add(outer ? target::kMul : target::kMm, {a, b});
    builder.replaceAsTraced(match, {builder.add(target::kUnsqueeze, {product, integer(0)})});
    return fired("The batch has one matrix.");
}

/// How much a size lacks of a multiple of 16 bytes. A symbolic size, and 1, stay.
std::int64_t paddingOf(const Sym& size, DType dtype) {
    const bool padded =
        dtype == DType::Float32 || dtype == DType::Float16 || dtype == DType::BFloat16;
    const std::int64_t number = size.constant().value_or(1);
    const std::int64_t multiple = 16 / infoOf(dtype).bytes;
    return !padded || number == 1 ? 0 : (multiple - number % multiple) % multiple;
}

NodeId padMatrix(OpBuilder& builder, NodeId x, std::int64_t rows, std::int64_t columns) {
    if (rows == 0 && columns == 0) return x;
    std::vector<std::int64_t> padding{0, columns, 0, rows};
    padding.resize(2 * builder[x].shape.size());
    return builder.add("torch.ops.aten.constant_pad_nd.default", {x, literal::integers(padding)});
}

/// Appends zeros along a dimension, counted from the end, unless the bias is broadcast along it.
NodeId padBias(OpBuilder& builder, NodeId bias, std::size_t fromEnd, std::int64_t padding) {
    const TensorMeta tensor = builder[bias];
    if (padding == 0 || tensor.shape.size() <= fromEnd) return bias;
    const std::size_t dimension = tensor.shape.size() - 1 - fromEnd;
    if (meta::is(tensor.shape[dimension], 1)) return bias;
    const NodeId zeros =
        builder.full(meta::replaced(tensor.shape, dimension, padding), integer(0), tensor);
    std::vector<Argument> args{Argument::list({bias, zeros})};
    if (dimension > 0) args.push_back(integer(1));
    return builder.add("torch.ops.aten.cat.default", std::move(args));
}

Outcome padSizes(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    if (std::string objection = objectionTo(graph, match); !objection.empty())
        return declined(std::move(objection));
    const Call call = graph[match.anchor].call;
    const TensorMeta a = tensorAt(graph, match["a"]);
    const TensorMeta b = tensorAt(graph, match["b"]);
    const std::size_t rank = call.calls(target::kBmm) ? 3 : 2;
    if (a.shape.size() != rank || b.shape.size() != rank)
        return declined("Its operands do not have the rank that it needs.");
    for (const Argument& operand : call.args) {
        const Sizes shape = tensorAt(graph, operand).shape;
        if (std::ranges::none_of(shape,
                                 [](const Sym& size) { return size.constant().has_value(); }))
            return declined(graph[operand.node()].name + " has no size that is a number.");
        if (std::ranges::count(shape, Sym(0)) > 0)
            return declined(graph[operand.node()].name + " is empty.");
    }
    const std::array sizes{a.shape[rank - 2], a.shape[rank - 1], b.shape[rank - 1]};
    const std::array pads{paddingOf(sizes[0], a.dtype), paddingOf(sizes[1], a.dtype),
                          paddingOf(sizes[2], b.dtype)};
    const auto [m, k, n] = pads;
    if (m == 0 && k == 0 && n == 0)
        return declined(
            "No size needs padding: each is aligned, 1 or symbolic, or the dtype is "
            "not float16, bfloat16 or float32.");

    OpBuilder builder(rewriter, match);
    std::vector<Argument> args{padMatrix(builder, match["a"].node(), m, k),
                               padMatrix(builder, match["b"].node(), k, n)};
    if (const Argument* bias = match.find("bias")) {
        builder.takeSizesFrom({bias->node()});
        args.insert(args.begin(), padBias(builder, padBias(builder, bias->node(), 0, n), 1, m));
    }
    OpBuilder::Keywords scales;
    for (const Name name : {"beta", "alpha"})
        if (const Argument* scale = call.kwarg(name); scale && scale->asNumber() != 1.0)
            scales.emplace_back(name, *scale);
    NodeId result = builder.add(call.target, std::move(args), scales);
    for (const auto& [dimension, padding] : {std::pair{rank - 2, m}, std::pair{rank - 1, n}})
        if (padding > 0)
            result =
                builder.add(target::kSlice, {result, integer(static_cast<std::int64_t>(dimension)),
                                             integer(0), integer(-padding)});
    builder.replaceAsTraced(match, {result});

    std::vector<std::string> changes;
    for (std::size_t i = 0; i < pads.size(); ++i)
        if (pads[i] > 0)
            changes.push_back(fmt::format("{} from {} to {}", "MKN"[i], sizes[i].text(),
                                          (sizes[i] + pads[i]).text()));
    return fired("Zeros pad " + joined(changes, ", ") + ".");
}

}  // namespace

Rule bmmToMm() {
    return builtInRule("bmm_to_mm", call(target::kBmm, {capture("a"), capture("b")}), dropBatch);
}

std::vector<Rule> padMm() {
    return {builtInRule("pad_mm", call(target::kMm, {capture("a"), capture("b")}), padSizes),
            builtInRule("pad_bmm", call(target::kBmm, {capture("a"), capture("b")}), padSizes),
            builtInRule(
                "pad_addmm",
                call("torch.ops.aten.addmm.default", {capture("bias"), capture("a"), capture("b")}),
                padSizes)};
}

}  // namespace fxlens
