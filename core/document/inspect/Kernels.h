#pragma once

#include <memory>
#include <string>

#include "core/layout/KernelGroups.h"
#include "core/readers/files/GraphFile.h"
#include "core/recording/RunFindings.h"

/// The kernels of a graph, whether a recording or Inductor's generated code tells of them.
namespace fxlens {

/// Finds each kernel's nodes in `graph` by their names.
RunFindings findingsOf(const KernelCalls& kernels, const Graph& graph);

/// "12.5 µs"; empty if it was not timed.
std::string timeText(const RecordedKernel& kernel);
/// Of those that were timed.
double totalMicroseconds(const RunFindings& run);
/// Whether the check of the run blames it.
bool isToBlame(const RunFindings& run, std::size_t kernel);

/// Null if no kernel has a known node.
std::shared_ptr<const KernelGroups> kernelGroupsOf(const RunFindings& run);

}  // namespace fxlens
