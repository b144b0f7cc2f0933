#pragma once

#include <string>

#include "core/ir/Ids.h"
#include "core/layout/Geometry.h"
#include "core/ops/Operator.h"

namespace fxlens {

/// Boxes are sized for monospaced text, so that layout needs no fonts.
constexpr double kTitleCharWidth = 7.3;
constexpr double kDetailCharWidth = 6.1;
constexpr double kBoxPadding = 9;

/// A picture of one subgraph: geometry and text, with nothing that depends on the selection.
struct Drawing {
    struct Box {
        enum class Kind : std::uint8_t {
            Operation,
            Input,  ///< Also get_attr.
            Output,
            Stub,  ///< The named end of edges that are too long to draw.
        };

        Kind kind = Kind::Operation;
        NodeId node = NodeId::None;  ///< For a stub, the node that it hangs on.
        Family family = Family::Other;
        bool removed = false;  ///< A ghost of a node that the last step erased.
        std::string name;
        std::string title;
        std::string detail;
        std::vector<NodeId> farEnds;  ///< Of a stub.
        Rect rect;

        bool operator==(const Box&) const = default;
    };

    struct Wire {
        std::size_t from = 0, to = 0;  ///< Into `boxes`.
        bool removed = false;
        Curve curve;

        bool operator==(const Wire&) const = default;
    };

    SubgraphId subgraph = SubgraphId::Root;
    std::vector<Box> boxes;
    std::vector<Wire> wires;
    Rect bounds;
    std::string problem;  ///< Why dot was not used for all of it, if so.

    bool operator==(const Drawing&) const = default;
};

}  // namespace fxlens
