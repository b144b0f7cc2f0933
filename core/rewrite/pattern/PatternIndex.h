#pragma once

#include "core/rewrite/pattern/Matcher.h"

namespace fxlens {

/// Rules out most of many patterns at a node in one walk. It is a prefix tree over the operators
/// and user counts that each pattern wants along its chain of first operands.
class PatternIndex {
public:
    /// The patterns are numbered in the order of these calls.
    void add(Pattern pattern);

    /// Sets `numbers` to the patterns that may match at the node, in ascending order.
    void candidatesAt(const Graph& graph, NodeId id, std::vector<std::size_t>& numbers) const;

private:
    struct Branch {
        const PatternExpr* part = nullptr;
        int users = PatternExpr::kAnyUsers;
        std::vector<std::size_t> ending;
        std::vector<Branch> branches;
    };

    static void collect(const Branch& from, const Graph& graph, NodeId id,
                        std::vector<std::size_t>& numbers);

    std::vector<Pattern> patterns_;
    Branch root_;
};

}  // namespace fxlens
