#pragma once

#include "app/commands/Subcommand.h"
#include "core/base/Diagnostic.h"
#include "core/base/OutputFile.h"
#include "core/readers/files/Collector.h"

namespace fxlens {

Flag pathFlag();
Flag graphFlag();
Flag stepFlag();
Flag jsonFlag();

/// Names the graphs that are left out on standard error.
GraphFile openInput(const Options& options, const Wanted& wanted = {});
/// Takes it out of the file, at the step that `options` name. Throws InputError if there is none.
Graph chosenGraph(GraphFile& file, std::size_t index, const Options& options);
/// `recorded` gets what else the file holds of the graph, if it is a recording or a workspace.
Graph openGraph(const Options& options, std::shared_ptr<const RecordedGraph>* recorded = nullptr);

/// Runs `work`, whose InputError is about the file at `path` rather than the command's own.
auto blaming(const std::string& path, const auto& work) {
    try {
        return work();
    } catch (const InputError& error) {
        throw OtherFileError(error.in(path).text());
    }
}

/// Every subcommand writes its files through this. Call it before the work starts.
OutputFile claimOutput(const Options& options, const std::string& path, OutputFile::Kind kind);

/// As text or as JSON. Throws InputError if the graph could not run.
void printGraph(const Graph& graph, const Options& options);

}  // namespace fxlens
