#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/ir/Ids.h"

namespace fxlens {

class Graph;
struct KernelGroups;

/// Which groups are unfolded.
struct Folding {
    enum class Start : std::uint8_t {
        Overview,  ///< All of a small graph; of a large one, what fills about a screen.
        Unfolded,
        Folded,
    };

    Start start = Start::Overview;
    std::map<std::string, bool> open;  ///< The exceptions, by the group's key.

    std::string toJson() const;
    /// What cannot be read gives the overview.
    static Folding fromJson(const std::string& text);
    bool operator==(const Folding&) const = default;
};

/// Narrows a drawing to what has to do with one node or two.
struct Filter {
    enum class Kind : std::uint8_t { None, Neighbours, Ancestors, Descendants, Paths };

    Kind kind = Kind::None;
    NodeId node = NodeId::None;
    NodeId other = NodeId::None;  ///< The other end of the paths.
    int reach = 2;                ///< How many edges away a neighbour may be.

    /// By node id; empty if there is no filter. Its own nodes always pass.
    std::vector<bool> passing(const Graph& graph) const;
    /// "Ancestors of mm_3"
    std::string text(const Graph& graph) const;
};

/// What the user has chosen to see of a subgraph.
struct View {
    SubgraphId subgraph = SubgraphId::Root;
    Folding folding;
    Filter filter;
    bool inlineParameters = true;
    bool hideBookkeeping = false;  ///< `getitem`, and arithmetic on sizes.
    /// Drawn in spite of the filter and of `hideBookkeeping`.
    std::vector<NodeId> kept;
    /// The groups around these are unfolded, whatever `folding` says.
    std::vector<NodeId> revealed;
    /// If set, these are the groups, in place of modules.
    std::shared_ptr<const KernelGroups> kernels;
};

}  // namespace fxlens
