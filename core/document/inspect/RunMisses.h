#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/document/Document.h"
#include "core/recording/Recording.h"

/// The misses of a whole recorded run.
namespace fxlens {

/// By their place in the file; null for one that is not recorded.
using RecordedGraphs = std::vector<std::shared_ptr<const RecordedGraph>>;

RecordedGraphs recordedGraphsOf(const std::vector<GraphEntry>& entries);

struct RunMiss {
    std::size_t graph = 0;
    const RecordedMiss* miss = nullptr;

    // What `explainMisses` adds.
    std::string hint;
    /// The last step that made the node at which matching stopped, or changed its call.
    std::optional<StepId> changedBy;
};

/// Misses that differ only in their place, and in which variant of one rule it was.
struct MissGroup {
    std::vector<RunMiss> misses;  ///< The closest first.

    /// One miss for each node that has any.
    std::vector<const RunMiss*> places() const;
    /// "The same at 3 more nodes, and for 15 more variants of the rule."; or empty.
    std::string extentText() const;
};

/// In the order of `isCloser`.
std::vector<RunMiss> missesOf(const RecordedGraphs& graphs);
/// Equal just for the misses of one group.
std::string groupKeyOf(const RecordedMiss& miss);
/// In the order of their first misses.
std::vector<MissGroup> groupsOf(std::vector<RunMiss> misses);

/// Replays the run, and tries small changes at each of these misses.
void explainMisses(const RecordedGraphs& graphs, std::vector<RunMiss*> misses,
                   const Progress& progress = {});
/// The same for the first miss of each group.
void explainMisses(const RecordedGraphs& graphs, std::vector<MissGroup>& groups,
                   const Progress& progress = {});
/// The hint and the earlier step, as far as there are any.
std::vector<std::string> explanationOf(const RecordedGraphs& graphs, const RunMiss& found);

/// Takes the shown graph to the moment of one of its misses. Returns the place of the rule in
/// `guardedRulesOf`, if it can be tried there.
std::optional<std::size_t> showMiss(Document& document, const RecordedMiss& miss);

}  // namespace fxlens
