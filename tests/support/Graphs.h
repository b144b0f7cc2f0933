#pragma once

#include "core/ir/Graph.h"

namespace fxlens::test {

/// The first graph of any text that fxlens opens. Throws InputError.
Graph graphFrom(const std::string& text);
Graph sampleGraph(const std::string& name);

/// The graph of `def forward(self, PARAMETERS)` with these lines, where "aten." is short for
/// "torch.ops.aten.". Line 1 of the text is the class, so `lines[0]` is on line 3.
Graph forward(std::string_view parameters, const std::vector<std::string>& lines);
std::string forwardText(std::string_view parameters, const std::vector<std::string>& lines);

/// The statements after the inputs, as `forward` takes them: without annotations or frees.
std::vector<std::string> linesOf(const Graph& graph, SubgraphId subgraph = SubgraphId::Root);

/// The text of a chain of `layers` small residual blocks, each with a pointless view.
std::string layeredGraphText(int layers);

}  // namespace fxlens::test
