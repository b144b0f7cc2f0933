#pragma once

#include "core/verify/Counterexample.h"
#include "core/verify/Sizing.h"

namespace fxlens::eval {

/// What came of running both programs of a region. It names no node, so it holds for every region
/// of the same structure.
struct Comparison {
    Verdict::Kind kind = Verdict::Kind::Equal;
    std::size_t result = 0;  ///< The one that `what` is about.
    /// "is off by ...", to follow the result's name. For NotChecked, the reason.
    std::string what;
    std::string sizes;  ///< A sentence, unless the real sizes were used.
    /// The two agree bit for bit, or else in exact arithmetic, and not merely to a few digits.
    bool agrees = true;
    bool drawsOtherwise = false;
    bool flipsZero = false;  ///< A result is -0.0 where it was 0.0, or the reverse.
    /// For NotChecked: the two differ, but perhaps only on values that cannot occur.
    bool isInconclusive = false;
    std::shared_ptr<Counterexample> counterexample;
};

struct ComparisonOptions {
    Bindings hints;
    bool keepCounterexample = false;
    std::stop_token stop;
    const Graph* guarded = nullptr;  ///< Its guards say which other sizes may be tried.
};

/// Throws Cancelled.
Comparison compare(const Region& region, const ComparisonOptions& options);

/// The first result of both programs on ordinary inputs, whether or not its elements differ. Throws
/// NotEvaluable and Cancelled.
std::shared_ptr<Counterexample> exampleOf(const Region& region, const ComparisonOptions& options);

}  // namespace fxlens::eval
