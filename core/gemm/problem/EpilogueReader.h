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
        std::int64_t height = 1;
        /// As in GemmProblem::Output. With any of these, `order` is that of the stored tensor,
        /// which can only be viewed, cast and copied.
        std::int64_t repeats = 1, period = 0;
        std::vector<StridedView> reorderings;
        bool padded = false;
    };
    /// The tensor whose element is being computed, and which of a pair if its width is odd.
    struct Place {
        Extents shape;
        Order order;
        std::int64_t height, width;
        std::size_t sections, section;
        int side;
        auto operator<=>(const Place&) const = default;
    };
    /// Of an instruction.
    struct Facts {
        Block block{0, 0};    ///< It has one value in each. 0 stands for all rows or all columns.
        bool isLate = false;  ///< It depends on a reduction that no tile holds.
    };

    static std::string_view atenNameOf(const Call& call);
    static bool callsOneOf(const Call& call, std::initializer_list<std::string_view> packets);
    BoundArguments argumentsOf(NodeId id) const;
    /// The columns of a section; all of N if there are none.
    std::int64_t sectionWidth() const;
    std::size_t productSections() const;
    /// Its strides count places in the product's order of elements.
    StridedView positionsOf(NodeId id, const Order& order) const;
    static StridedView positionsIn(Extents shape, const Order& order);
    static Order orderOf(const StridedView& view);
    /// Its elements for one row of the product.
    std::int64_t rowLength(const Spread& value) const;
    static Spread mapped(Spread value, const std::function<Id(Id)>& function);

    const Spread& spreadOf(NodeId id);
    /// For a `user` that computes with it.
    const Spread& operandOf(NodeId id, NodeId user);
    Spread lowerSpread(NodeId id);
    Spread product();
    Id scaled(const Place& place, Id sum, const BoundArguments& arguments);
    Place placeOf(NodeId id);
    Spread elementwise(NodeId id, const std::function<Id(const Place&)>& lower);
    static ColumnPair pairAt(Place place, const std::function<Id(const Place&)>& lower);

    // EpilogueViews.cpp
    Spread viewed(NodeId id, NodeId base, const std::optional<StridedView>& view);
    Spread slice(NodeId id, Spread value, const StridedView& view, std::int64_t all);
    Spread expansion(NodeId id);

    // EpilogueLayouts.cpp
    Spread concatenation(NodeId id);
    Spread interleaved(const std::vector<Spread>& pieces);
    Spread cloned(NodeId id);
    Spread padded(NodeId id);
    Spread placedIn(NodeId id, NodeId source, const Extents& corner);

    // EpilogueReductions.cpp
    static bool reduces(const Call& call);
    Spread reduction(NodeId id, NodeId call);
    Spread composed(NodeId call, bool second, const Spread& value, Block count);
    Id finiteOrZero(Id value);
    Order dimensionsOf(NodeId call, const Spread& value) const;
    Block extentOf(NodeId call, const Spread& value) const;
    Spread reduced(NodeId id, Reduction::Kind kind, Spread value, Block count);
    ColumnPair combined(Reduction whole);
    std::optional<ColumnPair> onlineSum(Reduction part);
    Block partOf(const Reduction& whole) const;
    std::int64_t tileWidthFor(std::int64_t width) const;
    ColumnPair added(const Reduction& reduction);
    std::int64_t widened(NodeId id, std::int64_t width, std::int64_t group) const;
    Facts factsOf(Id id);
    bool isUniform(Id id, Block over);
    /// Null unless the instruction applies this primitive.
    const std::vector<Id>* operandsIf(std::string_view primitive, Id id) const;

    // EpilogueGathers.cpp
    Spread selection(NodeId id, Spread value, std::int64_t group, std::int64_t offset);
    Spread gathered(NodeId id);
    ColumnPair picked(NodeId id, ColumnPair value, Block from, std::int64_t count,
                      ColumnPair index);
    Id placeInGroup(std::int64_t width, std::int64_t count, std::size_t side);

    // EpilogueBits.cpp
    Id intrinsic(std::string_view function, DType dtype, std::vector<Id> operands,
                 std::int64_t number = 0);
    const Intrinsic* intrinsicIf(std::string_view function, Id id) const;
    Id integer(std::int64_t value);
    Id asFloat(Id value);
    Id asInteger(Id value, DType dtype = DType::Int32);
    Id bitsOf(Id value, DType dtype);
    Id fromBits(Id bits, DType dtype);
    static bool converts(const Call& call);
    Id converted(NodeId id, Id value);
    std::optional<Id> integerOperation(const Place& place, NodeId id, const Route& route);
    Id assembled(const Place& place, NodeId id, const Route& route);
    std::size_t assemblyOf(NodeId id);
    void prepareStore(GemmProblem::Output& output);

    Id valueAt(const Place& place, const Argument& argument, NodeId user, const Route& route = {});
    Id spreadAt(const Place& place, NodeId id, NodeId user);
    Id captured(const Place& place, NodeId id, Route route);
    Id pointwise(const Place& place, NodeId id, const Route& route);
    std::optional<StridedView> sectionAt(const Place& place, StridedView spread) const;
    Id capture(const Place& place, NodeId operand, const StridedView& view);

    const Graph& graph_;
    const BodyOperands& operands_;
    NodeId gemm_;
    GemmProblem& problem_;
    ScalarProgram& program_;
    std::set<NodeId> fromProduct_;
    std::map<NodeId, Spread> spreads_;
    std::map<std::pair<NodeId, Place>, Id> capturedValues_;
    std::vector<ColumnPair> reductionValues_;  ///< For each of the problem's reductions.
    std::vector<Facts> facts_;                 ///< For the instructions so far.
};

}  // namespace fxlens
