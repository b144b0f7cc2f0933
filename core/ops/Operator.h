#pragma once

#include "core/ops/Schema.h"
#include "core/syntax/Ast.h"

namespace fxlens {

enum class Family : std::uint8_t {
    Pointwise,
    Reduction,
    View,
    Matmul,  ///< Also convolutions and attention.
    Factory,
    HigherOrder,
    Other,
};

std::string_view nameOf(Family family);

/// All that is known of one overload. The schema is data: resources/operators/schemas.txt.
struct Operator {
    std::string name;    ///< "aten.add.Tensor"
    std::string packet;  ///< "aten.add"
    Schema schema;
    Family family = Family::Other;
    bool random = false;
    /// For a pointwise operator, its value in terms of its parameters. See Formulas.cpp.
    std::optional<Expr> formula;
};

/// The operator that a call_function node calls. Null for any other node and for an unknown
/// operator, which is normal: such a node keeps what its file says. Thread-safe.
const Operator* operatorOf(const Call& call);

/// The family of any node, also of Python-level calls such as `x.relu()`, judged by their name.
Family familyOf(const Call& call);

}  // namespace fxlens
