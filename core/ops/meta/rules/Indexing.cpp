#include <algorithm>

#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

bool isMask(const Tensor& index) {
    return index.dtype == DType::Bool || index.dtype == DType::UInt8;
}

void requireIndices(const Tensor& index) {
    require(index.dtype == DType::Int64 || index.dtype == DType::Int32 || product(index.shape) == 0,
            "indices must be int64 or int32, not {}", index.dtype);
}

Result gather(In op) {
    const Tensor &self = op.self(), &index = op.tensor("index");
    op.dim("dim", rank(self));
    requireIndices(index);
    require(std::max<std::size_t>(rank(self), 1) == std::max<std::size_t>(rank(index), 1) ||
                product(index.shape) == 0,
            "the indices {} and the tensor {} differ in rank", index.shape, self.shape);
    return fresh(self, op.name() == "gather" ? index.shape : self.shape);
}

Result indexSelect(In op) {
    const Tensor &self = op.self(), &index = op.tensor("index");
    requireIndices(index);
    requireRank(index, 0, 1);
    return fresh(self, replaced(self.shape, op.dim("dim", rank(self)), product(index.shape)));
}

Result embedding(In op) {
    const Tensor &weight = op.tensor("weight"),
                 &indices = op.tensor(op.has("indices") ? "indices" : "input");
    requireRank(weight, 2, 2);
    requireIndices(indices);
    return fresh(weight, indices.shape + Sizes{weight.shape[1]});
}

Result embeddingBag(In op) {
    const Tensor &weight = op.tensor("weight"), &offsets = op.tensor("offsets");
    const Sym bags = sizeAt(offsets, 0) - (op.flag("include_last_offset") ? 1 : 0);
    const Tensor output = fresh(weight, {bags, sizeAt(weight, 1)});
    requireRank(weight, 2, 2);
    const std::int64_t mode = op.integer("mode");  // sum, mean, max
    const bool onCpu = offsets.device == Name("cpu");
    const Tensor* scales = op.tensorIf("per_sample_weights");
    const bool fast = onCpu && mode == 0 &&
                      (weight.dtype == DType::Float32 || weight.dtype == DType::Float16) &&
                      is(strides(weight).at(1), 1) && op.size("padding_idx", -1).constant() < 0 &&
                      (!scales || strides(*scales) == Sizes{1});
    const bool perBag = onCpu && op.name() == "_embedding_bag";
    return Results{output, fresh(offsets, {fast ? 0 : sizeAt(op.tensor("indices"), 0)}),
                   fresh(offsets, perBag ? Sizes{bags} : offsets.shape),
                   fresh(offsets, mode == 2 ? output.shape : Sizes{onCpu ? bags : 0})};
}

Result nonzero(In op) {
    const Sym count = op.unbacked();
    const auto columns = static_cast<std::int64_t>(rank(op.self()));
    if (op.flag("as_tuple") || op.name() == "nonzero_numpy")
        return Results(std::max<std::size_t>(rank(op.self()), 1),
                       withStrides(fresh(op.self(), {count}, DType::Int64), {1}));
    return withStrides(fresh(op.self(), {count, columns}, DType::Int64), {1, count});
}

Result takeAlong(In op) {
    const Tensor &self = op.self(), &indices = op.tensor("indices");
    if (!op.has("dim")) return fresh(self, {product(indices.shape)});
    const std::size_t d = op.dim("dim", rank(self));
    return fresh(self, broadcast(replaced(self.shape, d, 1), indices.shape));
}

Result positions(In op) {
    const Tensor* values = op.tensorIf("self");
    const Tensor& sorted = op.tensor(op.has("boundaries") ? "boundaries" : "sorted_sequence");
    return fresh(sorted, values ? values->shape : Sizes(),
                 op.flag("out_int32") ? DType::Int32 : DType::Int64);
}

}  // namespace

