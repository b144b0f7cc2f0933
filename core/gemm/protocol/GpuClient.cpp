#include "core/gemm/protocol/GpuClient.h"

#include <utility>

#include "core/base/Overloaded.h"
#include "core/base/Progress.h"

namespace fxlens {
namespace {

bool isFinal(const gpu::Event& event) {
    return std::holds_alternative<gpu::Report>(event) ||
           std::holds_alternative<gpu::Failure>(event);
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
    running = !isFinal(event);
}

void GpuClient::profile(const Command& worker, const gpu::Request& request,
                        const std::function<void(const gpu::Event&)>& listener,
                        const std::stop_token& stop, std::chrono::milliseconds timeout) {
    using Clock = std::chrono::steady_clock;
    using Kind = gpu::Failure::Kind;
    auto child = std::move(child_);
    if (std::exchange(worker_, worker) != worker) child.reset();
    bool mayBeStale = child != nullptr;
    try {
        Command serving = worker;
        serving.emplace_back("serve");
        if (!child) child = std::make_unique<ChildProcess>(serving, "the GPU worker");
        child->send(gpu::encode(request));
        // Lines that are no events do not buy a chatty launcher more time.
        for (auto heard = Clock::now(); Clock::now() - heard <= timeout;) {
            const auto event = gpu::decodeEvent(child->receive(timeout, stop));
            if (!event && stop.stop_requested()) throw Cancelled();
            if (!event) continue;
            heard = Clock::now();
            mayBeStale = false;
            listener(*event);
            if (!isFinal(*event)) continue;
            const auto* failure = std::get_if<gpu::Failure>(&*event);
            if (!failure || failure->kind == Kind::BadInput) child_ = std::move(child);
            return;
        }
        throw ProcessError("the GPU worker wrote only lines that are no answers, and was stopped");
    } catch (const ProcessError& error) {
        // A link that dropped while the worker was idle is no fault of this run.
        if (mayBeStale) return profile(worker, request, listener, stop, timeout);
        listener(gpu::Failure{Kind::Lost, error.what()});
    } catch (const Cancelled&) {
        listener(gpu::Failure{Kind::Lost, "it was cancelled"});
    }
}

}  // namespace fxlens
