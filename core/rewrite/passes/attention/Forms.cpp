#include "core/rewrite/passes/attention/Forms.h"

#include <fmt/format.h>

#include <array>
#include <limits>
#include <unordered_set>

#include "core/ir/GraphBuilder.h"
#include "core/rewrite/driver/RuleCycles.h"
#include "core/rewrite/passes/attention/Autodiff.h"
#include "core/rewrite/pattern/FromGraph.h"

namespace fxlens::attention {
namespace {

using H = Form::Heads;
using S = Form::Scale;
using M = Form::Mask;
using C = Form::Casts;

constexpr int kTrains = Form::kTrains, kDrops = Form::kTrains | Form::kDropout,
              kOne = Form::kBatchOfOne, kCaches = Form::kCaches, kNoCuda = Form::kNotOnCuda;

constexpr auto kForms = std::to_array<Form>({
    {1, H::InFront, S::DividesScores, M::None, C::Implicit, kTrains},
    {2, H::InFront, S::MultipliesScores, M::None, C::Implicit, kTrains},
    {3, H::InFront, S::DividesScores, M::None, C::Implicit, kDrops},
    {4, H::InFront, S::MultipliesScores, M::None, C::Implicit, kDrops},
    {5, H::InFront, S::DividesScores, M::Added, C::Implicit, kTrains},
    {6, H::InFront, S::DividesScores, M::Added, C::Implicit, kDrops},
    {7, H::AfterLength, S::DividesScores, M::None, C::HalfWeights, kDrops},
    {8, H::AfterLength, S::DividesScores, M::None, C::HalfWeights, kTrains},
    {9, H::AfterLength, S::DividesQuery, M::None, C::HalfWeights, kDrops},
    {10, H::AfterLength, S::DividesQuery, M::None, C::HalfWeights, kTrains},
    {11, H::AfterLength, S::DividesScores, M::None, C::Implicit, kTrains},
    {12, H::AfterLength, S::DividesScores, M::None, C::Implicit, kDrops},
    {13, H::InBatch, S::None, M::None, C::Implicit, 0},
    {14, H::AfterLength, S::DividesScores, M::Added, C::Implicit, kTrains},
    {15, H::AfterLength, S::DividesScores, M::Padding, C::Implicit, 0},
    {16, H::AfterLength, S::DividesScores, M::Added, C::Implicit,
     kDrops | kOne | kNoCuda | Form::kWideMask},
    // Number 17 is 15 with a dropout, which inference leaves no trace of.
    {18, H::AfterLength, S::TensorDividesScores, M::Causal, C::Implicit, kOne | kCaches},
    {19, H::InFront, S::TensorDividesScores, M::CausalAndAdded, C::Implicit, 0},
    {20, H::AfterLength, S::DividesQuery, M::Padding, C::Implicit, 0},
    {21, H::AfterLength, S::None, M::AddedFloat, C::ScoresRounded, kOne},
    {22, H::AfterLength, S::None, M::AddedFloat, C::ScoresRounded, kOne | kCaches},
    {23, H::AfterLength, S::None, M::None, C::ScoresRoundTrip, kOne | kCaches},
    {24, H::Merged, S::None, M::AddedFloat, C::Implicit, 0},
    {25, H::AfterLength, S::None, M::Added, C::FloatSoftmax, kDrops | kOne | kNoCuda},
    {26, H::AfterLength, S::None, M::Added, C::FloatSoftmax, kDrops | kOne | kNoCuda | kCaches},
    {27, H::AfterLength, S::None, M::None, C::FloatSoftmax, kDrops | kOne | kNoCuda | kCaches},
    {28, H::Strided, S::MultipliesScores, M::None, C::Implicit, kDrops},
    {29, H::AfterLength, S::Split, M::Added, C::Implicit, kTrains | kOne},
    {30, H::AfterLength, S::Split, M::None, C::Implicit, kTrains | kOne},
});

constexpr std::int64_t kHeads = 3, kLength = 5, kSize = 8;

/// Traces one variant on small inputs.
class Example {
public:
    Example(const Form& form, DType dtype, std::int64_t batch, bool training)
        : form_(form),
          dtype_(dtype),
          batch_(batch),
          training_(training),
          graph_(inputs()),
          rewriter_(graph_),
          builder_(rewriter_, graph_.last()),
          steps_(builder_) {
        rewriter_.setCall(graph_.last(), {Op::Output, "output", {results()}});
    }

