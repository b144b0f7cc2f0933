#pragma once

#include <fmt/format.h>

#include "core/ir/GraphBuilder.h"
#include "core/layout/BoxText.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {

/// The joint graph of `layers` blocks in a row, each a copy of the sample: 142 nodes a layer.
inline Graph stackedJoint(std::size_t layers) {
    const Graph block = sampleGraph("block_joint");
    const NodeId input = block.first(), tangent = block.find("tangents_1");
    const NodeId result = block.inputs(block.last())[0];
    NodeId gradient = tangent;
    std::array<std::vector<NodeId>, 3> parts;  // parameters, forward, backward
    for (const NodeId id : block.nodes()) {
        if (id == input || id == tangent || id == block.last()) continue;
        const bool backward = block.precedes(result, id);
        parts.at(block[id].call.op == Op::Placeholder ? 0 : backward ? 2 : 1).push_back(id);
        if (backward && block[id].stated == block[tangent].stated) gradient = id;
    }
    std::vector<Node> nodes;
    std::map<std::string, int> uses;
    std::vector<std::vector<NodeId>> copies(layers, std::vector<NodeId>(block.idLimit()));
    const auto copy = [&](std::size_t layer, NodeId id) {
        Node& node = nodes.emplace_back(block[id]);
        const std::string stem(withoutNumber(node.name));
        node.name = fmt::format("{}_{}", stem, ++uses[stem]);
        if (node.call.op == Op::Placeholder) node.call.target = node.name;
        node.call.mapNodes([&](NodeId used) { return copies[layer][indexOf(used)]; });
        copies[layer][indexOf(id)] = static_cast<NodeId>(nodes.size() - 1);
    };
    copy(0, input);
    for (std::size_t layer = 0; layer < layers; ++layer)
        for (const NodeId id : parts[0]) copy(layer, id);
    copy(layers - 1, tangent);
    for (std::size_t layer = 0; layer < layers; ++layer) {
        if (layer > 0) copies[layer][indexOf(input)] = copies[layer - 1][indexOf(result)];
        for (const NodeId id : parts[1]) copy(layer, id);
    }
    std::vector<Argument> results{copies.back()[indexOf(result)]};
    for (std::size_t layer = layers; layer-- > 0;) {
        if (layer + 1 < layers)
            copies[layer][indexOf(tangent)] = copies[layer + 1][indexOf(gradient)];
        for (const NodeId id : parts[2]) copy(layer, id);
        for (const NodeId id : block.inputs(block.last()))
            if (id != result) results.emplace_back(copies[layer][indexOf(id)]);
    }
    nodes.push_back({"output", {Op::Output, "output", {Argument::tuple(std::move(results))}}});
    GraphBuilder builder("GraphModule");
    builder.fill(SubgraphId::Root, std::move(nodes));
    return std::move(builder).finish();
}

/// Two values that are mixed again and again, so that edges must cross, and a pointless view.
inline std::string tangleText(int rounds) {
    std::vector<std::string> lines{R"(a_0: "f32[4][1]cpu" = aten.view.default(x, [4]))"};
    for (int i = 0; i < rounds; ++i) {
        lines.push_back(fmt::format("a_{1} = aten.add.Tensor(a_{0}, c_{0})", i, i + 1));
        lines.push_back(fmt::format("c_{1} = aten.sub.Tensor(a_{0}, c_{0})", i, i + 1));
    }
    lines.push_back(fmt::format("return (a_{0}, c_{0})", rounds));
    return forwardText(R"(x: "f32[4][1]cpu", c_0: "f32[4][1]cpu")", lines);
}

}  // namespace fxlens::test
