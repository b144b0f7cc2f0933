#include "core/gemm/fusion/FlexGemmCall.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/gemm/fusion/PartialSums.h"
#include "core/gemm/problem/EpilogueReader.h"
#include "core/ir/CallKey.h"
#include "core/ir/Targets.h"
#include "core/ir/print/Annotation.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/Derive.h"
#include "core/syntax/Lexer.h"

namespace fxlens {
namespace {

using Copies = std::map<NodeId, NodeId>;

Node placeholder(const std::string& name, Value value) {
    return {name, {Op::Placeholder, name}, std::move(value)};
}

Node output(std::vector<Argument> results) {
    return {"output", {Op::Output, "output", {Argument::tuple(std::move(results))}}};
}

Argument kernelOptions(bool fastMath) {
    std::vector items{Argument::string("backend"), Argument::string(fastMath ? "QUACK" : "TRITON")};
    if (fastMath)
        items.insert(items.end(), {Argument::string("fast_math"), Argument::boolean(true)});
    return Argument::dict(std::move(items));
}

/// Copies the nodes of one graph into another, or into another part of the same.
class Copier {
public:
    Copier(const Graph& from, Rewriter& to) : from_(from), to_(to) {}

    NodeId copy(NodeId id, SubgraphId into) {
        Node node = from_[id];
        if (!isIdentifier(node.name)) {  // a trace leaves its nodes unnamed
            const Operator* op = operatorOf(node.call);
            node.name = op ? op->packet.substr(op->packet.find('.') + 1) : "value";
        }
        node.call.mapNodes([this](NodeId input) { return copies_.at(input); });
        return add(id, into, std::move(node));
    }

    /// An input of the top level that has the node's value. A view stays one, so that two operands
    /// which share their memory still do. So does a `cat` of weights, which a kernel sees through.
    NodeId operand(NodeId id) {
        if (const auto known = copies_.find(id); known != copies_.end()) return known->second;
        const auto& inputs = from_.inputs(id);
        if (isCat(from_[id].call) && inputs.size() <= 4 && isSecondMatrix(id)) {
            for (const NodeId input : inputs) operand(input);
            return copy(id, SubgraphId::Root);
        }
        if (familyOf(from_[id].call) == Family::View && inputs.size() == 1 &&
            from_[inputs[0]].stated.tensor() && familyOf(from_[inputs[0]].call) != Family::View) {
            operand(inputs[0]);
            return copy(id, SubgraphId::Root);
        }
        Node input = placeholder(from_[id].name, from_[id].stated);
        input.origin = from_[id].origin;
        const NodeId added = add(id, SubgraphId::Root, std::move(input));
        to_.moveBefore(added, afterInputs());
        return added;
    }

    SubgraphId body(const GemmRegion& region, SubgraphId parent) {
        const SubgraphId body = newBody(parent);
        for (std::size_t i = 0; i < region.inputs.size(); ++i)
            add(region.inputs[i], body,
                placeholder(fmt::format("arg{}_1", i), from_[region.inputs[i]].stated));
        const NodeId gemm = region.nodes[0];
        for (const NodeId id : region.nodes)
            if (!PartialSum::of(from_, gemm, id)) copy(id, body);
        const NodeId end = to_.append(body, output({}));
        std::vector<Argument> results;
        results.reserve(region.outputs.size());
        for (const NodeId id : region.outputs) {
            if (const auto partial = PartialSum::of(from_, gemm, id)) {
                CallInserter inserter(to_, end, from_[id].origin);
                const NodeId last = to_.graph().previous(end);
                copies_[id] = partial->start(inserter, copies_.at(from_.inputs(id)[0]));
                for (NodeId added = copies_[id]; added != last; added = to_.graph().previous(added))
                    originals_[added] = id;
            }
            results.emplace_back(copies_.at(id));
        }
        to_.setCall(end, output(std::move(results)).call);
        return body;
    }

    const Copies& originals() const { return originals_; }

