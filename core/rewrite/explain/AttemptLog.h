#pragma once

#include "core/ir/History.h"
#include "core/rewrite/pattern/GuardedRule.h"

namespace fxlens {

/// One attempt of a rule at a node, as rows to step through: each comparison, then the checks.
/// It holds only text and ids, so it outlives the rule.
struct AttemptLog {
    enum class Result : std::uint8_t { Fits, Captured, Failed, Note, NotReached };

    struct Row {
        Result result;
        int depth = 0;
        std::string pattern, graph;  ///< The two things compared.
        std::string message;
        NodeId node = NodeId::None;
        /// The first row that takes this one back, if any does.
        std::size_t undoneAt = SIZE_MAX;
    };

    AttemptLog() = default;
    /// `history` is only used to try the rule.
    AttemptLog(History& history, const GuardedRule& guarded, NodeId anchor);

    /// "x = mm: f32[4, 8]" for each capture that stands after a row.
    std::vector<std::string> capturesAfter(std::size_t row) const;

    std::vector<Row> rows;
    std::size_t decisive = 0;  ///< The row that says why it missed, or else the last.

private:
    void append(const Graph& graph, const Pattern& pattern, NodeId anchor);
};

}  // namespace fxlens
