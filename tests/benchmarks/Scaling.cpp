#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "core/base/Strings.h"
#include "core/rewrite/driver/PassRun.h"
#include "core/rewrite/passes/Passes.h"
#include "core/verify/Verifier.h"
#include "tests/support/Graphs.h"

// Each shape of graph at two sizes, with a step for each link. The time should grow as the size
// does.
namespace fxlens::test {
namespace {

using Lines = std::vector<std::string>;

constexpr std::string_view kMatrix = R"(: "f32[4, 4][4, 1]cpu")";

/// `forward` adds "torch.ops." by itself.
std::string line(const std::string& name, const std::string& call, std::string_view prefix = "") {
    return fmt::format("{}{} = {}aten.{}", name, kMatrix, prefix, call);
}

Graph ofX(Lines lines, const std::string& results) {
    lines.push_back("return (" + results + ",)");
    return forward(fmt::format("x{}", kMatrix), lines);
}

Graph updates(int count) {
    Lines lines{line("a0", "neg.default(x)")};
    for (int i = 0; i < count; ++i) {
        lines.push_back(line(fmt::format("c{}", i), fmt::format("clone.default(a{})", i)));
        lines.push_back(line(fmt::format("a{}", i + 1), fmt::format("add_.Tensor(c{}, 1)", i)));
    }
    return ofX(lines, fmt::format("a{}", count));
}

/// Of each two copies, one is read before the next update, and the other must stay.
Graph snapshots(int count) {
    Lines lines;
    for (int i = 0; i < count; ++i) {
        lines.push_back(line(fmt::format("c{}", i), "clone.default(x)"));
        lines.push_back(line(fmt::format("d{}", i), "clone.default(x)"));
        lines.push_back(line(fmt::format("s{}", i), fmt::format("sin.default(c{})", i)));
        lines.push_back(line(fmt::format("a{}", i), fmt::format("add_.Tensor(x, s{})", i)));
        lines.push_back(line(fmt::format("b{}", i), fmt::format("mul_.Tensor(x, d{})", i)));
    }
    return ofX(lines, "x");
}

Graph users(int count) {
    Lines lines{line("a", "neg.default(x)"), line("t0", "sin.default(a)")};
    for (int i = 0; i < count; ++i) {
        lines.push_back(line(fmt::format("m{}", i), "mul.Tensor(a, 1)"));
        lines.push_back(line(fmt::format("t{}", i + 1), fmt::format("add.Tensor(t{0}, m{0})", i)));
    }
    return ofX(lines, fmt::format("t{}", count));
}

/// The last node reads all the others: as the output, or as a sum.
Graph wide(int count, bool returnsAll) {
    Lines lines, names;
    for (int i = 0; i < count; ++i) {
        lines.push_back(line(fmt::format("s{}", i), fmt::format("add.Tensor(x, {})", i + 2)));
        lines.push_back(
            line(names.emplace_back(fmt::format("m{}", i)), fmt::format("mul.Tensor(s{}, 1)", i)));
    }
    if (returnsAll) return ofX(lines, joined(names, ", "));
    lines.push_back(fmt::format("c = aten.cat.default([{}])", joined(names, ", ")));
    return ofX(lines, "c");
}

Graph outputs(int count) { return wide(count, true); }
Graph inputs(int count) { return wide(count, false); }

Graph subgraphs(int count) {
    std::string text =
        fmt::format("class G(torch.nn.Module):\n    def forward(self, a0{}):\n", kMatrix);
    std::string bodies;
    for (int i = 0; i < count; ++i) {
        text += fmt::format(
            "        b{0} = self.b{0}\n"
            "        c{0} = torch.ops.higher_order.invoke_subgraph(b{0}, 'b{0}', a{0})\n"
            "        a{1}{2} = c{0}[0]\n",
            i, i + 1, kMatrix);
        bodies += fmt::format(
            "\n    class b{}(torch.nn.Module):\n        def forward(self, y{}):\n"
            "            {}\n            {}\n            return (s,)\n",
            i, kMatrix, line("m", "mul.Tensor(y, 1)", "torch.ops."),
            line("s", "sin.default(m)", "torch.ops."));
    }
    return graphFrom(fmt::format("{}        return (a{},)\n{}", text, count, bodies));
}

Graph longBody(int count) {
    std::string text = fmt::format(
        "class G(torch.nn.Module):\n    def forward(self, x{0}):\n        b = self.b\n"
        "        c = torch.ops.higher_order.invoke_subgraph(b, 'b', x)\n        return c\n\n"
        "    class b(torch.nn.Module):\n        def forward(self, s0{0}):\n",
        kMatrix);
    for (int i = 0; i < count; ++i)
        text += fmt::format(
            "            {}\n            {}\n",
            line(fmt::format("m{}", i), fmt::format("mul.Tensor(s{}, 1)", i), "torch.ops."),
            line(fmt::format("s{}", i + 1), fmt::format("sin.default(m{})", i), "torch.ops."));
    return graphFrom(fmt::format("{}            return (s{},)\n", text, count));
}

void scaling(benchmark::State& state, Graph (*make)(int)) {
    const Graph graph = make(static_cast<int>(state.range(0)));
    const Pipeline pipeline = parsePipeline("joint_graph_passes");
    // The first run of the passes also traces their rules.
    History first(make(1));
    runPipeline(first, pipeline);
    for ([[maybe_unused]] auto round : state) {
        History history(graph);
        state.counters["steps"] = static_cast<double>(runPipeline(history, pipeline));
        if (history.line().empty()) return state.SkipWithError("no rule fired");
        if (state.range(1) != 0) state.SetLabel(tallyOf(judgeLine(history)));
    }
}

template <int Largest = 5000>
void sizes(benchmark::internal::Benchmark* each) {
    each->ArgNames({"size", "verified"})->ArgsProduct({{Largest / 10, Largest}, {0, 1}});
    each->Iterations(1)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(scaling, updates, updates)->Apply(sizes<>);
BENCHMARK_CAPTURE(scaling, snapshots, snapshots)->Apply(sizes<>);
BENCHMARK_CAPTURE(scaling, users, users)->Apply(sizes<>);
BENCHMARK_CAPTURE(scaling, inputs, inputs)->Apply(sizes<>);
BENCHMARK_CAPTURE(scaling, outputs, outputs)->Apply(sizes<>);
BENCHMARK_CAPTURE(scaling, subgraphs, subgraphs)->Apply(sizes<2000>)->Apply(sizes<>);
BENCHMARK_CAPTURE(scaling, longBody, longBody)->Apply(sizes<>);

}  // namespace
}  // namespace fxlens::test
