#include "core/document/GpuClient.h"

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
                          [this](const gpu::Failure& e) { failure = e; }},
               event);
    running = !isFinal(event);
}

void runProfile(Command worker, const gpu::Request& request,
                const std::function<void(const gpu::Event&)>& listener, const std::stop_token& stop,
                std::chrono::milliseconds patience) {
    using Clock = std::chrono::steady_clock;
    worker.emplace_back("serve");
    try {
        ChildProcess child(worker, "the GPU worker");
        child.send(gpu::encode(request));
        // Lines that are no events do not buy a chatty launcher more time.
        for (auto heard = Clock::now(); Clock::now() - heard <= patience;) {
            const auto event = gpu::decodeEvent(child.receive(patience, stop));
            if (!event && stop.stop_requested()) throw Cancelled();
            if (!event) continue;
            heard = Clock::now();
            listener(*event);
            if (isFinal(*event)) return;
        }
        throw ProcessError("the GPU worker wrote only lines that are no answers, and was stopped");
    } catch (const ProcessError& error) {
        listener(gpu::Failure{gpu::Failure::Kind::Failed, error.what()});
    } catch (const Cancelled&) {
        listener(gpu::Failure{gpu::Failure::Kind::Failed, "it was cancelled"});
    }
}

}  // namespace fxlens
