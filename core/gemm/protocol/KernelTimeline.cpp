#include "core/gemm/protocol/KernelTimeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/base/Json.h"

namespace fxlens::gpu {
namespace {

struct PhaseNames {
    const char* key;
    std::string_view words;
};

constexpr std::array<PhaseNames, kPhaseCount> kNames{{{"start_up", "start-up"},
                                                      {"loading", "loading"},
                                                      {"multiplying", "multiplying"},
                                                      {"epilogue", "epilogue"},
                                                      {"trading", "trading sums"},
                                                      {"wait_operands", "waiting for operands"},
                                                      {"wait_turn", "waiting for its turn"},
                                                      {"wait_stage", "waiting for a free stage"},
                                                      {"idle", "idle"}}};

const PhaseNames& namesOf(WarpPhase phase) { return kNames.at(static_cast<std::size_t>(phase)); }

WarpPhase phaseNamed(const std::string& key) {
    const auto* found = std::ranges::find_if(kNames, [&](auto names) { return key == names.key; });
    return found == kNames.end() ? WarpPhase::Idle : static_cast<WarpPhase>(found - kNames.begin());
}

/// The phase as the subject of a sentence.
std::string causeOf(WarpPhase phase, const KernelTimeline& timeline) {
    if (phase == WarpPhase::Epilogue) return "the epilogue";
    if (phase == WarpPhase::Trading) return "trading the sums of split K";
    if (phase != WarpPhase::Idle) return std::string(wordsFor(phase));
    return timeline.tilesOfLastWave() == timeline.resident ? "waiting for the slowest block"
           : timeline.waves() == 1                         ? "a lack of tiles"
                                                           : "the partly empty last wave";
}

/// To the nanosecond, which keeps thousands of spans short.
double rounded(double microseconds) {
    return microseconds < 1e9 && microseconds > -1e9 ? std::round(microseconds * 1e3) / 1e3
                                                     : microseconds;
}

}  // namespace

std::string_view wordsFor(WarpPhase phase) { return namesOf(phase).words; }

bool isWaiting(WarpPhase phase) { return phase >= WarpPhase::WaitOperands; }

WarpPhase waitWithin(WarpPhase phase) {
    return phase == WarpPhase::Loading ? WarpPhase::WaitStage : WarpPhase::WaitOperands;
}

double KernelTimeline::duration() const {
    double end = 0;
    for (const Lane& lane : lanes)
        for (const Span& span : lane.spans) end = std::max(end, span.end);
    return end;
}

std::string KernelTimeline::bound() const {
    if (!failure.empty()) return "There is no timeline, as " + failure + ".";
    std::array<WarpPhase, kPhaseCount> ranked{};
    for (std::size_t i = 0; i < kPhaseCount; ++i) ranked.at(i) = static_cast<WarpPhase>(i);
    std::ranges::stable_sort(ranked, std::greater(), [this](WarpPhase of) { return shareOf(of); });
    std::string sentence = fmt::format(
        "{} bounds the kernel, with {:.0f}% of its time; next is {}, with {:.0f}%{}.",
        causeOf(ranked[0], *this), 100 * shareOf(ranked[0]), causeOf(ranked[1], *this),
        100 * shareOf(ranked[1]),
        blocksTogether > 1
            ? fmt::format(
                  ", though {} blocks share a multiprocessor and can fill each other's gaps",
                  blocksTogether)
            : "");
    sentence[0] = static_cast<char>(std::toupper(sentence[0]));
    return sentence;
}

std::string KernelTimeline::details() const {
    if (!failure.empty()) return {};
    return fmt::format(
        "{} is {:.0f}% full: {} of {} blocks.\n"
        "The timers cost {:+.1f}%: {:.1f} µs against {:.1f}{}.\n"
        "The blocks run for {:.1f} µs of that, at {:.0f} MHz.",
        waves() == 1 ? "The only wave" : fmt::format("The last of {} waves", waves()),
        100.0 * static_cast<double>(tilesOfLastWave()) / static_cast<double>(resident),
        tilesOfLastWave(), resident, 100 * (timedCall / plainCall - 1), timedCall, plainCall,
        flaw.empty() ? "" : "; with them " + flaw, kernel, megahertz);
}

Json timelineJson(const KernelTimeline& timeline) {
    if (!timeline.failure.empty()) return {{"failure", timeline.failure}};
    Json shares = Json::object(), lanes = Json::array();
    for (std::size_t i = 0; i < kPhaseCount; ++i)
        if (timeline.shares.at(i) > 0) shares[kNames.at(i).key] = timeline.shares.at(i);
    for (const KernelTimeline::Lane& lane : timeline.lanes) {
        Json spans = Json::array();
        for (const KernelTimeline::Span& span : lane.spans)
            spans.push_back({{"phase", namesOf(span.phase).key},
                             {"start_us", rounded(span.start)},
                             {"end_us", rounded(span.end)},
                             {"waited_us", rounded(span.waited)}});
        lanes.push_back({{"name", lane.name}, {"spans", std::move(spans)}});
    }
    return {{"bound", timeline.bound()},
            {"shares", std::move(shares)},
            {"tiles", timeline.tiles},
            {"slots", timeline.resident},
            {"blocks_per_sm", timeline.blocksTogether},
            {"waves", timeline.waves()},
            {"last_wave", static_cast<double>(timeline.tilesOfLastWave()) /
                              static_cast<double>(timeline.resident)},
            {"timer_cost", timeline.timedCall / timeline.plainCall - 1},
            {"timed_us", timeline.timedCall},
            {"plain_us", timeline.plainCall},
            {"kernel_us", timeline.kernel},
            {"clock_mhz", timeline.megahertz},
            {"flaw", timeline.flaw},
            {"block", timeline.block},
            {"warpgroups", std::move(lanes)}};
}

KernelTimeline timelineFrom(const Json& json) {
    KernelTimeline timeline{.failure = json.value("failure", "")};
    if (!timeline.failure.empty()) return timeline;
    const auto count = [&](const char* key) {
        return std::max(json.at(key).get<std::int64_t>(), std::int64_t{1});
    };
    for (std::size_t i = 0; i < kPhaseCount; ++i)
        timeline.shares.at(i) =
            std::clamp(json.at("shares").value(kNames.at(i).key, 0.0), 0.0, 1.0);
    timeline.tiles = count("tiles");
    timeline.resident = count("slots");
    timeline.blocksTogether = count("blocks_per_sm");
    timeline.timedCall = json.at("timed_us");
    timeline.plainCall = json.at("plain_us");
    timeline.kernel = json.at("kernel_us");
    timeline.megahertz = json.at("clock_mhz");
    timeline.flaw = json.at("flaw");
    timeline.block = json.at("block");
    for (const Json& lane : json.at("warpgroups")) {
        timeline.lanes.push_back({lane.at("name"), {}});
        for (const Json& span : lane.at("spans"))
            timeline.lanes.back().spans.push_back({phaseNamed(span.at("phase")),
                                                   span.at("start_us"), span.at("end_us"),
                                                   span.at("waited_us")});
    }
    return timeline;
}

}  // namespace fxlens::gpu
