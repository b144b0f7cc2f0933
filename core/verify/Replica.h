#pragma once

#include <array>
#include <unordered_map>

#include "core/ops/meta/Metadata.h"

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
    /// The nodes that the last edits touched, and those whose value they changed.
    const std::vector<NodeId>& affected() const { return affected_; }
    /// Whether the node reads `ancestor` through a few others.
    bool closelyFollows(NodeId id, NodeId ancestor) const;

    std::vector<std::uint32_t> storagesOf(NodeId id) const;

private:
    void index();
    void groupInputs();
    void noteWrites(NodeId id);

    Graph graph_;
    Metadata metadata_;
    std::vector<Value> indexed_;  ///< Each node's value when its users were last looked at.
    std::vector<NodeId> affected_;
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
