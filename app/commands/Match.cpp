#include <fmt/format.h>

#include <iostream>

#include "app/commands/GraphInOut.h"
#include "app/commands/PatternsIn.h"
#include "core/rewrite/explain/MatchReport.h"

namespace fxlens {
namespace {

/// Names each rule whose check cannot be run on this graph, and takes it out.
void leaveOutFailing(std::vector<GuardedRule>& rules, const Graph& graph, const Options& options) {
    std::vector<GuardedRule> working;
    for (const GuardedRule& guarded : rules) {
        const auto error = findMatches(graph, SubgraphId::Root, {guarded}).error;
        if (!error) {
            working.push_back(guarded);
            continue;
        }
        if (working.empty() && &guarded == &rules.back())
            throw errorInPatterns(options, error->line, error->message);
        std::cerr << fmt::format("{}:{}: {} (the rule {} of line {} is left out)\n",
                                 options.patterns, error->line, error->message,
                                 guarded.rule.name.text(), guarded.rule.line);
    }
    rules.swap(working);
}

void match(const Options& options) {
    const FilePasses file = openPatterns(options);
    std::vector<GuardedRule> guardedRules = guardedRulesOf(file.pipeline());
    History history(openGraph(options));
    const Graph& graph = history.graph();
    requireRunnable(graph);
    if (guardedRules.empty())
        std::cerr << options.patterns << ": the file has no pattern and registers no rule\n";

    Matches matches = findMatches(graph, SubgraphId::Root, guardedRules);
    if (matches.error) {
        leaveOutFailing(guardedRules, graph, options);
        matches = findMatches(graph, SubgraphId::Root, guardedRules);
    }
    MatchReport report{std::move(matches.found)};
    if (!options.why.empty()) {
        const NodeId node = graph.find(options.why);
        if (node == NodeId::None)
            throw std::invalid_argument("the graph has no node '" + options.why + "'");
        report.failures = failuresAt(history, node, guardedRules);
    }
    if (options.misses > 0)
        report.misses = findNearMisses(history, SubgraphId::Root, guardedRules, options.misses);
    std::cout << (options.json ? report.json(graph) : report.text(graph));
}

}  // namespace

Subcommand matchCommand() {
    return {
        "match",
        "Try each pattern and rule of a Python file on each node, changing nothing",
        {pathFlag(),
         graphFlag(),
         stepFlag(),
         jsonFlag(),
         {"--patterns", "The Python file; it is read, never executed", &Options::patterns, true},
         {"--why", "Also say why each pattern misses at this node", &Options::why},
         {"--misses", "Also list this many near misses, closest first", &Options::misses}},
        match};
}

}  // namespace fxlens
