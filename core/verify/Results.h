#pragma once

#include <set>

#include "core/ops/meta/Metadata.h"

namespace fxlens::eval {

/// The nodes that a graph returns, by position. A joint graph has thousands, and a step that
/// changes one must not visit them all.
class Results {
public:
    /// Starts anew, and counts all positions as changed.
    void read(const Graph& graph, const Metadata& metadata);
    void set(std::uint32_t position, NodeId node, const Value& value);
    /// The value of a node, which need not be among them, has changed.
    void update(NodeId node, const Value& value);
    void forgetChanges() { changed_.clear(); }

    /// The graph's output node; None if it does not end with one.
    NodeId output() const { return output_; }
    std::size_t size() const { return results_.size(); }
    NodeId operator[](std::size_t position) const { return results_[position].node; }
    const std::set<std::uint32_t>& changed() const { return changed_; }
    /// The first other position whose tensor lies in the same storage.
    std::optional<std::uint32_t> aliasOf(std::uint32_t position) const;

private:
    struct Result {
        NodeId node = NodeId::None;
        std::optional<std::uint32_t> storage;
    };

    NodeId output_ = NodeId::None;
    std::vector<Result> results_;
    /// Each with its position.
    std::set<std::pair<NodeId, std::uint32_t>> nodes_;
    std::set<std::pair<std::uint32_t, std::uint32_t>> storages_;
    std::set<std::uint32_t> changed_;
};

}  // namespace fxlens::eval
