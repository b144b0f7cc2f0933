#include <benchmark/benchmark.h>

#include <cstdlib>

#include "core/document/AnyFile.h"
#include "core/document/Workspace.h"
#include "core/document/inspect/Timeline.h"
#include "core/recording/compare/GraphDiff.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

/// A graph of about four nodes a layer, after a firing in each layer.
void stepThrough(Document& document, int layers) {
    document.add(OpenFile(openAnyBytes("layers", layeredGraphText(layers))));
    document.run({}, std::chrono::hours(1));
}

/// As the window opens it, up to the layout. Recording.py makes the file.
void openRecording(benchmark::State& state) {
    const char* path = std::getenv("FXLENS_RECORDING");
    if (!path) return state.SkipWithError("FXLENS_RECORDING names no file of Recording.py");
    for ([[maybe_unused]] auto round : state) {
        Document document;
        document.add(OpenFile(openAnyFile(path)));
        benchmark::DoNotOptimize(Timeline(document));
        document.shown().metadata();
    }
}

void buildTimeline(benchmark::State& state) {
    Document document;
    stepThrough(document, static_cast<int>(state.range(0)));
    for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(Timeline(document));
}

void saveWorkspace(benchmark::State& state) {
    Document document;
    stepThrough(document, static_cast<int>(state.range(0) / 4));
    for ([[maybe_unused]] auto round : state)
        benchmark::DoNotOptimize(WorkspaceCopy(document).text());
}

void diffChangedLayers(benchmark::State& state) {
    const int layers = static_cast<int>(state.range(0) / 4);
    const Graph before = graphFrom(layeredGraphText(layers));
    Document document;
    stepThrough(document, layers);
    for ([[maybe_unused]] auto round : state)
        benchmark::DoNotOptimize(diffGraphs(before, document.graph()));
}

BENCHMARK(openRecording)->Unit(benchmark::kMillisecond);
BENCHMARK(buildTimeline)->Arg(30'000)->Unit(benchmark::kMillisecond);
BENCHMARK(saveWorkspace)->Arg(14'000)->Unit(benchmark::kMillisecond);
BENCHMARK(diffChangedLayers)->Arg(14'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fxlens::test
