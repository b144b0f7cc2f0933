#include "core/rewrite/passes/Passes.h"

#include <benchmark/benchmark.h>

#include <cstdlib>

#include "core/readers/files/GraphFile.h"
#include "core/rewrite/driver/PassRun.h"
#include "core/verify/Verifier.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

/// The graph that FXLENS_BENCH_GRAPH names, or else a sample.
Graph chosenGraph() {
    const char* path = std::getenv("FXLENS_BENCH_GRAPH");
    if (!path) return sampleGraph("block_joint");
    GraphFile file = openGraphFile(path);
    return takeGraph(file, 0);
}

/// It runs once, so that the first repetition includes building the rules, as a command does.
void jointGraphPasses(benchmark::State& state) {
    History history(chosenGraph());
    state.counters["nodes"] = static_cast<double>(history.graph().size());
    for ([[maybe_unused]] auto round : state)
        state.counters["steps"] =
            static_cast<double>(runPipeline(history, parsePipeline("joint_graph_passes")));
}

void jointGraphPassesVerified(benchmark::State& state) {
    History history(chosenGraph());
    for ([[maybe_unused]] auto round : state) {
        runPipeline(history, parsePipeline("joint_graph_passes"));
        state.SetLabel(tallyOf(judgeLine(history)));
    }
}

BENCHMARK(jointGraphPasses)->Iterations(1)->Repetitions(5)->Unit(benchmark::kMillisecond);
BENCHMARK(jointGraphPassesVerified)->Iterations(1)->Repetitions(5)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fxlens::test
