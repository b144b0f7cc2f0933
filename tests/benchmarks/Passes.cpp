#include "core/passes/Passes.h"

#include <benchmark/benchmark.h>

#include <cstdlib>

#include "core/io/GraphFile.h"
#include "core/passes/PassRun.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

/// On the graph that FXLENS_BENCH_GRAPH names, or else on a sample. It runs once, so that the first
/// repetition includes building the rules, as a command does.
void jointGraphPasses(benchmark::State& state) {
    const char* path = std::getenv("FXLENS_BENCH_GRAPH");
    const auto open = [path] {
        GraphFile file = openGraphFile(path);
        return takeGraph(file, 0);
    };
    History history(path ? open() : sampleGraph("block_joint"));
    state.counters["nodes"] = static_cast<double>(history.graph().size());
    for ([[maybe_unused]] auto round : state)
        state.counters["steps"] =
            static_cast<double>(runPipeline(history, parsePipeline("joint_graph_passes")));
}

BENCHMARK(jointGraphPasses)->Iterations(1)->Repetitions(5)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fxlens::test
