#pragma once

#include "core/pattern/Rule.h"

namespace fxlens {

/// One walk over a graph and its subgraphs that tries some rules. The nodes to visit are fixed
/// when the walk starts, so those that a rule creates are left for a later one.
struct Sweep {
    enum class Order : std::uint8_t {
        /// PatternMatcherPass: last node first. Skips matches that span a mutation, and nodes
        /// that Inductor cannot lower.
        Inductor,
        Backward,
        /// First node first, trying the rules at each user that the node has by then.
        UsersForward,
    };

    Order order = Order::Inductor;
    std::vector<Rule> rules;
};

struct Pass {
    Name name;
    std::string summary;
    std::string mirrors;  ///< The original and its version.
    std::vector<Sweep> sweeps;
};

using Pipeline = std::vector<const Pass*>;

}  // namespace fxlens
