#pragma once

#include "core/ops/meta/Metadata.h"

namespace fxlens {

struct Fact {
    std::string label, value;
    NodeId link = NodeId::None;  ///< The node that `value` names.
    std::string note;
    bool wrong = false;
};

constexpr std::string_view kResultSection = "Result", kAliasSection = "Aliases";

struct FactSection {
    std::string title;
    std::vector<Fact> facts;
};

/// What the inspector shows of a node. Long lists are cut off.
std::vector<FactSection> factsOf(const Graph& graph, const Metadata& metadata, NodeId id);

}  // namespace fxlens
