#include <cmath>

#include "core/ops/eval/kernels/Kernels.h"

namespace fxlens::eval {
namespace {

Outputs literal(In op) {
    if (op.tensorIf("data")) return op.array("data");
    const std::vector<Argument> items = leavesOf(std::vector{op["data"]});
    Array array({items.size()}, 0);
    for (std::size_t i = 0; i < items.size(); ++i) {
        if (!items[i].asNumber()) op.decline();
        array[i] = *items[i].asNumber();
    }
    return array;
}

Outputs linspace(In op) {
    const Array steps = counting(op.resultShape());
    const double start = op.scalar("start"), gaps = std::fmax(real(steps.size()) - 1, 1);
    if (meta::isIntegral(op.resultMeta().dtype)) op.decline();
    return start + steps * ((op.scalar("end") - start) / gaps);
}

Outputs uniform(In op) {
    const double from = op.scalar("from"), to = op.scalar("to", 1);
    if (op.has("low")) op.decline();
    return from + op.draws().uniform(op.resultShape()) * (to - from);
}

Outputs normal(In op) {
    return op.array("mean", 0) + op.draws().normal(op.resultShape()) * op.array("std", 1);
}

Outputs randomIntegers(In op) {
    const double low = op.scalar("low"), span = op.scalar("high") - low;
    return map(op.draws().uniform(op.resultShape()),
               [&](double u) { return low + std::floor(u * span); });
}

Outputs permutation(In op) {
    Array order = counting(op.resultShape());
    const Array picks = op.draws().uniform(order.shape);
    for (std::size_t i = 0; i < order.size(); ++i)
        std::swap(order[i], order[static_cast<std::size_t>(picks[i] * real(i + 1))]);
    return order;
}

Outputs dropout(In op) {
    const Array self = op.array(0);
    const bool native = op.name() == "native_dropout";
    const double p = op.scalar("p");
    if (!op.flag("train") && !op.flag("training") && (!native || op.has("train")))
        return {self, 1.0};
    const Array kept = keptBy(op, self.shape, p);
    return {self * kept * (p < 1 ? 1 / (1 - p) : 0), kept};
}

}  // namespace

Array keptBy(In op, const Shape& shape, double probability) {
    if (probability == 0) return 1;
    // The same test as in PyTorch's decomposition, so that the two can be compared.
    return map(op.draws().uniform(shape), [&](double u) { return u > probability; });
}

KernelTable factoryKernels() {
    return {
        {"zeros zeros_like new_zeros zero _efficientzerotensor inductor_seed inductor_seeds "
         "inductor_lookup_seed",
         [](In) -> Outputs { return Array(0); }},
        {"ones ones_like new_ones", [](In) -> Outputs { return Array(1); }},
        // Not a likely value, so that reading what was never written shows.
        {"empty empty_like empty_strided empty_permuted new_empty new_empty_strided",
         [](In) -> Outputs { return Array(-77); }},
        {"full full_like new_full", [](In op) -> Outputs { return op.array("fill_value"); }},
        {"scalar_tensor", [](In op) -> Outputs { return op.array(0); }},
        {"fill", [](In op) -> Outputs { return op.array(1); }},
        {"tensor as_tensor new_tensor", literal},
        {"arange iota",
         [](In op) -> Outputs {
             const double start = op.scalar("start");
             if (meta::isIntegral(op.resultMeta().dtype) && start != std::trunc(start))
                 op.decline();
             return start + counting(op.resultShape()) * op.scalar("step", 1);
         }},
        {"linspace", linspace},
        {"eye",
         [](In op) -> Outputs {
             const Shape shape = op.resultShape();
             return zip(coordinates(shape, 0), coordinates(shape, 1), std::equal_to());
         }},
        {"rand rand_like uniform", uniform},
        {"randn randn_like normal normal_functional", normal},
        {"inductor_random",
         [](In op) { return op.text("mode") == "rand" ? uniform(op) : normal(op); }},
        {"randint randint_like inductor_randint", randomIntegers},
        {"randperm", permutation},
        {"bernoulli",
         [](In op) -> Outputs {
             return zip(op.draws().uniform(op.resultShape()),
                        op.has("p") ? op.array("p") : op.array(0), std::less());
         }},
        {"dropout native_dropout", dropout},
    };
}

}  // namespace fxlens::eval
