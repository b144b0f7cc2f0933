#pragma once

#include <map>
#include <set>

#include "core/ops/meta/Derive.h"

namespace fxlens {

/// What stands in for a value that cannot be derived.
enum class Fallback : std::uint8_t { Nothing, Stated };

/// The derived values of all nodes of a graph, subgraphs included. Each input has a storage of its
/// own, at offset 0 unless the file says otherwise. The inputs of a subgraph are what its first
/// caller passes. It is a cache: `update` leaves what a new Metadata of the graph would hold.
class Metadata {
public:
    Metadata() = default;
    explicit Metadata(const Graph& graph, Fallback fallback = Fallback::Stated);

    /// Catches up with edits that `graph` has already been through. It derives the edited nodes,
    /// and their users for as long as values change. Returns how many nodes that took.
    std::size_t update(const Graph& graph, const Edits& edits);

    /// An erased node keeps its last result.
    const Derived& operator[](NodeId id) const { return entry(id).derived; }
    const Value& value(NodeId id) const { return entry(id).derived.value; }
    /// Whether the value is only what the file says: that of an input, or of an unknown operator.
    bool isStated(NodeId id) const { return entry(id).stated; }

private:
    class Updater;

    struct Entry {
        Derived derived;
        bool stated = false;
        bool queued = false;
    };
    struct Body {
        std::vector<NodeId> queue;  ///< A heap, with the first node in program order on top.
        /// Its nodes by the attribute or module that they name, and some that once did.
        std::map<std::string, std::set<NodeId>> namers;
        NodeId firstCaller = NodeId::None;
        bool hasOneCaller = false;  ///< False says nothing.
    };

    const Entry& entry(NodeId id) const;

    Fallback fallback_ = Fallback::Stated;
    std::vector<Entry> entries_;
    std::map<SubgraphId, Body> bodies_;
    std::map<NodeId, Value> operands_;  ///< By the input of the subgraph that receives them.
    /// The bodies that a node named or called when last derived. An edit does not say what it
    /// drops.
    std::map<NodeId, std::vector<SubgraphId>> called_;
    /// Of a node with many operands and a result of its own: their values, by mention.
    std::map<NodeId, Value::List> derivedFrom_;
};

/// The graph with the derived values stated, and nothing where they are unknown.
Graph restated(Graph graph, const Metadata& metadata);

}  // namespace fxlens
