#pragma once

#include "core/ops/Operator.h"

namespace fxlens {

/// The overloads of a packet such as "aten.add", by name. Thread-safe.
std::vector<const Operator*> overloadsOf(std::string_view packet);

/// The names of all overloads, in order, or of those with a tag such as "core".
std::vector<std::string_view> operatorNames(std::string_view tag = {});

}  // namespace fxlens
