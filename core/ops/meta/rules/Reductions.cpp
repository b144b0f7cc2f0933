#include <algorithm>

#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

Tensor reduced(In op, DType dtype) {
    const Tensor& self = op.self();
    const Dims dims = op.dims(op.has("dims") ? "dims" : "dim", rank(self));
    return fresh(self, reducedShape(self.shape, dims, op.flag("keepdim")), dtype);
}

DType summed(In op) {
    return op.dtype(isIntegral(op.self().dtype) ? DType::Int64 : op.self().dtype);
}

Result mean(In op) {
    const DType dtype = op.dtype(op.self().dtype);
    require(!isIntegral(dtype), "a mean needs floats, not {}", dtype);
    return reduced(op, dtype);
}

Result truth(In op) {
    const DType dtype = op.self().dtype == DType::UInt8 ? DType::UInt8 : DType::Bool;
    // Here alone, an empty list of dimensions reduces none.
    if (op["dim"].isSequence() && op["dim"].items().empty())
        return withDType(freshLike(op.self()), dtype);
    return reduced(op, dtype);
}

Result withIndices(const Tensor& values) {
    return Results{values, withDType(values, DType::Int64)};
}

Result extreme(In op) {
    Tensor values = reduced(op, op.self().dtype);
    return op.has("dim") ? withIndices(values) : Result(std::move(values));
}

Result topK(In op) {
    const Tensor& self = op.self();
    const Sym k = op.size("k");
    const Sym& size = sizeAt(self, op.integer("dim"));
    require((size - k).constant().value_or(0) >= 0, "there are no {} largest among {}", k, size);
    return withIndices(fresh(self, replaced(self.shape, op.dim("dim", rank(self)), k)));
}

Result scan(In op, DType dtype) {
    op.dim("dim", rank(op.self()));
    return fresh(op.self(), op.self().shape, dtype);
}

Result softmax(In op) {
    return scan(op, op.flag("half_to_float") ? DType::Float32 : op.dtype(op.self().dtype));
}

Result negativeLogLikelihood(In op) {
    const Tensor& self = op.self();
    requireRank(self, 1);
    const Sizes perItem = without(self.shape, rank(self) == 1 ? 0 : 1);
    const Sizes& target = op.tensor("target").shape;
    require(mayEqual(target, perItem) || mayEqual(target, self.shape) || rank(self) == 1,
            "the targets {} do not fit the scores {}", target, self.shape);
    const bool each = op.text("reduction") == "none" || op["reduction"].asInteger() == 0;
    Tensor loss = fresh(self, each ? perItem : Sizes());
    if (rank(loss) > 1 && !(isContiguous(self) && isContiguous(op.tensor("target"))))
        loss = withUnknownStrides(loss);
    if (!op.name().ends_with("forward")) return loss;
    return Results{loss, fresh(self, {})};
}

Result pointwiseLoss(In op) {
    const Tensor &self = op.self(), &target = op.tensor("target");
    const Tensor loss = pointwise(std::array{&self, &target}, promote(self.dtype, target.dtype));
    const bool each = op.text("reduction") == "none" || op["reduction"].asInteger() == 0;
    if (!each) return fresh(loss, {});
    return isContiguous(self) && isContiguous(target) ? loss : withUnknownStrides(loss);
}

Result unique(In op) {
    const Tensor& self = op.self();
    const Sym count = op.unbacked();
    const bool along = op.has("dim");
    const std::size_t d = along ? op.dim("dim", rank(self)) : 0;
    const auto longs = [&](bool wanted, const Sizes& shape) {
        return fresh(self, wanted || along ? shape : Sizes{0}, DType::Int64);
    };
    const Tensor values = fresh(self, along ? replaced(self.shape, d, count) : Sizes{count});
    const Tensor inverse = longs(op.flag("return_inverse"),
                                 along ? Sizes{sizeAt(self, op.integer("dim"))} : self.shape);
    Results results{values, inverse, longs(op.flag("return_counts"), {count})};
    if (op.name() != "unique") return results;
    if (!op.flag("return_counts")) results.pop_back();
    if (!op.flag("return_inverse")) results.erase(results.begin() + 1);
    return results.size() == 1 ? Result(values) : results;
}

Result distances(In op) {
    const Tensor &a = op.tensor(0), &b = op.tensor(1);
    return fresh(a, broadcast(leading(a.shape, 2), leading(b.shape, 2)) +
                        Sizes{sizeAt(a, -2), sizeAt(b, -2)});
}

Result cosineSimilarity(In op) {
    const Sizes shape = broadcast(op.tensor(0).shape, op.tensor(1).shape);
    return fresh(op.self(), without(shape, op.dim("dim", shape.size())));
}

}  // namespace

Sizes reducedShape(const Sizes& shape, const Dims& dims, bool keep) {
    Sizes result;
    result.reserve(shape.size());
    for (std::size_t d = 0; d < shape.size(); ++d) {
        if (!dims.empty() && std::ranges::count(dims, d) == 0)
            result.push_back(shape[d]);
        else if (keep)
            result.emplace_back(1);
    }
    return result;
}

