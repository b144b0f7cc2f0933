#include "core/rewrite/files/PrintedRules.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/ops/meta/Derive.h"
#include "core/readers/files/GraphFile.h"
#include "core/rewrite/pattern/FromGraph.h"
#include "core/rewrite/pattern/Splice.h"

namespace fxlens {
namespace {

struct Printed {
    Graph graph;
    int line;
};

std::vector<int> markerLines(std::string_view text) {
    std::vector<int> lines;
    for (int number = 1; !text.empty(); ++number) {
        std::string line(trimmed(takeLine(text)));
        std::ranges::transform(line, line.begin(), [](unsigned char c) { return std::tolower(c); });
        if (line == "# replace with" || line == "# replace with:") lines.push_back(number);
    }
    return lines;
}

std::vector<NodeId> inputsOf(const Graph& graph) {
    std::vector<NodeId> nodes = graph.nodes();
    std::erase_if(nodes, [&](NodeId id) { return graph[id].call.op != Op::Placeholder; });
    return nodes;
}

Pattern patternOf(const Printed& printed, const Generalization& how) {
    try {
        return patternOfGraph(printed.graph, how);
    } catch (const std::invalid_argument& error) {
        throw InputError(printed.line, error.what());
    }
}

std::string typeText(const TensorMeta& tensor) {
    return std::string(infoOf(tensor.dtype).abbreviation) + sizesText(tensor.shape);
}

/// A trace holds the sizes of its examples as constants, so it is right for these alone.
std::optional<Miss> refuseOtherInputs(const Printed& search, const Match& match,
                                      const Graph& graph) {
    for (const NodeId id : inputsOf(search.graph)) {
        const Node& input = search.graph[id];
        const Argument* captured = match.find(input.name);
        if (!captured || !input.stated.tensor()) continue;
        const NodeId node = captured->node();
        const Value value = node == NodeId::None ? Value() : statedOrDerived(graph, node);
        const std::string found = value.tensor() ? typeText(*value.tensor()) : "no known tensor";
        if (const std::string traced = typeText(*input.stated.tensor()); found != traced)
            return Miss{MissReason::ExtraCheck, node == NodeId::None ? match.anchor : node,
                        fmt::format("The rule was traced with {} as {}, and here that is {}.",
                                    input.name, traced, found),
                        search.line};
    }
    return std::nullopt;
}

void requireSameInputs(const Printed& search, const Printed& replacement) {
    const std::vector<NodeId> given = inputsOf(search.graph), taken = inputsOf(replacement.graph);
    if (given.size() != taken.size())
        throw InputError(replacement.line,
                         fmt::format("the replacement has {}, and its pattern has {}",
                                     counted(taken.size(), "input"), given.size()));
    for (std::size_t i = 0; i < given.size(); ++i)
        if (search.graph.users(given[i]).empty() && !replacement.graph.users(taken[i]).empty())
            throw InputError(replacement.line,
                             fmt::format("the replacement reads {}, which its pattern does not use",
                                         replacement.graph[taken[i]].name));
    for (const NodeId id : replacement.graph.nodes())
        if (replacement.graph[id].call.op == Op::GetAttr)
            throw InputError(replacement.graph[id].origin.line,
                             "the text does not hold this attribute's value");
}

void addReplacement(Rule& rule, const std::shared_ptr<const Printed>& search,
                    const std::shared_ptr<const Printed>& replacement) {
    requireSameInputs(*search, *replacement);
    rule.check = [search, exact = patternOf(*search, {})](
                     const Match& match, const Graph& graph) -> std::optional<Miss> {
        if (auto miss = refuseOtherInputs(*search, match, graph)) return miss;
        auto again = matchAgain(graph, exact, match.anchor);
        if (auto* miss = std::get_if<Miss>(&again)) return std::move(*miss);
        return std::nullopt;
    };
    rule.rewrite = [search, replacement](const Match& match, Rewriter& rewriter) {
        std::vector<NodeId> inputs = inputsOf(search->graph);
        for (NodeId& input : inputs) {
            const Argument* captured = match.find(search->graph[input].name);
            input = captured ? captured->node() : NodeId::None;
        }
        try {
            return firedBySplicing(rewriter, match, replacement->graph, inputs);
        } catch (const std::logic_error& error) {
            throw InputError(replacement->line, error.what());
        }
    };
}

}  // namespace

PatternFile readPrintedRules(std::string_view text) {
    GraphFile read = openGraphBytes({}, text);
    if (!read.problems.empty()) throw InputError(read.problems[0].line, read.problems[0].cause);
    const std::vector<int> markers = markerLines(text);
    auto marker = markers.begin();
    std::vector<Rule> rules;
    std::shared_ptr<const Printed> search;
    for (GraphEntry& entry : read.graphs) {
        if (!entry.caveat.empty())
            throw InputError(entry.line,
                             "a rule needs the whole graph as it was printed. " + entry.caveat);
        const auto printed = std::make_shared<const Printed>(Printed{entry.take(), entry.line});
        requireRunnable(printed->graph);
        if (marker != markers.end() && *marker < printed->line) {
            if (!search) throw InputError(*marker, "no pattern comes before this line");
            addReplacement(rules.back(), std::exchange(search, nullptr), printed);
            ++marker;
            continue;
        }
        search = printed;
        rules.push_back({.name = search->graph.name(),
                         .pattern = patternOf(*search, {.ignoreConstants = true}),
                         .line = search->line});
    }
    if (marker != markers.end()) throw InputError(*marker, "no graph comes after this line");

    PatternFile file;
    for (std::size_t i = 0; i < rules.size(); ++i) {
        if (rules.size() > 1) rules[i].name = fmt::format("{}_{}", rules[i].name.text(), i);
        if (rules[i].rewrite && file.sets.empty()) file.sets.push_back({"rules"});
        (rules[i].rewrite ? file.sets[0].rules : file.patterns).push_back(std::move(rules[i]));
    }
    return file;
}

}  // namespace fxlens
