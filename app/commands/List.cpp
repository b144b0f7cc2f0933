#include <fmt/format.h>

#include <iostream>

#include "app/commands/RecordingIn.h"
#include "core/base/Strings.h"
#include "core/recording/GraphTitles.h"
#include "core/recording/Recording.h"

namespace fxlens {
namespace {

std::string wayText(const GroupPath& group, const std::string& name) {
    return joined(group, " > ") + (group.empty() ? "" : " > ") + name;
}

/// The columns that a recorded graph has besides.
std::string aboutText(const GraphEntry& entry) {
    std::vector<std::string> parts = causesOf(entry);
    if (entry.recorded && !entry.recorded->title.compile.empty())
        parts.insert(parts.begin(), entry.recorded->title.function);
    std::erase(parts, "");
    return parts.empty() ? "" : "\t" + joined(parts, "\t");
}

Json aboutJson(const RecordedGraph& graph) {
    const GraphTitle& title = graph.title;
    return {{"function", nullIfEmpty(title.function)},
            {"source", nullIfEmpty(title.source)},
            {"graph_break", nullIfEmpty(title.broke)},
            {"recompiled", nullIfEmpty(title.recompiled)},
            {"piece", nullIfEmpty(title.piece)},
            {"variant", nullIfEmpty(title.variant)},
            {"is_pattern", graph.isPattern}};
}

void listText(const GraphFile& file) {
    std::size_t index = 0;
    for (const GraphEntry& entry : file.graphs)
        std::cout << fmt::format("{}\t{}\t{}{}\n", index++, wayText(wayTo(entry), labelOf(entry)),
                                 counted(entry.nodes, "node"), aboutText(entry));
    for (const MissingGraph& gap : file.gaps)
        if (gap.cause == MissingGraph::Cause::CacheHit)
            std::cerr << "note: " << wayText(gap.group, gap.text) << '\n';
}

void listJson(const GraphFile& file) {
    Json list = {
        {"graphs", Json::array()}, {"problems", Json::array()}, {"cache_hits", Json::array()}};
    for (const GraphEntry& entry : file.graphs) {
        list["graphs"].push_back({{"name", entry.name},
                                  {"nodes", entry.nodes},
                                  {"group", entry.group},
                                  {"file", entry.file},
                                  {"line", entry.line},
                                  {"note", entry.caveat}});
        if (entry.recorded) list["graphs"].back().update(aboutJson(*entry.recorded));
    }
    for (const Diagnostic& problem : file.problems)
        list["problems"].push_back(
            {{"file", problem.file}, {"line", problem.line}, {"cause", problem.cause}});
    for (const MissingGraph& gap : file.gaps)
        if (gap.cause == MissingGraph::Cause::CacheHit)
            list["cache_hits"].push_back(Json::object({{"group", gap.group}}));
    std::cout << jsonLine(list) << '\n';
}

void list(const Options& options) {
    GraphFile file = openInput(options, {.only = 0});
    // One faulty graph must not hide the others of a log.
    if (file.graphs.size() == 1) requireRunnable(takeGraph(file, 0));
    for (const GraphEntry& entry : file.graphs)
        if (!entry.caveat.empty() && !entry.recorded)
            std::cerr << Diagnostic{entry.file, entry.line, "note: " + entry.caveat}.text() << '\n';
    options.json ? listJson(file) : listText(file);
}

}  // namespace

Subcommand listCommand() {
    return {"list", "List the graphs in a file, archive or folder", {pathFlag(), jsonFlag()}, list};
}

}  // namespace fxlens
