#include "core/rewrite/files/FileRules.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/rewrite/files/FxObjects.h"
#include "core/rewrite/pattern/Splice.h"

namespace fxlens::python {
namespace {

/// Each run of a rule's function has an interpreter of its own, so rules can run on any thread.
Interpreter interpreterFor(const Registration& rule) {
    return Interpreter(rule.program->python.config(), rule.line);
}

std::optional<Miss> runExtraCheck(const Registration& rule, const Match& match,
                                  const Graph& graph) {
    if (rule.extraCheck.isNone()) return std::nullopt;
    RuleSite site{graph, match};
    Interpreter python = interpreterFor(rule);
    if (python.isTrue(python.call(rule.extraCheck, {{matchObject(site)}}))) return std::nullopt;
    const auto& [line, test] = python.lastTest();
    if (line == 0)
        return Miss{MissReason::ExtraCheck, match.anchor,
                    "The check refuses: " + rule.extraCheck.repr() + " gives False.", rule.line};
    return Miss{MissReason::ExtraCheck, match.anchor,
                fmt::format("The check refuses at line {}: {}.", line, test), line};
}

Rule checkedRule(const Registration& rule,
                 std::function<Outcome(const Match&, Rewriter&)> rewrite) {
    return {rule.name, rule.pattern, std::move(rewrite),
            [rule](const Match& match, const Graph& graph) {
                return runExtraCheck(rule, match, graph);
            },
            rule.line};
}

/// What the match captured for a parameter, nested like its example.
Argument capturedFor(const Example& example, const Match& match) {
    const std::vector<Example> leaves = leavesOf(example);
    std::size_t next = 0;
    const std::function<Argument(const Object&)> fill = [&](const Object& part) {
        if (!part.isSequence()) return match[leaves[next++].first];
        std::vector<Argument> items;
        std::ranges::transform(part.items(), std::back_inserter(items), fill);
        return Argument::list(std::move(items));
    };
    return fill(example.second);
}

std::vector<Example> realInputs(const Replacement& replacement, const Match& match,
                                const Graph& graph, std::vector<NodeId>& nodes) {
    std::vector<Example> inputs;
    inputs.reserve(replacement.examples.size());
    for (const Example& example : replacement.examples)
        inputs.emplace_back(example.first, exampleOf(graph, capturedFor(example, match), nodes));
    return inputs;
}

/// The first match ignores constants. This one traces the search function with what it captured.
std::variant<Match, Miss> retraceAndMatch(const Registration& rule, const Replacement& replacement,
                                          const Match& match, const Graph& graph) {
    Interpreter python = interpreterFor(rule);
    std::vector<NodeId> nodes;
    Pattern exact;
    try {
        const Graph traced =
            traceFunction(python, replacement.search, realInputs(replacement, match, graph, nodes),
                          Trace::Purpose::Search);
        exact = patternOfGraph(traced, {false, replacement.how.scalars, replacement.how.exclusive});
    } catch (const Raised& error) {
        return Miss{MissReason::ExtraCheck, match.anchor,
                    fmt::format("The search function fails on these inputs at line {}: {}.",
                                error.line(), error.what()),
                    error.line()};
    } catch (const std::logic_error& error) {
        return Miss{
            MissReason::ExtraCheck, match.anchor,
            fmt::format("With these inputs the search function is no pattern: {}.", error.what()),
            rule.line};
    }
    return matchAgain(graph, exact, match.anchor);
}

}  // namespace

Rule graphRule(const Registration& registration, const Object& handler) {
    return checkedRule(
        registration, [registration, handler](const Match& match, Rewriter& rewriter) {
            RuleSite site{rewriter.graph(), match, &rewriter};
            Interpreter python = interpreterFor(registration);
            Arguments arguments{{matchObject(site)}};
            for (const Argument& value : match.args)
                arguments.positional.push_back(objectOf(site, value));
            for (const auto& [name, value] : match.kwargs)
                arguments.keywords.emplace_back(name, objectOf(site, value));
            python.call(handler, std::move(arguments));
            if (site.changed)
                return fired("Its handler rewrites " + counted(match.nodes.size(), "node") + ".");
            const auto& [line, test] = python.lastTest();
            return declined(line == 0 ? "The handler changes nothing."
                                      : fmt::format("The handler changes nothing. At line {}, {}.",
                                                    line, test));
        });
}

Rule loweringRule(const Registration& registration) {
    return checkedRule(
        registration, [name = registration.name](const Match& match, Rewriter& rewriter) {
            const Graph& graph = rewriter.graph();
            Call call{Op::CallFunction, name, match.args};
            for (const auto& [key, value] : match.kwargs)
                call.kwargs.push_back(Argument::keyword(key, value));
            const NodeId lowered = rewriter.insertBefore(
                match.anchor, {name.text(), std::move(call), graph[match.anchor].stated,
                               graph[match.anchor].origin.inherited()});
            replaceMatch(rewriter, match, lowered);
            return firedByAdding(graph, match, {lowered});
        });
}

Rule replacementRule(const Registration& registration, const Replacement& replacement) {
    Rule rule = checkedRule(
        registration, [registration, replacement](const Match& match, Rewriter& rewriter) {
            Interpreter python = interpreterFor(registration);
            if (replacement.joint)
                python.fail(
                    "tracing a joint replacement needs autograd; to apply the rule, use the graphs "
                    "that joint_fwd_bwd prints as the pattern file");
            std::vector<NodeId> inputs;
            try {
                const Graph traced =
                    traceFunction(python, replacement.replace,
                                  realInputs(replacement, match, rewriter.graph(), inputs),
                                  Trace::Purpose::Replacement);
                return firedBySplicing(rewriter, match, traced, inputs);
            } catch (const std::logic_error& error) {
                throw InputError(registration.line, error.what());
            }
        });
    if (replacement.precompiled) return rule;
    rule.check = [registration, replacement](const Match& match,
                                             const Graph& graph) -> std::optional<Miss> {
        auto result = retraceAndMatch(registration, replacement, match, graph);
        if (auto* miss = std::get_if<Miss>(&result)) return std::move(*miss);
        auto& again = std::get<Match>(result);
        for (const Example& example : replacement.examples)
            if (!again.find(example.first))
                again.kwargs.emplace_back(example.first, capturedFor(example, match));
        return runExtraCheck(registration, again, graph);
    };
    return rule;
}

}  // namespace fxlens::python
