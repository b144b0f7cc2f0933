#pragma once

#include <rapidcheck.h>

#include <cstdlib>

namespace fxlens::test {

/// Runs a RapidCheck property with a fixed seed. RC_PARAMS in the environment chooses another.
template <class Property>
bool holds(Property property) {
    setenv("RC_PARAMS", "seed=1 max_success=200", 0);
    return rc::check(property);
}

}  // namespace fxlens::test
