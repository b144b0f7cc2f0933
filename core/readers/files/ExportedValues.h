#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/ir/Node.h"

/// The leaves of torch.export's schema. These throw nlohmann::json::exception and InputError.
namespace fxlens::exported {

using Tree = nlohmann::json;

/// The schema writes a union as an object with one key, such as {"as_int": 3}.
struct Tagged {
    std::string_view tag;
    const Tree& value;
};
Tagged tagged(const Tree& tree);

Value tensorValue(const Tree& meta);
/// A SymInt, SymBool or SymFloat.
Value symbolicValue(const Tree& tree);
/// An argument that is no container and names no node.
Argument constant(const Tagged& argument);
/// The comment that FX prints for the innermost frame of a stack trace.
Name sourceComment(std::string_view stackTrace);

}  // namespace fxlens::exported
