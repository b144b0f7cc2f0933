#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

bool isOnCpu(const Tensor& tensor) { return tensor.device == Name("cpu"); }

/// The dtype of saved statistics: GPUs keep them wider than the input.
DType statisticsType(const Tensor& input) {
    return isOnCpu(input) ? input.dtype : accumulated(input.dtype);
}

/// The shape of the statistics of a layer or RMS norm.
Sizes rowsOf(In op) {
    const Sizes& shape = op.self().shape;
    const Sizes normalized = op.sizes("normalized_shape");
    const Sizes rows = leading(shape, normalized.size());
    require(mayEqual(rows + normalized, shape), "{} does not end with {}", shape, normalized);
    for (const char* name : {"weight", "bias"})
        if (const Tensor* parameter = op.tensorIf(name))
            require(mayEqual(parameter->shape, normalized),
                    "a parameter of shape {} does not fit {}", parameter->shape, normalized);
    return rows + Sizes(normalized.size(), 1);
}

Result layerNorm(In op) {
    const Tensor& input = op.self();
    const Tensor statistics = fresh(input, rowsOf(op), statisticsType(input));
    const Tensor output = fresh(input, input.shape);
    return op.name() == "layer_norm" ? Result(output) : Results{output, statistics, statistics};
}

Result rmsNorm(In op) {
    const Tensor& input = op.self();
    const Tensor statistics = fresh(input, rowsOf(op), accumulated(input.dtype));
    if (op.name() == "rms_norm") return freshInFormatOf(input, input.shape);
    return Results{freshInFormatOf(input, input.shape), statistics};
}

const Sym& channelsOf(In op, const Tensor& input) {
    requireRank(input, 2);
    for (const char* name : {"weight", "bias", "running_mean", "running_var"})
        if (const Tensor* parameter = op.tensorIf(name))
            require(mayEqual(product(parameter->shape), input.shape[1]),
                    "a parameter of shape {} does not fit {} channels", parameter->shape,
                    input.shape[1]);
    return input.shape[1];
}

Result batchNorm(In op) {
    const Tensor& input = op.self();
    if (is(product(input.shape), 0)) throw Underivable();
    const Sym channels = channelsOf(op, input);
    const std::string_view name = op.name();
    Tensor output = pointwise(input);
    if (name == "batch_norm") return output;
    const bool training = op.flag("training") || name.starts_with("_batch_norm_with_update");
    const Tensor saved =
        fresh(input, {training || !isOnCpu(input) ? channels : 0}, statisticsType(input));
    Results results{output, saved, saved};
    if (name.starts_with("_batch_norm") || name == "cudnn_batch_norm")
        results.emplace_back(fresh(input, {0}, DType::UInt8));
    if (name.ends_with("functional"))
        for (const char* running : {"running_mean", "running_var"})
            results.emplace_back(freshLike(op.tensor(running)));
    return results;
}

Result groupNorm(In op) {
    const Tensor& input = op.self();
    const Sym channels = channelsOf(op, input);
    const Sym groups = op.size(op.has("group") ? "group" : "num_groups");
    require(mayEqual(floorDiv(channels, groups) * groups, channels),
            "{} channels do not form {} groups", channels, groups);
    Tensor output = fresh(input, input.shape);
    if (op.name() == "group_norm") return output;
    const Tensor statistics = fresh(input, {input.shape[0], groups});
    return Results{output, statistics, statistics};
}

Result normBackward(In op) {
    const Tensor& input = op.tensor("input");
    const Tensor* weight = op.tensorIf("weight");
    const Sizes shape =
        op.has("normalized_shape") ? op.sizes("normalized_shape") : Sizes{sizeAt(input, 1)};
    const Tensor ofParameter = fresh(input, shape, weight ? weight->dtype : input.dtype);
    const Tensor ofInput = pointwise(std::array{&op.self(), &input}, input.dtype);
    return masked(op, {ofInput, ofParameter, ofParameter});
}

Result weightNorm(In op) {
    Tensor output = pointwise(op.self());
    if (op.name() == "_weight_norm") return output;
    return Results{output, fresh(output, op.tensor(1).shape, accumulated(output.dtype))};
}

}  // namespace

Results masked(In op, Results gradients) {
    const auto mask = op.integers("output_mask");
    gradients.resize(mask.size());
    for (std::size_t i = 0; i < mask.size(); ++i)
        if (mask[i] == 0) gradients[i].reset();
    return gradients;
}

RuleTable normalizationRules() {
    return {
        {"layer_norm native_layer_norm", layerNorm},
        {"rms_norm _fused_rms_norm", rmsNorm},
        {"batch_norm native_batch_norm cudnn_batch_norm _native_batch_norm_legit "
         "_native_batch_norm_legit_no_training _native_batch_norm_legit_functional "
         "_batch_norm_no_update _batch_norm_with_update _batch_norm_with_update_functional",
         batchNorm},
        {"group_norm native_group_norm", groupNorm},
        {"instance_norm", contiguousLikeSelf},
        {"native_layer_norm_backward native_batch_norm_backward batch_norm_backward "
         "native_group_norm_backward _fused_rms_norm_backward",
         normBackward},
        {"_weight_norm _weight_norm_interface", weightNorm},
        {"py.normalize", [](In op) -> Result { return pointwise(op.self()); }},
        {"_weight_norm_interface_backward",
         [](In op) -> Result {
             return Results{fresh(op.tensor(1), op.tensor(1).shape),
                            fresh(op.tensor(2), op.tensor(2).shape)};
         }},
    };
}

}  // namespace fxlens::meta
