#include "app/commands/GraphInOut.h"
#include "core/base/Strings.h"
#include "core/passes/PassRun.h"
#include "core/passes/Passes.h"

namespace fxlens {
namespace {

void apply(const Options& options) {
    const Pipeline pipeline = parsePipeline(options.passes);
    History history(openGraph(options));
    auto rest = pipeline.begin();
    if (pipeline.front()->name.text() == "stable_topological_sort") runPipeline(history, {*rest++});
    requireRunnable(history.graph());
    runPipeline(history, {rest, pipeline.end()});
    printGraph(history.graph(), options);
}

}  // namespace

Subcommand applyCommand() {
    const Flag passes{"--pass", "Passes in order, with commas between", &Options::passes, true};
    return {"apply",
            "Run passes on a graph and print the result",
            {pathFlag(), graphFlag(), jsonFlag(), passes},
            apply,
            "Passes:\n" + joined(allPasses(), "\n", [](const Pass& pass) {
                return "  " + pass.name.text() + "\n      " + pass.summary;
            })};
}

}  // namespace fxlens
