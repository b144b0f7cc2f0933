#include "core/gemm/fusion/Lowering.h"

#include <algorithm>
#include <set>

#include "core/base/Strings.h"
#include "core/gemm/fusion/GemmRegion.h"
#include "core/gemm/problem/EpilogueReader.h"
#include "core/ir/GraphBuilder.h"
#include "core/ir/Targets.h"
#include "core/ops/Aliases.h"
#include "core/ops/Effects.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/Derive.h"
#include "core/tracer/Trace.h"

namespace fxlens {
namespace {

using python::Object;

constexpr int kReach = 300;

bool isElementwise(const Call& call) {
    const Operator* op = operatorOf(call);
    if (!op) return call.calls(target::kGetItem);
    return !effectsOf(call).mayWrite() && (op->formula || op->family == Family::View);
}

/// The kernels' reader takes it as it is.
bool isLowered(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    if (call.calls(target::kGetItem))
        return graph.inputs(id).size() != 1 || !graph[graph.inputs(id)[0]].stated.tensor();
    const Operator* op = operatorOf(call);
    return op && (op->formula || op->family == Family::View || op->family == Family::Reduction ||
                  isCat(call) || isGemm(call));
}

/// Like Object::from, but a slice becomes one that can index a tensor.
Object objectFrom(const Argument& argument, const std::function<Object(NodeId)>& node) {
    const bool isSlice = argument.kind() == Argument::Kind::Construct &&
                         argument.name() == Name("slice") && argument.items().size() == 3;
    if (!isSlice && argument.kind() != Argument::Kind::Tuple) return Object::from(argument, node);
    Object::Items items;
    for (const Argument& item : argument.items()) items.push_back(objectFrom(item, node));
    return Object::container(isSlice ? Object::Kind::Slice : Object::Kind::Tuple, std::move(items));
}

/// The node's call on its distinct inputs. Throws InputError.
Graph traceOf(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    const std::vector<NodeId>& inputs = graph.inputs(id);
    python::Interpreter python({}, graph[id].origin.line);
    std::vector<python::Example> examples;
    examples.reserve(inputs.size());
    for (const NodeId input : inputs) {
        const Value& value = graph[input].stated;
        if (!value.tensor() && !value.scalar())
            python.fail("the file does not give the dtype and shape of " + graph[input].name);
        examples.emplace_back(graph[input].name, Object::traced(value));
    }
    const auto body = [&](python::Interpreter& inside, const python::Arguments& given) {
        const auto objectOf = [&](const Argument& argument) {
            return objectFrom(argument, [&](NodeId input) {
                return given.positional[std::ranges::find(inputs, input) - inputs.begin()];
            });
        };
        python::Arguments arguments;
        std::ranges::transform(call.args, std::back_inserter(arguments.positional), objectOf);
        for (const Argument& keyword : call.kwargs)
            arguments.keywords.emplace_back(keyword.name(), objectOf(keyword.items()[0]));
        if (call.op == Op::CallFunction)
            return inside.call(Object::symbol(call.target), std::move(arguments));
        const auto method = call.op == Op::CallMethod && !arguments.positional.empty()
                                ? inside.attribute(arguments.positional[0], call.target.text())
                                : std::nullopt;
        if (!method) inside.fail(call.target.text() + " is not a known method");
        arguments.positional.erase(arguments.positional.begin());
        return inside.call(*method, std::move(arguments));
    };
    return traceFunction(python, python::builtin("the call", body), examples,
                         python::Trace::Purpose::Replacement);
}

std::vector<NodeId> callsOf(const Graph& trace) {
    std::vector<NodeId> nodes = trace.nodes();
    std::erase_if(nodes, [&](NodeId id) { return trace[id].call.op != Op::CallFunction; });
    return nodes;
}

const Argument& resultOf(const Graph& trace) { return trace[trace.last()].call.args[0]; }

/// Empty unless it gives one tensor, or a list that is only indexed.
std::optional<Graph> usableTraceOf(const Graph& graph, NodeId id) {
    const Op op = graph[id].call.op;
    if ((op != Op::CallFunction && op != Op::CallMethod) || effectsOf(graph, id).doesWrite())
        return {};
    try {
        Graph trace = traceOf(graph, id);
        const Argument& result = resultOf(trace);
        const auto indexes = [&](NodeId user) {
            const Call& call = graph[user].call;
            const auto index = call.calls(target::kGetItem) ? call.args.back().asInteger() : -1;
            return index >= 0 && index < std::ssize(result.items()) &&
                   result.items()[static_cast<std::size_t>(*index)].node() != NodeId::None;
        };
        const auto isNoGain = [&](NodeId node) {
            return effectsOf(trace, node).doesWrite() || !trace[node].stated.isKnown() ||
                   (operatorOf(graph[id].call) && trace[node].call.target == graph[id].call.target);
        };
        if (std::ranges::any_of(callsOf(trace), isNoGain)) return {};
        if (result.node() != NodeId::None ||
            (result.isSequence() && std::ranges::all_of(graph.users(id), indexes)))
            return trace;
        return {};
    } catch (const InputError&) {
        return {};
    }
}

/// Puts the trace in the node's place, and returns the new nodes.
std::vector<NodeId> replaceByTrace(Rewriter& rewriter, NodeId id, const Graph& trace) {
    const Graph& graph = rewriter.graph();
    std::vector<NodeId> copies = graph.inputs(id), added;
    copies.resize(trace.idLimit());
    for (const NodeId traced : callsOf(trace)) {
        Call call = trace[traced].call;
        call.mapNodes([&](NodeId input) { return copies[indexOf(input)]; });
        // The trace took unknown strides as contiguous, which a view would rely on.
        if (call.shortTarget() == "aten.view.default") {
            const TensorMeta* viewed = graph[call.args[0].node()].stated.tensor();
            if (!viewed || !viewed->stride) call.target = "torch.ops.aten.reshape.default";
        }
        const Operator* op = operatorOf(call);
        std::string name = op ? op->packet.substr(op->packet.find('.') + 1) : "getitem";
        Value value = deriveFromStated(graph, call).value;
        added.push_back(rewriter.insertBefore(
            id, {std::move(name), std::move(call), std::move(value), graph[id].origin}));
        copies[indexOf(traced)] = added.back();
    }
    const Argument& result = resultOf(trace);
    if (!result.isSequence()) rewriter.replaceUses(id, copies[indexOf(result.node())]);
    for (const NodeId user : std::vector(graph.users(id))) {
        const auto index = static_cast<std::size_t>(*graph[user].call.args.back().asInteger());
        rewriter.replaceUses(user, copies[indexOf(result.items()[index].node())]);
        rewriter.erase(user);
    }
    rewriter.erase(id);
    return added;
}

/// A norm would fuse only in part, and is better left whole.
bool fusesWhole(const Graph& trace) {
    const std::vector<NodeId> calls = callsOf(trace);
    return (calls.size() == 1 && isLowered(trace, calls[0])) ||
           std::ranges::all_of(calls, [&](NodeId id) { return isElementwise(trace[id].call); });
}

bool assertsMetadata(const Call& call) {
    return call.shortTarget() == "aten._assert_tensor_metadata.default";
}

/// torch.export puts one before each cast, and keeps it in core ATen.
bool isNearAnAssertion(const Graph& graph, NodeId id) {
    for (std::size_t reach = 0; id != NodeId::None && reach < kReach; id = graph.next(id), ++reach)
        if (assertsMetadata(graph[id].call)) return true;
    return false;
}

void lowerUsers(Rewriter& rewriter, std::set<NodeId> reached, NodeId first) {
    const Graph& graph = rewriter.graph();
    std::vector<NodeId> later;
    for (NodeId id = first; id != NodeId::None && later.size() < kReach; id = graph.next(id))
        later.push_back(id);
    NodeId firstUse = NodeId::None;
    const auto isReached = [&](NodeId input) { return reached.contains(input); };
    const auto isInTime = [&](NodeId input) {
        return isReached(input) || firstUse == NodeId::None || graph.precedes(input, firstUse);
    };
    for (const NodeId id : later) {
        if (!graph.contains(id) || std::ranges::none_of(graph.inputs(id), isReached)) continue;
        const bool inTime = std::ranges::all_of(graph.inputs(id), isInTime);
        if (assertsMetadata(graph[id].call) && graph.users(id).empty()) {
            rewriter.erase(id);
        } else if (inTime && isLowered(graph, id) && !isGemm(graph[id].call)) {
            reached.insert(id);
        } else if (const auto trace = inTime ? usableTraceOf(graph, id) : std::nullopt;
                   trace && !isProduct(graph[id].call) && fusesWhole(*trace)) {
            for (const NodeId added : replaceByTrace(rewriter, id, *trace)) reached.insert(added);
        } else if (firstUse == NodeId::None) {
            firstUse = id;
        }
    }
}

void lowerViewsBehind(Rewriter& rewriter, NodeId operand) {
    const Graph& graph = rewriter.graph();
    for (NodeId id = operand; graph.contains(id) && graph.inputs(id).size() == 1;) {
        const NodeId viewed = graph.inputs(id)[0];
        const auto trace = isLowered(graph, id) ? std::nullopt : usableTraceOf(graph, id);
        const auto viewsOnly = [&](NodeId node) { return isView(*trace, node); };
        if (trace && std::ranges::all_of(callsOf(*trace), viewsOnly))
            replaceByTrace(rewriter, id, *trace);
        else if (!isView(graph, id))
            return;
        id = viewed;
    }
}

}  // namespace

bool isProduct(const Call& call) {
    return (call.op == Op::CallFunction || call.op == Op::CallMethod) &&
           std::ranges::count(productTargets(), call.target) > 0;
}

const std::vector<Name>& productTargets() {
    static const std::vector<Name> targets = [] {
        std::vector<Name> all = gemmTargets();
        all.insert(all.end(),
                   {"torch.ops.aten.linear.default", "torch.ops.aten.matmul.default",
                    "torch._C._nn.linear", "torch.nn.functional.linear", "operator.matmul"});
        all.insert(all.end(), {"matmul", "torch.matmul", "torch._scaled_mm", "torch._scaled_mm_v2",
                               "torch._grouped_mm"});
        for (const Name gemm : plainGemmTargets()) {
            const std::string name(split(gemm.text(), '.').at(3));
            all.insert(all.end(), {name, "torch." + name});
        }
        return all;
    }();
    return targets;
}

NodeId lowerProduct(Rewriter& rewriter, NodeId product) {
    const Graph& graph = rewriter.graph();
    if (isGemm(graph[product].call)) {
        if (isNearAnAssertion(graph, product)) lowerUsers(rewriter, {product}, graph.next(product));
        return product;
    }
    const Graph trace = traceOf(graph, product);
    const std::vector<NodeId> calls = callsOf(trace);
    const auto gemm =
        std::ranges::find_if(calls, [&](NodeId id) { return isGemm(trace[id].call); });
    if (gemm == calls.end())
        throw InputError(graph[product].origin.line,
                         "PyTorch computes a product of these sizes without a GEMM");
    const NodeId after = graph.next(product);
    const std::vector<NodeId> added = replaceByTrace(rewriter, product, trace);
    const auto lowered = added.begin() + (gemm - calls.begin());
    lowerUsers(rewriter, {lowered, added.end()}, after);
    return *lowered;
}

std::pair<Graph, NodeId> loweredCopy(const Graph& graph, NodeId product) {
    std::vector<NodeId> stretch;
    for (NodeId id = product; id != NodeId::None && stretch.size() < kReach; id = graph.next(id))
        if (graph[id].call.op != Op::Output) stretch.push_back(id);
    const std::set<NodeId> inside(stretch.begin(), stretch.end());
    const auto isOutside = [&](NodeId id) { return !inside.contains(id); };

    std::vector<Node> nodes;
    std::map<NodeId, NodeId> copies;
    const auto add = [&](NodeId id, Call call) {
        copies[id] = static_cast<NodeId>(nodes.size());
        nodes.push_back({graph[id].name, std::move(call), graph[id].stated, graph[id].origin});
    };
    for (const NodeId id : stretch)
        for (const NodeId input : graph.inputs(id))
            if (isOutside(input) && !copies.contains(input))
                add(input, {Op::Placeholder, graph[input].name});
    std::vector<Argument> results;
    for (const NodeId id : stretch) {
        Call call = graph[id].call;
        call.mapNodes([&](NodeId input) { return copies.at(input); });
        add(id, std::move(call));
        if (std::ranges::any_of(graph.users(id), isOutside)) results.emplace_back(copies[id]);
    }
    nodes.push_back({"%output", {Op::Output, "output", {Argument::tuple(std::move(results))}}});
    GraphBuilder builder(graph.name());
    builder.fill(SubgraphId::Root, std::move(nodes));
    Graph copy = std::move(builder).finish();

    Rewriter rewriter(copy);
    for (const auto& [symbol, value] : graph.bindings()) rewriter.bindSymbol(symbol, value);
    const NodeId gemm = lowerProduct(rewriter, copies.at(product));
    replay(copy, rewriter.finish({}).edits);
    return {std::move(copy), gemm};
}

void lowerFlexGemms(Graph& graph) {
    Rewriter rewriter(graph);
    for (const NodeId call : flexGemmNodes(graph)) {
        for (const NodeId input : std::vector(graph.inputs(call))) {
            const SubgraphId body =
                graph.contains(input) ? graph.subgraphNamedBy(input) : SubgraphId::None;
            if (body == SubgraphId::None) {
                lowerViewsBehind(rewriter, input);
                continue;
            }
            for (const NodeId id : graph.nodes(body)) {
                if (!graph.contains(id) || isLowered(graph, id)) continue;
                if (const auto trace = usableTraceOf(graph, id))
                    replaceByTrace(rewriter, id, *trace);
            }
        }
    }
    replay(graph, rewriter.finish({}).edits);
}

}  // namespace fxlens
