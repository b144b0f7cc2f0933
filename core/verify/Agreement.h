#pragma once

#include "core/verify/Trials.h"
#include "core/verify/Verifier.h"

namespace fxlens::eval {

/// How one part of a region's results compares in one scenario.
struct Agreement {
    Verdict::Kind kind = Verdict::Kind::Equal;
    std::string what;  ///< "is off by 87%: ...", to follow the result's name.
    bool sameFunction = true;
    bool isApproximation = false;
    bool flipsZero = false;
    double error = 0;     ///< Relative to the result, as root mean squares.
    double finite = 1;    ///< The share of the elements that were numbers before the step.
    std::size_t run = 0;  ///< The one that shows it best.
};

/// Asks first whether the two sides are the same function in exact arithmetic, element by element,
/// and then how their rounding differs. The kind is what it would be on ordinary inputs.
Agreement agreementOn(Trials& trials, Scenario scenario, std::size_t part);

}  // namespace fxlens::eval
