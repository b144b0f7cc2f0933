#pragma once

#include "core/ops/eval/Evaluator.h"
#include "core/verify/Verifier.h"

namespace fxlens {

/// Inputs on which the region that a step changed gives another result than before.
struct Counterexample {
    /// They start with the same inputs, and return the values that the step should have kept.
    eval::Program before, after;
    eval::Datum::List inputs;  ///< Tensors.
    std::size_t result;        ///< Which of those values differs.
    eval::Tensor expected, actual;
    std::string message;  ///< The verdict's.

    const std::string& inputName(std::size_t input) const { return before.nodes[input].name; }
};

/// How far apart the two results are in each element: infinity where only one is a number. Empty
/// if their shapes differ.
std::optional<eval::Array> differenceOf(const Counterexample& counterexample);

/// The statements of one side, a line for each.
std::string codeOf(const eval::Program& program);

/// Cuts off what both programs compute alike, whose values become the inputs.
void cutToTheChange(Counterexample& counterexample);

}  // namespace fxlens
