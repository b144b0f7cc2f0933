#include <benchmark/benchmark.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <thread>

#include "core/document/inspect/Timeline.h"
#include "core/document/stepping/LiveCompile.h"
#include "tests/support/Paths.h"

namespace fxlens::test {
namespace {

/// Stands in for the window's job and its event loop.
class Debugged {
public:
    explicit Debugged(const Command& command)
        : thread_([this, command](const std::stop_token& stop) { run(command, stop); }) {}

    /// False if the command has ended.
    bool awaitStop() {
        while (!compile_->stop) {
            std::unique_lock lock(mutex_);
            arrived_.wait(lock, [this] { return !inbox_.empty(); });
            std::optional<LiveNews> news = std::move(inbox_.front());
            inbox_.pop_front();
            lock.unlock();
            if (!news) return false;
            document.follow(compile_, std::move(*news));
        }
        return true;
    }

    Document document;

private:
    void run(const Command& command, const std::stop_token& stop) {
        const auto post = [this](std::optional<LiveNews> news) {
            const std::lock_guard lock(mutex_);
            inbox_.push_back(std::move(news));
            arrived_.notify_one();
        };
        try {
            compile_->link.run(
                {.command = command}, [](const std::string& text) { std::cerr << text; }, post, {},
                stop);
        } catch (const std::exception& error) {
            if (!stop.stop_requested()) std::cerr << error.what() << '\n';
        }
        post({});
    }

    std::shared_ptr<LiveCompile> compile_ =
        std::make_shared<LiveCompile>("live", std::vector<std::string>{"gated"});
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::deque<std::optional<LiveNews>> inbox_;
    std::jthread thread_;
};

/// From F10 until the window has the next stop, up to the layout. PyTorch's own work is included.
void liveStep(benchmark::State& state) {
    const char* python = std::getenv("FXLENS_PYTHON");
    Debugged debugged({python ? python : "python3", projectPath("tests/benchmarks/Live.py")});
    if (!debugged.awaitStop()) return state.SkipWithError("FXLENS_PYTHON must have PyTorch");
    Document& document = debugged.document;
    state.counters["nodes"] = static_cast<double>(document.graph().size());
    std::vector<double> times;
    for ([[maybe_unused]] auto round : state) {
        const auto start = std::chrono::steady_clock::now();
        document.apply();
        if (!debugged.awaitStop()) return state.SkipWithError("the command has ended");
        benchmark::DoNotOptimize(Timeline(document));
        document.shown().metadata();
        times.push_back(
            std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                .count());
    }
    std::ranges::sort(times);
    state.counters["median_ms"] = times[times.size() / 2];
    state.counters["p99_ms"] = times[times.size() * 99 / 100];
    state.counters["worst_ms"] = times.back();
}

BENCHMARK(liveStep)->Iterations(500)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fxlens::test