    SubgraphId body(SubgraphId original) {
        const SubgraphId body = newBody(SubgraphId::Root);
        for (const NodeId id : from_.nodes(original)) copy(id, body);
        return body;
    }

private:
    NodeId add(NodeId original, SubgraphId into, Node node) {
        if (&from_ != &to_.graph()) node.stated = substituted(node.stated, from_.bindings());
        const NodeId added = to_.append(into, std::move(node));
        originals_[added] = original;
        return copies_[original] = added;
    }

    /// Of a GEMM or of a flex_gemm, and used by nothing else.
    bool isSecondMatrix(NodeId id) const {
        const std::vector<NodeId> readers = readersOf(from_, id);
        if (readers.size() != 1) return false;
        Call gemm = from_[readers[0]].call;
        if (gemm.calls(target::kFlexGemm) && gemm.args.size() > 2)
            gemm = {Op::CallFunction, gemm.args[0].name(), std::vector(gemm.args[2].items())};
        const NodeId second = GemmOperands(gemm).b;
        return second != NodeId::None && sourceOf(from_, second) == id;
    }

    /// None if the top level has only inputs so far.
    NodeId afterInputs() const {
        const Graph& graph = to_.graph();
        NodeId id = graph.first();
        while (id != NodeId::None && graph[id].call.op == Op::Placeholder) id = graph.next(id);
        return id;
    }

    SubgraphId newBody(SubgraphId parent) {
        const Graph& graph = to_.graph();
        for (std::size_t number = graph.children(parent).size();; ++number) {
            std::string name = fmt::format("flex_gemm_body_graph_{}", number);
            if (std::ranges::none_of(graph.children(parent),
                                     [&](SubgraphId other) { return graph.name(other) == name; }))
                return to_.addSubgraph(parent, std::move(name));
        }
    }

