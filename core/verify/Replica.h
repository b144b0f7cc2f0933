#pragma once

#include <array>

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

    bool writes(NodeId id) const { return writers_.contains(id); }
    bool hasWriters() const { return !writers_.empty(); }
    /// Whether some node writes to the storage of this one's value.
    bool isWritten(NodeId id) const;
    bool shareStorage(NodeId a, NodeId b) const;
    /// Whether the node reads `ancestor` through a few others.
    bool closelyFollows(NodeId id, NodeId ancestor) const;

private:
    std::vector<std::uint32_t> storagesOf(NodeId id) const;
    void findWritten();

    Graph graph_;
    Metadata metadata_;
    std::set<NodeId> writers_;
    std::set<std::uint32_t> written_;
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
