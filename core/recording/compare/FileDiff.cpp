#include "core/recording/compare/FileDiff.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "core/base/Strings.h"
#include "core/ir/GraphAt.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/recording/Recording.h"

namespace fxlens {
namespace {

using Kind = NodeDiff::Kind;

constexpr std::size_t kLongestCode = 2000;

std::string titleOf(const GraphEntry& entry) {
    return joined(entry.group, " > ") + (entry.group.empty() ? "" : " > ") + entry.name;
}

/// The value comes last, where a narrow column cuts off the least.
std::string codeOf(const Graph& graph, NodeId id) {
    const std::string code = abbreviated(printStatement(graph, id, false), kLongestCode);
    std::string value = graph[id].call.op == Op::Output ? "" : annotationOf(graph[id].stated);
    std::erase(value, '"');
    return value.empty() ? code : code + "  # " + abbreviated(value, kLongestCode);
}

void count(const History& history, StepId state, std::map<std::string, Firings>& firings) {
    for (; state != StepId::Start; state = history.parent(state)) {
        const Step& step = history.step(state);
        if (step.cause.rule.empty() || step.cause.skipped) continue;
        Firings& ofRule = firings[step.cause.rule.text()];
        ++ofRule.all;
        if (!step.edits.empty()) ++ofRule.effective;
    }
}

std::vector<FileDiff::OfGraph> pairParts(const Comparand& left, const Comparand& right) {
    const bool even = left.parts.size() == right.parts.size();
    std::map<std::string, std::deque<std::size_t>> unclaimed;
    for (std::size_t at = 0; at < right.parts.size(); ++at)
        unclaimed[even ? "" : right.parts[at].name].push_back(at);
    std::vector<FileDiff::OfGraph> pairs;
    for (std::size_t at = 0; at < left.parts.size(); ++at) {
        pairs.push_back({left.parts[at].title, at});
        std::deque<std::size_t>& candidates = unclaimed[even ? "" : left.parts[at].name];
        if (candidates.empty()) continue;
        pairs.back().right = candidates.front();
        candidates.pop_front();
    }
    for (const auto& [name, rest] : unclaimed)
        for (const std::size_t at : rest) pairs.push_back({right.parts[at].title, {}, at});
    return pairs;
}

void fill(FileDiff::OfGraph& pair, const Graph& left, const Graph& right, DiffLines lines,
          const Progress& progress) {
    for (NodeDiff& node : diffGraphs(left, right, progress)) {
        if (node.kind == Kind::Same && lines == DiffLines::Differing) continue;
        pair.added += node.kind == Kind::Added ? 1 : 0;
        pair.removed += node.kind == Kind::Removed ? 1 : 0;
        pair.changed += node.kind == Kind::Changed ? 1 : 0;
        FileDiff::Line& line = pair.lines.emplace_back(FileDiff::Line{std::move(node)});
        if (line.node.left != NodeId::None) {
            line.leftName = left.pathOf(line.node.left);
            line.leftCode = codeOf(left, line.node.left);
        }
        if (line.node.right != NodeId::None) {
            line.rightName = right.pathOf(line.node.right);
            line.rightCode = codeOf(right, line.node.right);
        }
    }
}

std::vector<FileDiff::OfRule> rulesOf(const std::map<std::string, Firings>& left,
                                      const std::map<std::string, Firings>& right) {
    std::map<std::string, FileDiff::OfRule> byName;
    for (const auto& [name, firings] : left) byName[name].left = firings;
    for (const auto& [name, firings] : right) byName[name].right = firings;
    std::vector<FileDiff::OfRule> rules;
    rules.reserve(byName.size());
    for (const auto& [name, rule] : byName) rules.push_back({name, rule.left, rule.right});
    const auto gap = [](std::size_t a, std::size_t b) { return std::max(a, b) - std::min(a, b); };
    std::ranges::stable_sort(rules, std::greater(), [&](const FileDiff::OfRule& rule) {
        return std::pair(gap(rule.left.effective, rule.right.effective),
                         gap(rule.left.all, rule.right.all));
    });
    return rules;
}

}  // namespace

void Comparand::add(const GraphEntry& entry) {
    if (const auto& recorded = entry.recorded)
        return add(entry, recorded, recorded->outcomeAt(recorded->history.current()));
    parts.push_back({titleOf(entry), entry.name,
                     [ready = entry.ready, unpack = entry.unpack](const Progress& progress) {
                         return ready ? *ready : unpack(progress);
                     }});
}

void Comparand::add(const GraphEntry& entry, const std::shared_ptr<const RecordedGraph>& recorded,
                    StepId state) {
    if (!firings) firings.emplace();
    count(recorded->history, state, *firings);
    parts.push_back({titleOf(entry), entry.name, [recorded, state](const Progress&) {
                         return graphAt(recorded->history, state);
                     }});
}

void Comparand::add(const GraphEntry& entry, const History& history, StepId state) {
    if (!firings) firings.emplace();
    count(history, state, *firings);
    parts.push_back({titleOf(entry), entry.name,
                     [graph = std::make_shared<const Graph>(graphAt(history, state))](
                         const Progress&) { return *graph; }});
}

std::string FileDiff::OfGraph::summary() const {
    if (!left || !right) return left ? "only in the first" : "only in the second";
    if (!differs()) return "the same";
    return fmt::format("{} added, {} removed, {} changed", added, removed, changed);
}

bool FileDiff::differs() const {
    return std::ranges::any_of(graphs, &OfGraph::differs) ||
           std::ranges::any_of(rules, [](const OfRule& rule) { return rule.left != rule.right; });
}

FileDiff diffFiles(const Comparand& left, const Comparand& right, DiffLines lines,
                   const Progress& progress) {
    FileDiff diff{pairParts(left, right)};
    const Progress quiet{progress.stop};
    for (std::size_t at = 0; at < diff.graphs.size(); ++at) {
        progress.report(at, diff.graphs.size());
        FileDiff::OfGraph& pair = diff.graphs[at];
        if (!pair.left || !pair.right) continue;
        const Graph first = left.parts[*pair.left].graph(quiet);
        fill(pair, first, right.parts[*pair.right].graph(quiet), lines, quiet);
    }
    if (left.firings && right.firings) diff.rules = rulesOf(*left.firings, *right.firings);
    return diff;
}

}  // namespace fxlens
