#include "core/base/Strings.h"
#include "core/ops/eval/kernels/Kernels.h"

namespace fxlens::eval {
namespace {

struct Statistics {
    Array mean, variance;
};

Statistics statisticsOf(const Array& input, const Shape& dims) {
    const Array middle = mean(input, dims), deviations = input - middle;
    return {middle, mean(deviations * deviations, dims)};
}

Shape normalizedDims(In op, const Array& input) {
    return range(input.rank() - op.sizes("normalized_shape").size(), input.rank());
}

/// All but the channels.
Shape batchDims(const Array& input) {
    Shape dims = range(2, input.rank());
    dims.insert(dims.begin(), 0);
    return dims;
}

Array ofChannels(In op, const char* name, const Array& input, double defaultValue = 0) {
    return op.has(name) ? reshaped(op.array(name), coordinates(input.shape, 1).shape)
                        : defaultValue;
}

/// The gradient of (x - mean) * rstd, from that of its result `unit`.
Array throughNormalization(const Array& gradient, const Array& unit, const Array& rstd,
                           const Shape& dims) {
    return (gradient - mean(gradient, dims) - unit * mean(gradient * unit, dims)) * rstd;
}

Outputs layerNorm(In op) {
    const Array input = op.array(0);
    const auto [middle, variance] = statisticsOf(input, normalizedDims(op, input));
    const Array rstd = 1.0 / sqrt(variance + op.scalar("eps"));
    return {(input - middle) * rstd * op.array("weight", 1) + op.array("bias", 0), middle, rstd};
}

Outputs layerNormBackward(In op) {
    const Array gradient = op.array(0), input = op.array("input"), rstd = op.array("rstd");
    const Array unit = (input - op.array("mean", 0)) * rstd;
    const Array scaled = gradient * op.array("weight", 1);
    const Shape dims = normalizedDims(op, input), rows = range(0, dims.at(0));
    return {op.has("mean") ? throughNormalization(scaled, unit, rstd, dims)
                           : (scaled - unit * mean(scaled * unit, dims)) * rstd,
            sum(gradient * unit, rows), sum(gradient, rows)};
}

Outputs rmsNorm(In op) {
    const Array input = op.array(0);
    const double eps = op.scalar("eps", epsilonOf(meta::accumulated(op.self().dtype)));
    const Array rstd = 1.0 / sqrt(mean(input * input, normalizedDims(op, input)) + eps);
    return {input * rstd * op.array("weight", 1), rstd};
}

Outputs batchNorm(In op) {
    const Array input = op.array(0);
    const std::string_view name = op.name();
    const bool training = op.flag("training") || contains(name, "with_update");
    Statistics running{ofChannels(op, "running_mean", input), ofChannels(op, "running_var", input)};
    const Statistics used = training ? statisticsOf(input, batchDims(input)) : running;
    const Array rstd = 1.0 / sqrt(used.variance + op.scalar("eps"));
    Outputs outputs{(input - used.mean) * rstd * ofChannels(op, "weight", input, 1) +
                        ofChannels(op, "bias", input),
                    used.mean, rstd};
    if (training) {
        const double momentum = op.scalar("momentum");
        const double count = real(input.size()) / real(input.shape[1]);
        running = {
            running.mean * (1 - momentum) + used.mean * momentum,
            running.variance * (1 - momentum) + used.variance * (momentum * count / (count - 1))};
    }
    if (name.ends_with("functional")) {
        if (name.starts_with("_batch_norm")) outputs.arrays.emplace_back();
        outputs.arrays.insert(outputs.arrays.end(), {running.mean, running.variance});
    } else if (training && op.has("running_mean")) {
        op.store("running_mean", running.mean);
        op.store("running_var", running.variance);
    }
    return outputs;
}

Outputs batchNormBackward(In op) {
    const Array gradient = op.array(0), input = op.array("input");
    const bool training = op.flag("train");
    const Array rstd = training
                           ? ofChannels(op, "save_invstd", input)
                           : 1.0 / sqrt(ofChannels(op, "running_var", input) + op.scalar("eps"));
    const Array unit =
        (input - ofChannels(op, training ? "save_mean" : "running_mean", input)) * rstd;
    const Array scaled = gradient * ofChannels(op, "weight", input, 1);
    const Shape dims = batchDims(input);
    return {training ? throughNormalization(scaled, unit, rstd, dims) : scaled * rstd,
            sum(gradient * unit, dims), sum(gradient, dims)};
}

/// [batch, group, the rest]
Array inGroups(In op, const Array& array) {
    const std::size_t batch = array.shape.at(0);
    const std::size_t groups = op.has("group")        ? op.count("group")
                               : op.has("num_groups") ? op.count("num_groups")
                                                      : array.shape.at(1);
    return reshaped(array, {batch, groups, array.size() == 0 ? 0 : array.size() / batch / groups});
}

Outputs groupNorm(In op) {
    if (op.has("running_mean")) op.decline();
    const Array input = op.array(0), grouped = inGroups(op, input);
    const auto [middle, variance] = statisticsOf(grouped, {2});
    const Array rstd = 1.0 / sqrt(variance + op.scalar("eps"));
    return {reshaped((grouped - middle) * rstd, input.shape) * ofChannels(op, "weight", input, 1) +
                ofChannels(op, "bias", input),
            middle, rstd};
}

Outputs groupNormBackward(In op) {
    const Array gradient = op.array(0), input = op.array("input");
    const Array rstd = inGroups(op, op.array("rstd"));
    const Array unit = (inGroups(op, input) - inGroups(op, op.array("mean"))) * rstd;
    const Array scaled = inGroups(op, gradient * ofChannels(op, "weight", input, 1));
    return {throughNormalization(scaled, unit, rstd, {2}),
            sum(gradient * reshaped(unit, input.shape), batchDims(input)),
            sum(gradient, batchDims(input))};
}

}  // namespace

KernelTable normalizationKernels() {
    return {
        {"layer_norm native_layer_norm", layerNorm},
        {"native_layer_norm_backward _fused_rms_norm_backward", layerNormBackward},
        {"rms_norm _fused_rms_norm", rmsNorm},
        {"batch_norm native_batch_norm _native_batch_norm_legit "
         "_native_batch_norm_legit_no_training "
         "_native_batch_norm_legit_functional _batch_norm_no_update _batch_norm_with_update "
         "_batch_norm_with_update_functional",
         batchNorm},
        {"native_batch_norm_backward", batchNormBackward},
        {"group_norm native_group_norm instance_norm", groupNorm},
        {"native_group_norm_backward", groupNormBackward},
    };
}

}  // namespace fxlens::eval
