#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <unordered_map>

#include "app/commands/RecordingIn.h"
#include "core/base/Strings.h"
#include "core/document/inspect/RunMisses.h"

namespace fxlens {
namespace {

constexpr std::size_t kMostGroups = 20;

std::size_t omittedMissesOf(const RecordedGraphs& graphs) {
    std::size_t omitted = 0;
    for (const auto& graph : graphs)
        if (graph)
            for (const RecordedPass& pass : graph->passes)
                if (pass.isUsers()) omitted += pass.omittedMisses;
    return omitted;
}

Json missJson(const RecordedGraph& graph, const RunMiss& found, std::size_t group) {
    const RecordedMiss& miss = *found.miss;
    Json changedBy;
    if (found.changedBy) {
        const Cause& cause = graph.history.step(*found.changedBy).cause;
        changedBy = {{"step", indexOf(*found.changedBy)},
                     {"pass", cause.pass.text()},
                     {"pattern", nullIfEmpty(cause.rule.text())}};
    }
    return {{"graph", found.graph},
            {"step", indexOf(miss.after)},
            {"pass", miss.pass == kNoPass ? Json() : Json(graph.passes[miss.pass].name.text())},
            {"pattern", miss.rule->name.text()},
            {"builtin", miss.rule->builtin},
            {"anchor", miss.anchorName},
            {"reason", miss.reason.text()},
            {"node", miss.nodeName},
            {"message", miss.message},
            {"fitted", miss.fitted},
            {"total", miss.total},
            {"group", group},
            {"hint", nullIfEmpty(found.hint)},
            {"changed_by", std::move(changedBy)},
            {"source", nullIfEmpty(miss.source.empty() ? miss.rule->source : miss.source.text())}};
}

void printJson(const GraphFile& file, const RecordedGraphs& graphs) {
    std::vector<RunMiss> all = missesOf(graphs);
    std::vector<RunMiss*> each;
    each.reserve(all.size());
    for (RunMiss& found : all) each.push_back(&found);
    explainMisses(graphs, std::move(each));
    std::unordered_map<std::string, std::size_t> groups;
    Json misses = Json::array();
    for (const RunMiss& found : all) {
        const auto group = groups.try_emplace(groupKeyOf(*found.miss), groups.size()).first;
        misses.push_back(missJson(*graphs[found.graph], found, group->second));
    }
    std::cout << jsonLine({{"misses", std::move(misses)},
                           {"omitted", omittedMissesOf(graphs)},
                           {"notes", remarksOf(file)}})
              << '\n';
}

void printGroups(const GraphFile& file, const RecordedGraphs& graphs, bool all) {
    std::vector<MissGroup> groups = groupsOf(missesOf(graphs));
    const std::size_t more = all ? 0 : groups.size() - std::min(groups.size(), kMostGroups);
    groups.resize(groups.size() - more);
    explainMisses(graphs, groups);
    for (const MissGroup& group : groups) {
        const RunMiss& first = group.misses[0];
        const RecordedMiss& miss = *first.miss;
        std::vector<std::string> lines = explanationOf(graphs, first);
        lines.insert(lines.begin(), miss.message);
        if (const std::string extent = group.extentText(); !extent.empty()) lines.push_back(extent);
        std::cout << fmt::format(
            "graph {}, after step {}: {}{} at {}, {} of {} calls fit: {}\n    {}\n", first.graph,
            indexOf(miss.after), miss.rule->builtin ? "PyTorch's " : "", miss.rule->name.text(),
            miss.anchorName, miss.fitted, miss.total, miss.reason.text(), joined(lines, "\n    "));
    }
    remarksOf(file);
    if (more > 0) std::cout << "With --all, " << counted(more, "more kind") << " of miss follow.\n";
    if (const std::size_t omitted = omittedMissesOf(graphs); omitted > 0)
        std::cout << fmt::format(
            "The recording dropped {} more in your passes, as it keeps only each rule's closest.\n",
            omitted);
    else if (groups.empty())
        std::cout << "No rule came close to firing.\n";
}

void listMisses(const Options& options) {
    const GraphFile file = openRecording(options);
    const RecordedGraphs graphs = recordedGraphsOf(file.graphs);
    options.json ? printJson(file, graphs) : printGroups(file, graphs, options.all);
}

}  // namespace

Subcommand missesCommand() {
    return {"misses",
            "List where the rules of a recording nearly fired, your own and the closest first",
            {recordingFlag(),
             {"--all", "List every kind of miss, and not just the first 20", &Options::all},
             jsonFlag()},
            listMisses};
}

}  // namespace fxlens
