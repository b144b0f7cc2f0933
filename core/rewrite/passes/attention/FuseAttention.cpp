#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>

#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/attention/Kernels.h"
#include "core/rewrite/passes/attention/Soundness.h"

namespace fxlens {
namespace {

using namespace attention;
using Heads = Form::Heads;
using Mask = Form::Mask;
using literal::integer;

/// Inductor's own conditions. Throws Declined.
void requireFusable(const Graph& graph, const Form& form, const Match& match, bool allowTf32) {
    const TensorMeta query = tensorAt(graph, match["query"]);
    for (const Name name : {"key", "value"})
        if (const TensorMeta other = tensorAt(graph, match[name]);
            other.dtype != query.dtype || other.device != query.device)
            throw Declined("The query and the " + name.text() + " differ in dtype or device.");
    if (!meta::isFloat(query.dtype)) throw Declined("The query does not hold floats.");
    if (deviceTypeOf(query) == "cuda" && form.has(Form::kNotOnCuda))
        throw Declined("PyTorch leaves this form unfused on CUDA.");
    const bool anyDType = form.heads == Heads::Merged;
    if (deviceTypeOf(query) == "cuda" && query.dtype == DType::Float32 && !allowTf32 && !anyDType)
        throw Declined(
            "The fused kernels compute float32 as TF32, and the option allow_tf32 is off.");
    if (!match.find("mask") || form.mask == Mask::Padding || anyDType) return;
    const TensorMeta mask = tensorAt(graph, match["mask"]);
    if (mask.dtype != query.dtype && mask.dtype != DType::Bool && mask.dtype != DType::Float32)
        throw Declined(fmt::format("The mask is {}, not float32, bool or the query's dtype.",
                                   nameOf(mask.dtype)));
    if (mask.device != query.device || mask.shape.empty())
        throw Declined("The mask is a scalar, or on another device than the query.");
}

double scaleOf(const Form& form, const Match& match) {
    if (form.scale == Form::Scale::None) return 1;
    const auto number = match["scale"].asNumber();
    if (!number) throw Declined("The scale is not a plain number.");
    const double scale = form.scale == Form::Scale::MultipliesScores ? *number
                         : form.scale == Form::Scale::Split          ? *number * *number
                                                                     : 1 / *number;
    if (!std::isfinite(scale)) throw Declined("The scale is not finite.");
    return scale;
}

NodeId maskFor(OpBuilder& builder, const Form& form, const Match& match, const Operands& operands) {
    const TensorMeta query = builder[operands.query.value];
    switch (form.mask) {
        case Mask::None: return NodeId::None;
        case Mask::Causal: return match["causal"].node();
        case Mask::Padding: {
            const NodeId given = match["query"].node();
            const Argument batch = builder.sizeAt(given, 0);
            const Argument keys = builder.sizeAt(match["key"].node(), 1);
            const NodeId kept = builder.add(target::kEqScalar, {match["mask"], integer(1)});
            const NodeId row = builder.add(
                target::kView, {kept, Argument::list({batch, integer(1), integer(1), keys})});
            return builder.add(target::kExpand,
                               {row, Argument::list({batch, builder.sizeAt(given, 2),
                                                     builder.sizeAt(given, 1), keys})});
        }
        case Mask::CausalAndAdded: {
            const Argument hidden = Argument::real(-std::numeric_limits<double>::infinity());
            return builder.add(target::kWhere, {match["causal"], match["mask"],
                                                builder.full({}, hidden, query, false)});
        }
        default: break;
    }
    const DType dtype = tensorAt(builder.graph(), match["mask"]).dtype;
    const bool passedAsItIs = form.casts == Form::Casts::FloatSoftmax && dtype != DType::Bool;
    return passedAsItIs ? match["mask"].node() : builder.cast(match["mask"].node(), query.dtype);
}

/// How the fused attention is meant to differ; empty if it is not.
Name differenceOf(const Form& form, const Operands& operands) {
    if (operands.dropout > 0) return "The dropout draws other random numbers.";
    if (form.mask == Mask::Padding)
        return "The mask is taken to hold only 0 and 1, and a row that it hides whole gives zeros.";
    if (form.mask == Mask::Causal || form.mask == Mask::CausalAndAdded)
        return "A row that the mask hides whole gives zeros.";
    return {};
}

Outcome fuse(const Variant& variant, bool allowTf32, const Match& match, Rewriter& rewriter) {
    const Form& form = variant.form;
    requireFusable(rewriter.graph(), form, match, allowTf32);
    const double scale = scaleOf(form, match);
    requireAttention(rewriter.graph(), variant, match);

    OpBuilder builder(rewriter, match);
    Autodiff steps(builder);
    builder.takeSizesFrom({match["query"].node(), match["key"].node(), match["value"].node()});
    std::array<NodeId, 3> gradients{};
    const auto operand = [&](Name name, NodeId& gradient) -> DiffValue {
        DiffValue x = Autodiff::source(match[name].node(), gradient);
        switch (form.heads) {
            case Heads::AfterLength: return steps.swapped(x, 1, 2);
            case Heads::Strided: return steps.contiguous(x);
            case Heads::InBatch: return {builder.add(target::kUnsqueeze, {x.value, integer(0)})};
            default: return x;
        }
    };
    Operands operands{operand("query", gradients[0]), operand("key", gradients[1]),
                      operand("value", gradients[2])};
    operands.mask = maskFor(builder, form, match, operands);
    operands.scale = scale;
    if (const Argument* dropout = match.find("dropout"))
        operands.dropout = dropout->asNumber().value_or(0);
    const auto [result, kernel] = scaledDotProduct(builder, steps, operands, variant.training);

    std::vector<NodeId> results{form.heads == Heads::InBatch
                                    ? builder.add(target::kSqueeze, {result.value, integer(0)})
                                    : result.value};
    if (form.has(Form::kCaches))
        results.insert(results.end(), {operands.key.value, operands.value.value});
    if (variant.training) {
        builder.inheritFrom(match.outputs.back());
        result.backward(match["tangent"].node());
        results.insert(results.end(), gradients.begin(), gradients.end());
    }
    builder.replaceAsTraced(match, results);
    return fired(
        fmt::format("{} nodes compute attention{} with the scale {:.6g}. They become {}.",
                    match.nodes.size(), variant.training ? " and its backward" : "", scale, kernel),
        differenceOf(form, operands));
}

}  // namespace

std::vector<Rule> fuseAttention(const PassSettings& settings) {
    std::vector<Rule> rules;
    rules.reserve(variants().size());
    for (const Variant& variant : variants())
        rules.push_back(builtInRule(variant.name, variant.pattern,
                                    std::bind_front(fuse, std::cref(variant), settings.allowTf32)));
    return rules;
}

}  // namespace fxlens
