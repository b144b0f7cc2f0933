#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/document/AnyFile.h"
#include "core/recording/Recording.h"
#include "core/recording/Replay.h"

/// `steps` and `misses`, which both list what a recording holds.
namespace fxlens {
namespace {

Flag recordingFlag() { return {"RECORDING", "A recording or a workspace", &Options::path, true}; }

Json nullIfEmpty(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// Says on standard error what went wrong in the run, and returns the same as JSON.
Json remarksOf(const GraphFile& file) {
    Json remarks = Json::array();
    const auto add = [&](Json graph, Json after, const std::string& text) {
        std::cerr << "note: " << (graph.is_null() ? "" : "graph " + graph.dump() + ": ") << text
                  << '\n';
        remarks.push_back(
            {{"graph", std::move(graph)}, {"after", std::move(after)}, {"text", text}});
    };
    for (std::size_t at = 0; at < file.graphs.size(); ++at) {
        if (!file.graphs[at].recorded) continue;
        for (const Remark& remark : file.graphs[at].recorded->remarks)
            add(at, indexOf(remark.after),
                remark.headline() + (remark.source.empty() ? "" : " (" + remark.source + ")"));
    }
    for (const MissingGraph& gap : file.gaps) add({}, {}, gap.text);
    return remarks;
}

GraphFile openRecording(const Options& options) {
    GraphFile file = openAnyFile(options.path);
    requireRecording(file);
    return file;
}

std::string effectText(const NamedChange& change) {
    std::vector<std::string> parts;
    for (const auto& [names, sign] :
         {std::pair{&change.added, '+'}, {&change.removed, '-'}, {&change.changed, '~'}})
        if (!names->empty()) parts.push_back(sign + abbreviated(joined(*names, ","), 60));
    return parts.empty() ? "no change" : joined(parts, " ");
}

void listSteps(const Options& options) {
    GraphFile file = openRecording(options);
    Json steps = Json::array();
    for (std::size_t graph = 0; graph < file.graphs.size(); ++graph) {
        History history = historyOf(file.graphs[graph]);
        const std::vector<StepId> line = history.line();
        if (!options.json)
            std::cout << fmt::format("graph {}, {}: {}\n", graph, file.graphs[graph].name,
                                     counted(line.size(), "step"));
        for (const StepId id : line) {
            const Cause& cause = history.step(id).cause;
            const NamedChange change = takeAndName(history, id);
            if (options.json)
                steps.push_back({{"graph", graph},
                                 {"step", history.depth(id)},
                                 {"stage", nullIfEmpty(cause.stage.text())},
                                 {"pass", cause.pass.text()},
                                 {"pattern", nullIfEmpty(cause.rule.text())},
                                 {"anchor", nullIfEmpty(change.anchor)},
                                 {"source", nullIfEmpty(cause.source.text())},
                                 {"added", change.added},
                                 {"removed", change.removed},
                                 {"changed", change.changed}});
            else
                std::cout << fmt::format("{:6}  {}{}{}{}{}  {}\n", history.depth(id),
                                         cause.pass.text(), cause.rule.empty() ? "" : ": ",
                                         cause.rule.text(), change.anchor.empty() ? "" : " at ",
                                         change.anchor, effectText(change));
        }
    }
    Json notes = remarksOf(file);
    if (options.json)
        std::cout << jsonLine({{"steps", std::move(steps)}, {"notes", std::move(notes)}}) << '\n';
}

std::size_t omittedMissesOf(const GraphFile& file) {
    std::size_t omitted = 0;
    for (const GraphEntry& entry : file.graphs)
        if (entry.recorded)
            for (const RecordedPass& pass : entry.recorded->passes)
                if (pass.isUsers()) omitted += pass.omittedMisses;
    return omitted;
}

void listMisses(const Options& options) {
    const GraphFile file = openRecording(options);
    using Placed = std::pair<std::size_t, const RecordedMiss*>;
    std::vector<Placed> all;
    for (std::size_t graph = 0; graph < file.graphs.size(); ++graph)
        if (const auto& recorded = file.graphs[graph].recorded)
            for (const RecordedMiss& miss : recorded->misses) all.emplace_back(graph, &miss);
    std::ranges::stable_sort(
        all, [](const Placed& a, const Placed& b) { return isCloser(*a.second, *b.second); });
    // To a reader, PyTorch's own near misses are mostly noise.
    if (!options.json)
        std::ranges::stable_partition(all,
                                      [](const Placed& a) { return !a.second->rule->builtin; });

    Json misses = Json::array();
    for (const auto& [graph, miss] : all) {
        const std::vector<RecordedPass>& passes = file.graphs[graph].recorded->passes;
        if (options.json)
            misses.push_back(
                {{"graph", graph},
                 {"step", indexOf(miss->after)},
                 {"pass", miss->pass == kNoPass ? Json() : Json(passes[miss->pass].name.text())},
                 {"pattern", miss->rule->name.text()},
                 {"builtin", miss->rule->builtin},
                 {"anchor", miss->anchorName},
                 {"reason", miss->reason.text()},
                 {"node", miss->nodeName},
                 {"message", miss->message},
                 {"fitted", miss->fitted},
                 {"total", miss->total},
                 {"source", nullIfEmpty(miss->source.text())}});
        else
            std::cout << fmt::format(
                "graph {}, after step {}: {}{} at {}, {} of {} calls fit: {}\n    {}\n", graph,
                indexOf(miss->after), miss->rule->builtin ? "PyTorch's " : "",
                miss->rule->name.text(), miss->anchorName, miss->fitted, miss->total,
                miss->reason.text(), miss->message);
    }
    const std::size_t omitted = omittedMissesOf(file);
    Json notes = remarksOf(file);
    if (options.json)
        std::cout << jsonLine({{"misses", std::move(misses)},
                               {"omitted", omitted},
                               {"notes", std::move(notes)}})
                  << '\n';
    else if (omitted > 0)
        std::cout << fmt::format(
            "The recording dropped {} more in your passes, as it keeps only each rule's closest.\n",
            omitted);
    else if (all.empty())
        std::cout << "No rule came close to firing.\n";
}

}  // namespace

Subcommand stepsCommand() {
    return {"steps",
            "List each firing and other change in a recording",
            {recordingFlag(), jsonFlag()},
            listSteps};
}

Subcommand missesCommand() {
    return {"misses",
            "List where the rules of a recording nearly fired, closest first",
            {recordingFlag(), jsonFlag()},
            listMisses};
}

}  // namespace fxlens
