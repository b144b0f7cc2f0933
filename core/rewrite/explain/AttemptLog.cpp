#include "core/rewrite/explain/AttemptLog.h"

#include <algorithm>

#include "core/base/Strings.h"
#include "core/rewrite/explain/MatchReport.h"

namespace fxlens {
namespace {

using Move = MatchEvent::Result;
using Result = AttemptLog::Result;

std::string patternText(const PatternExpr& part, bool countsUsers) {
    if (part.kind == PatternExpr::Kind::Positional) return "Arg()";
    if (part.kind == PatternExpr::Kind::Ignored) return "Ignored()";
    const bool counts = countsUsers && part.isCall() && part.users != PatternExpr::kAnyUsers;
    return describe(part, 0) +
           (counts ? " · " + counted(static_cast<std::size_t>(part.users), "user") : "");
}

std::string graphText(const Graph& graph, const MatchEvent& move) {
    const NodeId id = move.found.node();
    if (move.mismatch && move.mismatch->reason == MissReason::NoAnchor) return "no candidate";
    if (id == NodeId::None || !move.pattern->isCall() || graph[id].call.op == Op::Placeholder)
        return captureText(graph, move.found);
    return graph[id].name + " = " + std::string(graph[id].call.shortTarget()) + " · " +
           counted(graph.users(id).size(), "user");
}

void appendLeaves(const PatternExpr& part, std::vector<const PatternExpr*>& leaves) {
    for (const PatternExpr* operand : part.operands()) {
        if (operand->kind == PatternExpr::Kind::Sequence)
            appendLeaves(*operand, leaves);
        else
            leaves.push_back(operand);
    }
}

/// The operands that were still to come when the last move failed, innermost first.
void appendUnreached(const std::vector<MatchEvent>& log, std::vector<AttemptLog::Row>& rows) {
    const PatternExpr* inside = log.back().pattern;
    int depth = log.back().depth;
    for (auto move = log.rbegin(); move != log.rend() && depth > 0; ++move) {
        if (move->depth != depth - 1 || !move->pattern->isCall()) continue;
        std::vector<const PatternExpr*> leaves;
        appendLeaves(*move->pattern, leaves);
        const auto stop = std::ranges::find(leaves, inside);
        for (auto leaf = stop == leaves.end() ? stop : stop + 1; leaf != leaves.end(); ++leaf)
            rows.push_back({Result::NotReached,
                            depth,
                            (*leaf)->isCall() ? describe(**leaf, 2) : patternText(**leaf, false),
                            {},
                            "The matcher never got here."});
        inside = move->pattern;
        --depth;
    }
}

}  // namespace

AttemptLog::AttemptLog(History& history, const GuardedRule& guarded, NodeId anchor) {
    const Graph& graph = history.graph();
    const auto result = [&] {
        Rewriter rewriter = history.rewriter();
        return dryRun(rewriter, guarded, anchor);
    }();
    append(graph, guarded.rule.pattern, anchor);
    const auto* miss = std::get_if<Miss>(&result);
    if (miss && miss->pattern == guarded.rule.pattern) return;
    if (miss && miss->pattern &&
        std::holds_alternative<Mismatch>(matchAt(graph, miss->pattern, anchor))) {
        for (Row& row : rows) row.undoneAt = std::min(row.undoneAt, rows.size());
        rows.push_back({Result::Note,
                        0,
                        "the second match",
                        {},
                        "The first match ignores constants. Now the search function is traced with "
                        "the real inputs, and matched again.",
                        anchor});
        append(graph, miss->pattern, anchor);
        return;
    }
    decisive = rows.size();
    if (miss)
        rows.push_back({Result::Failed, 0, "the rule's conditions", std::string(causeOf(*miss)),
                        miss->message, miss->node});
    else
        rows.push_back(
            {Result::Fits, 0, "the whole pattern", "matches",
             guarded.rule.rewrite ? "It matches, and the rule's checks agree." : "It matches.",
             anchor});
}

void AttemptLog::append(const Graph& graph, const Pattern& pattern, NodeId anchor) {
    std::vector<MatchEvent> log;
    const bool failed =
        std::holds_alternative<Mismatch>(matchAt(graph, pattern, anchor, {.log = &log}));
    const std::size_t first = rows.size();
    for (const MatchEvent& move : log) {
        if (move.result == Move::Backtrack)
            for (std::size_t i = first + move.undoneFrom; i < rows.size(); ++i)
                rows[i].undoneAt = std::min(rows[i].undoneAt, rows.size());
        const Result result = move.result == Move::Failed     ? Result::Failed
                              : move.result == Move::Captured ? Result::Captured
                              : move.result == Move::Fits || move.result == Move::Same
                                  ? Result::Fits
                                  : Result::Note;
        const std::string part = move.result == Move::Backtrack ? "backtrack"
                                 : move.result == Move::Candidate
                                     ? "a further output"
                                     : patternText(*move.pattern, move.depth > 0);
        rows.push_back({result, move.depth, part, graphText(graph, move), move.message(graph),
                        move.found.node() != NodeId::None ? move.found.node() : move.user});
    }
    decisive = rows.size() - 1;
    if (failed) appendUnreached(log, rows);
}

std::vector<std::string> AttemptLog::capturesAfter(std::size_t row) const {
    std::vector<std::string> captures;
    for (std::size_t i = 0; i <= row && i < rows.size(); ++i)
        if (rows[i].result == Result::Captured && rows[i].undoneAt > row)
            captures.push_back(rows[i].pattern + " = " + rows[i].graph);
    return captures;
}

}  // namespace fxlens
