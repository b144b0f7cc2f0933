#pragma once

#include "core/ir/Node.h"

/// The smallest changes to a Graph. Each says only how to go forward; applying one yields its
/// inverse, which is again an Edit.
namespace fxlens::edit {

struct InsertNode {
    NodeId id;
    SubgraphId subgraph;
    NodeId before;  ///< NodeId::None appends.
    Node node;
    bool operator==(const InsertNode&) const = default;
};

/// The node must have no users.
struct EraseNode {
    NodeId id;
    bool operator==(const EraseNode&) const = default;
};

struct MoveNode {
    NodeId id;
    NodeId before;  ///< NodeId::None moves it to the end.
    bool operator==(const MoveNode&) const = default;
};

/// Changes one mention of a node, so that rewiring an output with thousands of results is small.
struct SetInput {
    NodeId id;
    std::uint32_t mention;  ///< Counts as Call::forEachNode does.
    NodeId input;
    bool operator==(const SetInput&) const = default;
};

struct SetCall {
    NodeId id;
    Call call;
    bool operator==(const SetCall&) const = default;
};

struct SetStated {
    NodeId id;
    Value value;
    bool operator==(const SetStated&) const = default;
};

/// No other node of the subgraph may have the name.
struct SetName {
    NodeId id;
    std::string name;
    bool operator==(const SetName&) const = default;
};

struct SetOrigin {
    NodeId id;
    Origin origin;
    bool operator==(const SetOrigin&) const = default;
};

struct InsertSubgraph {
    SubgraphId id;
    SubgraphId parent;
    std::string name;
    bool operator==(const InsertSubgraph&) const = default;
};

/// The subgraph must be empty.
struct EraseSubgraph {
    SubgraphId id;
    bool operator==(const EraseSubgraph&) const = default;
};

struct BindSymbol {
    std::string symbol;
    std::optional<std::int64_t> value;  ///< Empty frees the symbol.
    bool operator==(const BindSymbol&) const = default;
};

}  // namespace fxlens::edit

namespace fxlens {

using Edit = std::variant<edit::InsertNode, edit::EraseNode, edit::MoveNode, edit::SetInput,
                          edit::SetCall, edit::SetStated, edit::SetName, edit::SetOrigin,
                          edit::InsertSubgraph, edit::EraseSubgraph, edit::BindSymbol>;
using Edits = std::vector<Edit>;

}  // namespace fxlens
