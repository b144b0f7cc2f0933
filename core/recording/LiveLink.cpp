#include "core/recording/LiveLink.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/Json.h"

namespace fxlens {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// The server ends the command if it hears nothing for `kPatience`, as the link is then dead.
constexpr std::chrono::seconds kHeartbeat = 2s, kPatience = 120s;
/// While the compile runs, the window hears of it no more often.
constexpr auto kNewsInterval = 300ms;

std::string orderWith(const Json& keys) {
    Json order{{"type", "order"}};
    order.update(keys);
    return jsonLine(order);
}

}  // namespace

std::string LiveLink::run(const RecordRequest& request, const OutputListener& listener,
                          const std::function<void(LiveNews)>& tell, const std::stop_token& finish,
                          const std::stop_token& stop) {
    LiveReader reader;
    Clock::time_point nextNews, nextBeat;
    const auto say = [&] {
        if (reader.hasStopped() || Clock::now() >= nextNews) {
            if (auto news = reader.take()) tell(std::move(*news));
            nextNews = Clock::now() + kNewsInterval;
        }
        const std::lock_guard lock(mutex_);
        if (orders_.empty() && Clock::now() >= nextBeat)
            orders_.push_back(orderWith(Json::object()));
        if (orders_.empty()) return orders_;
        nextBeat = Clock::now() + kHeartbeat;
        // The answer to a step comes with its stop, and needs no news of its own before that.
        nextNews = Clock::now() + kNewsInterval;
        return std::exchange(orders_, {});
    };
    std::unique_lock lock(mutex_);
    const Dialogue dialogue{
        .keys = jsonLine(
            {{"live", true}, {"breakpoints", breakpoints_}, {"patience", kPatience.count()}}),
        .hear = [&](const std::string& line) { return reader.add(line); },
        .say = say};
    lock.unlock();
    return recordRun(request, listener, finish, stop, dialogue);
}

void LiveLink::resume(Until until, bool skip) {
    constexpr std::array kNames{"step", "pass", "breakpoint"};
    const std::lock_guard lock(mutex_);
    orders_.push_back(orderWith({{"until", kNames.at(indexOf(until))}, {"skip", skip}}));
}

void LiveLink::pause() {
    const std::lock_guard lock(mutex_);
    orders_.push_back(orderWith({{"pause", true}}));
}

void LiveLink::setBreakpoint(const std::string& name, bool set) {
    const std::lock_guard lock(mutex_);
    // A rule and a pass may share a name, so only one mention goes.
    if (set)
        breakpoints_.push_back(name);
    else if (const auto found = std::ranges::find(breakpoints_, name); found != breakpoints_.end())
        breakpoints_.erase(found);
    orders_.push_back(orderWith({{"breakpoints", breakpoints_}}));
}

}  // namespace fxlens
