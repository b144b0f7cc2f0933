#pragma once

#include "core/ir/Step.h"
#include "core/ops/meta/Metadata.h"

/// Steps by hand that change metadata alone. Text that makes no sense throws std::invalid_argument.
namespace fxlens {

/// "s0=128, s1=" with every symbol of the graph: what `bindSymbols` reads.
std::string bindingsText(const Graph& graph);

/// Binds the symbols that have a number in `text`, and frees the others.
Step bindSymbols(const Graph& graph, std::string_view text);

/// A top-level input or attribute.
bool isChangeableInput(const Graph& graph, NodeId id);

/// Gives an input another value: "4, 8", "bf16[4, s0]" or "f32[4, 8][1, 4]cuda:0". What the text
/// leaves out is kept, the order of the dimensions in memory too. The nodes that follow state
/// their new values.
Step changeInput(const Graph& graph, NodeId input, std::string_view text);

/// States the derived value wherever it disagrees with the stated one.
Step refreshStale(const Graph& graph, const Metadata& metadata);

}  // namespace fxlens
