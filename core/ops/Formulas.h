#pragma once

#include <string_view>
#include <vector>

namespace fxlens {

/// The formula of a pointwise packet such as "aten.silu"; empty if it has none.
std::string_view formulaOf(std::string_view packet);

/// Every packet that has a formula.
std::vector<std::string_view> packetsWithFormulas();

}  // namespace fxlens
