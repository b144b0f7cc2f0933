#pragma once

#include <array>
#include <string>
#include <unordered_map>

#include "core/ir/Ids.h"
#include "core/layout/Geometry.h"
#include "core/ops/Operator.h"

namespace fxlens {

// Boxes are sized for monospaced text, so that layout needs no fonts.
constexpr double kTitleCharWidth = 7.23, kDetailCharWidth = 6.03;
constexpr double kBoxPadding = 9;
constexpr double kTitleHeight = 26, kDetailHeight = 12, kInlinedHeight = 16;
/// Below a box, beside the wire that leaves it.
constexpr double kShapeHeight = 15;
constexpr double kFrameHeaderHeight = 26;
/// Between a stub and its box.
constexpr double kStubGap = 12;
/// A repeat has its count after its title, and when folded, further cards peep out below it.
constexpr double kRepeatsWidth = 48, kStackDepth = 8;

constexpr std::uint32_t kNoBox = ~0U;
constexpr std::size_t kFamilyCount = indexOf(Family::Other) + 1;

/// A picture of one subgraph: geometry and text, with nothing that depends on the selection. It
/// holds the graph both before and after the last step.
struct Drawing {
    struct Text {
        std::string title, detail;
        std::string shape;  ///< Of its result.

        bool operator==(const Text&) const = default;
    };

    struct Box : Text {
        enum class Kind : std::uint8_t {
            Operation,
            Input,  ///< Also get_attr.
            Output,
            Inlined,  ///< A parameter, as a row inside the box that uses it.
            InStub,   ///< The named end of edges that are not drawn, left of their user.
            OutStub,  ///< The same, right of their source.
            Folded,
            Frame,  ///< An unfolded group.
        };

        Kind kind = Kind::Operation;
        Family family = Family::Other;
        bool removed = false;  ///< A ghost of what the last step erased.
        bool added = false;
        NodeId node = NodeId::None;     ///< For a stub, the node that it hangs on, if it is one.
        std::uint32_t parent = kNoBox;  ///< Its frame; for a stub or an inlined row, its box.
        std::uint32_t group = 0;        ///< Into `groups`, if it is one.
        std::string name;               ///< Of the node; of a group, its key.
        std::vector<NodeId> farEnds;    ///< Of a stub.
        Rect rect;

        bool isStub() const { return kind == Kind::InStub || kind == Kind::OutStub; }
        bool isGroup() const { return kind == Kind::Folded || kind == Kind::Frame; }
        bool operator==(const Box&) const = default;
    };

    struct Group {
        std::uint32_t box = 0;
        std::size_t repeats = 0;  ///< How many equal blocks it is, or 0.
        bool inferred = false;    ///< Else it is a module or a phase that the file names.
        std::string totals;       ///< "73 nodes · 2.1 GFLOP"
        double totalsInset = 0;   ///< From the right of a frame, to stay clear of wires.
        std::array<std::uint32_t, kFamilyCount> families{};  ///< Counts its operations.

        bool operator==(const Group&) const = default;
    };

    struct Wire {
        std::uint32_t from = 0, to = 0;  ///< Into `boxes`.
        bool removed = false, added = false;
        Curve curve;

        bool operator==(const Wire&) const = default;
    };

    SubgraphId subgraph = SubgraphId::Root;
    std::vector<Box> boxes;  ///< Each comes after its parent.
    std::vector<Group> groups;
    std::vector<Wire> wires;
    /// By node id: the node's box, the folded group that holds it, or kNoBox.
    std::vector<std::uint32_t> boxOfNode;
    /// What the last step's changed nodes read before it.
    std::unordered_map<NodeId, Text> former;
    /// The keys of the groups that were unfolded to show `View::revealed`.
    std::vector<std::string> opened;
    Rect bounds;
    std::string problem;  ///< Why dot was not used, if it failed.

    bool operator==(const Drawing&) const = default;
};

}  // namespace fxlens
