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

/// The tensor that the caller passes for `input`, as seen through `route`: views, and pointwise
/// nodes that broadcast, the last one applied first.
StridedView operandThrough(const Graph& graph, const BodyOperands& operands, NodeId input,
                           const std::vector<NodeId>& route);

/// Lowers what a body does with its product into the epilogue of a problem whose sizes are set.
class EpilogueReader {
public:
    EpilogueReader(const Graph& graph, const BodyOperands& operands, NodeId gemm,
                   GemmProblem& problem);

    void addOutput(NodeId id);

private:
    using Id = ScalarProgram::Id;
    using Route = std::vector<NodeId>;
    using ColumnGroup = GemmProblem::ColumnGroup;
    /// The tensor whose element is being computed, and which of a pair if its width is 1.
    struct Place {
        Extents shape;
        std::int64_t width;
        int side;
        auto operator<=>(const Place&) const = default;
    };

    ColumnGroup spreadOf(NodeId id);
    ColumnGroup lowerSpread(NodeId id);
    ColumnGroup product();
    ColumnGroup elementwise(NodeId id, const std::function<Id(const Place&)>& lower);
    ColumnGroup selection(NodeId id, NodeId base, const std::optional<StridedView>& view);
    ColumnGroup item(NodeId id);
    ColumnGroup reduction(NodeId id, NodeId call);
    ColumnGroup softmax(NodeId id);
    ColumnGroup packedFloat4(NodeId id);
    std::int64_t groupOf(NodeId id, const Argument& dimensions);
    ColumnGroup reduced(NodeId id, Reduction::Kind kind, const ColumnGroup& value,
                        std::int64_t group);
    std::int64_t widened(NodeId id, std::int64_t width, std::int64_t group) const;

    Id valueAt(const Place& place, const Argument& argument, NodeId user, const Route& route = {});
    Id captured(const Place& place, NodeId id, Route route);
    Id pointwise(const Place& place, NodeId id, const Route& route);
    Id capture(const Place& place, NodeId operand, const StridedView& view);
    Id input(EpilogueInput source);

    const Graph& graph_;
    const BodyOperands& operands_;
    NodeId gemm_;
    GemmProblem& problem_;
    ScalarProgram& program_;
    std::set<NodeId> fromProduct_;
    std::map<NodeId, ColumnGroup> spreads_;
    std::map<std::pair<NodeId, Place>, Id> capturedValues_;
};

}  // namespace fxlens
