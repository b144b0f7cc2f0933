#include "core/eval/verifier/Inputs.h"

#include <array>
#include <cmath>

#include "core/meta/Tensors.h"

namespace fxlens::eval {
namespace {

/// Few, so that a sum or a product does not carry them into every element of its result.
void sprinkle(Array& values, Draws& draws, double special) {
    if (values.size() == 0) return;
    const std::size_t count =
        values.size() < 4 && draws.uniform({})[0] < 0.5 ? 0 : 1 + values.size() / 256;
    for (const double place : draws.uniform({count}).values) {
        double& value = values[static_cast<std::size_t>(place * real(values.size()))];
        value = std::isnan(special) ? special : std::copysign(special, value);
    }
}

Array drawFloats(const Shape& shape, Floats floats, Draws& draws) {
    Array values = draws.normal(shape);
    switch (floats) {
        case Floats::Ordinary: break;
        case Floats::Positive: return map(values, [](double x) { return 0.05 + std::fabs(x) / 4; });
        case Floats::WithNaN: sprinkle(values, draws, kNaN); break;
        case Floats::WithInfinity: sprinkle(values, draws, kInfinity); break;
        case Floats::Large: return values * 100.0;
        case Floats::Whole:
            return map(values, [](double x) { return std::round(2 * x) / 2 + 0.0; });
        case Floats::Zero: return 0;
    }
    return values;
}

}  // namespace

std::string_view clauseFor(Floats floats) {
    static constexpr std::array<std::string_view, 7> clauses{
        "on ordinary inputs",         "on positive inputs",   "where an input is NaN",
        "where an input is infinite", "on inputs around 100", "on inputs with zeros and ties",
        "on inputs that are all zero"};
    return clauses.at(indexOf(floats));
}

std::span<const IntegerRange> integerRanges() {
    static constexpr auto ranges =
        std::to_array<IntegerRange>({{-20, 20}, {0, 15}, {1, 7}, {0, 3}, {0, 1}, {1, 1}, {0, 0}});
    return ranges;
}

Datum::List drawInputs(const Program& program, Floats floats, IntegerRange integers,
                       std::uint64_t seed, double exactUpTo) {
    Draws draws(~seed);
    Datum::List inputs;
    for (const Node& node : program.nodes) {
        if (node.call.op != Op::Placeholder) continue;
        const Tensor tensor(*node.stated.tensor());
        const Tensor storage = tensor.wholeStorage();
        const DType dtype = storage.dtype();
        const IntegerRange whole = dtype == DType::Bool      ? IntegerRange{0, 1}
                                   : meta::isIntegral(dtype) ? integers
                                                             : IntegerRange{0, 255};
        storage.write(epsilonOf(dtype) > 0 || dtype == DType::Float8E8M0FnU
                          ? drawFloats(storage.shape(), floats, draws)
                          : map(draws.uniform(storage.shape()),
                                [&](double u) {
                                    return whole.least +
                                           std::floor(u * (whole.most - whole.least + 1));
                                }),
                      exactUpTo);
        inputs.emplace_back(tensor);
    }
    return inputs;
}

}  // namespace fxlens::eval
