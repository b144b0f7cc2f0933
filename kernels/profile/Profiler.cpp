#include "kernels/profile/Profiler.h"

#include <fmt/core.h>

#include <ctime>
#include <future>

#include "core/base/Strings.h"
#include "kernels/profile/Stopwatch.h"

namespace fxlens {
namespace {

using Clock = std::chrono::steady_clock;

struct WrongResult : GpuError {
    using GpuError::GpuError;
};

std::string now() {
    const std::time_t seconds = std::time(nullptr);
    std::tm parts{};
    std::string text(32, '\0');
    text.resize(std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts)));
    return text;
}

std::vector<CompiledKernel> compileAll(const GemmProblem& problem, const Target& target,
                                       const std::vector<KernelConfig>& configs, MathMode mode) {
    std::vector<std::future<CompiledKernel>> running;
    running.reserve(configs.size());
    for (const KernelConfig& config : configs)
        running.push_back(std::async(std::launch::async, [&] {
            CompiledKernel kernel{config, fusedSource(problem, config, mode)};
            kernel.cubin = compileCuda(kernel.source, target.architecture());
            return kernel;
        }));
    std::vector<CompiledKernel> kernels;
    kernels.reserve(configs.size());
    for (auto& kernel : running) kernels.push_back(kernel.get());
    return kernels;
}

/// Times each kernel briefly and returns the fastest.
const CompiledKernel& tune(Workload& workload, Stopwatch& stopwatch,
                           const std::vector<CompiledKernel>& kernels,
                           const ProfileOptions& options, std::vector<gpu::Trial>& trials) {
    std::size_t best = 0;
    for (const CompiledKernel& kernel : kernels) {
        options.listener(gpu::Stage{"Trying " + kernel.config.text()});
        const Workload::Fused fused = workload.fused(kernel.config, kernel.cubin.image);
        gpu::Trial trial{kernel.config.text(), 0, workload.check(fused.call).fault};
        if (trial.rejected.empty())
            trial.microseconds = stopwatch.time(fused.call, Stopwatch::kComparing).median;
        trials.push_back(trial);
        if (trial.rejected.empty() &&
            (!trials[best].rejected.empty() || trial.microseconds < trials[best].microseconds))
            best = trials.size() - 1;
    }
    return kernels[best];
}

}  // namespace

Profile Profiler::profile(const GemmProblem& problem, const ProfileOptions& options) {
    const MathMode mode = mathModeFor(problem);
    try {
        return profileWith(problem, options, mode);
    } catch (const WrongResult&) {
        // An epilogue that cancels large terms can magnify the error of an approximation.
        if (mode == MathMode::Exact) throw;
        return profileWith(problem, options, MathMode::Exact);
    }
}

Profile Profiler::profileWith(const GemmProblem& problem, const ProfileOptions& options,
                              MathMode mode) {
    gpu::Report report{.device = gpu_.name(),
                       .driver = gpu_.driverVersion(),
                       .date = now(),
                       .node = problem.name,
                       .problem = problem.summary(),
                       .backend = problem.backend,
                       .math = std::string(nameOf(mode))};
    Target target = gpu_.target();
    target.portable = options.portable;
    const std::vector<KernelConfig> configs = candidateConfigs(problem, target);
    options.listener(
        gpu::Stage{"Compiling " + counted(options.tune ? configs.size() : 1, "kernel")});
    auto compiling = std::async(std::launch::async, [&] {
        const auto start = Clock::now();
        auto compiled = options.tune ? compileAll(problem, target, configs, mode)
                                     : std::vector{compileDefault(problem, target, mode)};
        report.compileMs = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
        return compiled;
    });

    // The baselines are timed while the compiler works.
    const Handle support = gpu_.loadModule(
        compileCuda(supportSource(problem, target, mode), target.architecture()).image);
    Stopwatch stopwatch(gpu_, support);
    if (!ceilings_.contains(problem.dtype))
        ceilings_.emplace(problem.dtype, stopwatch.measureCeilings(problem.dtype));
    report.ceilings = ceilings_.at(problem.dtype);
    Workload workload(gpu_, problem, support, options.given);
    report.unfused = stopwatch.time(workload.unfused(), Stopwatch::kMeasuring);
    report.gemm = stopwatch.time(workload.bareGemm(), Stopwatch::kMeasuring);
    if (const auto builtIn = libraryEpilogueOf(problem)) {
        if (const Workload::Call call = workload.libraryFused(*builtIn)) {
            report.libraryEpilogue = builtIn->text();
            report.library = stopwatch.time(call, Stopwatch::kMeasuring);
        }
    }

    const auto idleSince = Clock::now();
    const std::vector<CompiledKernel> kernels = compiling.get();
    const CompiledKernel& kernel =
        options.tune ? tune(workload, stopwatch, kernels, options, report.trials) : kernels[0];
    options.listener(gpu::Source{kernel.source + hostSource(problem, kernel.config)});
    options.listener(gpu::Stage{"Checking and timing"});
    const Workload::Fused fused = workload.fused(kernel.config, kernel.cubin.image);
    // Timing comes before the check, so that waiting for the compiler counts as the card's rest.
    Stopwatch::Schedule schedule = Stopwatch::kMeasuring;
    if (!options.tune)
        schedule.rest -=
            std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - idleSince);
    report.fused = stopwatch.time(fused.call, schedule);
    const Workload::Accuracy accuracy = workload.check(fused.call);
    if (!accuracy.fault.empty())
        throw WrongResult(fmt::format("the kernel for '{}' failed its check, so it has no time: {}",
                                      problem.name, accuracy.fault));
    report.config = kernel.config.text();
    report.flops = problem.flops();
    report.bytes = problem.bytesMoved();
    report.tflops = report.flops / report.fused.median / 1e6;
    report.relativeError = accuracy.relativeError;
    report.cached = kernel.cubin.cached;
    report.registers = kernel.cubin.registers;
    report.spillBytes = kernel.cubin.spillBytes;
    report.sharedBytes = kernel.config.sharedBytes();
    report.occupancy = fused.occupancy;
    return {std::move(report),
            options.wantResults ? workload.results() : std::vector<HostTensor>()};
}

CompiledKernel compileDefault(const GemmProblem& problem, const Target& target, MathMode mode) {
    const std::vector<KernelConfig> configs = candidateConfigs(problem, target);
    CompiledKernel first = compileAll(problem, target, {configs[0]}, mode)[0];
    if (first.cubin.flaw.empty()) return first;
    for (CompiledKernel& other :
         compileAll(problem, target, {configs.begin() + 1, configs.end()}, mode))
        if (other.cubin.flaw.empty()) return std::move(other);
    return first;
}

}  // namespace fxlens
