#pragma once

#include "core/layout/Sequence.h"

namespace fxlens {

/// The modules of a model, and the one that each operation of a sequence belongs to.
struct ModuleTree {
    struct Module {
        std::uint32_t parent = 0, depth = 0;
        std::string path;  ///< "layers.3.mlp"
        std::string type;  ///< Empty if it is not known.
    };

    std::vector<Module> modules{{}};      ///< The first is the whole model.
    std::vector<std::uint32_t> moduleAt;  ///< One for each operation.
    bool inferred = false;                ///< From the names of parameters, for lack of stacks.

    ModuleTree(const Graph& graph, const Sequence& sequence);

    /// The module at that depth around `module`, or itself if it is not as deep.
    std::uint32_t around(std::uint32_t module, std::uint32_t depth) const;
};

inline bool isInput(const Node& node) {
    return node.call.op == Op::Placeholder || node.call.op == Op::GetAttr;
}

/// Whether Dynamo's or export's name for an input says that it is a parameter or a buffer.
bool isNamedAsParameter(const Node& node);

}  // namespace fxlens
