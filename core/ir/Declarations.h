#pragma once

#include <compare>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/base/Name.h"
#include "core/ir/Sym.h"

namespace fxlens {

/// A condition on the symbols under which PyTorch runs a graph, such as s0 <= 1024.
struct Guard {
    std::string left, relation, right;
    auto operator<=>(const Guard&) const = default;
};

/// What a recording tells of a graph besides its nodes.
struct Declarations {
    /// Operators that PyTorch's own registry lacks: by target, a line like those of schemas.txt.
    /// See `declareOperator`.
    std::unordered_map<Name, Name> operators;
    /// The elements of small attributes, by target and in row-major order.
    std::unordered_map<Name, std::vector<double>> constants;
    std::set<Guard> guards;

    bool empty() const { return operators.empty() && constants.empty() && guards.empty(); }

    /// Whether PyTorch would run the graph at these sizes. A guard that cannot be evaluated fails,
    /// and one that mentions none of the `changed` symbols holds.
    bool guardsAllow(const Bindings& sizes, const std::set<std::string>& changed) const;
};

}  // namespace fxlens
