#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/Aliases.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Layouts.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/OpBuilder.h"
#include "core/rewrite/passes/UniformValue.h"

namespace fxlens {
namespace {

/// An integer tensor times the integer 0. Floats may hold NaN, which that would keep.
bool isTimesZero(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    const TensorMeta* tensor = graph[id].stated.tensor();
    const auto isZero = [](const Argument& operand) {
        return operand.kind() != Argument::Kind::Float && operand.asNumber() == 0.0;
    };
    return (call.calls(target::kMul) || call.calls(target::kMulScalar)) && tensor &&
           meta::isIntegral(tensor->dtype) && std::ranges::any_of(call.args, isZero);
}

/// The tensors that hold one value throughout, as they were when the pass started.
class Constants {
public:
    struct Entry {
        Argument value;                 ///< None unless the tensor is uniform.
        NodeId storage = NodeId::None;  ///< The constant that it is a view of, or itself.
        bool known = false;             ///< Its users may fold. A size is known without a value.
        bool absorbed = false;          ///< All its users are constants in turn.
        std::size_t foldedUses = 0;
    };

    Constants(const Graph& graph, bool throughReductions) : entries_(graph.idLimit()) {
        for (const SubgraphId subgraph : graph.subgraphs())
            for (const NodeId id : graph.nodes(subgraph)) visit(graph, id, throughReductions);
        for (const Entry& entry : entries_)
            if (!entry.value.isNone() && !entry.absorbed) ++sharers_[entry.storage];
    }

    bool isNew(NodeId id) const { return indexOf(id) >= entries_.size(); }
    const Entry& operator[](NodeId id) const { return entries_[indexOf(id)]; }
    bool isAliased(NodeId id) const {
        const auto found = sharers_.find((*this)[id].storage);
        return found != sharers_.end() && found->second > 1;
    }

    /// The first node beside `user` that holds the size, or None.
    NodeId nodeOfSize(const Graph& graph, const Sym& size, NodeId user) const {
        const auto found = std::ranges::find_if(sizes_, [&](NodeId id) {
            return graph.subgraphOf(id) == graph.subgraphOf(user) && sizeOf(graph, id) == size;
        });
        return found == sizes_.end() || !graph.precedes(*found, user) ? NodeId::None : *found;
    }

private:
    void visit(const Graph& graph, NodeId id, bool throughReductions) {
        const Node& node = graph[id];
        Entry& entry = entries_[indexOf(id)];
        if (isTimesZero(graph, id))
            entry = {
                storedAs(node.stated.tensor()->dtype, literal::integer(0)).value_or(Argument()),
                id};
        if (node.stated.scalar()) sizes_.push_back(id);
        if (!std::ranges::all_of(graph.inputs(id), [&](NodeId in) { return (*this)[in].known; }))
            return;
        entry.known = node.stated.scalar() != nullptr;
        if (entry.known || !keepsUniformity(node.call, throughReductions)) return;
        auto value = uniformValueOf(
            graph, id, [&](NodeId input) -> const Argument& { return (*this)[input].value; });
        const bool isView = isInductorFoldedView(node.call);
        if (!value || (!isView && !writersOf(graph, id).empty())) return;
        entry = {std::move(*value), isView ? (*this)[node.call.args[0].node()].storage : id, true};

        node.call.forEachNode([&](NodeId input) { ++entries_[indexOf(input)].foldedUses; });
        for (const NodeId input : graph.inputs(id)) {
            const auto& users = graph.users(input);
            const auto comesLater = [&](NodeId user) {
                return graph.precedes(id, user) && graph[user].call.op != Op::Output;
            };
            // As in PyTorch, a user that mentions its input twice counts twice.
            if ((*this)[input].foldedUses == users.size() &&
                std::ranges::none_of(users, comesLater))
                entries_[indexOf(input)].absorbed = true;
        }
    }

