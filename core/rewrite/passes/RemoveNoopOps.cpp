#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/ops/Aliases.h"
#include "core/ops/Operator.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/Copies.h"
#include "core/rewrite/passes/RuleParts.h"

namespace fxlens {
namespace {

/// A call whose result already has the dtype, shape and strides of its source.
struct Candidate {
    const Graph& graph;
    const BoundArguments& arguments;
    const TensorMeta& source;
};

bool always(const Candidate&) { return true; }

bool isInteger(const Candidate& call) {
    return infoOf(call.source.dtype).category == DTypeInfo::Category::Integer &&
           !call.arguments.find("decimals");
}

bool allAre(const Argument& list, std::int64_t number) {
    return std::ranges::all_of(list.items(),
                               [&](const Argument& item) { return item.asInteger() == number; });
}

/// With the shape kept, a slice that starts at 0 is the whole.
bool startsAtZero(const Candidate& call) {
    return sizeOf(call.graph, call.arguments["start"]) == Sym(0) &&
           sizeOf(call.graph, call.arguments["step"]) == Sym(1);
}

bool slicesAll(const Candidate& call) {
    return startsAtZero(call) && !call.arguments["end"].isNone();
}

bool scattersAll(const Candidate& call) {
    return call.arguments["start"].isNone() ? call.arguments["step"].asInteger() == 1
                                            : startsAtZero(call);
}

bool namesEverySize(const Candidate& call) {
    return call.arguments.find("dtype") ||
           sizesOf(call.graph, call.arguments["size"]) == call.source.shape;
}

bool copiesToUnpinned(const Candidate& call) {
    const NodeId into = call.arguments["self"].node();
    const Argument* pinned =
        into == NodeId::None ? nullptr : call.graph[into].call.kwarg("pin_memory");
    return !pinned || pinned->asNumber() != 1.0;
}

struct Noop {
    const char* rule;
    std::vector<Name> targets;
    std::size_t source;  ///< Its position among the arguments; of a list, the first item counts.
    bool (*holds)(const Candidate&);
    const char* otherwise = "";
};

const std::vector<Noop>& noops() {
    static const std::vector<Noop> all{
        {"noop_clone", {"torch.ops.aten.clone.default", "torch.ops.aten.alias.default"}, 0, always},
        {"noop_copy",
         {"torch.ops.aten.copy.default"},
         1,
         copiesToUnpinned,
         "It copies into pinned memory."},
        {"noop_convert", {target::kConvert, "torch.ops.prims.device_put.default"}, 0, always},
        {"noop_view",
         {target::kView, target::kViewDType},
         0,
         namesEverySize,
         "It does not spell out every size; pointless_view takes a -1 too."},
        {"noop_slice", {target::kSlice}, 0, slicesAll, "It does not slice from 0 to a stated end."},
        {"noop_slice_scatter",
         {"torch.ops.aten.slice_scatter.default"},
         1,
         scattersAll,
         "It does not scatter from 0 in steps of 1."},
        {"noop_repeat", {"torch.ops.aten.repeat.default"}, 0, always},
        {"noop_pad",
         {"torch.ops.aten.constant_pad_nd.default"},
         0,
         [](const Candidate& call) { return allAre(call.arguments["pad"], 0); },
         "It shifts the tensor."},
        {"noop_round",
         {"torch.ops.aten.ceil.default", "torch.ops.aten.floor.default",
          "torch.ops.aten.round.default", "torch.ops.aten.trunc.default"},
         0,
         isInteger,
         "It does not round integers."},
        {"noop_pow",
         {"torch.ops.aten.pow.Tensor_Scalar"},
         0,
         [](const Candidate& call) { return call.arguments["exponent"].asInteger() == 1; },
         "The exponent is not the integer 1."},
        {"noop_cat",
         {"torch.ops.aten.cat.default"},
         0,
         [](const Candidate& call) { return call.arguments["tensors"].items().size() == 1; },
         "It joins several tensors."},
    };
    return all;
}

NodeId sourceIn(const Call& call, const Noop& noop) {
    const Argument& operand = call.args[noop.source];
    return (operand.items().empty() ? operand : operand.items()[0]).node();
}

/// What one of the rules might put in the node's place, or None.
NodeId sourceOf(const Call& call) {
    for (const Noop& noop : noops())
        if (std::ranges::count(noop.targets, call.target) > 0 && call.args.size() > noop.source)
            return sourceIn(call, noop);
    return NodeId::None;
}

/// Like PyTorch, this keeps the storages as they were when the pass started.
class Storages {
public:
    explicit Storages(const Graph& graph)
        : copies(graph, [&](NodeId id) { return sourceOf(graph[id].call); }),
          bases_(graph.idLimit()) {
        for (const SubgraphId subgraph : graph.subgraphs()) {
            for (const NodeId id : graph.nodes(subgraph)) {
                const NodeId viewed = viewedBy(graph, id);
                bases_[indexOf(id)] = viewed == NodeId::None ? id : bases_[indexOf(viewed)];
                if (graph[id].call.op == Op::Output)
                    for (const NodeId result : graph.inputs(id)) returned_.insert(of(result));
            }
        }
    }

