#pragma once

#include "core/ops/eval/Evaluator.h"
#include "core/verify/InputProfile.h"

namespace fxlens::eval {

/// What a region's inputs look like. Those up to FullMasks are ordinary: a model produces them.
enum class Scenario : std::uint8_t {
    Ordinary,
    Positive,
    /// What unknown operators return lies between 0 and 1.
    UnknownsPositive,
    SparseMasks,
    DenseMasks,
    MaskedRows,
    EmptyMasks,
    FullMasks,
    WithNaN,
    WithInfinity,
    HiddenRows,
    Outliers,
    Large,
    Small,
    Shifted,
    Whole,
    Zero,
    AtThresholds,
    Tiny,
    Huge,
    NegativeIndices,
    LargeIntegers,
    HugeIntegers
};

/// The scenarios, besides the first three, that make a difference to the region.
std::vector<Scenario> scenariosFor(const SizedRegion& region, const InputProfile& profile);

/// Whether a difference there is a fault, and not just a caveat.
bool isOrdinary(Scenario scenario, const InputProfile& profile);

/// About how large its activations are.
double magnitudeOf(Scenario scenario);

/// "where an input is NaN"
std::string clauseFor(Scenario scenario, const InputProfile& profile);

/// Nothing says which integers an input holds. The guesses count from 0, from the most telling to
/// the most likely to be valid as indices and divisors.
constexpr std::size_t kIntegerGuesses = 8;

/// Floats have all the digits of a double, so that they seldom tie; see `copiesOf`.
Datum::List drawInputs(const SizedRegion& region, const InputProfile& profile, Scenario scenario,
                       std::size_t integerGuess, std::uint64_t seed);

/// Tensors that a program may write to. They share storage as the originals do.
Datum::List copiesOf(const Datum::List& inputs, Precision precision);

}  // namespace fxlens::eval
