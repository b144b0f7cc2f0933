#include "core/gemm/protocol/GpuClient.h"

#include <fmt/format.h>

#include <utility>

#include "core/base/Overloaded.h"
#include "core/base/Progress.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

bool isFinal(const gpu::Event& event) {
    return std::holds_alternative<gpu::Report>(event) ||
           std::holds_alternative<gpu::Failure>(event);
}

/// With the launcher's last line, such as "srun: job 7 queued and waiting for resources".
gpu::Stage waitingStage(std::chrono::seconds waited, std::string_view errors) {
    const std::string_view said = trimmed(errors);
    return {
        fmt::format("Waiting for the worker to start, {} s so far{}", waited.count(),
                    said.empty() ? "" : fmt::format(" ({})", said.substr(said.rfind('\n') + 1)))};
}

gpu::Event awaitFirstEvent(ChildProcess& child,
                           const std::function<void(const gpu::Event&)>& listener,
                           const std::stop_token& stop) {
    const auto start = Clock::now();
    for (auto shown = 0s; !stop.stop_requested();) {
        if (const auto line = child.tryReceive(100ms, stop))
            if (auto event = gpu::decodeEvent(*line)) return std::move(*event);
        const auto waited = std::chrono::floor<std::chrono::seconds>(Clock::now() - start);
        if (std::exchange(shown, waited) != waited)
            listener(waitingStage(waited, child.errorTail()));
    }
    throw Cancelled();
}

gpu::Event awaitEvent(ChildProcess& child, std::chrono::milliseconds timeout,
                      const std::stop_token& stop) {
    // Lines that are no events do not buy a chatty launcher more time.
    for (const auto start = Clock::now(); Clock::now() - start <= timeout;) {
        if (auto event = gpu::decodeEvent(child.receive(timeout, stop))) return std::move(*event);
        if (stop.stop_requested()) throw Cancelled();
    }
    throw ProcessError("the GPU worker wrote only lines that are no answers, and was stopped");
}

}  // namespace

void ProfileState::hear(const gpu::Event& event) {
    std::visit(Overloaded{[this](const gpu::Stage& e) { stage = e.doing; },
                          [this](const gpu::Source& e) { cuda = e.cuda; },
                          [this](const gpu::Report& e) { report = e; },
                          [this](const gpu::Failure& e) {
                              failure = e;
                              if (e.kind != gpu::Failure::Kind::NoGpu) report.reset();
                          }},
               event);
    running = !isFinal(event);
}

void ProfileState::hearOfSweep(std::int64_t m, const gpu::Event& event) {
    if (const auto* measured = std::get_if<gpu::Report>(&event)) sweep[m] = *measured;
    if (const auto* failed = std::get_if<gpu::Failure>(&event)) failure = *failed;
    stage = "Sweeping at M = " + std::to_string(m);
    if (const auto* doing = std::get_if<gpu::Stage>(&event)) stage += ". " + doing->doing;
    running = !isFinal(event);
}

void GpuClient::profile(const Command& worker, const gpu::Request& request,
                        const std::function<void(const gpu::Event&)>& listener,
                        const std::stop_token& stop, std::chrono::milliseconds timeout) {
    using Kind = gpu::Failure::Kind;
    auto child = std::move(child_);
    if (std::exchange(worker_, worker) != worker) child.reset();
    bool mayBeStale = child != nullptr;
    try {
        Command serving = worker;
        serving.emplace_back("serve");
        const bool isNew = !child;
        const auto start = Clock::now();
        if (isNew) child = std::make_unique<ChildProcess>(serving, "the GPU worker");
        child->send(gpu::encode(request));
        gpu::Event event =
            isNew ? awaitFirstEvent(*child, listener, stop) : awaitEvent(*child, timeout, stop);
        const std::chrono::duration<double> waited = Clock::now() - start;
        mayBeStale = false;
        for (; !isFinal(event); event = awaitEvent(*child, timeout, stop)) listener(event);
        if (auto* report = std::get_if<gpu::Report>(&event); report && isNew)
            report->waitSeconds = waited.count();
        listener(event);
        const auto* failure = std::get_if<gpu::Failure>(&event);
        if (!failure || failure->kind == Kind::BadInput) child_ = std::move(child);
    } catch (const ProcessError& error) {
        // A link that dropped while the worker was idle is no fault of this run.
        if (mayBeStale) return profile(worker, request, listener, stop, timeout);
        listener(gpu::Failure{Kind::Lost, error.what()});
    } catch (const Cancelled&) {
        listener(gpu::Failure{Kind::Lost, "it was cancelled"});
    }
}

}  // namespace fxlens
