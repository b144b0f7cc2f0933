#pragma once

#include <optional>
#include <string_view>

namespace fxlens {

/// Whether fwd_only replaces the overload by other operators.
bool isDecomposed(std::string_view overload);

/// The default of one of the switches in torch._inductor.config.
std::optional<bool> inductorSwitch(std::string_view name);

}  // namespace fxlens
