#include "kernels/profile/Profiler.h"

#include <fmt/format.h>

#include <cstring>
#include <ctime>
#include <numeric>

#include "core/base/Strings.h"
#include "kernels/generate/HostSource.h"
#include "kernels/profile/Marks.h"
#include "kernels/profile/Stopwatch.h"
#include "kernels/runtime/MachineCode.h"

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

/// Waits for any one of the `left` kernels, and takes it from there.
std::size_t nextCompiled(const Compiling& kernels, std::vector<std::size_t>& left) {
    for (std::size_t i = 0;; i = (i + 1) % left.size()) {
        const std::size_t index = left[i];
        if (kernels[index].wait_for(std::chrono::milliseconds(1)) != std::future_status::ready)
            continue;
        std::erase(left, index);
        return index;
    }
}

/// Times each kernel briefly, as soon as it is compiled, and returns the fastest.
const CompiledKernel& tune(Workload& workload, Stopwatch& stopwatch, const Compiling& kernels,
                           const ProfileOptions& options, std::vector<gpu::TuningResult>& trials) {
    std::vector<std::size_t> left(kernels.size());
    std::iota(left.begin(), left.end(), 0);
    trials.resize(kernels.size());
    while (!left.empty()) {
        const std::size_t index = nextCompiled(kernels, left);
        const CompiledKernel& kernel = kernels[index].get();
        options.listener(gpu::Stage{"Trying " + kernel.config.text()});
        const Workload::Fused fused = workload.fused(kernel.config, kernel.cubin.image);
        gpu::TuningResult& trial = trials[index];
        trial = {kernel.config.text(), 0, workload.check(fused.call).fault, kernel.cubin.flaw};
        if (trial.rejected.empty())
            trial.microseconds = stopwatch.time(fused.call, Stopwatch::kComparing).median;
    }
    const auto best = std::ranges::min_element(trials, {}, [](const gpu::TuningResult& trial) {
        return std::pair(!trial.rejected.empty(), trial.microseconds);
    });
    return kernels[static_cast<std::size_t>(best - trials.begin())].get();
}

/// Times and checks the build with timers as the plain one was. The marks are those of the last
/// timed call.
gpu::KernelTimeline lookInside(Gpu& gpu, Workload& workload, Stopwatch& stopwatch,
                               const KernelConfig& config, const Cubin& timed, double plainCall) {
    TimedGrid grid{config, blocksOf(workload.problem(), config, gpu.target())};
    std::vector<Mark> marks(logSizeOf(workload.problem(), grid));
    const DeviceBuffer log = gpu.allocate(marks.size() * sizeof(Mark));
    gpu.fill(log, 0);
    const Workload::Fused fused = workload.fused(config, timed.image, log);
    const double timedCall = stopwatch.time(fused.call, Stopwatch::kMeasuring).median;
    std::memcpy(marks.data(), gpu.download(log).data(), log.bytes);
    if (const std::string fault = workload.check(fused.call).fault; !fault.empty())
        return {.failure = "the build with timers failed its check: " + fault};

    grid.blocksTogether = config.isHopper() ? 1 : fused.blocksTogether;
    grid.resident = std::int64_t{gpu.target().resident(config.cluster())} * config.cluster() *
                    grid.blocksTogether;
    gpu::KernelTimeline timeline = timelineOf(marks, grid);
    timeline.timedCall = timedCall;
    timeline.plainCall = plainCall;
    timeline.flaw = timed.flaw;
    return timeline;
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
    report.nvrtc = nvrtcVersionFor(target);
    requireAssembles(problem, target);
    report.assembly = joined(problem.assemblies, "\n", [](const Assembly& assembly) {
        return assembly.node + ": " + assembly.text;
    });
    const std::vector<KernelConfig> configs = candidateConfigs(problem, target);
    options.listener(
        gpu::Stage{"Compiling " + counted(options.tune ? configs.size() : 1, "kernel")});
    const auto start = Clock::now();
    std::erase_if(unneeded_, [](const auto& kernel) {
        return kernel.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    const auto firstSound = [&] {
        return compileFirstSound(problem, target, configs, mode, unneeded_);
    };
    const Compiling kernels = options.tune ? compileAll(problem, target, configs, mode)
                                           : Compiling{std::async(std::launch::async, firstSound)};
    auto compiled = std::async(std::launch::async, [kernels] {
        for (const auto& kernel : kernels) kernel.wait();
        return Clock::now();
    });

    // The baselines are timed while the compiler works.
    const GpuModule support =
        gpu_.loadModule(compileCuda(supportSource(problem, target, mode), target).image);
    Stopwatch stopwatch(gpu_, support);
    const DType operands = problem.operandType();
    if (!ceilings_.contains(operands))
        ceilings_.emplace(operands, stopwatch.measureCeilings(operands));
    report.ceilings = ceilings_.at(operands);
    Workload workload(gpu_, problem, support, options.given());
    report.unfused = stopwatch.time(workload.unfused(), Stopwatch::kMeasuring);
    report.gemm = stopwatch.time(workload.bareGemm(), Stopwatch::kMeasuring);
    if (const auto builtIn = libraryEpilogueOf(problem)) {
        if (const Workload::Call call = workload.libraryFused(*builtIn)) {
            report.libraryEpilogue = builtIn->text();
            report.library = stopwatch.time(call, Stopwatch::kMeasuring);
        }
    }

    const auto idleSince = Clock::now();
    const CompiledKernel& kernel = options.tune
                                       ? tune(workload, stopwatch, kernels, options, report.trials)
                                       : kernels[0].get();
    report.compileMs = std::chrono::duration<double, std::milli>(compiled.get() - start).count();
    options.listener(gpu::Source{kernel.source + hostSource(problem, kernel.config)});
    std::future<Cubin> withTimers;
    if (options.timeline)
        withTimers = std::async(std::launch::async, compileCuda,
                                timedSource(problem, kernel.config, mode), target);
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
    const GemmProblem& timed = workload.problem();
    if (timed.groups) report.groupRows = timed.groups->rows;
    report.flops = timed.flops();
    report.bytes = timed.bytesMoved();
    report.tflops = report.flops / report.fused.median / 1e6;
    report.relativeError = accuracy.relativeError;
    report.cached = kernel.cubin.cached;
    report.registers = kernel.cubin.registers;
    if (kernel.config.isHopper()) {
        report.consumerRegisters = registersInCode(kernel.cubin.image);
        report.consumerLimit = kernel.config.registers();
    }
    report.spillBytes = kernel.cubin.spillBytes;
    report.flaw = kernel.cubin.flaw;
    report.sharedBytes = kernel.config.sharedBytes();
    report.occupancy = fused.occupancy;
    Profile profile{std::move(report),
                    options.wantResults ? workload.results() : std::vector<HostTensor>()};
    if (options.timeline) {
        options.listener(gpu::Stage{"Running the build with timers"});
        profile.report.timeline = std::make_shared<gpu::KernelTimeline>(
            lookInside(gpu_, workload, stopwatch, kernel.config, withTimers.get(),
                       profile.report.fused.median));
    }
    return profile;
}

}  // namespace fxlens
