#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/Strings.h"
#include "core/ops/eval/kernels/Kernels.h"

namespace fxlens::eval {
namespace {

/// Naming none means all.
Shape reducedDims(In op) {
    const std::size_t rank = op.self().shape.size();
    const Shape dims = op.dims(op.has("dims") ? "dims" : "dim", rank);
    return dims.empty() ? range(0, rank) : dims;
}

/// A `dtype` argument casts the operand first.
Array castOperand(In op) {
    const DType dtype = op.dtype(op.self().dtype);
    if (meta::promote(dtype, op.self().dtype) == dtype) return op.array(0);
    return map(op.array(0), [&](double x) { return roundTo(dtype, x); });
}

/// Sorting puts NaN last.
bool isLess(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

Outputs extreme(In op) {
    if (op.has("other")) return byFormula(op);
    const double sign = op.name().ends_with("min") ? -1 : 1;
    const Array keys = op.array(0) * sign;
    const Array places = reduce(keys, reducedDims(op), [](Line line) {
        return static_cast<double>(std::ranges::max_element(line, isLess) - line.begin());
    });
    if (op.name().starts_with("arg")) return places;
    return {largest(keys, reducedDims(op)) * sign, places};
}

Outputs truth(In op) {
    const Array self = op.array(0);
    if (op["dim"].isSequence() && op["dim"].items().empty())
        return map(self, [](double x) { return x != 0; });
    return reduce(self, reducedDims(op), [&](Line line) {
        const auto zeros = static_cast<std::size_t>(std::ranges::count(line, 0.0));
        if (op.name() == "count_nonzero") return real(line.size() - zeros);
        return real(contains(op.name(), "any") ? zeros < line.size() : zeros == 0);
    });
}

Outputs variance(In op) {
    const Array self = op.array(0);
    const Shape dims = reducedDims(op);
    const Array middle = mean(self, dims), deviations = self - middle;
    const double correction = op.scalar("correction", op.scalar("unbiased", 1));
    const Array spread = sum(deviations * deviations, dims) /
                         std::fmax(real(self.size()) / real(middle.size()) - correction, 0);
    return {op.name().starts_with("std") ? sqrt(spread) : spread, middle};
}

Array normOf(const Array& array, const Shape& dims, double order) {
    const Array sizes = map(array, [](double x) { return std::fabs(x); });
    if (std::isinf(order))
        return order > 0 ? largest(sizes, dims) : 0.0 - largest(0.0 - sizes, dims);
    if (order == 0) return sum(map(sizes, [](double x) { return x != 0; }), dims);
    return map(sum(map(sizes, [&](double x) { return std::pow(x, order); }), dims),
               [&](double x) { return std::pow(x, 1 / order); });
}

Outputs norm(In op) {
    const char* order = op.has("ord") ? "ord" : "p";
    return normOf(op.array(0), reducedDims(op), op.text(order) == "fro" ? 2 : op.scalar(order, 2));
}

Outputs sorted(In op) {
    const Array self = op.array(0);
    const std::size_t d = op.axis();
    const bool top = op.name() == "topk", descending = op.flag(top ? "largest" : "descending");
    const auto arranged = [&](bool indices) {
        const std::size_t length = top ? op.count("k") : self.rank() > 0 ? self.shape[d] : 1;
        return alongLines(self, d, length, [&](Line from, std::span<double> to) {
            Shape order = range(0, from.size());
            std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
                return descending ? isLess(from[b], from[a]) : isLess(from[a], from[b]);
            });
            for (std::size_t i = 0; i < to.size(); ++i)
                to[i] = indices ? real(order[i]) : from[order[i]];
        });
    };
    if (op.name() == "argsort") return arranged(true);
    return {arranged(false), arranged(true)};
}

Outputs running(In op) {
    const Array self = castOperand(op);
    const std::size_t d = op.axis();
    const bool adds = op.name() == "cumsum";
    return alongLines(
        self, d, self.rank() > 0 ? self.shape[d] : 1, [&](Line from, std::span<double> to) {
            std::partial_sum(from.begin(), from.end(), to.begin(),
                             [&](double a, double b) { return adds ? a + b : a * b; });
        });
}

Outputs runningExtreme(In op) {
    const Array self = op.array(0);
    const std::size_t d = op.axis();
    const double sign = op.name() == "cummin" ? -1 : 1;
    const auto scanned = [&](bool indices) {
        return alongLines(self, d, self.rank() > 0 ? self.shape[d] : 1,
                          [&](Line from, std::span<double> to) {
                              for (std::size_t i = 0, best = 0; i < to.size(); ++i) {
                                  if (!isLess(sign * from[i], sign * from[best])) best = i;
                                  to[i] = indices ? real(best) : from[best];
                              }
                          });
    };
    return {scanned(false), scanned(true)};
}

Outputs withoutNaN(In op) {
    const Array self = castOperand(op), known = map(self, [](double x) { return !std::isnan(x); });
    const Array total = sum(where(known, self, 0.0), reducedDims(op));
    return op.name() == "nansum" ? total : total / sum(known, reducedDims(op));
}

Outputs cosineSimilarity(In op) {
    const Shape shape = broadcast(op.shape(0), op.shape(1)), dims{op.dim("dim", shape.size())};
    const double least = op.scalar("eps");
    const auto unit = [&](int operand) {
        const Array array = expanded(op.array(operand), shape);
        return array / map(normOf(array, dims, 2), [&](double x) { return std::max(x, least); });
    };
    return sum(unit(0) * unit(1), dims);
}

Outputs normalized(In op) {
    const Array self = castOperand(op);
    const std::size_t d = op.axis();
    const Array top = largest(self, {d}), shifted = self - top;
    if (contains(op.name(), "log")) return shifted - log(sum(exp(shifted), {d}));
    if (op.name() != "_safe_softmax") return softmax(self, d);
    return where(map(top, [](double x) { return x == -kInfinity; }), 0.0, softmax(self, d));
}

Outputs softmaxBackward(In op) {
    const Array gradient = op.array(0), output = op.array(1);
    const Shape dims{op.axis()};
    if (contains(op.name(), "log")) return gradient - exp(output) * sum(gradient, dims);
    return output * (gradient - sum(gradient * output, dims));
}

}  // namespace

