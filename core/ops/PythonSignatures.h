#pragma once

#include <span>
#include <string_view>

namespace fxlens {

/// The signatures of Python functions that have no ATen operator of the same signature:
/// "NAMES RULE (PARAMETERS)". The rule "=" is that of the operator of the same name.
std::span<const std::string_view> pythonSignatures();

}  // namespace fxlens
