#include <algorithm>
#include <cmath>

#include "core/ops/eval/kernels/Kernels.h"

namespace fxlens::eval {
namespace {

/// ATen numbers the reductions that Python names.
std::string_view reductionOf(In op) {
    static constexpr std::array<std::string_view, 3> names{"none", "mean", "sum"};
    return op["reduction"].asInteger() ? names.at(op.count("reduction")) : op.text("reduction");
}

Array total(const Array& array) { return sum(array, range(0, array.rank()))[0]; }

Array reduced(In op, const Array& losses, const Array& count) {
    if (op.has("size_average") || op.has("reduce")) op.decline();
    if (reductionOf(op) == "none") return losses;
    return reductionOf(op) == "mean" ? total(losses) / count : total(losses);
}

/// The weight of each score that a target picks, and 0 for the others.
Array pickedWeights(In op) {
    Array weights(op.shape("self"), 0);
    const std::size_t d = weights.rank() > 1 ? 1 : 0;
    const std::size_t classes = weights.shape.at(d), inner = rowMajor(weights.shape)[d];
    if (!meta::isIntegral(op.tensor("target").dtype) || op.scalar("label_smoothing") != 0)
        op.decline();
    const Array targets = op.array("target"), ofClass = expanded(op.array("weight", 1), {classes});
    for (std::size_t i = 0; i < targets.size(); ++i) {
        if (targets[i] == op.scalar("ignore_index")) continue;
        const std::size_t picked = checkedIndex(targets[i], classes);
        weights.values.at((i / inner * classes + picked) * inner + i % inner) = ofClass[picked];
    }
    return weights;
}

Outputs likelihood(In op) {
    Array scores = op.array("self");
    const Shape classes{scores.rank() > 1 ? 1U : 0U};
    if (op.name().starts_with("cross_entropy")) scores = scores - logSumExp(scores, classes);
    const Array weights = pickedWeights(op);
    const bool counts = reductionOf(op) != "none" || scores.rank() == 1;
    return {reduced(op, sum(where(weights, 0.0 - scores * weights, 0.0), classes), total(weights)),
            counts ? total(weights) : 0.0};
}

Outputs likelihoodBackward(In op) {
    const Array weights = pickedWeights(op);
    Array gradient = op.array(0);
    if (reductionOf(op) == "mean") gradient = gradient / op.array("total_weight");
    if (gradient.size() > 1) gradient.shape.insert(gradient.shape.begin() + 1, 1);
    return where(weights, 0.0 - gradient * weights, 0.0);
}

Outputs distance(In op) {
    const std::string_view name = op.name();
    const double knee = op.scalar(name == "huber_loss" ? "delta" : "beta");
    if (op.has("weight")) op.decline();
    const Array losses = map(op.array("self") - op.array("target"), [&](double x) {
        x = std::fabs(x);
        if (name == "mse_loss") return x * x;
        if (name == "l1_loss") return x;
        return (x < knee ? 0.5 * x * x / knee : x - 0.5 * knee) * (name == "huber_loss" ? knee : 1);
    });
    return reduced(op, losses, real(losses.size()));
}

Outputs entropyOfLogits(In op) {
    const Array logits = op.array("self"), target = op.array("target");
    const Array softplus = map(
        logits, [](double x) { return std::max(-x, 0.0) + std::log1p(std::exp(-std::fabs(x))); });
    const Array losses =
        ((1.0 - target) * logits + (1.0 + (op.array("pos_weight", 1) - 1.0) * target) * softplus) *
        op.array("weight", 1);
    return reduced(op, losses, real(losses.size()));
}

}  // namespace

KernelTable lossKernels() {
    return {
        {"nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward cross_entropy "
         "cross_entropy_loss",
         likelihood},
        {"nll_loss_backward nll_loss2d_backward", likelihoodBackward},
        {"mse_loss l1_loss smooth_l1_loss huber_loss", distance},
        {"mse_loss_backward",
         [](In op) -> Outputs {
             const Array errors = op.array("self") - op.array("target");
             return op.array(0) * errors *
                    (reductionOf(op) == "mean" ? 2 / real(errors.size()) : 2);
         }},
        {"binary_cross_entropy_with_logits", entropyOfLogits},
    };
}

}  // namespace fxlens::eval