KernelTable reductionKernels() {
    return {
        {"sum", [](In op) -> Outputs { return sum(castOperand(op), reducedDims(op)); }},
        {"mean", [](In op) -> Outputs { return mean(castOperand(op), reducedDims(op)); }},
        {"sum_to_size", [](In op) -> Outputs { return summedTo(op.array(0), op.resultShape()); }},
        {"prod",
         [](In op) -> Outputs {
             return reduce(castOperand(op), reducedDims(op), [](Line line) {
                 return std::accumulate(line.begin(), line.end(), 1.0, std::multiplies());
             });
         }},
        {"amax amin max min argmax argmin", extreme},
        {"aminmax",
         [](In op) -> Outputs {
             const Shape dims = reducedDims(op);
             return {0.0 - largest(0.0 - op.array(0), dims), largest(op.array(0), dims)};
         }},
        {"any all _is_any_true _is_all_true count_nonzero", truth},
        {"var std var_mean std_mean", variance},
        {"norm linalg_vector_norm", norm},
        {"normalize",
         [](In op) -> Outputs {
             const double least = op.scalar("eps");
             return op.array(0) / map(normOf(op.array(0), reducedDims(op), op.scalar("p")),
                                      [&](double x) { return std::max(x, least); });
         }},
        {"logsumexp", [](In op) -> Outputs { return logSumExp(op.array(0), reducedDims(op)); }},
        {"prepare_softmax_online",
         [](In op) -> Outputs {
             const Array top = largest(op.array(0), {op.axis()});
             return {top, sum(exp(op.array(0) - top), {op.axis()})};
         }},
        {"sort argsort topk", sorted},
        {"cumsum cumprod", running},
        {"cummax cummin", runningExtreme},
        {"nansum nanmean", withoutNaN},
        {"cosine_similarity", cosineSimilarity},
        {"softmax log_softmax _softmax _log_softmax _safe_softmax", normalized},
        {"_softmax_backward_data _log_softmax_backward_data", softmaxBackward},
    };
}

}  // namespace fxlens::eval