    const Graph& from_;
    Rewriter& to_;
    Copies copies_, originals_;
};

/// Adds the call of a body whose first GEMM says what the product is. `before` may be None.
NodeId addCall(Rewriter& rewriter, SubgraphId body, std::vector<Argument> operands,
               const Argument& options, NodeId before) {
    const Graph& graph = rewriter.graph();
    const auto add = [&](Node node) {
        return before != NodeId::None ? rewriter.insertBefore(before, std::move(node))
                                      : rewriter.append(graph.parent(body), std::move(node));
    };
    const std::vector<NodeId> nodes = graph.nodes(body);
    const auto found =
        std::ranges::find_if(nodes, [&](NodeId id) { return isGemm(graph[id].call); });
    if (found == nodes.end()) throw InputError(1, "the result does not depend on the product");
    const Node gemm = graph[*found];
    std::vector<Argument> scalars;
    for (const Argument& keyword : gemm.call.kwargs)
        if (keyword.items()[0].asNumber())
            scalars.insert(scalars.end(), {Argument::string(keyword.name()), keyword.items()[0]});
    const NodeId named = add({graph.name(body), {Op::GetAttr, graph.name(body)}});
    return add({"flex_gemm",
                {Op::CallFunction,
                 target::kFlexGemm,
                 {Argument::verbatim(gemm.call.target), named, Argument::tuple(std::move(operands)),
                  Argument::dict(std::move(scalars)), options}},
                {},
                gemm.origin.inherited()});
}

template <class Fill>
Graph built(Fill fill) {
    Graph graph;
    Rewriter rewriter(graph);
    const NodeId call = fill(rewriter);
    rewriter.append(SubgraphId::Root, output({call}));
    replay(graph, rewriter.finish({}).edits);
    return graph;
}

}  // namespace

NodeId fuse(Rewriter& rewriter, const GemmRegion& region) {
    const Graph& graph = rewriter.graph();
    for (const NodeId id : region.hoisted) rewriter.moveBefore(id, region.before);
    const SubgraphId body = Copier(graph, rewriter).body(region, graph.subgraphOf(region.before));
    const NodeId call = addCall(rewriter, body, {region.inputs.begin(), region.inputs.end()},
                                kernelOptions(false), region.before);
    const std::vector<Argument> returned = graph[graph.last(body)].call.args[0].items();
    std::vector<NodeId> results;
    for (const NodeId id : region.outputs) {
        const Argument index = Argument::integer(std::ssize(results));
        const Value value = graph[returned[results.size()].node()].stated;
        results.push_back(rewriter.insertBefore(
            region.before, {"getitem",
                            {Op::CallFunction, target::kGetItem, {call, index}},
                            value,
                            graph[id].origin.inherited()}));
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
        const NodeId id = region.outputs[i];
        CallInserter inserter(rewriter, region.before, graph[id].origin);
        if (const auto partial = PartialSum::of(graph, region.nodes[0], id))
            results[i] = partial->finish(inserter, results[i]);
    }
    for (const NodeId view : region.views) rewriter.moveBefore(view, region.before);
    for (std::size_t i = 0; i < results.size(); ++i)
        rewriter.replaceUses(region.outputs[i], results[i]);
    rewriter.eraseUnused(region.nodes);
    return call;
}

Graph isolatedRegion(const Graph& graph, const GemmRegion& region,
                     std::map<NodeId, NodeId>* originals) {
    return built([&](Rewriter& rewriter) {
        Copier outer(graph, rewriter), inner(graph, rewriter);
        std::vector<Argument> operands;
        operands.reserve(region.inputs.size());
        for (const NodeId id : region.inputs) operands.emplace_back(outer.operand(id));
        const SubgraphId body = inner.body(region, SubgraphId::Root);
        if (originals) *originals = inner.originals();
        return addCall(rewriter, body, std::move(operands), kernelOptions(false), NodeId::None);
    });
}

Graph isolatedGemm(const Graph& graph, NodeId node) {
    if (isGemm(graph[node].call)) return isolatedRegion(graph, regionAfter(graph, node));
    if (isProduct(graph[node].call)) {
        const auto [lowered, gemm] = loweredCopy(graph, node);
        return isolatedGemm(lowered, gemm);
    }
    const auto& args = graph[node].call.args;
    const NodeId named = args.size() == 5 ? args[1].node() : NodeId::None;
    if (named == NodeId::None || graph.subgraphNamedBy(named) == SubgraphId::None)
        throw InputError(graph[node].origin.line,
                         "its body is not in the file; print the graph with print_readable()");
    Graph isolated = built([&](Rewriter& rewriter) {
        Copier outer(graph, rewriter);
        const SubgraphId body = Copier(graph, rewriter).body(graph.subgraphNamedBy(named));
        const std::string name = rewriter.graph().name(body);
        Node call = graph[node];
        call.call.args[1] = {};
        call.call.mapNodes([&](NodeId id) { return outer.operand(id); });
        call.call.args[1] = rewriter.append(SubgraphId::Root, {name, {Op::GetAttr, name}});
        return rewriter.append(SubgraphId::Root, std::move(call));
    });
    lowerFlexGemms(isolated);
    return isolated;
}

std::string epilogueSummary(const Graph& graph, NodeId product) {
    if (isGemm(graph[product].call)) return regionAfter(graph, product).summary(graph);
    const auto [lowered, gemm] = loweredCopy(graph, product);
    return epilogueSummary(lowered, gemm);
}

Graph flexGemmAround(const Graph& body, bool fastMath) {
    return built([&](Rewriter& rewriter) {
        Copier outer(body, rewriter);
        std::vector<Argument> operands;
        for (const NodeId id : body.nodes())
            if (body[id].call.op == Op::Placeholder) operands.emplace_back(outer.operand(id));
        return addCall(rewriter, Copier(body, rewriter).body(SubgraphId::Root), std::move(operands),
                       kernelOptions(fastMath), NodeId::None);
    });
}

std::string structureOf(const Graph& isolated) {
    std::string text;
    for (const SubgraphId subgraph : isolated.subgraphs()) {
        for (const NodeId id : isolated.nodes(subgraph)) {
            appendKey(text += annotationOf(isolated[id].stated), isolated[id].call);
        }
    }
    return text;
}

}  // namespace fxlens
