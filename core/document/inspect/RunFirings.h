#pragma once

#include <string>
#include <vector>

#include "core/document/inspect/RunMisses.h"

/// The firings of a whole recorded run, with what each captured.
namespace fxlens {

struct FiringCapture {
    std::string name;
    std::string kind;    ///< "bf16[s0, 64]" for a node, and otherwise the constant.
    std::string node;    ///< Empty for a constant.
    bool isOdd = false;  ///< Most of the rule's firings agree on another kind.

    /// "x: bf16[s0, 64]"
    std::string text() const { return name + ": " + kind; }
};

struct RunFiring {
    std::size_t graph = 0;
    StepId step = StepId::Start;
    std::string anchor;
    std::vector<FiringCapture> captures;

    /// "Unlike most, x: f16[4]"; or empty.
    std::string oddText() const;
};

struct RuleFirings {
    Name rule;
    bool builtin = false;
    std::vector<RunFiring> firings;  ///< The odd ones first, and otherwise in the run's order.
};

/// Those that changed a graph. The user's rules come first.
std::vector<RuleFirings> firingsOf(const RecordedGraphs& graphs, const Progress& progress = {});

}  // namespace fxlens
