#include "kernels/profile/Profiler.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <thread>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

struct Schedule {
    std::chrono::milliseconds rest;  ///< A card slows down after 50 ms of unbroken GEMMs.
    std::size_t warmUps, repeats;
};
constexpr Schedule kMeasuring{200ms, 5, 25};
constexpr Schedule kTuning{100ms, 2, 9};

struct WrongResult : GpuError {
    using GpuError::GpuError;
};

/// The method is in docs/profiling.md.
gpu::Timing timeCall(Gpu& gpu, const Workload::Call& flush, const Workload::Call& call,
                     const Schedule& schedule) {
    const Handle graph = gpu.capture(call);
    std::vector<std::pair<Handle, Handle>> spans(schedule.warmUps + schedule.repeats);
    for (auto& span : spans) span = {gpu.createEvent(), gpu.createEvent()};
    gpu.synchronize();
    std::this_thread::sleep_for(schedule.rest);
    for (const auto& [start, stop] : spans) {
        flush();
        gpu.record(start);
        gpu.launch(graph);
        gpu.record(stop);
    }
    gpu.synchronize();
    std::vector<double> times;
    for (std::size_t i = schedule.warmUps; i < spans.size(); ++i)
        times.push_back(gpu.microsecondsBetween(spans[i].first, spans[i].second));
    std::ranges::sort(times);
    return {times[times.size() / 2], times.front(), times.back()};
}

std::vector<CompiledKernel> compileAll(const GemmProblem& problem,
                                       const std::vector<KernelConfig>& configs, MathMode mode) {
    std::vector<std::string> sources;
    sources.reserve(configs.size());
    for (const KernelConfig& config : configs)
        sources.push_back(fusedSource(problem, config, mode));
    std::vector<Cubin> cubins = compileCuda(sources);
    std::vector<CompiledKernel> kernels;
    kernels.reserve(configs.size());
    for (std::size_t i = 0; i < configs.size(); ++i)
        kernels.push_back({configs[i], std::move(sources[i]), std::move(cubins[i])});
    return kernels;
}

/// Times each kernel briefly and returns the fastest.
const CompiledKernel& tune(Gpu& gpu, Workload& workload, const Workload::Call& flush,
                           const std::vector<CompiledKernel>& kernels,
                           const ProfileOptions& options, std::vector<gpu::Trial>& trials) {
    std::size_t best = 0;
    for (const CompiledKernel& kernel : kernels) {
        options.listener(gpu::Stage{"Trying " + kernel.config.text()});
        const Workload::Call call = workload.fused(kernel.config, kernel.cubin.image);
        gpu::Trial trial{kernel.config.text(), 0, workload.check(call).fault};
        if (trial.rejected.empty()) trial.microseconds = timeCall(gpu, flush, call, kTuning).median;
        trials.push_back(trial);
        if (trial.rejected.empty() &&
            (!trials[best].rejected.empty() || trial.microseconds < trials[best].microseconds))
            best = trials.size() - 1;
    }
    return kernels[best];
}

Profile profileWith(Gpu& gpu, const GemmProblem& problem, const ProfileOptions& options,
                    MathMode mode) {
    gpu::Report report{.device = gpu.name(),
                       .node = problem.name,
                       .problem = problem.summary(),
                       .math = std::string(nameOf(mode))};
    const std::vector<KernelConfig> configs = candidateConfigs(problem, gpu.multiprocessors());
    options.listener(
        gpu::Stage{"Compiling " + counted(options.tune ? configs.size() : 1, "kernel")});
    auto compiling = std::async(std::launch::async, [&] {
        const auto start = Clock::now();
        auto compiled = options.tune ? compileAll(problem, configs, mode)
                                     : std::vector{compileDefault(problem, configs, mode)};
        report.compileMs = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
        return compiled;
    });
    Workload workload(gpu, problem, compileCuda(supportSource(problem, mode)).image, options.given);
    const Workload::Call flush = workload.cacheFlush();
    const std::vector<CompiledKernel> kernels = compiling.get();
    const CompiledKernel& kernel =
        options.tune ? tune(gpu, workload, flush, kernels, options, report.trials) : kernels[0];
    options.listener(gpu::Source{kernel.source});

    options.listener(gpu::Stage{"Checking the result"});
    const Workload::Call fused = workload.fused(kernel.config, kernel.cubin.image);
    const Workload::Accuracy accuracy = workload.check(fused);
    if (!accuracy.fault.empty())
        throw WrongResult(
            fmt::format("the kernel for '{}' failed its check, so it was not timed: {}",
                        problem.name, accuracy.fault));

    options.listener(gpu::Stage{"Timing"});
    report.fused = timeCall(gpu, flush, fused, kMeasuring);
    report.unfused = timeCall(gpu, flush, workload.unfused(), kMeasuring);
    report.gemm = timeCall(gpu, flush, workload.bareGemm(), kMeasuring);
    report.config = kernel.config.text();
    report.tflops = problem.flops() / report.fused.median / 1e6;
    report.relativeError = accuracy.relativeError;
    report.registers = kernel.cubin.registers;
    report.spillBytes = kernel.cubin.spillBytes;
    return {std::move(report),
            options.wantResults ? workload.results() : std::vector<HostTensor>()};
}

}  // namespace

Profile profileGemm(Gpu& gpu, const GemmProblem& problem, const ProfileOptions& options) {
    const MathMode mode = mathModeFor(problem);
    try {
        return profileWith(gpu, problem, options, mode);
    } catch (const WrongResult&) {
        // An epilogue that cancels large terms can magnify the error of an approximation.
        if (mode == MathMode::Exact) throw;
        return profileWith(gpu, problem, options, MathMode::Exact);
    }
}

CompiledKernel compileDefault(const GemmProblem& problem, const std::vector<KernelConfig>& configs,
                              MathMode mode) {
    CompiledKernel first = compileAll(problem, {configs[0]}, mode)[0];
    if (first.cubin.flaw.empty()) return first;
    for (CompiledKernel& other : compileAll(problem, {configs.begin() + 1, configs.end()}, mode))
        if (other.cubin.flaw.empty()) return std::move(other);
    return first;
}

}  // namespace fxlens
