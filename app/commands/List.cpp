#include <fmt/format.h>

#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

std::string wayTo(const GroupPath& group, const std::string& name) {
    return joined(group, " > ") + (group.empty() ? "" : " > ") + name;
}

void listText(const GraphFile& file) {
    std::size_t index = 0;
    for (const GraphEntry& entry : file.graphs)
        std::cout << fmt::format("{}\t{}\t{}\n", index++, wayTo(entry.group, entry.name),
                                 counted(entry.nodes, "node"));
    for (const MissingGraph& gap : file.gaps)
        if (gap.cause == MissingGraph::Cause::CacheHit)
            std::cerr << "note: " << wayTo(gap.group, gap.text) << '\n';
}

void listJson(const GraphFile& file) {
    Json list = {
        {"graphs", Json::array()}, {"problems", Json::array()}, {"cache_hits", Json::array()}};
    for (const GraphEntry& entry : file.graphs)
        list["graphs"].push_back({{"name", entry.name},
                                  {"nodes", entry.nodes},
                                  {"group", entry.group},
                                  {"file", entry.file},
                                  {"line", entry.line},
                                  {"note", entry.caveat}});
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