    const Graph& graph() const { return graph_; }

private:
    Graph inputs() const {
        std::vector<Node> nodes;
        const auto input = [&](const char* name, DType dtype, const Sizes& shape) {
            TensorMeta tensor{dtype, shape, contiguousStrides(shape), Sym(0), "cpu"};
            if (form_.heads == H::Strided && nodes.size() < 3)
                tensor.stride->at(0) = tensor.stride->at(0) * 3;
            nodes.push_back({name, {Op::Placeholder, name}, std::move(tensor)});
        };
        const Sizes inFront{batch_, kHeads, kLength, kSize};
        const Sizes operand = form_.heads == H::AfterLength ? Sizes{batch_, kLength, kHeads, kSize}
                              : form_.heads == H::InBatch   ? Sizes{batch_, kLength, kSize}
                                                            : inFront;
        for (const char* name : {"query", "key", "value"}) input(name, dtype_, operand);
        input("mask", form_.mask == M::Added ? dtype_ : DType::Float32,
              form_.mask == M::Padding ? Sizes{batch_, kLength} : Sizes{batch_, 1, 1, kLength});
        input("causal", DType::Bool, {1, 1, kLength, kLength});
        input("tangent", form_.casts == C::HalfWeights ? DType::Float16 : dtype_, inFront);
        nodes.push_back({"output", {Op::Output, "output"}});
        GraphBuilder builder("Attention");
        builder.fill(SubgraphId::Root, std::move(nodes));
        return std::move(builder).finish();
    }

    Argument results() {
        std::array<NodeId, 3> gradients{};
        const DiffValue query = operand("query", gradients[0]);
        const DiffValue key = operand("key", gradients[1]);
        const DiffValue value = operand("value", gradients[2]);
        const DiffValue weights = weightsOf(masked(scoresOf(query, key)));
        DiffValue result = product(weights, steps_.cast(value, builder_[weights.value].dtype));
        if (form_.heads == H::Merged)
            result = steps_.reshape(result, {batch_, kHeads, kLength, kSize});

        std::vector<Argument> all{result.value};
        if (form_.has(Form::kCaches)) all.insert(all.end(), {key.value, value.value});
        if (training_) {
            result.backward(graph_.find("tangent"));
            all.insert(all.end(), gradients.begin(), gradients.end());
        }
        return all.size() == 1 ? all[0] : Argument::list(std::move(all));
    }

    DiffValue operand(const char* name, NodeId& gradient) {
        const DiffValue x = Autodiff::source(graph_.find(name), gradient);
        if (form_.heads == H::Merged) return steps_.reshape(x, {batch_ * kHeads, kLength, kSize});
        return form_.heads == H::AfterLength ? steps_.swapped(x, 1, 2) : x;
    }

    DiffValue product(const DiffValue& a, const DiffValue& b) {
        return builder_[a.value].shape.size() == 3 ? steps_.bmm(a, b) : steps_.matmul(a, b);
    }

    NodeId scalar(double value) {
        return builder_.full({}, Argument::real(value), builder_[graph_.find("query")], false);
    }

    DiffValue scoresOf(DiffValue query, const DiffValue& key) {
        const Argument scale = Argument::real(kExampleScale);
        DiffValue keys = steps_.swapped(key, -2, -1);
        if (form_.scale == S::DividesQuery) query = steps_.scaled(target::kDiv, query, scale);
        if (form_.scale == S::Split) {
            query = steps_.scaled(target::kMulScalar, query, scale);
            keys = steps_.scaled(target::kMulScalar, keys, scale);
        }
        DiffValue scores = product(query, keys);
        switch (form_.scale) {
            case S::DividesScores: return steps_.scaled(target::kDiv, scores, scale);
            case S::MultipliesScores: return steps_.scaled(target::kMul, scores, scale);
            case S::TensorDividesScores:
                return steps_.scaled(target::kDiv, scores, scalar(kExampleScale));
            default: return scores;
        }
    }

