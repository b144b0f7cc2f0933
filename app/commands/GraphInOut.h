#pragma once

#include "app/commands/Subcommand.h"
#include "core/base/OutputFile.h"
#include "core/readers/files/Collector.h"

namespace fxlens {

Flag pathFlag();
Flag graphFlag();
Flag stepFlag();
Flag jsonFlag();

/// Names the graphs that are left out on standard error.
GraphFile openInput(const Options& options, const Wanted& wanted = {});
Graph openGraph(const Options& options);

/// Every subcommand writes its files through this. Call it before the work starts.
OutputFile claimOutput(const Options& options, const std::string& path, OutputFile::Kind kind);

/// As text or as JSON. Throws InputError if the graph could not run.
void printGraph(const Graph& graph, const Options& options);

}  // namespace fxlens
