#pragma once

#include "core/ir/Argument.h"
#include "core/ir/Value.h"

namespace fxlens {

enum class Op : std::uint8_t { Placeholder, GetAttr, CallFunction, CallMethod, CallModule, Output };

/// FX's spelling: "call_function".
std::string_view nameOf(Op op);

/// What a node does.
struct Call {
    Op op = Op::CallFunction;
    /// Qualified in full: "torch.ops.aten.view.default", "operator.getitem", "layers.0".
    Name target;
    std::vector<Argument> args;
    std::vector<Argument> kwargs;  ///< Each of kind Keyword.

    /// The target without "torch.ops.".
    std::string_view shortTarget() const;
    bool calls(Name function) const { return op == Op::CallFunction && target == function; }
    const Argument* kwarg(Name name) const;

    template <class Visit>
    void forEachNode(Visit&& visit) const {
        for (const Argument& argument : args) argument.forEachNode(visit);
        for (const Argument& argument : kwargs) argument.forEachNode(visit);
    }

    template <class Visit>
    void forEachMention(Visit&& visit) {
        for (Argument& argument : args) argument.forEachMention(visit);
        for (Argument& argument : kwargs) argument.forEachMention(visit);
    }

    template <class Map>
    void mapNodes(Map&& map) {
        for (Argument& argument : args) argument.mapNodes(map);
        for (Argument& argument : kwargs) argument.mapNodes(map);
    }

    bool operator==(const Call&) const = default;
};

enum class Phase : std::uint8_t { Unknown, Forward, Backward };

/// Where a node comes from.
struct Origin {
    Name comment;  ///< FX's comment above it, which names the model's source line.
    int line = 0;  ///< In the opened file; 0 for a node that a step created.
    /// The module stack, outermost first: a line for each module, as "layers.3.mlp\tLlamaMLP".
    Name modules;
    Phase phase = Phase::Unknown;
    /// Other plain entries of `node.meta`, a line for each, as "recompute\tMUST_SAVE".
    Name tags;
    Name stack;  ///< Python's whole stack trace, outermost frame first. Only recordings have it.
    Name input;  ///< What the program calls an input: "layers.0.q_proj.weight".

    /// For a node that a step puts in this one's place.
    Origin inherited() const { return {comment, 0, modules, phase, {}, stack}; }

    bool operator==(const Origin&) const = default;
};

/// Plain data. Its place in the order, its inputs and its users are the Graph's to tell.
struct Node {
    std::string name;
    Call call;
    Value stated;  ///< What the file or PyTorch said of its result.
    Origin origin;

    bool operator==(const Node&) const = default;
};

}  // namespace fxlens
