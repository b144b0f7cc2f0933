#pragma once

#include "core/ops/Numbers.h"
#include "core/verify/Region.h"

namespace fxlens::eval {

/// A region in which every size is a number, every input a tensor, and each node states its value.
struct SizedRegion {
    Program before, after;
    InputTies inputs;
    Bindings bindings;  ///< The values that were chosen for symbols.
    /// The new value of each size that was shrunk.
    std::map<std::int64_t, std::int64_t> shrunk;
    /// If not empty, a clause on why a difference would prove nothing.
    std::string doubt;

    /// Elements to compute, with a matrix product's multiplications at a discount.
    double work() const;
    /// "Evaluated with s0 = 6, and with 4096 shrunk to 16."; empty at the real sizes.
    std::string sizesText() const;
};

/// The second program could not run at sizes at which the first can. The message says why.
struct Refused : NotEvaluable {
    using NotEvaluable::NotEvaluable;
};

/// Gives symbols the sizes of `hints`, or else small ones. Throws NotEvaluable and Refused.
SizedRegion sized(const Region& region, const Bindings& hints);

/// "s0 = 6, s1 = 10"
std::string bindingsText(const Bindings& bindings);

/// A derived value as the evaluator will lay it out, and in a storage that no call makes.
Value settled(const Value& value);

}  // namespace fxlens::eval
