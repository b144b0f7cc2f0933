#pragma once

#include "core/ops/eval/Evaluator.h"
#include "core/verify/Sizing.h"

namespace fxlens::eval {

/// What a region's inputs look like. Floats are all made from the unit normal.
enum class Scenario : std::uint8_t {
    Ordinary,
    Positive,
    WithNaN,
    WithInfinity,
    Large,
    Whole,
    Zero,
    AtThresholds,
    Tiny,
    Huge,
    LargeIntegers,
    HugeIntegers
};

/// The extreme scenarios that make a difference to the region's inputs.
std::vector<Scenario> extremesFor(const SizedRegion& region);

/// "where an input is NaN"
std::string_view clauseFor(Scenario scenario);

struct IntegerRange {
    double least, most;
};

/// From the most telling to the most likely to be valid as indices and divisors.
std::span<const IntegerRange> integerRanges();

/// With the same seed, `exactUpTo` gives the same values with more digits, which seldom tie.
Datum::List drawInputs(const SizedRegion& region, Scenario scenario, IntegerRange integers,
                       std::uint64_t seed, double exactUpTo);

}  // namespace fxlens::eval
