#include "core/rewrite/passes/attention/Soundness.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"
#include "core/rewrite/passes/OpBuilder.h"

namespace fxlens::attention {
namespace {

/// A score that is filled with this or less gets no weight worth counting.
constexpr double kHidden = -1e4;

Sizes matrixOf(const Sizes& shape) {
    return shape.size() < 2 ? shape : meta::slice(shape, shape.size() - 2, shape.size());
}

Sizes batchOf(const Sizes& shape) { return shape.size() < 2 ? Sizes() : meta::leading(shape, 2); }

/// Compares each matched node with its counterpart in the example.
class Review {
public:
    Review(const Graph& graph, const Variant& variant, const Match& match)
        : graph_(graph), example_(variant.example), match_(match) {}

    void run() const {
        std::vector<std::pair<NodeId, NodeId>> stack;
        example_[example_.last()].call.forEachNode(
            [&](NodeId id) { stack.emplace_back(id, match_.outputs[stack.size()]); });
        std::vector<bool> seen(example_.idLimit());
        while (!stack.empty()) {
            const auto [model, node] = stack.back();
            stack.pop_back();
            const Call& call = example_[model].call;
            if (call.op == Op::Placeholder || seen[indexOf(model)]) continue;
            seen[indexOf(model)] = true;
            if (const char* fault = faultOf(model, node))
                throw Declined(
                    fmt::format("It is not attention: {} {}.", graph_[node].name, fault));
            for (std::size_t i = 0; i < call.args.size(); ++i)
                if (call.args[i].node() != NodeId::None)
                    stack.emplace_back(call.args[i].node(), graph_[node].call.args[i].node());
        }
    }

private:
    /// Null if the node does what the model does.
    const char* faultOf(NodeId model, NodeId node) const {
        const Call& wanted = example_[model].call;
        const Call& call = graph_[node].call;
        const Name target = call.target;
        const auto unless = [](bool holds, const char* fault) { return holds ? nullptr : fault; };
        if (target == target::kPermute)
            return unless(permutesAlike(wanted, call), "swaps other dimensions");
        if (target == target::kAmax || target == target::kSum || target == target::kAnyDim)
            return unless(reducesRows(node), "is not along the last dimension");
        if (target == target::kView || target == target::kExpand)
            return unless(shapesAlike(model, node), "regroups the elements in another way");
        if (target == target::kAdd || target == target::kSub)
            return unless(!hasAlpha(call), "has an alpha");
        if (target == target::kConvert)
            return unless(castsHarmlessly(node), "rounds to another dtype than the query's");
        if (target == target::kEqScalar)
            return unless(equalInPython(wanted.args[1], call.args[1]), "tests for another value");
        if (target == target::kFull)
            return unless(fillsAlike(wanted.args[1], call.args[1]), "holds another value");
        if (target == target::kMul && wanted.args[1].asNumber() == 1 / (1 - kExampleDropout))
            return unless(undoesDropout(call.args[1]), "does not make up for the dropout");
        return nullptr;
    }

    static bool permutesAlike(const Call& wanted, const Call& call) {
        const auto model = wanted.args[1].asIntegers();
        const auto order = call.args[1].asIntegers();
        if (!model || !order || order->size() < 2) return false;
        std::vector<std::size_t> expected(order->size());
        std::iota(expected.begin(), expected.end(), 0);
        const bool transposes = model->back() != std::ssize(*model) - 1;
        if (!transposes && order->size() != 4) return false;
        const std::size_t first = transposes ? order->size() - 2 : 1;
        std::swap(expected[first], expected[first + 1]);
        return std::ranges::equal(*order, expected, [&](std::int64_t given, std::size_t place) {
            return wrapDimension(given, expected.size()) == place;
        });
    }

    bool reducesRows(NodeId node) const {
        const Argument& given = graph_[node].call.args[1];
        const auto dimension = (given.items().size() == 1 ? given.items()[0] : given).asInteger();
        const std::size_t rank = tensorAt(graph_, node).shape.size();
        return dimension && wrapDimension(*dimension, rank) == rank - 1;
    }

    /// A view may only merge the batch dimensions, or split them into those of the result.
    bool shapesAlike(NodeId model, NodeId node) const {
        const Sizes modelFrom = tensorAt(example_, example_[model].call.args[0]).shape;
        const Sizes modelTo = tensorAt(example_, model).shape;
        const Sizes from = tensorAt(graph_, graph_[node].call.args[0]).shape;
        const Sizes to = tensorAt(graph_, node).shape;
        const Sizes batch = batchOf(tensorAt(graph_, match_.anchor).shape);
        const bool isPaddingMask = modelFrom.size() == 2;
        if (isPaddingMask)
            return to.size() == 4 && !batch.empty() && alike(to, {batch[0], 1, 1, to[3]});
        if (matrixOf(modelFrom) == matrixOf(modelTo) && !alike(matrixOf(from), matrixOf(to)))
            return false;
        return modelTo.size() != 4 || alike(batchOf(to), batch);
    }

    bool castsHarmlessly(NodeId node) const {
        const DType dtype = tensorAt(graph_, node).dtype;
        const DType own = tensorAt(graph_, match_["query"]).dtype;
        return dtype == own || (meta::isFloat(dtype) && infoOf(dtype).bytes > infoOf(own).bytes);
    }

    static bool fillsAlike(const Argument& wanted, const Argument& given) {
        if (wanted.asNumber() == kExampleScale) return true;
        if (wanted.asNumber() == 0.0) return given.asNumber() == 0.0;
        return given.asNumber().value_or(0) <= kHidden;
    }

    bool undoesDropout(const Argument& factor) const {
        const double kept = 1 - match_["dropout"].asNumber().value_or(1);
        return std::fabs(factor.asNumber().value_or(0) * kept - 1) < 1e-5;
    }

    const Graph& graph_;
    const Graph& example_;
    const Match& match_;
};

}  // namespace

void requireAttention(const Graph& graph, const Variant& variant, const Match& match) {
    Review(graph, variant, match).run();
}

}  // namespace fxlens::attention
