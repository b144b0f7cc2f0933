#pragma once

#include "core/ir/History.h"
#include "core/readers/files/GraphFile.h"
#include "core/recording/compare/GraphDiff.h"

namespace fxlens {

struct Firings {
    std::size_t all = 0, effective = 0;  ///< The latter changed the graph.

    bool operator==(const Firings&) const = default;
};

/// One of the two things to compare: a graph, or the graphs of a file.
struct Comparand {
    struct Part {
        std::string title;
        std::string name;  ///< Where two files differ in their number of graphs, this pairs them.
        std::function<Graph(const Progress&)> graph;
    };

    std::vector<Part> parts;
    std::optional<std::map<std::string, Firings>> firings;  ///< By rule, if it has a history.

    /// A recorded graph counts as PyTorch left it, and one of a workspace as it was saved.
    void add(const GraphEntry& entry);
    /// At a state, with the firings that led there. The second copies the graph at once.
    void add(const GraphEntry& entry, const std::shared_ptr<const RecordedGraph>& recorded,
             StepId state);
    void add(const GraphEntry& entry, const History& history, StepId state);
};

/// It holds text, and so outlives the graphs.
struct FileDiff {
    struct Line {
        NodeDiff node;
        std::string leftName, rightName;  ///< As Graph::pathOf gives them.
        std::string leftCode, rightCode;
    };
    struct OfGraph {
        std::string title;
        std::optional<std::size_t> left, right;  ///< Which parts; a graph may lack a counterpart.
        std::size_t added = 0, removed = 0, changed = 0;
        std::vector<Line> lines;

        bool differs() const { return !left || !right || added + removed + changed > 0; }
        /// "2 added, 1 removed, 0 changed", "the same", "only in the first"
        std::string summary() const;
    };
    struct OfRule {
        std::string name;
        Firings left, right;
    };

    std::vector<OfGraph> graphs;
    std::vector<OfRule> rules;  ///< Only if both have firings to count. The largest gap first.

    bool differs() const;
};

enum class DiffLines : std::uint8_t { Differing, All };

/// Throws Cancelled, and whatever a part throws.
FileDiff diffFiles(const Comparand& left, const Comparand& right, DiffLines lines,
                   const Progress& progress = {});

}  // namespace fxlens
