#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <optional>
#include <unordered_map>

#include "app/commands/GraphInOut.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/document/AnyFile.h"
#include "core/recording/Recording.h"
#include "core/recording/Replay.h"
#include "core/rewrite/driver/FindMatches.h"
#include "core/rewrite/explain/Suggestions.h"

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

/// The runs of the user's passes that took no step, by the state that they ran on.
std::map<StepId, std::vector<const RecordedPass*>> idlePassesOf(const GraphEntry& entry) {
    std::map<StepId, std::vector<const RecordedPass*>> idle;
    if (entry.recorded)
        for (const RecordedPass& pass : entry.recorded->passes)
            if (pass.isUsers() && pass.seconds && pass.start == pass.end)
                idle[pass.start].push_back(&pass);
    return idle;
}

void listSteps(const Options& options) {
    GraphFile file = openRecording(options);
    Json steps = Json::array(), idlePasses = Json::array();
    for (std::size_t graph = 0; graph < file.graphs.size(); ++graph) {
        History history = historyOf(file.graphs[graph]);
        const std::vector<StepId> line = history.line();
        if (!options.json)
            std::cout << fmt::format("graph {}, {}: {}\n", graph, file.graphs[graph].name,
                                     counted(line.size(), "step"));
        auto idle = idlePassesOf(file.graphs[graph]);
        const auto listIdlePasses = [&](StepId after) {
            for (const RecordedPass* pass : idle[after])
                if (options.json)
                    idlePasses.push_back({{"graph", graph},
                                          {"after", indexOf(after)},
                                          {"stage", nullIfEmpty(pass->stage.text())},
                                          {"pass", pass->name.text()},
                                          {"source", nullIfEmpty(pass->source.text())}});
                else
                    std::cout << fmt::format("{:>6}  {}  ran and changed nothing\n", "-",
                                             pass->name.text());
        };
        listIdlePasses(StepId::Start);
        for (const StepId id : line) {
            const Cause& cause = history.step(id).cause;
            const NamedChange change = takeAndName(history, id);
            if (options.json)
                steps.push_back(
                    {{"graph", graph},
                     {"step", history.depth(id)},
                     {"stage", nullIfEmpty(cause.stage.text())},
                     {"pass", cause.pass.text()},
                     {"pattern", cause.skipped ? Json() : nullIfEmpty(cause.rule.text())},
                     {"skipped", cause.skipped
                                     ? Json((cause.rule.empty() ? cause.pass : cause.rule).text())
                                     : Json()},
                     {"anchor", nullIfEmpty(change.anchor)},
                     {"source", nullIfEmpty(cause.source.text())},
                     {"added", change.added},
                     {"removed", change.removed},
                     {"changed", change.changed}});
            else
                std::cout << fmt::format("{:6}  {}{}{}{}{}  {}\n", history.depth(id),
                                         cause.pass.text(), cause.rule.empty() ? "" : ": ",
                                         cause.rule.text(), change.anchor.empty() ? "" : " at ",
                                         change.anchor,
                                         cause.skipped ? "skipped" : effectText(change));
            listIdlePasses(id);
        }
    }
    Json notes = remarksOf(file);
    if (options.json)
        std::cout << jsonLine({{"steps", std::move(steps)},
                               {"idle_passes", std::move(idlePasses)},
                               {"notes", std::move(notes)}})
                  << '\n';
}

std::size_t omittedMissesOf(const GraphFile& file) {
    std::size_t omitted = 0;
    for (const GraphEntry& entry : file.graphs)
        if (entry.recorded)
            for (const RecordedPass& pass : entry.recorded->passes)
                if (pass.isUsers()) omitted += pass.omittedMisses;
    return omitted;
}

/// What replaying the run adds to a miss.
struct Background {
    std::string hint;
    /// The last step that made the node at which matching stopped, or changed its call.
    std::optional<StepId> changedBy;
};

std::string hintFor(const RecordedMiss& miss, const RecordedGraph& recorded, History& history) {
    if (miss.pass == kNoPass || !recorded.passes[miss.pass].toTry) return {};
    for (const GuardedRule& guarded : guardedRulesOf({recorded.passes[miss.pass].toTry})) {
        if (guarded.rule.pattern != miss.rule->pattern) continue;
        const std::string hint = findSuggestion(history, guarded, miss.anchor);
        const bool hasCheck = !miss.rule->checkSource.empty();
        return !hint.empty() && hasCheck ? hint + " The rule's check was not run on that." : hint;
    }
    return {};
}

void addBackgrounds(const RecordedGraph& recorded,
                    std::unordered_map<const RecordedMiss*, Background>& backgrounds) {
    std::map<StepId, std::vector<const RecordedMiss*>> missesAfter;
    for (const RecordedMiss& miss : recorded.misses) missesAfter[miss.after].push_back(&miss);
    if (missesAfter.empty()) return;
    History history = recorded.history;
    history.goTo(StepId::Start);
    std::unordered_map<NodeId, StepId> changedBy;
    std::size_t taken = 0;
    for (const auto& [after, misses] : missesAfter) {
        while (taken < std::min<std::size_t>(indexOf(after), recorded.steps)) {
            const auto step = static_cast<StepId>(++taken);
            const Change change = changeOf(history.step(step));
            std::vector<std::pair<NodeId, Call>> before;
            before.reserve(change.changed.size());
            for (const NodeId id : change.changed)
                before.emplace_back(id, history.graph()[id].call);
            history.goTo(step);
            for (const NodeId id : change.added) changedBy[id] = step;
            for (const auto& [id, call] : before)
                if (history.graph()[id].call != call) changedBy[id] = step;
        }
        for (const RecordedMiss* miss : misses) {
            Background& background = backgrounds[miss];
            background.hint = hintFor(*miss, recorded, history);
            if (const auto found = changedBy.find(miss->node); found != changedBy.end())
                background.changedBy = found->second;
        }
    }
}

void listMisses(const Options& options) {
    const GraphFile file = openRecording(options);
    using Placed = std::pair<std::size_t, const RecordedMiss*>;
    std::vector<Placed> all;
    std::unordered_map<const RecordedMiss*, Background> backgrounds;
    for (const GraphEntry& entry : file.graphs)
        if (entry.recorded) addBackgrounds(*entry.recorded, backgrounds);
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
        const Background& background = backgrounds[miss];
        Json changedBy;
        std::string more = background.hint.empty() ? "" : "    " + background.hint + "\n";
        if (const std::optional<StepId> step = background.changedBy) {
            const Cause& cause = file.graphs[graph].recorded->history.step(*step).cause;
            changedBy = {{"step", indexOf(*step)},
                         {"pass", cause.pass.text()},
                         {"pattern", nullIfEmpty(cause.rule.text())}};
            more += fmt::format("    {} was made or last changed by step {}, {}{}{}.\n",
                                miss->nodeName, indexOf(*step), cause.pass.text(),
                                cause.rule.empty() ? "" : ": ", cause.rule.text());
        }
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
                 {"hint", nullIfEmpty(background.hint)},
                 {"changed_by", std::move(changedBy)},
                 {"source",
                  nullIfEmpty(miss->source.empty() ? miss->rule->source : miss->source.text())}});
        else
            std::cout << fmt::format(
                "graph {}, after step {}: {}{} at {}, {} of {} calls fit: {}\n    {}\n{}", graph,
                indexOf(miss->after), miss->rule->builtin ? "PyTorch's " : "",
                miss->rule->name.text(), miss->anchorName, miss->fitted, miss->total,
                miss->reason.text(), miss->message, more);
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
