#include <benchmark/benchmark.h>
#include <malloc.h>
#include <zlib.h>

#include <fstream>

#include "core/base/Strings.h"
#include "core/document/AnyFile.h"
#include "core/document/OpenFile.h"
#include "tests/support/Programs.h"

namespace fxlens::test {
namespace {

constexpr std::size_t kLogBytes = 500'000'000;
constexpr double kMaxMegabytes = 300;

/// TORCH_LOGS output with nothing but graphs in it, which is the most work for its size.
void writeLog(const std::string& path, bool gzip) {
    const std::string graph = projectText("resources/samples/block_joint.txt");
    const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(
        gzopen(path.c_str(), gzip ? "w1" : "wT"), gzclose);
    for (std::size_t size = 0, count = 0; size < kLogBytes; ++count) {
        const std::string prefix = "[rank" + std::to_string(count % 8) +
                                   "]:I0102 05:42:27.805000 7 torch/a.py:1] [" +
                                   std::to_string(count / 8) + "/0] [__aot_joint_graph] ";
        std::string record = prefix + " ===== Joint graph 0 =====\n";
        for (const std::string_view line : split(graph, '\n'))
            record.append(prefix).append(line).push_back('\n');
        gzfwrite(record.data(), 1, record.size(), file.get());
        size += record.size();
    }
}

void resetPeakMemory() {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << 5;
}

/// Of the whole process.
double peakMegabytes() {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:") continue;
    double kibibytes = 0;
    status >> kibibytes;
    return kibibytes * 1024 / 1e6;
}

/// As the window opens it: every graph is checked, and can be shown afterwards.
void openLongLog(benchmark::State& state, bool gzip) {
    const Scratch scratch;
    writeLog(scratch.path("log"), gzip);
    resetPeakMemory();
    for ([[maybe_unused]] auto round : state) {
        const OpenFile file(openAnyFile(scratch.path("log")));
        state.counters["graphs"] = static_cast<double>(file.entries.size());
    }
    state.counters["peak_MB"] = peakMegabytes();
    if (peakMegabytes() > kMaxMegabytes) state.SkipWithError("over the target of 300 MB");
}

BENCHMARK_CAPTURE(openLongLog, plain, false)
    ->Iterations(1)
    ->MeasureProcessCPUTime()
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(openLongLog, gzipped, true)
    ->Iterations(1)
    ->MeasureProcessCPUTime()
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace fxlens::test
