#pragma once

#include <functional>

#include "core/ir/Graph.h"

namespace fxlens {

/// The copies that a pass may replace by their sources whatever else it replaces, as no write would
/// come to be seen through them. One walk finds them all, where asking `writeBetween` of each copy
/// would walk a chain of in-place updates once for each link.
class FreeCopies {
public:
    /// `sourceOf` gives what the pass might put in a node's place, or None.
    FreeCopies(const Graph& graph, const std::function<NodeId(NodeId)>& sourceOf);

    /// False says nothing. If true, nothing is lazily negated on the way either.
    bool contains(NodeId copy) const {
        return indexOf(copy) < free_.size() && free_[indexOf(copy)];
    }
    /// Whether nothing writes to any storage that the copy may come to share.
    bool isNeverWritten(NodeId copy) const { return contains(copy) && !written_[indexOf(copy)]; }

private:
    std::vector<bool> free_, written_;
};

}  // namespace fxlens
