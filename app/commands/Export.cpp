#include <filesystem>

#include "app/commands/Apply.h"
#include "app/commands/GraphInOut.h"
#include "core/base/Strings.h"
#include "core/document/services/Workers.h"
#include "core/recording/Replay.h"
#include "core/report/Report.h"

namespace fxlens {
namespace {

std::vector<report::Run> runsFor(Options options) {
    if (!options.passes.empty() || !options.patterns.empty()) {
        options.graph = options.onlyGraph.value_or(0);
        const History history = applied(options);
        return {report::Run(history.graph().name(), history)};
    }
    GraphFile read = openInput(options);
    if (!isRecording(read))
        throw InputError(1, "this is not a recording, so export needs --pass or --patterns");
    OpenFile file(std::move(read));
    if (options.onlyGraph >= file.graphs.size())
        throw InputError(1, "the file has only " + counted(file.graphs.size(), "graph"));
    for (std::size_t at = 0; at < file.graphs.size(); ++at)
        if (options.onlyGraph.value_or(at) != at) file.graphs[at].reset();
    return report::runsOf(file);
}

void exportSteps(const Options& options) {
    if (const auto suffix = std::filesystem::path(options.output).extension();
        suffix != ".html" && suffix != ".htm")
        throw std::invalid_argument("'" + options.output + "' must end in .html");
    const OutputFile output = claimOutput(options, options.output, OutputFile::Kind::Report);
    const report::StepRange range{options.firstStep.value_or(1),
                                  options.lastStep.value_or(SIZE_MAX)};
    output.write(report::htmlOf(options.path == "-" ? "standard input" : options.path,
                                runsFor(options), range, Workers::besideThisProgram().layout));
}

}  // namespace

Subcommand exportCommand() {
    return {"export",
            "Write a recording's steps, or those of passes and rules, as one HTML file",
            {pathFlag(),
             {"-o,--output", "A .html file", &Options::output, true},
             {"--graph", "Only this graph of the file, from 0", &Options::onlyGraph},
             {"--from", "The first step to show, from 1", &Options::firstStep},
             {"--to", "The last step to show", &Options::lastStep},
             passesFlag(),
             rulesFlag(),
             repeatFlag()},
            exportSteps};
}

}  // namespace fxlens
