#pragma once

#include <algorithm>
#include <memory>

#include "core/rewrite/pattern/Rule.h"

namespace fxlens {

/// One walk over a graph and its subgraphs that tries some rules. The nodes to visit are fixed
/// when the walk starts, so those that a rule creates are left for a later one.
struct Sweep {
    enum class Order : std::uint8_t {
        /// PatternMatcherPass: last node first. Skips matches that span a mutation, and nodes
        /// that Inductor cannot lower.
        Inductor,
        Backward,
        Forward,
        /// First node first, trying the rules at each user that the node has by then.
        UsersForward,
    };

    Order order = Order::Inductor;
    std::vector<Rule> rules;
    /// For rules that rest on an analysis of the whole graph: gives the sweeps to run in this one's
    /// place, for the graph as it is by then. `rules` then only answer questions about a node.
    std::function<std::vector<Sweep>(const Graph&)> plan;
};

struct PassOption {
    Name name;
    std::string summary;
    bool byDefault = false;
    bool on = byDefault;
};

struct Pass {
    Name name;
    std::string summary;
    std::string mirrors;  ///< The original and its version.
    std::vector<Sweep> sweeps;
    std::vector<PassOption> options;
    /// Runs the passes before it again, back to the last one that repeats, until nothing changes.
    bool repeats = false;
    bool builtIn = false;  ///< Else its rules come from a pattern file or from Python.
};

using Pipeline = std::vector<std::shared_ptr<const Pass>>;

/// Whether all its passes are, so that their names describe it.
inline bool isBuiltIn(const Pipeline& pipeline) {
    return std::ranges::all_of(pipeline, &Pass::builtIn);
}

}  // namespace fxlens
