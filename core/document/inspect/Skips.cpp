#include "core/document/inspect/Skips.h"

#include <algorithm>

#include "core/recording/Recording.h"

namespace fxlens {
namespace {

/// Without a number, as in an older recording, it names all of its kind.
std::string nameOfStep(const RecordedGraph& graph, std::size_t step) {
    const Name rule = graph.history.step(static_cast<StepId>(step)).cause.rule;
    const std::size_t pass = graph.passOfStep[step - 1];
    if (rule.empty() && pass == kNoPass) return {};
    const std::size_t nth = rule.empty() ? graph.passes[pass].nth : graph.nthOfStep[step - 1];
    return (rule.empty() ? graph.passes[pass].name : rule).text() +
           (nth == 0 ? "" : ":" + std::to_string(nth));
}

}  // namespace

std::string nameOfCurrentStep(const Document& document) {
    const auto& recorded = document.stepper().recorded();
    const StepId step = document.history().current();
    return recorded && step != StepId::Start && recorded->isOfRun(step)
               ? nameOfStep(*recorded, indexOf(step))
               : "";
}

std::vector<std::string> skipsOf(const OpenFile& file) {
    std::vector<std::string> skips;
    for (const GraphEntry& entry : file.entries)
        for (std::size_t step = 1; entry.recorded && step <= entry.recorded->steps; ++step) {
            if (!entry.recorded->history.step(static_cast<StepId>(step)).cause.skipped) continue;
            // Each rank has them all.
            if (std::string name = nameOfStep(*entry.recorded, step);
                !name.empty() && std::ranges::count(skips, name) == 0)
                skips.push_back(std::move(name));
        }
    return skips;
}

std::vector<std::string> notesOnSkips(const OpenFile& file) {
    std::vector<std::string> notes;
    for (const GraphEntry& entry : file.entries)
        if (entry.recorded)
            for (const Remark& remark : entry.recorded->remarks)
                if (remark.kind.text() == "skip") notes.push_back(remark.text);
    return notes;
}

}  // namespace fxlens
