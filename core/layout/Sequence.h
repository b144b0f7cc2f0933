#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// Operations in program order, and where that order is best cut.
class Sequence {
public:
    /// `count` equal blocks of `period` operations each.
    struct Repeat {
        std::size_t start = 0, period = 0, count = 0;
        std::size_t end() const { return start + period * count; }
    };

    Sequence(const Graph& graph, std::vector<NodeId> nodes);

    const std::vector<NodeId>& nodes() const { return nodes_; }
    /// What a cut before an operation costs: mainly the values that are passed across it.
    int costOfCut(std::size_t before) const { return costs_[before]; }
    /// The last of the cheapest from `first` through `last`.
    std::size_t bestCut(std::size_t first, std::size_t last) const;
    /// In order, and apart from each other.
    std::vector<Repeat> repeatsIn(std::size_t begin, std::size_t end) const;
    /// Equal for ranges that call the same operators in the same order.
    std::uint64_t signature(std::size_t begin, std::size_t end) const;

private:
    std::vector<std::size_t> likelyPeriods(std::size_t begin, std::size_t end) const;
    std::vector<Repeat> repeatsOf(std::size_t period, std::size_t begin, std::size_t end) const;

    std::vector<NodeId> nodes_;
    std::vector<std::uint32_t> operators_;
    std::vector<int> costs_;
};

}  // namespace fxlens
