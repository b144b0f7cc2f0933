#pragma once

#include "core/ir/Graph.h"
#include "core/ir/Step.h"

/// Each gives one record with its line break. They use no shared tables, so they fit into any
/// section.
namespace fxlens::records {

/// `kind` is "workspace" or "message".
std::string headerRecord(std::string_view kind);
/// As graph 0.
std::string graphRecord(const Graph& graph, const std::string& name, const Bindings& hints = {});
/// The same, but with the nodes of a large graph in `nodes` records, so that no line is long.
std::string graphRecords(const Graph& graph, const std::string& name);
std::string stepRecord(std::size_t graph, StepId parent, const Cause& cause, const Edits& edits);

}  // namespace fxlens::records
