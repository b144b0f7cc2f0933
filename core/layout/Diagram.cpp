#include "core/layout/Diagram.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/Strings.h"
#include "core/meta/HigherOrder.h"
#include "core/meta/Queries.h"
#include "core/ops/Targets.h"
#include "core/text/Annotation.h"
#include "core/text/ReadablePrinter.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;

constexpr std::size_t kNoBox = ~std::size_t{0};
constexpr std::size_t kMaxNameChars = 30;

/// Parameter names differ at their end: l_self_modules_layers_modules_0_..._weight_.
std::string shortName(const std::string& name) {
    if (name.size() <= kMaxNameChars) return name;
    std::size_t start = name.size() - kMaxNameChars + 3;
    while (start < name.size() && (name[start] & 0xC0) == 0x80) ++start;
    return "..." + name.substr(start);
}

std::string titleOf(const Graph& graph, const Node& node) {
    const Call& call = node.call;
    if (call.op == Op::Placeholder || call.op == Op::GetAttr) return shortName(node.name);
    if (call.op == Op::CallModule) return shortName("self." + call.target.text());
    if (call.op == Op::CallMethod) return abbreviated("." + call.target.text(), kMaxNameChars);
    if (call.calls(target::kGetItem) && call.args.size() == 2 && call.args[1].asInteger())
        return "getitem " + printArgument(graph, call.args[1]);
    if (const auto wrapped = wrappedOperator(call); !wrapped.empty())
        return abbreviated(wrapped.substr(0, wrapped.rfind('.')), 40) + " (functional)";
    const auto parts = split(call.shortTarget(), '.');
    const bool overload = call.target.text().starts_with("torch.ops.") && parts.size() == 3;
    if (!overload) return abbreviated(parts.back(), 40);
    const std::string space =
        parts[0] == "aten" || parts[0] == "prims" ? "" : std::string(parts[0]) + ".";
    return abbreviated(space + std::string(parts[1]), 40);
}

double textWidth(std::size_t characters, double each) {
    return std::ceil(static_cast<double>(characters) * each) + 2 * kBoxPadding;
}

Box boxOf(const Graph& graph, const Metadata& metadata, NodeId id) {
    const Node& node = graph[id];
    const Op op = node.call.op;
    Box box{.kind = op == Op::Output                             ? Box::Kind::Output
                    : op == Op::Placeholder || op == Op::GetAttr ? Box::Kind::Input
                                                                 : Box::Kind::Operation,
            .node = id,
            .family = familyOf(node.call),
            .removed = !graph.contains(id),
            .name = node.name,
            .title = titleOf(graph, node),
            .detail = abbreviated(summaryOf(shownValue(graph, metadata, id)), 40)};
    if (graph.subgraphNamedBy(id) != SubgraphId::None) box.detail = "subgraph";
    if (box.kind == Box::Kind::Operation)
        box.detail = shortName(node.name) + (box.detail.empty() ? "" : ": ") + box.detail;
    // Widths come in steps, so that view_9 and view_10 seldom make two equal layers differ.
    const double width = std::max(textWidth(box.title.size(), kTitleCharWidth),
                                  textWidth(box.detail.size(), kDetailCharWidth));
    box.rect = {0, 0, std::ceil(width / 16) * 16, box.detail.empty() ? 26.0 : 38.0};
    return box;
}

/// Program order, with each removed node where it stood.
std::vector<NodeId> withGhosts(const Graph& graph, SubgraphId subgraph, const Change& change) {
    std::unordered_map<NodeId, std::vector<NodeId>> ghostsBefore;
    for (const NodeId id : change.removed) {
        if (graph.subgraphOf(id) != subgraph) continue;
        const NodeId next = graph.next(id);
        const bool drawn = graph.contains(next) || std::ranges::binary_search(change.removed, next);
        ghostsBefore[drawn ? next : graph.last(subgraph)].push_back(id);
    }
    std::vector<NodeId> order;
    for (std::vector<NodeId> stack = graph.nodes(subgraph); !stack.empty();) {
        order.push_back(stack.back());
        stack.pop_back();
        if (const auto ghosts = ghostsBefore.extract(order.back()))
            std::ranges::copy(ghosts.mapped(), std::back_inserter(stack));
    }
    std::ranges::reverse(order);
    return order;
}

/// Holds back each input, and each view of one, until its first user comes up.
std::vector<NodeId> withInputsAtFirstUse(const Graph& graph, const std::vector<NodeId>& program) {
    std::vector<NodeId> order;
    std::vector<std::uint8_t> heldDepth(graph.idLimit());
    const auto release = [&](const auto& self, NodeId id) -> void {
        for (const NodeId input : graph.inputs(id))
            if (std::exchange(heldDepth[indexOf(input)], 0) > 0) self(self, input);
        order.push_back(id);
    };
    for (const NodeId id : program) {
        const auto& inputs = graph.inputs(id);
        const int below = inputs.size() == 1 ? heldDepth[indexOf(inputs[0])] : 0;
        const bool hold =
            inputs.empty() || (below > 0 && below < 4 && familyOf(graph[id].call) == Family::View);
        if (hold && !graph.users(id).empty())
            heldDepth[indexOf(id)] = static_cast<std::uint8_t>(below + 1);
        else
            release(release, id);
    }
    // What is still held has its users before it, which only a broken graph has.
    std::ranges::copy_if(program, std::back_inserter(order),
                         [&](NodeId id) { return heldDepth[indexOf(id)] > 0; });
    return order;
}

}  // namespace

Drawing diagramOf(const Graph& graph, SubgraphId subgraph, const Change& change) {
    return diagramOf(graph, Metadata(graph), subgraph, change);
}

Drawing diagramOf(const Graph& graph, const Metadata& metadata, SubgraphId subgraph,
                  const Change& change) {
    Drawing drawing{.subgraph = subgraph};
    std::vector<std::size_t> boxOfNode(graph.idLimit(), kNoBox);
    for (const NodeId id : withInputsAtFirstUse(graph, withGhosts(graph, subgraph, change))) {
        boxOfNode[indexOf(id)] = drawing.boxes.size();
        drawing.boxes.push_back(boxOf(graph, metadata, id));
    }
    const auto connect = [&](NodeId input, NodeId user, bool removed) {
        const Drawing::Wire wire{boxOfNode[indexOf(input)], boxOfNode[indexOf(user)], removed};
        if (wire.from != kNoBox && wire.to != kNoBox) drawing.wires.push_back(wire);
    };
    for (const Box& box : drawing.boxes)
        for (const NodeId input : graph.inputs(box.node)) connect(input, box.node, box.removed);
    for (const auto& [input, user] : change.formerUses)
        if (std::ranges::count(graph.inputs(user), input) == 0) connect(input, user, true);
    return drawing;
}

Box stubBox(const Box& owner, const std::vector<const Box*>& farEnds, bool incoming) {
    Box stub{.kind = Box::Kind::Stub, .node = owner.node, .name = owner.name};
    for (const Box* end : farEnds) stub.farEnds.push_back(end->node);
    stub.title = farEnds.size() == 1 ? shortName(farEnds[0]->name)
                                     : counted(farEnds.size(), incoming ? "input" : "user");
    stub.detail = incoming ? "from" : "to";
    const double width = textWidth(stub.detail.size() + 1 + stub.title.size(), kDetailCharWidth);
    stub.rect = {0, 0, std::ceil(width / 16) * 16, 18};
    return stub;
}

}  // namespace fxlens
