#include "core/document/services/GemmTimer.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/base/Diagnostic.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/FlexGemm.h"

namespace fxlens {
namespace {

using Kind = gpu::Failure::Kind;

gpu::Request requestFor(const Graph& isolated, const ProfileSettings& settings, bool isFirst) {
    return {printReadable(isolated), isolated.pathOf(flexGemmNodes(isolated).at(0)),
            isolated.bindings(),     settings.tune,
            settings.routing,        settings.timeline && isFirst};
}

/// The kernel's own figures, such as its registers, stay those of the first part.
void addPart(gpu::Report& sum, const gpu::Report& part) {
    for (const auto member : {&gpu::Report::fused, &gpu::Report::unfused, &gpu::Report::gemm}) {
        (sum.*member).median += (part.*member).median;
        (sum.*member).fastest += (part.*member).fastest;
        (sum.*member).slowest += (part.*member).slowest;
    }
    sum.problem += " and " + part.problem;
    sum.libraryEpilogue.clear();
    sum.flops += part.flops;
    sum.bytes += part.bytes;
    sum.tflops = sum.flops / sum.fused.median / 1e6;
    sum.relativeError = std::max(sum.relativeError, part.relativeError);
    if (sum.flaw.empty()) sum.flaw = part.flaw;
}

/// Slurm may have just one card to give, for which each would wait while the other holds it.
bool takesTurns(const Command& launcher) {
    return std::ranges::any_of(launcher, [](const std::string& word) {
        return std::filesystem::path(word).filename() == "srun";
    });
}

}  // namespace

gpu::Event GemmTimer::timeKernels(const GemmRun& run, const ProfileSettings& settings,
                                  const std::function<void(const gpu::Event&)>& listener,
                                  const std::stop_token& stop) {
    std::optional<gpu::Report> sum;
    for (const GemmRun::Part& part : run.parts) {
        gpu::Event last;
        const auto hear = [&](const gpu::Event& event) {
            last = event;
            if (std::holds_alternative<gpu::Stage>(event) ||
                (std::holds_alternative<gpu::Source>(event) && !sum))
                listener(event);
        };
        try {
            client_.profile(settings.worker, requestFor(part.graph(), settings, !sum), hear, stop);
        } catch (const InputError& error) {
            last = gpu::Failure{Kind::BadInput,
                                "line " + std::to_string(error.line()) + ": " + error.what()};
        } catch (const std::exception& error) {
            last = gpu::Failure{Kind::BadInput, error.what()};
        }
        auto* report = std::get_if<gpu::Report>(&last);
        if (!report) return last;
        if (part.isLeftToLibrary) {
            report->fused = report->unfused =
                report->libraryEpilogue.empty() ? report->gemm : report->library;
            report->flaw.clear();
        }
        if (sum)
            addPart(*sum, *report);
        else
            sum = std::move(*report);
    }
    sum.value().node = run.name;
    if (!run.isUsersFlexGemm) sum->backend.clear();
    return *sum;
}

void GemmTimer::perform(const std::vector<GemmRun>& runs, const ProfileSettings& settings,
                        const Post& post, const std::stop_token& stop) {
    const auto asksPyTorch = [&](const GemmRun& run) {
        return run.baseline && !settings.python.empty();
    };
    Status status{.total = runs.size() +
                           static_cast<std::size_t>(std::ranges::count_if(runs, asksPyTorch))};
    if (takesTurns(settings.worker)) pyTorch_.release();
    std::vector<std::pair<const GemmRun*, gpu::Report>> timed;
    bool wasLost = false;
    for (const GemmRun& run : runs) {
        const auto tell = [&](const gpu::Event& event) {
            if (const auto* stage = std::get_if<gpu::Stage>(&event))
                status.doing = (runs.size() > 1 ? run.name + ": " : "") + stage->doing;
            post(status, [record = run.record, event] { record(event); });
        };
        tell(gpu::Stage{"Asking the worker"});
        const gpu::Event last = timeKernels(run, settings, tell, stop);
        const auto* failure = std::get_if<gpu::Failure>(&last);
        if (failure && failure->kind == Kind::NoGpu) status.noGpu = failure->message;
        if (!failure && asksPyTorch(run)) timed.emplace_back(&run, std::get<gpu::Report>(last));
        ++status.done;
        tell(last);
        // One kernel may bring the worker down. If the next does too, the worker is to blame.
        const bool isLost = failure && failure->kind == Kind::Lost;
        if (stop.stop_requested()) return;
        if (!status.noGpu.empty() || (std::exchange(wasLost, isLost) && isLost)) break;
    }

    if (!timed.empty() && takesTurns(settings.python)) client_.release();
    PyTorchTimer::Answer answer;
    for (const auto& [run, report] : timed) {
        status.doing = "Timing " + run->name + " under torch.compile";
        post(status, nullptr);
        try {
            if (!answer.isUnusable)
                answer = pyTorch_.time(settings.python, run->baseline(), report, stop);
        } catch (const InputError& error) {
            answer.times = {.failure = error.what()};
        }
        ++status.done;
        post(status, [record = run->recordPyTorch, times = answer.times] { record(times); });
    }
}

void GemmTimer::release() {
    client_.release();
    pyTorch_.release();
}

}  // namespace fxlens
