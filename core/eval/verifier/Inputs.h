#pragma once

#include "core/eval/Evaluator.h"

namespace fxlens::eval {

/// What the floats among a region's inputs look like. All are made from the unit normal.
enum class Floats : std::uint8_t { Ordinary, Positive, WithNaN, WithInfinity, Large, Whole, Zero };

/// "where an input is NaN"
std::string_view clauseFor(Floats floats);

struct IntegerRange {
    double least, most;
};

/// From the most telling to the most likely to be valid as indices and divisors.
std::span<const IntegerRange> integerRanges();

/// With the same seed, `exactUpTo` gives the same values with more digits, which seldom tie.
Datum::List drawInputs(const Program& program, Floats floats, IntegerRange integers,
                       std::uint64_t seed, double exactUpTo);

}  // namespace fxlens::eval
