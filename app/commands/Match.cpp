#include <iostream>

#include "app/commands/GraphInOut.h"
#include "app/commands/PatternsIn.h"
#include "core/rewrite/explain/MatchReport.h"

namespace fxlens {
namespace {

void match(const Options& options) {
    const FilePasses file = openPatterns(options);
    const std::vector<GuardedRule> guardedRules = guardedRulesOf(file.pipeline());
    History history(openGraph(options));
    const Graph& graph = history.graph();
    requireRunnable(graph);
    if (guardedRules.empty())
        std::cerr << options.patterns << ": the file has no pattern and registers no rule\n";

    Matches matches = findMatches(graph, SubgraphId::Root, guardedRules);
    if (matches.error) throw errorInPatterns(options, matches.error->line, matches.error->message);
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
