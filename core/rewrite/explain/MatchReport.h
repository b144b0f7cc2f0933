#pragma once

#include "core/rewrite/explain/NearMiss.h"

namespace fxlens {

/// What `fxlens match` prints.
struct MatchReport {
    std::vector<Found> matches;
    std::optional<std::vector<NearMiss>> failures;  ///< At one node, if that was asked.
    std::optional<std::vector<NearMiss>> misses;    ///< Over the graph, if that was asked.

    std::string json(const Graph& graph) const;
    std::string text(const Graph& graph) const;
};

/// For each rule that does not match at the node, in the order of the rules.
std::vector<NearMiss> failuresAt(History& history, NodeId node,
                                 const std::vector<GuardedRule>& guardedRules);

/// A match's captures by name, with "0", "1" and so on for those of `Arg()`.
std::vector<std::pair<std::string, Argument>> capturesOf(const Match& match);

/// "x: f32[4, 8]" for a node, and otherwise the constant.
std::string captureText(const Graph& graph, const Argument& value);

}  // namespace fxlens
