#include "core/verify/Inputs.h"

#include <array>
#include <cmath>

#include "core/ops/Operator.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"

namespace fxlens::eval {
namespace {

/// Few, so that a sum or a product does not carry them into every element of its result.
void sprinkle(Array& values, Rng& draws, double special) {
    if (values.size() == 0) return;
    const std::size_t count =
        values.size() < 4 && draws.uniform({})[0] < 0.5 ? 0 : 1 + values.size() / 256;
    for (const double place : draws.uniform({count}).values) {
        double& value = values[static_cast<std::size_t>(place * real(values.size()))];
        value = std::isnan(special) ? special : std::copysign(special, value);
    }
}

bool hasWideRange(DType dtype) { return epsilonOf(dtype) > 0 && largestOf(dtype) > 1e30; }

Array drawFloats(const Shape& shape, DType dtype, Scenario scenario, Rng& draws) {
    Array values = draws.normal(shape);
    switch (scenario) {
        case Scenario::Ordinary:
        case Scenario::AtThresholds:
        case Scenario::LargeIntegers:
        case Scenario::HugeIntegers: break;
        case Scenario::Tiny: return values * (hasWideRange(dtype) ? 1e-4 : 1.0);
        case Scenario::Huge: return values * (hasWideRange(dtype) ? 1e6 : 1.0);
        case Scenario::Positive:
            return map(values, [](double x) { return 0.05 + std::fabs(x) / 4; });
        case Scenario::WithNaN: sprinkle(values, draws, kNaN); break;
        case Scenario::WithInfinity: sprinkle(values, draws, kInfinity); break;
        case Scenario::Large: return values * 100.0;
        case Scenario::Whole:
            return map(values, [](double x) { return std::round(2 * x) / 2 + 0.0; });
        case Scenario::Zero: return 0;
    }
    return values;
}

Array drawIntegers(const Shape& shape, IntegerRange range, Rng& draws) {
    return map(draws.uniform(shape), [&](double u) {
        return range.least + std::floor(u * (range.most - range.least + 1));
    });
}

/// The numbers that either side compares with, such as a padding token. A draw would not hit them.
std::vector<double> thresholdsIn(const SizedRegion& region) {
    std::vector<double> thresholds;
    for (const Program* program : {&region.before, &region.after})
        for (const Node& node : program->nodes)
            if (const TensorMeta* result = node.stated.tensor();
                result && result->dtype == DType::Bool && familyOf(node.call) == Family::Pointwise)
                for (const Argument& argument : node.call.args)
                    if (const double number = argument.asNumber().value_or(0);
                        number != 0 && std::fabs(number) < 1e15)
                        thresholds.push_back(number);
    return thresholds;
}

/// Three elements in four become a threshold, or one less or more.
Array movedTo(const std::vector<double>& thresholds, const Array& values, Rng& draws) {
    return zip(values, draws.uniform(values.shape), [&](double value, double u) {
        const auto pick = static_cast<std::size_t>(u * real(4 * thresholds.size()));
        return pick % 4 == 3 ? value : thresholds[pick / 4] + real(pick % 4) - 1;
    });
}

}  // namespace

std::vector<Scenario> extremesFor(const SizedRegion& region) {
    using enum Scenario;
    bool floats = false, wide = false, integers = false;
    for (const Node& node : region.before.nodes) {
        if (node.call.op != Op::Placeholder) continue;
        const DType dtype = meta::realOf(node.stated.tensor()->dtype);
        floats = floats || !meta::isIntegral(dtype);
        wide = wide || hasWideRange(dtype);
        integers = integers || (meta::isIntegral(dtype) && dtype != DType::Bool);
    }
    std::vector<Scenario> scenarios;
    if (floats) scenarios = {WithNaN, WithInfinity, Large, Whole, Zero};
    if ((floats || integers) && !thresholdsIn(region).empty()) scenarios.push_back(AtThresholds);
    if (wide) scenarios.insert(scenarios.end(), {Tiny, Huge});
    if (integers) scenarios.insert(scenarios.end(), {LargeIntegers, HugeIntegers});
    return scenarios;
}

std::string_view clauseFor(Scenario scenario) {
    static constexpr std::array<std::string_view, 12> clauses{
        "on ordinary inputs",          "on positive inputs",
        "where an input is NaN",       "where an input is infinite",
        "on inputs around 100",        "on inputs with zeros and ties",
        "on inputs that are all zero", "where an input is at a threshold",
        "on inputs around 0.0001",     "on inputs around a million",
        "on integers around 100,000",  "on integers beyond 32 bits"};
    return clauses.at(indexOf(scenario));
}

std::span<const IntegerRange> integerRanges() {
    static constexpr auto ranges =
        std::to_array<IntegerRange>({{-20, 20}, {0, 15}, {1, 7}, {0, 3}, {0, 1}, {1, 1}, {0, 0}});
    return ranges;
}

Datum::List drawInputs(const SizedRegion& region, Scenario scenario, IntegerRange integers,
                       std::uint64_t seed, double exactUpTo) {
    if (scenario == Scenario::LargeIntegers) integers = {-1e5, 1e5};
    if (scenario == Scenario::HugeIntegers) integers = {-1e10, 1e10};
    // Each scenario has its NaN or infinity elsewhere, as one may hide another.
    Rng draws(~seed - (indexOf(scenario) << 32U));
    Datum::List inputs;
    for (const Node& node : region.before.nodes) {
        if (node.call.op != Op::Placeholder) continue;
        const Tensor tensor(*node.stated.tensor());
        const Tensor storage = tensor.wholeStorage();
        const DType dtype = storage.dtype();
        const IntegerRange whole = dtype == DType::Bool      ? IntegerRange{0, 1}
                                   : meta::isIntegral(dtype) ? integers
                                                             : IntegerRange{0, 255};
        Array values = epsilonOf(dtype) > 0 || dtype == DType::Float8E8M0FnU
                           ? drawFloats(storage.shape(), dtype, scenario, draws)
                           : drawIntegers(storage.shape(), whole, draws);
        if (scenario == Scenario::AtThresholds && dtype != DType::Bool)
            values = movedTo(thresholdsIn(region), values, draws);
        storage.write(values, exactUpTo);
        inputs.emplace_back(tensor);
    }
    return inputs;
}

}  // namespace fxlens::eval
