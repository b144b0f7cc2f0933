#include <fmt/format.h>

#include <iostream>
#include <map>
#include <stdexcept>

#include "app/commands/RecordingIn.h"
#include "core/base/Strings.h"
#include "core/document/inspect/RunFirings.h"
#include "core/recording/GraphTitles.h"
#include "core/recording/Replay.h"

namespace fxlens {
namespace {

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
    if (!entry.recorded) return idle;
    const auto& passes = entry.recorded->passes;
    const auto isIdle = [](const RecordedPass& pass) {
        return pass.isUsers() && pass.seconds && pass.start == pass.end;
    };
    for (const RecordedPass& pass : passes) {
        // A pass often gives its own name to the PatternMatcherPass that it applies.
        const bool isListed = pass.parent != kNoPass && passes[pass.parent].name == pass.name &&
                              isIdle(passes[pass.parent]);
        if (isIdle(pass) && !isListed) idle[pass.start].push_back(&pass);
    }
    return idle;
}

void listSteps(const Options& options) {
    GraphFile file = openRecording(options);
    Json steps = Json::array(), idlePasses = Json::array();
    for (std::size_t graph = 0; graph < file.graphs.size(); ++graph) {
        History history = historyOf(file.graphs[graph]);
        const std::vector<StepId> line = history.line();
        if (!options.json)
            std::cout << fmt::format("graph {}, {}: {}\n", graph, labelOf(file.graphs[graph]),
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

Json firingJson(Name rule, const RunFiring& firing) {
    Json captures = Json::array();
    for (const FiringCapture& capture : firing.captures)
        captures.push_back({{"name", capture.name},
                            {"node", nullIfEmpty(capture.node)},
                            {"value", capture.kind},
                            {"odd", capture.isOdd}});
    return {{"pattern", rule.text()},
            {"graph", firing.graph},
            {"step", indexOf(firing.step)},
            {"anchor", firing.anchor},
            {"captures", std::move(captures)}};
}

void listFirings(const Options& options) {
    std::vector<RuleFirings> rules = firingsOf(recordedGraphsOf(openRecording(options).graphs));
    const std::string names =
        joined(rules, ", ", [](const RuleFirings& each) { return each.rule.text(); });
    std::erase_if(
        rules, [&](const RuleFirings& each) { return !contains(each.rule.text(), options.rule); });
    if (rules.empty())
        throw std::invalid_argument(
            fmt::format("no rule with '{}' in its name changed a graph{}", options.rule,
                        names.empty() ? "" : "; these did: " + abbreviated(names, 1000)));
    Json firings = Json::array();
    for (const RuleFirings& each : rules) {
        if (!options.json)
            std::cout << each.rule.text() << ": " << counted(each.firings.size(), "firing") << '\n';
        for (const RunFiring& firing : each.firings)
            if (options.json)
                firings.push_back(firingJson(each.rule, firing));
            else
                std::cout << fmt::format(
                    "    graph {}, step {}, at {}: {}{}{}\n", firing.graph, indexOf(firing.step),
                    firing.anchor, joined(firing.captures, ", ", &FiringCapture::text),
                    firing.oddText().empty() ? "" : "\n        ", firing.oddText());
    }
    if (options.json) std::cout << jsonLine({{"firings", std::move(firings)}}) << '\n';
}

}  // namespace

Subcommand stepsCommand() {
    return {"steps",
            "List each firing and other change in a recording",
            {recordingFlag(),
             {"--rule", "List this rule's firings with their captures, the odd ones first",
              &Options::rule},
             jsonFlag()},
            [](const Options& options) {
                options.rule.empty() ? listSteps(options) : listFirings(options);
            }};
}

}  // namespace fxlens
