#pragma once

#include <cstdint>
#include <vector>

namespace fxlens {

/// Puts things on a line so that given gaps are kept and the weighted sum of the distances from
/// given targets is least. It serves for rows and for places within rows. The problem is the dual
/// of a minimum-cost circulation, which the network simplex method solves exactly.
class NetworkSimplex {
public:
    explicit NetworkSimplex(std::size_t count) : count_(count) {}

    /// A further thing, which is at 0.
    std::size_t origin() const { return count_; }
    /// Demands `second - first >= gap`. The demands must be free of cycles.
    void separate(std::size_t first, std::size_t second, int gap);
    /// Prefers `second - first == distance`.
    void pull(std::size_t first, std::size_t second, int distance, int weight);

    std::vector<int> solve() &&;

private:
    /// Arcs come in pairs: `index ^ 1` is the way back.
    struct Arc {
        std::size_t to;
        std::int64_t cost, room;
    };
    /// A vertex of the spanning tree.
    struct Vertex {
        std::size_t up = 0;  ///< The arc to its parent.
        std::int64_t potential = 0;
        std::size_t validIn = 0, seenIn = 0;  ///< Rounds.
    };

    void addArcs(std::size_t from, std::size_t to, int cost, std::int64_t room, std::int64_t back);
    std::size_t parent(std::size_t vertex) const { return arcs_[tree_[vertex].up].to; }
    std::size_t root() const { return count_ + 1; }
    std::int64_t potentialOf(std::size_t vertex);
    void pivot(std::size_t entering);

    std::size_t count_, round_ = 1;
    std::vector<Arc> arcs_;
    std::vector<Vertex> tree_;
    std::vector<std::size_t> path_;
};

}  // namespace fxlens
