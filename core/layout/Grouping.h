#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

struct KernelGroups;

/// The groups of a subgraph: by phase, then by module stack, else by the names of parameters, else
/// by repeated structure, else by program order. It outlasts steps, so that the picture does.
class Grouping {
public:
    static constexpr std::uint32_t kRoot = 0, kNone = ~0U;

    struct Group {
        enum class Kind : std::uint8_t { Phase, Module, Repeat, Block, Part, Inputs };

        Kind kind = Kind::Part;
        bool inferred = true;
        std::uint32_t parent = kNone;  ///< It comes before its children.
        std::string key;               ///< The same whenever this graph is grouped.
        std::string title, type;
        std::size_t repeats = 0;
        std::size_t children = 0;  ///< Groups and nodes.
        bool inOverview = false;   ///< Whether it starts unfolded.
        std::size_t adopted = 0;   ///< Nodes that came later.
    };

    Grouping(const Graph& graph, SubgraphId subgraph);
    /// By kernel instead. A node of several kernels goes to the first. `program` is put in the
    /// order in which they run, so that no edge leads back to an earlier group.
    Grouping(const Graph& graph, const KernelGroups& groups, std::vector<NodeId>& program);

    const std::vector<Group>& groups() const { return groups_; }
    /// How many nodes the subgraph had when it was grouped.
    std::size_t nodeCount() const { return nodeCount_; }
    /// The innermost. kNone for an input that goes with its users.
    std::uint32_t groupOf(NodeId id) const {
        return indexOf(id) < groupOfNode_.size() ? groupOfNode_[indexOf(id)] : kNone;
    }
    /// Puts each new node of `program` with the node after it, which as a rule it replaces.
    /// False if there are so many that the subgraph should be grouped anew.
    bool adopt(const Graph& graph, const std::vector<NodeId>& program);

private:
    class Builder;

    void chooseOverview(std::size_t operations);

    std::size_t nodeCount_;
    std::vector<Group> groups_;
    std::vector<std::uint32_t> groupOfNode_;
};

}  // namespace fxlens
