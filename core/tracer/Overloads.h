#pragma once

#include "core/ops/Operator.h"

namespace fxlens {

/// Every known overload, sorted: "aten.add.Tensor".
const std::vector<std::string_view>& overloadNames();

/// The overloads of "aten.add", without those that write to an `out` argument.
std::vector<const Operator*> pureOverloadsOf(std::string_view packet);

/// Whether fwd_only replaces the overload by other operators.
bool isDecomposed(std::string_view overload);

/// The default of one of the switches in torch._inductor.config.
std::optional<bool> inductorSwitch(std::string_view name);

}  // namespace fxlens
