#include "tests/support/Graphs.h"

#include <fmt/format.h>

#include "core/ir/print/ReadablePrinter.h"
#include "core/readers/files/GraphFile.h"
#include "tests/support/Paths.h"

namespace fxlens::test {
namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    return text;
}

}  // namespace

Graph graphFrom(const std::string& text) {
    GraphFile file = openGraphBytes("test", text);
    return takeGraph(file, 0);
}

Graph sampleGraph(const std::string& name) {
    GraphFile file = openGraphFile(samplePath(name));
    return takeGraph(file, 0);
}

std::string forwardText(std::string_view parameters, const std::vector<std::string>& lines) {
    std::string text = fmt::format(
        "class GraphModule(torch.nn.Module):\n    def forward(self, {}):\n", parameters);
    for (const std::string& line : lines)
        text += "        " + replaced(line, "aten.", "torch.ops.aten.") + "\n";
    return text;
}

Graph forward(std::string_view parameters, const std::vector<std::string>& lines) {
    return graphFrom(forwardText(parameters, lines));
}

std::vector<std::string> linesOf(const Graph& graph, SubgraphId subgraph) {
    std::vector<std::string> lines;
    for (const NodeId id : graph.nodes(subgraph))
        if (graph[id].call.op != Op::Placeholder)
            lines.push_back(replaced(printStatement(graph, id, false), "torch.ops.aten.", "aten."));
    return lines;
}

std::string layeredGraphText(int layers) {
    constexpr std::string_view kMatrix = R"(: "f32[8, 8][8, 1]cpu")";
    std::vector<std::string> lines;
    for (int i = 0; i < layers; ++i) {
        lines.push_back(fmt::format("view_{0}{1} = aten.view.default(x_{0}, [8, 8])", i, kMatrix));
        lines.push_back(fmt::format("mm_{0}{1} = aten.mm.default(view_{0}, w)", i, kMatrix));
        lines.push_back(fmt::format("relu_{0}{1} = aten.relu.default(mm_{0})", i, kMatrix));
        lines.push_back(
            fmt::format("x_{2}{1} = aten.add.Tensor(x_{0}, relu_{0})", i, kMatrix, i + 1));
    }
    lines.push_back(fmt::format("return (x_{},)", layers));
    return forwardText(fmt::format("x_0{0}, w{0}", kMatrix), lines);
}

}  // namespace fxlens::test
