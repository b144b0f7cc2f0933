#pragma once

#include "core/rewrite/passes/attention/Autodiff.h"

namespace fxlens::attention {

struct Operands {
    DiffValue query, key, value;
    NodeId mask = NodeId::None;  ///< Booleans that keep a score, or floats to add to it.
    double scale = 1, dropout = 0;
};

struct Fused {
    DiffValue result;
    std::string kernel;  ///< What computes it, as a phrase.
};

/// Writes what tracing scaled_dot_product_attention leaves on the operands' device.
Fused scaledDotProduct(OpBuilder& builder, Autodiff& steps, Operands operands, bool training);

}  // namespace fxlens::attention
