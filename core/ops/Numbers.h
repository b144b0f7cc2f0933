#pragma once

#include <stdexcept>

#include "core/ir/DType.h"

/// The evaluator keeps every element in a double, which holds each dtype's values exactly, except
/// for integers beyond 2^53.
namespace fxlens::eval {

/// The message is a clause: "there is no reference for mylib.op".
struct NotEvaluable : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// PyTorch would raise an error for these values, such as an index out of range.
struct InvalidValues : NotEvaluable {
    using NotEvaluable::NotEvaluable;
};

/// What a cast to `dtype` makes of a value. Packed fp4 and bit types count as their bytes.
double roundTo(DType dtype, double value);

/// The gap between 1 and the next value; 0 for what is no float.
double epsilonOf(DType dtype);
/// The largest finite value of a float.
double largestOf(DType dtype);

std::uint64_t bitsOf(DType dtype, double value);
double fromBits(DType dtype, std::uint64_t bits);

}  // namespace fxlens::eval
