#include "core/recording/PythonRules.h"

#include <set>

#include "core/base/Strings.h"
#include "core/rewrite/driver/RuleCycles.h"

namespace fxlens {
namespace {

Diagnostic problemOf(const Remark& error, const std::string& file) {
    const std::size_t colon = error.source.rfind(':');
    if (colon == std::string::npos) return {file, 1, error.headline()};
    return {error.source.substr(0, colon),
            static_cast<int>(toInteger(error.source.substr(colon + 1)).value_or(1)),
            error.headline()};
}

/// `rule` refuses where PyTorch gave a reason. This also refuses where it gave none.
void holdToPyTorch(Rule& rule, std::set<NodeId> accepted, std::uint64_t judged) {
    rule.check = [recorded = std::move(rule.check), accepted = std::move(accepted), judged](
                     const Match& match, const Graph& graph) -> std::optional<Miss> {
        if (accepted.contains(match.anchor)) return std::nullopt;
        if (auto miss = recorded(match, graph)) return miss;
        if (fingerprintOf(graph) != judged) return std::nullopt;
        return Miss{MissReason::ExtraCheck, match.anchor,
                    "PyTorch refuses this match: the rule's check, or a class in its pattern, has "
                    "a test that fails here."};
    };
}

}  // namespace

PythonRules loadThroughPython(PythonServer& server, PassRequest request, Graph graph,
                              const OutputListener& listener, const std::stop_token& stop) {
    const std::uint64_t judged = fingerprintOf(graph);
    request.onlyTriesRules = true;
    const RecordedGraph answer = server.run(request, std::move(graph), listener, stop);

    // No two rules share a pattern object, as each is read from a record of its own.
    std::unordered_map<Pattern, std::set<NodeId>> accepted;
    for (std::size_t at = 0; at < answer.steps; ++at)
        if (const auto& rule = answer.ruleOfStep[at])
            accepted[rule->pattern].insert(
                answer.history.step(static_cast<StepId>(at + 1)).cause.anchor);

    PythonRules rules;
    for (const RecordedPass& recorded : answer.passes) {
        if (!recorded.toTry) continue;
        Pass pass = *recorded.toTry;
        for (Rule& rule : pass.sweeps.front().rules)
            holdToPyTorch(rule, std::move(accepted[rule.pattern]), judged);
        rules.passes.push_back(std::make_shared<const Pass>(std::move(pass)));
    }
    for (const Remark& remark : answer.remarks) {
        if (remark.isError)
            rules.problems.push_back(problemOf(remark, request.file));
        else
            rules.notes.push_back(remark.text);
    }
    return rules;
}

}  // namespace fxlens
