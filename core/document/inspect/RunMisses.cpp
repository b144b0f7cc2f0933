#include "core/document/inspect/RunMisses.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/base/Strings.h"
#include "core/rewrite/driver/FindMatches.h"
#include "core/rewrite/explain/Suggestions.h"

namespace fxlens {
namespace {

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

/// Goes forward through one graph's run, and remembers which step last changed each call.
struct Replay {
    explicit Replay(const RecordedGraph& graph) : recorded(graph), history(graph.history) {
        history.goTo(StepId::Start);
    }

    void goTo(StepId state) {
        while (history.current() < state && indexOf(history.current()) < recorded.steps) {
            const auto step = static_cast<StepId>(indexOf(history.current()) + 1);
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
    }

    const RecordedGraph& recorded;
    History history;
    std::unordered_map<NodeId, StepId> changedBy;
};

}  // namespace

RecordedGraphs recordedGraphsOf(const std::vector<GraphEntry>& entries) {
    RecordedGraphs graphs;
    graphs.reserve(entries.size());
    for (const GraphEntry& entry : entries) graphs.push_back(entry.recorded);
    return graphs;
}

std::vector<const RunMiss*> MissGroup::places() const {
    std::set<std::pair<std::size_t, NodeId>> seen;
    std::vector<const RunMiss*> places;
    for (const RunMiss& each : misses)
        if (seen.emplace(each.graph, each.miss->anchor).second) places.push_back(&each);
    return places;
}

std::string MissGroup::extentText() const {
    std::set<std::string_view> rules;
    for (const RunMiss& each : misses) rules.insert(each.miss->rule->name.text());
    std::vector<std::string> parts;
    if (const std::size_t more = places().size() - 1; more > 0)
        parts.push_back("at " + counted(more, "more node"));
    if (rules.size() > 1)
        parts.push_back("for " + counted(rules.size() - 1, "more variant") + " of the rule");
    return parts.empty() ? "" : "The same " + joined(parts, ", and ") + ".";
}

std::vector<RunMiss> missesOf(const RecordedGraphs& graphs) {
    std::vector<RunMiss> all;
    for (std::size_t at = 0; at < graphs.size(); ++at)
        if (graphs[at] && !graphs[at]->isPattern)
            for (const RecordedMiss& miss : graphs[at]->misses) all.push_back({at, &miss});
    std::ranges::stable_sort(
        all, [](const RunMiss& a, const RunMiss& b) { return isCloser(*a.miss, *b.miss); });
    return all;
}

std::string groupKeyOf(const RecordedMiss& miss) {
    static const RE2 numberOfNode(R"(_\d+\b)");
    std::string message = miss.message;
    RE2::GlobalReplace(&message, numberOfNode, "");
    const RecordedRule& rule = *miss.rule;
    return fmt::format("{}\n{} {} {} {}\n{}", rule.source.empty() ? rule.name.text() : rule.source,
                       miss.reason.text(), miss.fitted, miss.total, miss.isMoot, message);
}

std::vector<MissGroup> groupsOf(std::vector<RunMiss> misses) {
    std::vector<MissGroup> groups;
    std::unordered_map<std::string, std::size_t> places;
    for (RunMiss& each : misses) {
        const auto [place, isNew] = places.try_emplace(groupKeyOf(*each.miss), groups.size());
        if (isNew) groups.emplace_back();
        groups[place->second].misses.push_back(std::move(each));
    }
    return groups;
}

void explainMisses(const RecordedGraphs& graphs, std::vector<RunMiss*> misses,
                   const Progress& progress) {
    std::ranges::sort(
        misses, {}, [](const RunMiss* each) { return std::pair(each->graph, each->miss->after); });
    std::optional<Replay> replay;
    for (RunMiss* each : misses) {
        progress.throwIfCancelled();
        const RecordedGraph& recorded = *graphs[each->graph];
        if (!replay || &replay->recorded != &recorded) replay.emplace(recorded);
        replay->goTo(each->miss->after);
        each->hint = hintFor(*each->miss, recorded, replay->history);
        if (const auto found = replay->changedBy.find(each->miss->node);
            found != replay->changedBy.end())
            each->changedBy = found->second;
    }
}

void explainMisses(const RecordedGraphs& graphs, std::vector<MissGroup>& groups,
                   const Progress& progress) {
    std::vector<RunMiss*> firsts;
    firsts.reserve(groups.size());
    for (MissGroup& group : groups) firsts.push_back(group.misses.data());
    explainMisses(graphs, std::move(firsts), progress);
}

std::vector<std::string> explanationOf(const RecordedGraphs& graphs, const RunMiss& found) {
    std::vector<std::string> sentences;
    if (!found.hint.empty()) sentences.push_back(found.hint);
    if (found.changedBy) {
        const Cause& cause = graphs[found.graph]->history.step(*found.changedBy).cause;
        sentences.push_back(fmt::format("{} was made or last changed by step {}, {}{}{}.",
                                        found.miss->nodeName, indexOf(*found.changedBy),
                                        cause.pass.text(), cause.rule.empty() ? "" : ": ",
                                        cause.rule.text()));
    }
    if (found.miss->isMoot) sentences.emplace_back("Another rule of the pass fired there.");
    return sentences;
}

std::optional<std::size_t> showMiss(Document& document, const RecordedMiss& miss) {
    const std::shared_ptr<const RecordedGraph> recorded = document.stepper().recorded();
    document.replay();
    document.goTo(miss.after);
    document.reveal(miss.anchor);
    return recorded->ruleOf(miss, document.stepper().pipeline());
}

}  // namespace fxlens