Tensor indexed(In op, const Tensor& tensor, const std::vector<const Tensor*>& indices) {
    Sizes picked;
    Dims dims;
    std::size_t next = 0;
    for (const Tensor* index : indices) {
        const std::size_t count = index && isMask(*index) ? rank(*index) : 1;
        require(next + count <= rank(tensor), "too many indices for {}", tensor.shape);
        for (std::size_t i = 0; index && i < count; ++i) dims.push_back(next + i);
        if (index && isMask(*index)) {
            require(mayEqual(index->shape, slice(tensor.shape, next, next + count)),
                    "the mask {} does not fit {}", index->shape, tensor.shape);
            picked = broadcast(picked, {op.unbacked()});
        } else if (index) {
            requireIndices(*index);
            picked = broadcast(picked, index->shape);
        }
        next += count;
    }
    if (dims.empty()) throw Underivable();
    // Indices that are not next to each other put their dimensions first.
    const std::size_t at = dims.back() - dims.front() + 1 == dims.size() ? dims.front() : 0;
    Sizes shape, stride;
    for (std::size_t d = 0; d < rank(tensor); ++d) {
        if (d == at) {
            shape = shape + picked;
            stride.resize(shape.size(), 0);
        }
        if (std::ranges::count(dims, d) > 0) continue;
        shape.push_back(tensor.shape[d]);
        stride.push_back(strides(tensor)[d]);
    }
    const Tensor source = withStrides(fresh(tensor, shape), stride);
    return withStrides(source, stridesInOrder(shape, dimensionOrder(source)));
}

RuleTable indexingRules() {
    return {
        {"index _unsafe_index",
         [](In op) -> Result { return indexed(op, op.self(), op.optionalTensors("indices")); }},
        {"_unsafe_masked_index",
         [](In op) -> Result {
             return fresh(op.self(), indexed(op, op.self(), op.optionalTensors("indices")).shape);
         }},
        {"index_put _unsafe_index_put _index_put_impl _unsafe_masked_index_put_accumulate put",
         likeSelf},
        {"index_add index_copy index_reduce", contiguousLikeSelf},
        {"gather scatter scatter_add scatter_reduce", gather},
        {"index_select", indexSelect},
        {"take", [](In op) -> Result { return fresh(op.self(), op.tensor("index").shape); }},
        {"take_along_dim", takeAlong},
        {"embedding", embedding},
        {"embedding_dense_backward _embedding_bag_backward embedding_backward",
         [](In op) -> Result {
             return fresh(op.self(), {op.size("num_weights"), sizeAt(op.self(), -1)});
         }},
        {"_embedding_bag _embedding_bag_forward_only", embeddingBag},
        {"nonzero nonzero_numpy argwhere", nonzero},
        {"nonzero_static",
         [](In op) -> Result {
             return fresh(op.self(), {op.size("size"), static_cast<std::int64_t>(rank(op.self()))},
                          DType::Int64);
         }},
        {"masked_select", [](In op) -> Result { return fresh(op.self(), {op.unbacked()}); }},
        {"one_hot",
         [](In op) -> Result {
             const Sym classes = op.size("num_classes");
             return fresh(op.self(),
                          op.self().shape + Sizes{is(classes, -1) ? op.unbacked() : classes},
                          DType::Int64);
         }},
        {"bucketize searchsorted", positions},
        {"isin", [](In op) -> Result { return fresh(op.self(), op.self().shape, DType::Bool); }},
        {"index_fill",
         [](In op) -> Result {
             return isDense(op.self()) ? freshLike(op.self()) : fresh(op.self(), op.self().shape);
         }},
        {"masked_scatter",
         [](In op) -> Result {
             return fresh(op.self(), broadcast(op.self().shape, op.tensor("mask").shape));
         }},
        {"masked_scatter_backward",
         [](In op) -> Result { return fresh(op.self(), op.sizes("sizes")); }},

        {"py.embedding_bag",
         [](In op) -> Result {
             const Tensor* offsets = op.tensorIf("offsets");
             const Sym bags = offsets
                                  ? sizeAt(*offsets, 0) - (op.flag("include_last_offset") ? 1 : 0)
                                  : sizeAt(op.self(), 0);
             return fresh(op.tensor("weight"), {bags, sizeAt(op.tensor("weight"), 1)});
         }},
    };
}

}  // namespace fxlens::meta
