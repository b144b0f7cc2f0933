#include "core/ops/meta/Metadata.h"

#include <benchmark/benchmark.h>

#include <cstdlib>

#include "core/base/Files.h"
#include "core/ir/History.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

/// With the argument 0, the graph that FXLENS_BENCH_GRAPH names, if any.
Graph graphFor(const benchmark::State& state) {
    const char* path = std::getenv("FXLENS_BENCH_GRAPH");
    if (state.range(0) == 0 && path) return graphFrom(readFile(path, std::size_t{1} << 30U));
    return graphFrom(layeredGraphText(static_cast<int>(state.range(0) / 4) + 1));
}

void propagate(benchmark::State& state) {
    const Graph graph = graphFor(state);
    for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(Metadata(graph));
    state.counters["nodes"] = static_cast<double>(graph.size());
}

/// A round is one update: after an add in the middle of the graph becomes a sub, or an add again.
void updateAfterOneEdit(benchmark::State& state) {
    Graph graph = graphFor(state);
    Metadata metadata(graph);
    NodeId id = graph.nodes()[graph.size() / 2];
    while (id != NodeId::None && !graph[id].call.calls("torch.ops.aten.add.Tensor"))
        id = graph.next(id);
    if (id == NodeId::None) return state.SkipWithError("no add in the second half");
    Call call = graph[id].call;
    call.target = "torch.ops.aten.sub.Tensor";
    Edits edits{edit::SetCall{id, call}};
    for ([[maybe_unused]] auto round : state) {
        Edits inverse = replay(graph, edits);
        benchmark::DoNotOptimize(metadata.update(graph, edits));
        edits = std::move(inverse);
    }
    state.counters["nodes"] = static_cast<double>(graph.size());
}

BENCHMARK(propagate)->Arg(0)->Arg(14'000)->Unit(benchmark::kMillisecond);
BENCHMARK(updateAfterOneEdit)->Arg(0)->Arg(14'000)->Arg(140'000)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace fxlens::test