RuleTable reductionRules() {
    return {
        {"sum nansum prod", [](In op) -> Result { return reduced(op, summed(op)); }},
        {"mean nanmean", mean},
        {"amax amin prims.sum prims.prod prims.amax prims.amin prims.xor_sum",
         [](In op) -> Result { return reduced(op, op.self().dtype); }},
        {"argmax argmin count_nonzero", [](In op) -> Result { return reduced(op, DType::Int64); }},
        {"logsumexp special_logsumexp",
         [](In op) -> Result { return reduced(op, floating(op.self().dtype)); }},
        {"var std prims.var norm linalg_vector_norm linalg_norm linalg_matrix_norm frobenius_norm",
         [](In op) -> Result { return reduced(op, realOf(op.dtype(op.self().dtype))); }},
        {"var_mean std_mean",
         [](In op) -> Result {
             return Results{reduced(op, realOf(op.self().dtype)), reduced(op, op.self().dtype)};
         }},
        {"aminmax", [](In op) -> Result { return Results(2, reduced(op, op.self().dtype)); }},
        {"prims.prepare_softmax_online",
         [](In op) -> Result {
             const Tensor& self = op.self();
             return Results(2, fresh(self, replaced(self.shape, op.dim("dim", rank(self)), 1)));
         }},
        {"any all", truth},
        {"_is_any_true _is_all_true dist", [](In op) -> Result { return fresh(op.self(), {}); }},
        {"trace", [](In op) -> Result { return fresh(op.self(), {}, summed(op)); }},
        {"sum_to_size",
         [](In op) -> Result {
             return op.sizes(1) == op.self().shape && rank(op.self()) > 0
                        ? op.self()
                        : fresh(op.self(), op.sizes(1), summed(op));
         }},
        {"max min median nanmedian mode kthvalue", extreme},
        {"topk", topK},
        {"sort", [](In op) { return withIndices(freshLike(op.self())); }},
        {"argsort", [](In op) -> Result { return withDType(freshLike(op.self()), DType::Int64); }},
        {"cumsum cumprod", [](In op) { return scan(op, summed(op)); }},
        {"logcumsumexp", [](In op) { return scan(op, op.self().dtype); }},
        {"cummax cummin", [](In op) { return withIndices(fresh(op.self(), op.self().shape)); }},
        {"softmax log_softmax _softmax _log_softmax _safe_softmax special_softmax "
         "special_log_softmax softmin",
         softmax},
        {"_softmax_backward_data",
         [](In op) { return scan(op, op.dtype(op.self().dtype, "input_dtype")); }},
        {"_log_softmax_backward_data",
         [](In op) -> Result {
             return withDType(pointwise(op.self()), op.dtype(op.self().dtype, "input_dtype"));
         }},
        {"nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward cross_entropy_loss "
         "cross_entropy",
         negativeLogLikelihood},
        {"mse_loss_backward smooth_l1_loss_backward huber_loss_backward "
         "binary_cross_entropy_backward",
         [](In op) -> Result { return pointwise(op.tensor("self")); }},
        {"mse_loss l1_loss smooth_l1_loss huber_loss kl_div binary_cross_entropy "
         "binary_cross_entropy_with_logits soft_margin_loss",
         pointwiseLoss},
        {"_unique2 unique_dim unique_consecutive py.unique", unique},
        {"bincount",
         [](In op) -> Result {
             const Tensor* weights = op.tensorIf("weights");
             const DType weighted =
                 weights && weights->dtype == DType::Float32 ? DType::Float32 : DType::Float64;
             return fresh(op.self(), {op.unbacked()}, weights ? weighted : DType::Int64);
         }},
        {"histc", [](In op) -> Result { return fresh(op.self(), {op.size("bins")}); }},
        {"cdist _cdist_forward _euclidean_dist", distances},
        {"pdist _pdist_forward",
         [](In op) -> Result {
             const Sym& rows = sizeAt(op.self(), 0);
             return fresh(op.self(), {floorDiv(rows * (rows - 1), 2)});
         }},
        {"cosine_similarity", cosineSimilarity},
        {"nll_loss_backward nll_loss2d_backward",
         [](In op) -> Result { return fresh(op.tensor("self"), op.tensor("self").shape); }},
        {"pairwise_distance",
         [](In op) -> Result {
             const Sizes shape = broadcast(op.tensor(0).shape, op.tensor(1).shape);
             return fresh(op.self(),
                          reducedShape(shape, {wrap(-1, shape.size())}, op.flag("keepdim")),
                          floating(op.self().dtype));
         }},
        {"glu_backward",
         [](In op) -> Result {
             const Tensor gradient = fresh(op.tensor("self"), op.tensor("self").shape);
             return isContiguous(op.self()) ? gradient : withUnknownStrides(gradient);
         }},
    };
}

}  // namespace fxlens::meta
