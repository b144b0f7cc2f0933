#include <benchmark/benchmark.h>

#include <algorithm>
#include <filesystem>

#include "core/base/Files.h"
#include "core/readers/files/GraphFile.h"
#include "core/rewrite/driver/FilePasses.h"
#include "core/rewrite/driver/FindMatches.h"

namespace fxlens::test {
namespace {

/// PyTorch's attention patterns over a joint graph. Patterns.py gives it both, and times PyTorch.
void matchAttention(benchmark::State& state) {
    const char* folder = std::getenv("FXLENS_BENCH_PATTERNS");
    const char* path = std::getenv("FXLENS_BENCH_GRAPH");
    if (!folder || !path)
        return state.SkipWithError("run tests/benchmarks/Patterns.py for this one");
    PatternFile all;
    for (const auto& entry : std::filesystem::directory_iterator(folder))
        if (entry.path().filename().string().starts_with("_sfdp_pattern_"))
            std::ranges::move(
                readPatternFile(readFile(entry.path(), kMaxPatternFileBytes)).patterns,
                std::back_inserter(all.patterns));
    const FilePasses passes(std::move(all));
    const std::vector<GuardedRule> guardedRules = guardedRulesOf(passes.pipeline());
    GraphFile file = openGraphFile(path);
    const Graph graph = takeGraph(file, 0);
    std::size_t matches = 0;
    for ([[maybe_unused]] auto round : state)
        matches = findMatches(graph, SubgraphId::Root, guardedRules).found.size();
    state.counters["patterns"] = static_cast<double>(guardedRules.size());
    state.counters["matches"] = static_cast<double>(matches);
}

BENCHMARK(matchAttention)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fxlens::test
