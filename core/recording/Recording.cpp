#include "core/recording/Recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/Strings.h"
#include "core/rewrite/driver/FindMatches.h"
#include "core/rewrite/pattern/PatternPrinter.h"

namespace fxlens {
namespace {

using Refusals = std::unordered_map<NodeId, Miss>;

/// What the matcher cannot find again: only PyTorch could run the check.
std::optional<Miss> refusalOf(const RecordedMiss& miss) {
    using enum MissReason;
    for (const MissReason reason : {ExtraCheck, MutationRegion, StreamBoundary, UnsupportedType})
        if (miss.reason.text() == nameOf(reason))
            return Miss{.reason = reason,
                        .node = miss.node,
                        .message = miss.source.empty()
                                       ? miss.message
                                       : miss.message + " (" + miss.source.text() + ")",
                        .culprits = miss.culprits,
                        .pattern = miss.second};
    return std::nullopt;
}

Rule ruleToTry(const RecordedRule& rule, Refusals refusals) {
    return {.name = rule.name,
            .pattern = rule.pattern,
            .check = [known = std::move(refusals)](const Match& match, const Graph&) {
                const auto found = known.find(match.anchor);
                return found == known.end() ? std::nullopt : std::optional(found->second);
            }};
}

void markMootMisses(RecordedGraph& graph) {
    if (graph.misses.empty()) return;
    std::set<std::pair<std::size_t, NodeId>> taken;
    for (std::size_t at = 0; at < graph.steps; ++at)
        if (const Step& step = graph.history.step(static_cast<StepId>(at + 1)); !step.edits.empty())
            for (const NodeId id : step.cause.matched) taken.emplace(graph.passOfStep[at], id);
    for (RecordedMiss& miss : graph.misses) miss.isMoot = taken.contains({miss.pass, miss.anchor});
}

}  // namespace

std::string RecordedRule::listing() const {
    std::vector<std::string> parts;
    if (!source.empty())
        parts.push_back(fmt::format("# The rule {}, at {}\n{}", name.text(), source, code));
    if (!checkSource.empty())
        parts.push_back(fmt::format("# Its check, at {}\n{}", checkSource, checkCode));
    if (pattern)
        parts.push_back("# Its pattern as traced, which the rule editor can read\n" +
                        patternAsPython(*pattern, "pattern"));
    return joined(parts, "\n\n", trimmed);
}

std::string Remark::headline() const {
    if (!isError) return text;
    return text.empty() ? kind.text() : kind.text() + ": " + text;
}

bool RecordedGraph::isUsersStep(StepId at) const {
    const std::size_t index = indexOf(at) - 1;
    if (const auto& rule = ruleOfStep[index]) return !rule->builtin;
    if (const std::size_t pass = passOfStep[index]; pass != kNoPass) return !passes[pass].builtin;
    // Outside torch.compile's stages, only the user's code edits a graph.
    const Cause& cause = history.step(at).cause;
    return cause.stage.empty() || cause.pass.text() != "between passes";
}

bool RecordedGraph::isIdle(StepId at) const {
    return at != StepId::Start && isOfRun(at) && history.step(at).edits.empty() &&
           !history.step(at).cause.skipped;
}

Pipeline RecordedGraph::rulesBetween(StepId first, StepId last) const {
    Pipeline pipeline;
    for (const bool users : {true, false})
        for (const RecordedPass& pass : passes)
            if (pass.start <= last && pass.end >= first && pass.toTry &&
                pass.hasUsersRules() == users)
                pipeline.push_back(pass.toTry);
    return pipeline;
}

const RecordedPass* RecordedGraph::usersPassAround(StepId at) const {
    const RecordedPass* found = nullptr;
    for (const RecordedPass& pass : passes) {
        if (pass.builtin || (pass.parent != kNoPass && !passes[pass.parent].builtin)) continue;
        found = &pass;
        if (at <= pass.end) break;
    }
    return found;
}

std::string RecordedGraph::doubtAbout(Name rule, NodeId anchor, StepId at) const {
    for (std::size_t step = indexOf(at) + 1; step <= steps; ++step) {
        const Cause& cause = history.step(static_cast<StepId>(step)).cause;
        if (cause.rule == rule && cause.anchor == anchor) return {};
    }
    std::size_t omitted = 0;
    for (const RecordedPass& pass : passes)
        if (pass.start <= at && at <= pass.end &&
            std::ranges::count(pass.rules, rule, &RecordedRule::name) > 0)
            omitted += pass.omittedMisses;
    std::string doubt =
        "The pattern fits, but the rule's check was not run, and in the recorded run "
        "the rule did not fire here.";
    if (omitted > 0)
        doubt += fmt::format(
            " The recording dropped {} of this pass's misses, perhaps this one too.", omitted);
    return doubt;
}

std::optional<std::size_t> RecordedGraph::ruleOf(const RecordedMiss& miss,
                                                 const Pipeline& pipeline) const {
    if (miss.pass == kNoPass) return std::nullopt;
    std::size_t number = 0;
    for (const auto& pass : pipeline)
        for (const GuardedRule& guarded : guardedRulesOf({pass})) {
            if (pass == passes[miss.pass].toTry && guarded.rule.pattern == miss.rule->pattern)
                return number;
            ++number;
        }
    return std::nullopt;
}

int RecordedGraph::prominence() const {
    if (wasShown) return 7;
    if (isPattern) return 0;
    if (std::ranges::any_of(remarks, &Remark::isError)) return 6;
    for (std::size_t at = 1; at <= steps; ++at)
        if (history.step(static_cast<StepId>(at)).cause.skipped) return 6;
    int most = steps > 0 ? 2 : 0;
    for (const RecordedPass& pass : passes)
        if (pass.hasUsersRules())
            most = std::max(most, pass.end > pass.start ? 5 : 3);
        else if (pass.isUsers())
            most = std::max(most, pass.end > pass.start ? 4 : 1);
    return most;
}

bool isCloser(const RecordedMiss& a, const RecordedMiss& b) {
    const auto distance = [](const RecordedMiss& miss) {
        return std::tuple(miss.rule->builtin, !miss.isNear(), miss.isMoot, miss.total - miss.fitted,
                          SIZE_MAX - miss.total);
    };
    return distance(a) < distance(b);
}

void prepareRules(RecordedGraph& graph) {
    markMootMisses(graph);
    std::ranges::stable_sort(graph.misses, isCloser);
    std::map<std::pair<std::size_t, const RecordedRule*>, Refusals> refusals;
    for (const RecordedMiss& miss : graph.misses)
        if (auto refusal = refusalOf(miss))
            refusals[{miss.pass, miss.rule.get()}].emplace(miss.anchor, std::move(*refusal));
    for (std::size_t at = 0; at < graph.passes.size(); ++at) {
        RecordedPass& pass = graph.passes[at];
        if (!pass.seconds) pass.end = static_cast<StepId>(graph.steps);
        std::ranges::stable_partition(pass.rules, [](const auto& rule) { return !rule->builtin; });
        Sweep sweep;
        for (const auto& rule : pass.rules)
            if (rule->pattern)
                sweep.rules.push_back(ruleToTry(*rule, std::move(refusals[{at, rule.get()}])));
        if (!sweep.rules.empty())
            pass.toTry =
                std::make_shared<const Pass>(Pass{.name = pass.name, .sweeps = {std::move(sweep)}});
    }
}

}  // namespace fxlens
