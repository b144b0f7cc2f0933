#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// What a call does besides computing a new value from its operands.
struct Effects {
    /// Unknown is an answer: code that must be right tests for No.
    enum class Answer : std::uint8_t { No, Unknown, Yes };

    Answer writes = Answer::No;   ///< It changes an operand in place.
    Answer aliases = Answer::No;  ///< Its result can share storage with an operand.
    Answer draws = Answer::No;    ///< It takes random numbers from a generator.
    Answer other = Answer::No;    ///< It asserts, prints, communicates or sets global state.
    /// The operands that the first two are about; every one that may be, where that is not known.
    std::vector<NodeId> written, aliased;

    bool mayWrite() const { return writes != Answer::No; }
    bool doesWrite() const { return writes == Answer::Yes; }
    bool doesDraw() const { return draws == Answer::Yes; }
};

/// In every spelling: ATen, `x += y`, `x.add_(y)`, `inplace=True`, `out=`, auto_functionalized, the
/// bodies of higher-order operators, and custom operators that the graph was told of.
Effects effectsOf(const Graph& graph, NodeId id);
/// For a call that is in no graph. Bodies and custom operators are then unknown.
Effects effectsOf(const Call& call);

/// Whether a node must stay even when nothing uses it.
bool hasSideEffects(const Graph& graph, NodeId id);

}  // namespace fxlens
