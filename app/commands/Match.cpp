#include <fmt/format.h>

#include <filesystem>
#include <iostream>

#include "app/commands/GraphInOut.h"
#include "app/commands/PatternsIn.h"
#include "core/base/Strings.h"
#include "core/readers/stream/CleanText.h"
#include "core/recording/PythonRules.h"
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
            throw errorInPatterns(options, error->line, error->message + '\n' + kOfferOfPython);
        std::cerr << fmt::format("{}:{}: {} (the rule {} of line {} is left out)\n",
                                 options.patterns, error->line, error->message,
                                 guarded.rule.name.text(), guarded.rule.line);
    }
    rules.swap(working);
    std::cerr << kOfferOfPython << '\n';
}

Pipeline rulesThroughPython(const Options& options, const Graph& graph, Bindings hints) {
    const PassRequest request{
        .interpreter = splitCommand(options.python),
        .file = std::filesystem::absolute(options.patterns),
        .function = options.registering,
        .source =
            blaming(options.patterns,
                    [&] { return cleanText(readFile(options.patterns, kMaxPatternFileBytes)); }),
        .hints = std::move(hints)};
    PythonServer server;
    PythonRules rules = loadThroughPython(server, request, graph,
                                          [](const std::string& text) { std::cerr << text; }, {});
    for (const std::string& note : rules.notes)
        std::cerr << options.patterns << ": note: " << note << '\n';
    if (rules.passes.empty() && !rules.problems.empty())
        throw OtherFileError(joined(rules.problems, "\n", &Diagnostic::text));
    for (const Diagnostic& problem : rules.problems) std::cerr << problem.text() << '\n';
    return std::move(rules.passes);
}

void match(const Options& options) {
    const bool runsFile = !trimmed(options.python).empty();
    if (!runsFile && !options.registering.empty())
        throw std::invalid_argument("--register needs --python");
    Pipeline passes = runsFile ? Pipeline() : openPatterns(options).pipeline();
    std::shared_ptr<const RecordedGraph> recorded;
    History history(openGraph(options, &recorded));
    const Graph& graph = history.graph();
    requireRunnable(graph);
    if (runsFile)
        passes = rulesThroughPython(options, graph, recorded ? recorded->hints : Bindings());
    std::vector<GuardedRule> guardedRules = guardedRulesOf(passes);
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
         {"--patterns", "The Python file; it is not executed without --python", &Options::patterns,
          true},
         {"--python", "Load the rules by running the file in this Python, which has its package",
          &Options::python},
         {"--register",
          "With --python: code that registers the file's rules, such as 'MyPass(config)'",
          &Options::registering},
         {"--why", "Also say why each pattern misses at this node", &Options::why},
         {"--misses", "Also list this many near misses, closest first", &Options::misses}},
        match};
}

}  // namespace fxlens