    /// No form that selects with a mask is matched in training.
    DiffValue masked(DiffValue scores) {
        const double hidden = -std::numeric_limits<double>::infinity();
        const Sizes shape{batch_, kHeads, kLength, kLength};
        const NodeId mask = graph_.find("mask");
        if (form_.mask == M::Padding) {
            const NodeId isPadding = builder_.add(target::kEqScalar, {mask, literal::integer(0)});
            const NodeId where =
                builder_.expand(builder_.view(isPadding, {batch_, 1, 1, kLength}), shape);
            return {builder_.add(target::kWhere, {where, scalar(hidden), scores.value})};
        }
        if (form_.mask == M::Causal || form_.mask == M::CausalAndAdded)
            scores = {builder_.add(target::kWhere,
                                   {graph_.find("causal"), scores.value, scalar(hidden)})};
        if (form_.mask == M::None || form_.mask == M::Causal) return scores;
        if (form_.heads != H::Merged) return steps_.plus(scores, mask);
        return steps_.reshape(steps_.plus(steps_.reshape(scores, shape), mask),
                              {batch_ * kHeads, kLength, kLength});
    }

    DiffValue weightsOf(DiffValue scores) {
        const C casts = form_.casts;
        if (casts == C::ScoresRoundTrip) scores = steps_.cast(scores, DType::Float32);
        if (casts == C::ScoresRoundTrip || casts == C::ScoresRounded)
            scores = steps_.cast(scores, dtype_);
        if (casts != C::Implicit) scores = steps_.cast(scores, DType::Float32);
        DiffValue weights = steps_.softmax(scores, form_.scale == S::Split);
        if (casts != C::Implicit && casts != C::HalfWeights) weights = steps_.cast(weights, dtype_);
        if (training_ && form_.has(Form::kDropout))
            weights = steps_.dropout(weights, kExampleDropout);
        return steps_.cast(weights, casts == C::HalfWeights ? DType::Float16 : dtype_);
    }

    Form form_;
    DType dtype_;
    std::int64_t batch_;
    bool training_;
    Graph graph_;
    Rewriter rewriter_;
    OpBuilder builder_;
    Autodiff steps_;
};

std::vector<Variant> traceVariants() {
    const Generalization loosely{
        true,
        {{"scale", Argument::real(kExampleScale)}, {"dropout", Argument::real(kExampleDropout)}}};
    std::vector<Variant> all;
    std::unordered_set<std::uint64_t> seen;
    const auto add = [&](const Form& form, DType dtype, std::string_view suffix) {
        for (const std::int64_t batch : {2, 1}) {
            if (batch == 1 && !form.has(Form::kBatchOfOne)) continue;
            for (const bool training : {true, false}) {
                if (training && !form.has(Form::kTrains)) continue;
                const Example example(form, dtype, batch, training);
                if (!seen.insert(fingerprintOf(example.graph())).second) continue;
                all.push_back(
                    {fmt::format("_sfdp_pattern_{}{}{}_{}", form.number, suffix,
                                 batch == 1 ? "_bs1" : "", training ? "training" : "inference"),
                     form, training, example.graph(), patternOfGraph(example.graph(), loosely)});
            }
        }
    };
    for (const Form& form : kForms) add(form, DType::Float32, "");
    for (const Form& form : kForms) add(form, DType::Float16, "_half");
    for (Form form : kForms) {
        form.mask = M::AddedFloat;
        if (form.has(Form::kWideMask)) add(form, DType::Float16, "_half_mask_fp32");
    }
    return all;
}

}  // namespace

const std::vector<Variant>& variants() {
    static const std::vector<Variant> all = traceVariants();
    return all;
}

}  // namespace fxlens::attention
