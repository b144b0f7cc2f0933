#include <benchmark/benchmark.h>
#include <malloc.h>

#include "core/document/stepping/Stepper.h"
#include "core/ir/print/ReadablePrinter.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

/// Of about as many nodes as the benchmark's argument.
std::string textFor(const benchmark::State& state) {
    return layeredGraphText(static_cast<int>(state.range(0) / 4));
}

void read(benchmark::State& state) {
    const std::string text = textFor(state);
    for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(graphFrom(text));
}

void print(benchmark::State& state) {
    const Graph graph = graphFrom(textFor(state));
    for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(printReadable(graph));
}

void stepAndUndo(benchmark::State& state) {
    Stepper stepper(graphFrom(textFor(state)));
    stepper.apply();
    const StepId start = stepper.history().current();
    for ([[maybe_unused]] auto round : state) {
        stepper.apply();
        stepper.goTo(start);
    }
}

std::size_t allocatedBytes() {
#if __GLIBC_PREREQ(2, 33)
    return mallinfo2().uordblks;
#else
    return static_cast<std::size_t>(mallinfo().uordblks);
#endif
}

/// A step that was never taken before, so the next firing must be found too.
void newStepAndUndo(benchmark::State& state) {
    Stepper stepper(graphFrom(textFor(state)));
    const std::size_t before = allocatedBytes();
    for ([[maybe_unused]] auto round : state) {
        if (!stepper.pending()) return state.SkipWithError("the pipeline ran out of firings");
        const StepId start = stepper.history().current();
        stepper.apply();
        stepper.goTo(start);
        stepper.apply();
    }
    state.counters["bytes_a_step"] = benchmark::Counter(
        static_cast<double>(allocatedBytes() - before), benchmark::Counter::kAvgIterations);
}

BENCHMARK(read)->Arg(14'000)->Unit(benchmark::kMillisecond);
BENCHMARK(print)->Arg(14'000)->Unit(benchmark::kMillisecond);
BENCHMARK(stepAndUndo)->Arg(14'000)->Arg(140'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(newStepAndUndo)
    ->Arg(14'000)
    ->Arg(140'000)
    ->Iterations(1000)
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace fxlens::test
