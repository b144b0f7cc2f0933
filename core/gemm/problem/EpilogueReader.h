#pragma once

#include <map>
#include <set>

#include "core/gemm/problem/FusionRefused.h"
#include "core/gemm/problem/GemmProblem.h"

namespace fxlens {

/// What the caller of a flex_gemm passes for each input of its body.
using BodyOperands = std::map<NodeId, const Argument*>;

/// A view in the sense of StridedView: it keeps the dtype.
bool isPlainView(const Graph& graph, NodeId id);
bool isCat(const Call& call);

/// The tensor that the caller passes for `input`, as seen through `route`: views, and pointwise
/// nodes that broadcast, the last one applied first.
StridedView operandThrough(const Graph& graph, const BodyOperands& operands, NodeId input,
                           const std::vector<NodeId>& route);

/// Thrown when `node` slices each `group` columns at multiples of `step`, and the problem has no
/// parts or sections that end there.
struct FinerColumns : std::exception {
    FinerColumns(NodeId slice, std::int64_t columns, std::int64_t multiple)
        : node(slice), group(columns), step(multiple) {}

    NodeId node;
    std::int64_t group, step;
};

/// Lowers what a body does with its product into the epilogue of a problem whose sizes are set.
class EpilogueReader {
public:
    EpilogueReader(const Graph& graph, const BodyOperands& operands, NodeId gemm,
                   GemmProblem& problem);

    /// Throws FusionRefused and FinerColumns.
    void addOutput(NodeId id);

private:
    using Id = ScalarProgram::Id;
    using Route = std::vector<NodeId>;
    using ColumnGroup = GemmProblem::ColumnGroup;
    /// A tensor's dimensions, from the outermost to the innermost in the product.
    using Order = std::vector<std::size_t>;

    /// A tensor that follows from the product. With its dimensions in `order`, each of its rows has
    /// a run of elements for each section of each head. Here a part of B counts as a section too.
    struct Spread : ColumnGroup {
        Order order;
        /// As in GemmProblem::Output. With either above 1, it can only be viewed and stored.
        std::int64_t repeats = 1, period = 0, height = 1;
    };
    /// The tensor whose element is being computed, and which of a pair if its width is 1.
    struct Place {
        Extents shape;
        Order order;
        std::int64_t width;
        std::size_t sections, section;
        int side;
        auto operator<=>(const Place&) const = default;
    };

    static std::string_view atenNameOf(const Call& call);
    static bool callsOneOf(const Call& call, std::initializer_list<std::string_view> packets);
    BoundArguments argumentsOf(NodeId id) const;
    /// The columns of a section; all of N if there are none.
    std::int64_t sectionWidth() const;
    std::size_t productSections() const;
    /// Its strides count places in the product's order of elements.
    StridedView positionsOf(NodeId id, const Order& order) const;

    const Spread& spreadOf(NodeId id);
    /// For a `user` that computes with it.
    const Spread& operandOf(NodeId id, NodeId user);
    Spread lowerSpread(NodeId id);
    Spread product();
    Id scaled(const Place& place, Id sum, const BoundArguments& arguments);
    Place placeOf(NodeId id);
    Spread elementwise(NodeId id, const std::function<Id(const Place&)>& lower);
    Spread packedFloat4(NodeId id);

    // EpilogueViews.cpp
    Spread viewed(NodeId id, NodeId base, const std::optional<StridedView>& view);
    Spread selection(NodeId id, Spread value, std::int64_t group, std::int64_t offset);
    Spread slice(NodeId id, Spread value, const StridedView& view, std::int64_t all);
    Spread concatenation(NodeId id);
    Spread expansion(NodeId id);
    Spread cloned(NodeId id);

    // EpilogueReductions.cpp
    static bool isGroupedReduction(const Call& call);
    Spread reduction(NodeId id, NodeId call);
    Spread softmax(NodeId id);
    Order dimensionsOf(NodeId call, const Spread& value) const;
    std::pair<std::int64_t, std::int64_t> extentOf(NodeId call, const Spread& value) const;
    Spread reduced(NodeId id, Reduction::Kind kind, Spread value, std::int64_t group);
    Id reducedPair(Reduction::Kind kind, Id left, Id right, std::int64_t from, std::int64_t to);
    std::int64_t widened(NodeId id, std::int64_t width, std::int64_t group) const;

    Id valueAt(const Place& place, const Argument& argument, NodeId user, const Route& route = {});
    Id spreadAt(const Place& place, NodeId id, NodeId user);
    Id captured(const Place& place, NodeId id, Route route);
    Id pointwise(const Place& place, NodeId id, const Route& route);
    std::optional<StridedView> sectionAt(const Place& place, StridedView spread) const;
    Id capture(const Place& place, NodeId operand, const StridedView& view);
    Id input(EpilogueInput source);

    const Graph& graph_;
    const BodyOperands& operands_;
    NodeId gemm_;
    GemmProblem& problem_;
    ScalarProgram& program_;
    std::set<NodeId> fromProduct_;
    std::map<NodeId, Spread> spreads_;
    std::map<std::pair<NodeId, Place>, Id> capturedValues_;
};

}  // namespace fxlens
