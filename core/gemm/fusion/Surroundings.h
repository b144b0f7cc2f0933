#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/ir/Graph.h"

namespace fxlens {

/// Bytes that cross the memory bus, apart from the GEMM's two matrices.
struct Traffic {
    std::int64_t inGemm = 0;   ///< Its results, and what its epilogue reads.
    std::int64_t outside = 0;  ///< What other kernels then read and write.

    std::int64_t total() const { return inGemm + outside; }
    Traffic operator+(Traffic other) const {
        return {inGemm + other.inGemm, outside + other.outside};
    }
    Traffic operator-(Traffic other) const {
        return {inGemm - other.inGemm, outside - other.outside};
    }
};

/// Why a node cannot be in a region, as a clause.
using Obstacles = std::map<NodeId, std::string>;

/// The work that Inductor would fuse behind a GEMM, with the bytes that each way to cut it moves.
///
/// That work is the pointwise nodes and reductions that follow from the product with no other
/// kernel between, and the pointwise nodes that only they need. Inductor runs it as one kernel,
/// which reads each stored tensor once and writes only what other kernels need. Sums over the rows
/// mostly take a second kernel.
class Surroundings {
public:
    Surroundings(const Graph& graph, NodeId gemm, const Obstacles& obstacles);

    /// The nodes, views aside, that the GEMM's kernel computes.
    struct Cut {
        std::set<NodeId> nodes;
        std::vector<NodeId> outputs;  ///< In program order.
        Traffic traffic;
    };
    /// The one that moves the fewest bytes. It is the GEMM alone unless another moves fewer.
    Cut bestCut() const;
    Traffic withoutFusion() const;

    /// Those that follow from the product, in program order.
    std::vector<NodeId> followers() const;
    /// The first node that no region can reach past, or None.
    NodeId limit() const { return limit_; }
    /// Why a reader of a result is outside the region.
    std::string whyOutside(NodeId reader) const;

private:
    enum class Kind : std::uint8_t {
        Stored,    ///< It is in memory whatever the cut.
        Aside,     ///< It does not depend on the product. Whoever needs it computes it.
        Follower,  ///< The product, or a node that depends on it.
    };
    struct Read {
        std::size_t item;
        std::int64_t bytes;
    };
    struct Item {
        NodeId id;
        Kind kind;
        std::int64_t bytes;
        std::vector<Read> reads;
        std::int64_t partialBytes = 0;  ///< Not 0 for a PartialSum.
        bool leaves = false;            ///< Another kernel, or the caller, needs it.
        bool readLater = false;  ///< A later kernel of Inductor's needs it, and might repeat it.
        bool fuses = false;
        bool runsApart = false;  ///< Inductor gives this sum a kernel of its own.
    };
    using Marks = std::vector<char>;

    void findFollowers();
    void findOperands();
    bool canComputeAgain(NodeId id, NodeId earliest) const;
    void describe(Item& item, const std::map<NodeId, std::size_t>& places);
    void markWhatLeaves();
    void markSumsThatRunApart();
    std::int64_t bytesOutside(const Marks& taken, bool repeats) const;
    Cut weighed(const Marks& taken, bool listNodes) const;
    std::int64_t bytesRead(const Marks& computes, const std::function<bool(std::size_t)>& stored,
                           Marks* read = nullptr) const;

    const Graph& graph_;
    NodeId gemm_;
    Obstacles obstacles_;
    NodeId limit_ = NodeId::None;
    std::map<NodeId, Kind> kinds_;
    std::vector<Item> items_;  ///< In program order.
};

}  // namespace fxlens
