#include "core/recording/GraphTitles.h"

#include "core/recording/Recording.h"

namespace fxlens {
namespace {

const GraphTitle& titleOf(const GraphEntry& entry) {
    static const GraphTitle none;
    return entry.recorded ? entry.recorded->title : none;
}

}  // namespace

GroupPath wayTo(const GraphEntry& entry) {
    GroupPath way = entry.group;
    const GraphTitle& title = titleOf(entry);
    if (entry.recorded && entry.recorded->isPattern)
        way.emplace_back(kPatternGraphs);
    else if (!title.compile.empty() && !title.piece.empty())
        way.push_back("piece " + title.piece);
    return way;
}

std::string labelOfGroup(const GraphEntry& entry, const std::string& step) {
    const GraphTitle& title = titleOf(entry);
    const bool isCompilation = !title.function.empty() && step == "compilation " + title.compile;
    return isCompilation ? title.compile + " " + title.function : step;
}

std::string labelOf(const GraphEntry& entry) {
    const GraphTitle& title = titleOf(entry);
    const auto with = [](const std::string& more) { return more.empty() ? "" : ", " + more; };
    if (!title.compile.empty() || title.function.empty()) return entry.name + with(title.variant);
    // The name is the graph's class, which for most says nothing.
    return title.function + with(entry.name == "GraphModule" ? "" : entry.name) +
           with(title.piece.empty() ? "" : "piece " + title.piece);
}

std::vector<std::string> causesOf(const GraphEntry& entry) {
    const GraphTitle& title = titleOf(entry);
    std::vector<std::string> causes;
    if (!title.recompiled.empty()) causes.push_back("Recompiled: " + title.recompiled);
    if (!title.broke.empty()) causes.push_back("Graph break: " + title.broke);
    return causes;
}

}  // namespace fxlens
