#pragma once

#include <set>

#include "core/ops/meta/Metadata.h"

/// The expressions in which a lesson gives its answers, so that these come from the graph.
namespace fxlens::learn {

/// All methods throw InputError, for the line that they are given.
class Oracle {
public:
    explicit Oracle(const Graph& graph) : graph_(graph), metadata_(graph) {}

    NodeId node(std::string_view name, int line) const;
    /// "a, b", "users(relu)", "inputs(add)" or "aliases(x)".
    std::set<NodeId> nodes(std::string_view expression, int line) const;
    /// Arithmetic on flops(a, ...), bytes(a, ...), size(a, d), stride(a, d) and offset(a).
    double number(std::string_view expression, int line) const;
    /// Why a node is not among those of the expression; empty if there is nothing to say.
    std::string whyNot(std::string_view expression, NodeId id) const;

private:
    const Graph& graph_;
    Metadata metadata_;
};

/// Plain arithmetic as people type it: "49,152", "2 × 8^3". Throws InputError.
double typedNumber(std::string_view text);

}  // namespace fxlens::learn
