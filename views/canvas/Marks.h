#pragma once

#include <QString>
#include <algorithm>

#include "core/document/inspect/Coloring.h"
#include "core/document/inspect/NodeFlag.h"
#include "core/ir/Step.h"
#include "core/layout/DrawingIndex.h"

namespace fxlens {

/// What is painted over a drawing. The lists are sorted.
struct Marks {
    /// What a folded group holds.
    struct Tally {
        std::size_t matches = 0, found = 0, changes = 0, errors = 0, blamed = 0, region = 0;
        std::string flag;  ///< The label of a flagged node in it.
        bool pending = false, selection = false;
        std::optional<Coloring::Mark> hottest;  ///< On a scale of colours.
    };

    NodeId selection = NodeId::None;
    NodeId pendingAnchor = NodeId::None;
    QString pendingRule;
    std::vector<NodeId> pending, found, aliases, failing, stale;
    std::vector<NodeId> kernel;        ///< Those of the kernel that is being looked at.
    std::vector<NodeId> region;        ///< Of the GEMM that is being profiled.
    std::vector<NodeId> matches;       ///< The anchors of all matches, where these are known.
    std::map<NodeId, QString> blamed;  ///< Each with a few words on what it does wrong.
    std::map<NodeId, NodeFlag> flags;  ///< What the check of the run found.
    const Coloring* coloring = nullptr;
    Change change;
    std::unordered_map<const Drawing::Box*, Tally> tallies;

    /// Fills `tallies` from the rest.
    void tally(const DrawingIndex& index);
    bool isColored() const { return coloring && coloring->by != ColorBy::Family; }
    const Coloring::Mark* colorMarkOf(const Drawing::Box& box) const;
    static bool holds(const std::vector<NodeId>& sorted, NodeId id) {
        return std::ranges::binary_search(sorted, id);
    }
};

}  // namespace fxlens
