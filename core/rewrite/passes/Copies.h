#pragma once

#include <functional>

#include "core/ir/Graph.h"

namespace fxlens {

/// The questions of Aliases.h, for a pass that replaces copies by their sources. Each of those
/// walks a whole chain of in-place updates. One walk at the start of the pass settles most answers,
/// whichever copies it goes on to replace; only the others are asked anew.
class Copies {
public:
    /// Settles nothing.
    explicit Copies() = default;
    /// `sourceOf` gives what the pass might put in a node's place, or None. It is asked in order.
    Copies(const Graph& graph, const std::function<NodeId(NodeId)>& sourceOf);

    NodeId writeBetween(const Graph& graph, NodeId source, NodeId copy) const;
    bool isLazilyNegated(const Graph& graph, NodeId id) const;
    /// Whether anything writes to the node's storage.
    bool isWritten(const Graph& graph, NodeId id) const;
    /// A user that writes to the node itself, or None.
    NodeId writerOf(const Graph& graph, NodeId id) const;

private:
    /// Were all copies replaced, the nodes of each storage would form a tree. Times are places in
    /// the order of the nodes.
    struct Member {
        NodeId parent = NodeId::None, root = NodeId::None;
        NodeId base = NodeId::None;  ///< What made its storage, with all copies in place.
        std::size_t time = 0;
        std::size_t lastRead = 0;   ///< Of a base: the last use of its storage.
        std::size_t lastBelow = 0;  ///< The last use of it, or of anything below it.
        /// The two latest of those among its users, so that a child can leave its own out.
        std::size_t latest = 0, secondLatest = 0;
        NodeId latestUser = NodeId::None;
        std::size_t lastOutside = 0;  ///< The last use of the tree that does not go through it.
        bool isWrittenBelow = false;  ///< Through it, or through anything below it.
        bool isNegated = false;       ///< Of a root: anything in its tree.
    };
    /// In order, by the node that made the storage.
    using Writers = std::unordered_map<NodeId, std::vector<NodeId>>;

    bool knows(NodeId id) const { return indexOf(id) < members_.size() && of(id).time > 0; }
    Member& of(NodeId id) { return members_[indexOf(id)]; }
    const Member& of(NodeId id) const { return members_[indexOf(id)]; }
    void findLastUses(const Graph& graph, const std::vector<NodeId>& order);
    NodeId writerWithin(const Writers& writers, NodeId maker, std::size_t after,
                        std::size_t before) const;

    std::vector<Member> members_;
    Writers ofTrees_, ofBases_;
};

}  // namespace fxlens
