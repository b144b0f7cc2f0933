#pragma once

#include <stdexcept>

#include "core/ir/Targets.h"
#include "core/ops/Sizes.h"
#include "core/rewrite/pattern/Rule.h"

/// What the built-in rules are written with.
namespace fxlens {

/// Declines from deep within a rewrite. Its text is a sentence.
struct Declined : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A rule whose rewrite may throw Declined.
Rule builtInRule(Name name, Pattern pattern,
                 std::function<Outcome(const Match&, Rewriter&)> rewrite);

/// What the graph states of a tensor. Throws Declined if it is none, or nothing is stated.
TensorMeta tensorAt(const Graph& graph, const Argument& argument);

/// Any call of one of these operators, with its keyword arguments captured.
Pattern anyCallOf(std::vector<Name> targets);
/// The output node of a graph or subgraph.
Pattern outputPattern();

/// "cuda" for "cuda:0".
std::string_view deviceTypeOf(const TensorMeta& tensor);
bool isOnGpu(const TensorMeta& tensor);
/// "float32"
std::string_view nameOf(DType dtype);
/// Whether an add or sub scales its second operand.
bool hasAlpha(const Call& call);

namespace literal {

inline Argument integer(std::int64_t value) { return Argument::integer(value); }
Argument integers(const std::vector<std::int64_t>& values);
Argument dtype(DType value);
Argument device(Name name);

}  // namespace literal

}  // namespace fxlens
