#pragma once

#include <array>
#include <string_view>

#include "core/gemm/problem/StridedView.h"

namespace fxlens {

/// A way in which a router may spread tokens over experts. A graph does not say how its own does.
struct NamedRouting {
    std::string_view name, description;
};

/// The first is the default.
constexpr auto kRoutings = std::to_array<NamedRouting>(
    {{"uneven", "Each expert gets from half to one and a half times an equal share"},
     {"even", "All experts get the same"},
     {"skewed", "The nth busiest expert gets 1/n of what the busiest gets"},
     {"sparse", "Three experts in four get nothing"}});

/// The rows of each group, which add up to `rows`. `routing` is one of those names, empty for the
/// default, or weights such as "3,1,0", which repeat. Throws std::invalid_argument.
Extents routedRows(std::string_view routing, std::int64_t rows, std::int64_t groups);

}  // namespace fxlens
