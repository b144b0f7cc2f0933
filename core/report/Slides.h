#pragma once

#include "core/base/ChildProcess.h"
#include "core/document/inspect/StepDiff.h"
#include "core/verify/Verifier.h"

namespace fxlens::report {

/// Past this many slides, only those of a step that is wrong or has a caveat get a picture and
/// code.
constexpr std::size_t kMostDetailedSlides = 2000;

/// A copy of one graph's line of steps, which any thread may use.
struct Run {
    /// Takes `history.line()`.
    Run(std::string graphName, const History& history, Bindings sizeHints = {});

    std::string name;
    Graph start;
    std::vector<Step> steps;
    Bindings hints;
};

/// Counted from 1 in each graph, as `fxlens steps` does.
struct StepRange {
    std::size_t first = 1, last = SIZE_MAX;
};

/// What is said and shown of one step. All but `figures` is plain text.
struct Slide {
    std::size_t number = 0;
    Cause cause;
    std::string anchor;
    std::string modelLine;  ///< "model.py:12: y = x + 1"
    std::size_t added = 0, removed = 0, changed = 0;
    Verdict verdict;
    std::vector<DiffLine> code;
    std::string figures;
    std::string omission;  ///< A sentence on what the figures and the code leave out.
};

struct Chapter {
    std::string name;
    std::size_t nodesBefore = 0, nodesAfter = 0;
    std::size_t idle = 0;  ///< Firings that changed nothing, and have no slide.
    std::string overview;  ///< A figure of the graph at the start, unless it is too large.
    std::vector<Slide> slides;
};

/// Verifies and draws the steps. `room` is how many detailed slides may still be made, and goes
/// down. Throws Cancelled.
Chapter chapterOf(const Run& run, StepRange range, const Command& layoutWorker, std::size_t& room,
                  const Progress& progress);

}  // namespace fxlens::report