    std::vector<Entry> entries_;
    std::unordered_map<NodeId, std::size_t> sharers_;
    std::vector<NodeId> sizes_;
};

/// Why a constant is not to become a `full`; empty if it is.
std::string objectionTo(const Graph& graph, const Constants& constants, NodeId id) {
    if (constants[id].absorbed) return "Its users are constants too, and fold in its place.";
    const TensorMeta tensor = tensorAt(graph, id);
    if (tensor.device.text() == "meta") return "It is on the meta device.";
    if (tensor.stride ? !meta::isContiguous(tensor) : isInductorFoldedView(graph[id].call))
        return "It is constant, but a full is contiguous and it is not known to be.";
    if (nameOf(tensor.dtype).starts_with("uint")) return "PyTorch does not fold unsigned integers.";
    if (constants.isAliased(id))
        return "It is constant, but shares its storage with another constant that is in use.";
    for (const Sym& size : tensor.shape)
        if (!size.constant() && constants.nodeOfSize(graph, size, id) == NodeId::None)
            return "It is constant, but no earlier node holds its size " + size.text() + ".";
    return "";
}

Outcome foldIntoFull(const Constants& constants, const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const NodeId id = match.anchor;
    if (constants[id].value.isNone()) return declined("Its value is not known.");
    if (std::string objection = objectionTo(graph, constants, id); !objection.empty())
        return declined(std::move(objection));

    const TensorMeta tensor = tensorAt(graph, id);
    const Call old = graph[id].call;
    std::vector<Argument> shape;
    shape.reserve(tensor.shape.size());
    for (const Sym& size : tensor.shape) {
        const auto number = size.constant();
        shape.push_back(number ? literal::integer(*number) : constants.nodeOfSize(graph, size, id));
    }
    const bool wasFull = old.calls(target::kFull);
    const Argument value = wasFull ? old.args[1] : constants[id].value;
    const Argument* pinned = old.kwarg("pin_memory");
    const Argument* device = old.kwarg("device");
    const std::vector<Argument> args{Argument::list(std::move(shape)), value};
    const OpBuilder::Keywords keywords{
        {"dtype", literal::dtype(tensor.dtype)},
        {"layout", Argument::verbatim("torch.strided")},
        {"device", device && tensor.device.empty() ? *device : literal::device(tensor.device)},
        {"pin_memory", pinned ? *pinned : Argument::boolean(false)}};
    const auto isGiven = [&](const auto& keyword) {
        return old.kwarg(keyword.first) && *old.kwarg(keyword.first) == keyword.second;
    };
    if (wasFull && old.args == args && std::ranges::all_of(keywords, isGiven))
        return declined("It is a full already.");
    OpBuilder builder(rewriter, match);
    builder.replace(match, {builder.add(target::kFull, args, keywords)});
    return fired(wasFull ? "It is a full already, now with every argument spelled out."
                         : fmt::format("Every element of {} is {}.", graph[id].name,
                                       printArgument(graph, value)));
}

/// A node that the value depends on and that is plainly no constant, or None. It spares a question
/// about one node the analysis of all.
NodeId unknownBehind(const Graph& graph, NodeId id, bool throughReductions) {
    std::vector<NodeId> stack{id};
    std::unordered_set<NodeId> seen;
    while (!stack.empty() && !isTimesZero(graph, id)) {
        const NodeId at = stack.back();
        stack.pop_back();
        if (graph[at].stated.scalar() && at != id) continue;
        if (!keepsUniformity(graph[at].call, throughReductions)) return at;
        for (const NodeId input : graph.inputs(at))
            if (seen.insert(input).second) stack.push_back(input);
    }
    return NodeId::None;
}

Sweep foldingSweep(std::function<Outcome(const Match&, Rewriter&)> rewrite) {
    return {Sweep::Order::Forward,
            {builtInRule("uniform_value", pattern::anyNode(), std::move(rewrite))}};
}

Sweeps planFor(const Graph& graph, bool throughReductions) {
    const auto constants = std::make_shared<const Constants>(graph, throughReductions);
    // Only what has folded, or would have if it were not a full already, counts as zeros or ones.
    auto folded = std::make_shared<std::unordered_set<NodeId>>();
    for (const SubgraphId subgraph : graph.subgraphs())
        for (const NodeId id : graph.nodes(subgraph))
            if (!(*constants)[id].value.isNone() && objectionTo(graph, *constants, id).empty())
                folded->insert(id);
    return {foldingSweep([constants](const Match& match, Rewriter& rewriter) {
                return foldIntoFull(*constants, match, rewriter);
            }),
            removeNoOps([constants, folded](NodeId id) {
                return constants->isNew(id) || folded->contains(id);
            })};
}

}  // namespace

Sweeps constantFoldUniformValue(const PassSettings& settings) {
    const bool further = settings.foldReductions;
    Sweep folding = foldingSweep([further](const Match& match, Rewriter& rewriter) {
        const Graph& graph = rewriter.graph();
        const NodeId unknown = unknownBehind(graph, match.anchor, further);
        if (unknown == NodeId::None)
            return foldIntoFull(Constants(graph, further), match, rewriter);
        return declined(unknown == match.anchor
                            ? "Folding does not see through it."
                            : "It depends on " + graph[unknown].name + ", which does not fold.");
    });
    std::ranges::copy(removeNoOps().rules, std::back_inserter(folding.rules));
    folding.plan = [further](const Graph& graph) { return planFor(graph, further); };

    Sweeps sweeps = removeRedundantViews();
    sweeps.insert(sweeps.begin(), {folding, emptyMetaResults()});
    return sweeps;
}

}  // namespace fxlens
