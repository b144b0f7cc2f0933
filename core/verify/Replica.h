#pragma once

#include <array>
#include <unordered_map>

#include "core/ops/meta/Metadata.h"
#include "core/verify/Results.h"

namespace fxlens::eval {

/// The graph on one side of a step, with what the verifier needs to know of it.
class Replica {
public:
    explicit Replica(Graph graph);
    void apply(const Edits& edits);

    const Graph& graph() const { return graph_; }
    const Metadata& metadata() const { return metadata_; }
    const Value& value(NodeId id) const { return metadata_.value(id); }
    bool has(NodeId id) const { return graph_.contains(id); }

    /// An unknown operator that is called for its effect counts as writing to all its operands.
    bool writes(NodeId id) const { return writers_.contains(id); }
    bool hasWriters() const { return !writers_.empty(); }
    /// Whether some node writes to the storage of this one's value.
    bool isWritten(NodeId id) const;
    bool shareStorage(NodeId a, NodeId b) const;
    /// For an input that the file says shares its storage, all inputs in that storage; else none.
    const std::vector<NodeId>& inputsInStorageOf(NodeId id) const;
    /// Whether the node is a call of an unknown operator, or an item or a view of one's result.
    bool comesFromUnknown(NodeId id) const;
    const Results& results() const { return results_; }
    /// The former and the new input, by mention, if the last edits changed no more of the node's
    /// call.
    using Rewiring = std::map<std::uint32_t, std::pair<NodeId, NodeId>>;
    const Rewiring* rewiringOf(NodeId id) const;
    /// The node that made the storage, if all other ways to it are done with before `last`; or
    /// None.
    NodeId soleWayTo(NodeId last) const;
    /// Whether the node reads `ancestor` through a few others.
    bool closelyFollows(NodeId id, NodeId ancestor) const;

    std::vector<std::uint32_t> storagesOf(NodeId id) const;

private:
    /// From the node that made a storage down to one of its aliases.
    struct Way {
        NodeId maker = NodeId::None;       ///< None if another alias branches off.
        NodeId lastReader = NodeId::None;  ///< Of the nodes on the way, but for the alias itself.
    };

    void index();
    void noteRewirings(const Edits& edits, const Edits& inverse);
    void forgetWaysThrough(NodeId id);
    void groupInputs();
    void noteWrites(NodeId id);

    Graph graph_;
    Metadata metadata_;
    std::vector<Value> indexed_;  ///< Each node's value when its users were last looked at.
    Results results_;
    std::unordered_map<NodeId, std::optional<Rewiring>> rewirings_;  ///< Of the edited nodes.
    /// Kept from step to step, as a chain of updates may be as long as the graph.
    mutable std::unordered_map<NodeId, Way> ways_;
    std::unordered_map<NodeId, std::vector<std::uint32_t>> writers_;
    std::unordered_map<std::uint32_t, std::size_t> written_;  ///< How many write to each storage.
    std::vector<std::vector<NodeId>> groups_;
    std::unordered_map<std::uint32_t, std::size_t> groupOf_;  ///< By an input's own storage.
};

/// The two sides of a step.
struct Sides {
    const Replica& before;
    const Replica& after;

    std::array<const Replica*, 2> both() const { return {&before, &after}; }
    bool isCommon(NodeId id) const { return before.has(id) && after.has(id); }
    /// One that has the node.
    const Replica& of(NodeId id) const { return before.has(id) ? before : after; }
};

}  // namespace fxlens::eval
