#include "app/commands/Apply.h"

#include <iostream>

#include "app/commands/GraphInOut.h"
#include "app/commands/PatternsIn.h"
#include "app/commands/Verdicts.h"
#include "core/rewrite/driver/PassRun.h"
#include "core/rewrite/passes/Passes.h"

namespace fxlens {
namespace {

void apply(const Options& options) {
    if (options.passes.empty() && options.patterns.empty())
        throw std::invalid_argument("apply needs --pass or --patterns");
    Verdicts verdicts(options);
    History history = applied(options);
    printGraph(history.graph(), options);
    if (!options.verify && !options.strict && options.reproducer.empty()) return;
    verdicts.add(std::move(history));
    verdicts.print(std::cerr);
    verdicts.finish();
}

}  // namespace

Flag passesFlag() { return {"--pass", "Passes in order, with commas between", &Options::passes}; }

Flag rulesFlag() {
    return {"--patterns", "A Python file whose rules run after the passes", &Options::patterns};
}

Flag repeatFlag() {
    return {"--repeat", "Run the passes and rules again until nothing changes", &Options::repeat};
}

History applied(const Options& options) {
    const Pipeline pipeline = options.passes.empty() ? Pipeline() : parsePipeline(options.passes);
    const FilePasses file = options.patterns.empty() ? FilePasses({}) : openPatterns(options);
    if (!options.patterns.empty() && !file.hasRules())
        throw errorInPatterns(options, 1,
                              "the file registers no rule; `fxlens match` finds bare patterns");

    History history(openGraph(options));
    auto rest = pipeline.begin();
    if (!pipeline.empty() && pipeline.front()->name.text() == "stable_topological_sort")
        runPipeline(history, {*rest++});
    requireRunnable(history.graph());
    Pipeline all = file.pipeline();
    all.insert(all.begin(), rest, pipeline.end());
    if (options.repeat) all.push_back(repeatPass());
    blaming(options.patterns, [&] { runPipeline(history, all); });
    return history;
}

Subcommand applyCommand() {
    const Flag verify{"--verify", "Evaluate each step, and exit with 1 if one changes results",
                      &Options::verify};
    return {"apply",
            "Run passes and rules on a graph and print the result",
            {pathFlag(), graphFlag(), jsonFlag(), passesFlag(), rulesFlag(), repeatFlag(), verify,
             strictFlag(), allowUncheckedFlag(), reproducerFlag()},
            apply,
            passesHelp()};
}

}  // namespace fxlens