    NodeId of(NodeId id) const { return bases_[indexOf(id)]; }
    bool isReturned(NodeId id) const { return returned_.contains(of(id)); }

    Copies copies;

private:
    std::vector<NodeId> bases_;
    std::unordered_set<NodeId> returned_;
};

/// Empty if nothing does.
std::string differenceOf(const TensorMeta& result, const TensorMeta& source, bool isView) {
    if (result.dtype != source.dtype) return "It changes the dtype.";
    if (result.shape != source.shape) return "It changes the shape.";
    if (result.device != source.device) return "It changes the device.";
    if (!result.stride || !source.stride)
        return isView ? "" : "The file does not give the strides, which a copy may change.";
    if (*result.stride == *source.stride) return "";
    return fmt::format("It changes the strides from {} to {}.", sizesText(*source.stride),
                       sizesText(*result.stride));
}

/// Why a copy must stay although it equals its source; empty if it need not.
std::string needOfCopy(const Graph& graph, const Storages& storages, NodeId copy, NodeId source) {
    const std::string& name = graph[source].name;
    if (storages.isReturned(copy) && graph[storages.of(source)].call.op == Op::Placeholder)
        return "A result of the graph would come to share storage with an input, through " + name +
               ".";
    if (storages.isReturned(copy) && storages.isReturned(source))
        return "Two results of the graph would come to share storage, through " + name + ".";
    if (storages.copies.isLazilyNegated(graph, source))
        return "It carries out the negation that " + name + " marks.";
    if (const NodeId writer = storages.copies.writeBetween(graph, source, copy);
        writer != NodeId::None)
        return fmt::format("The copy keeps the write {} apart from a read.", graph[writer].name);
    return "";
}

Outcome removeIfNoop(const Noop& noop, const std::shared_ptr<const Storages>& storages,
                     const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const NodeId id = match.anchor;
    const Call& call = graph[id].call;
    const Operator* op = operatorOf(call);
    const auto arguments = op ? BoundArguments::bind(op->schema, call) : std::nullopt;
    if (!arguments || call.args.size() <= noop.source)
        return declined("Its arguments do not fit its operator.");
    const NodeId source = sourceIn(call, noop);
    const auto from = tensorOf(graph, source);
    const auto to = tensorOf(graph, id);
    if (!from || !to) return declined("The file does not give the dtypes and shapes to compare.");
    const bool isView = viewedBy(graph, id) == source;
    if (std::string difference = differenceOf(*to, *from, isView); !difference.empty())
        return declined(std::move(difference));
    if (!noop.holds({graph, *arguments, *from})) return declined(noop.otherwise);

    const Call& output = graph[graph.last(graph.subgraphOf(id))].call;
    if (!isView) {
        std::string need = storages ? needOfCopy(graph, *storages, id, source)
                                    : needOfCopy(graph, Storages(graph), id, source);
        if (!need.empty()) return declined(std::move(need));
    } else if (output.args == std::vector<Argument>{id} &&
               graph[source].call.op == Op::Placeholder) {
        return declined("The graph would return its input itself.");
    }
    std::string reason = fmt::format("{} is {} unchanged.", graph[id].name, graph[source].name);
    rewriter.replaceUses(id, source);
    rewriter.erase(id);
    return fired(std::move(reason));
}

Sweep sweepWith(const std::shared_ptr<const Storages>& storages) {
    Sweep sweep{Sweep::Order::Forward};
    for (const Noop& noop : noops())
        sweep.rules.push_back({noop.rule, anyCallOf(noop.targets),
                               std::bind_front(removeIfNoop, std::cref(noop), storages)});
    return sweep;
}

}  // namespace

Sweeps removeNoopOps() {
    Sweep sweep = sweepWith(nullptr);
    sweep.plan = [](const Graph& graph) {
        return Sweeps{sweepWith(std::make_shared<const Storages>(graph))};
    };
    return {sweep};
}

}  // namespace fxlens
