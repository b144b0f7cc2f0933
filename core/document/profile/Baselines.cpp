#include "core/document/profile/Baselines.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/document/profile/KeptJson.h"

namespace fxlens {
namespace {

using Source = Way::Source;

Json timingJson(const std::optional<gpu::Timing>& timing) {
    return timing ? Json{timing->median, timing->fastest, timing->slowest} : Json();
}

std::optional<gpu::Timing> timingIn(const Json& json) {
    if (json.is_null()) return std::nullopt;
    return gpu::Timing{json.at(0), json.at(1), json.at(2)};
}

Json baselinesJson(const Baselines& baselines) {
    const PyTorchTimes& times = baselines.pyTorch;
    return {{"fused", baselines.isFused},
            {"bare", baselines.isBare},
            {"recorded_us", baselines.recorded ? Json(*baselines.recorded) : Json()},
            {"recorded_in_part", baselines.recordedInPart},
            {"torch", times.version},
            {"compile_us", timingJson(times.compiled)},
            {"rest_us", times.rest},
            {"backend", times.backend},
            {"backend_us", timingJson(times.ownBackend)},
            {"failure", times.failure}};
}

Baselines baselinesIn(const Json& json) {
    const Json recorded = json.value("recorded_us", Json());
    return {json.value("fused", true),
            json.value("bare", false),
            recorded.is_null() ? std::nullopt : std::optional(recorded.get<double>()),
            json.value("recorded_in_part", false),
            {json.value("torch", ""), timingIn(json.value("compile_us", Json())),
             json.value("rest_us", 0.0), json.value("backend", ""),
             timingIn(json.value("backend_us", Json())), json.value("failure", "")}};
}

Way fastestOf(const std::vector<Way>& ways) {
    return std::ranges::min(ways, {}, [](const Way& way) { return microsecondsOf(way.timing); });
}

Way recordedWay(double microseconds) {
    return {Source::Recording,
            "Inductor's recorded kernels",
            {microseconds, microseconds, microseconds}};
}

}  // namespace

std::map<NodeId, Baselines> baselinesOf(const OpenGraph& open) {
    std::map<NodeId, Baselines> all;
    const Json kept = keptJson(open, kBaselinesTool);
    for (const auto& item : kept.items()) {
        try {
            if (const auto id = toInteger(item.key()))
                all.emplace(static_cast<NodeId>(*id), baselinesIn(item.value()));
        } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): the others still hold
        }
    }
    return all;
}

void keepBaselines(OpenGraph& open, const std::map<NodeId, Baselines>& changed) {
    Json kept = keptJson(open, kBaselinesTool);
    for (const auto& [node, baselines] : changed)
        kept[std::to_string(indexOf(node))] = baselinesJson(baselines);
    open.toolState[kBaselinesTool] = jsonLine(kept);
}

std::vector<Way> otherWays(const gpu::Report& report, const Baselines& baselines) {
    const PyTorchTimes& times = baselines.pyTorch;
    std::vector<Way> ways;
    if (baselines.recorded && !baselines.recordedInPart)
        ways.push_back(recordedWay(*baselines.recorded));
    if (times.ownBackend)
        ways.push_back(
            {Source::PyTorch, "PyTorch's " + times.backend + " backend", *times.ownBackend});
    if (times.compiled) ways.push_back({Source::PyTorch, "torch.compile", *times.compiled});
    // Where the kernel only takes over another region's work, no epilogue runs today.
    if (baselines.isBare && report.libraryEpilogue.empty())
        ways.push_back({Source::Own, report.productName() + " alone", report.gemm});
    else
        ways.push_back({Source::Own, report.productName() + " + epilogue kernel", report.unfused});
    if (!report.libraryEpilogue.empty())
        ways.push_back({Source::Own, "cuBLASLt's own " + report.libraryEpilogue, report.library});
    return ways;
}

Way todaysWay(const gpu::Report& report, const Baselines& baselines) {
    const std::vector<Way> ways = otherWays(report, baselines);
    if (ways.front().source != Source::Own) return ways.front();
    if (baselines.recorded) return recordedWay(*baselines.recorded);
    return fastestOf(ways);
}

bool isDisturbed(const gpu::Timing& timing) {
    return timing.fastest > 0 && timing.median > 1.15 * timing.fastest + 5;
}

double microsecondsOf(const gpu::Timing& timing) {
    return isDisturbed(timing) ? timing.fastest : timing.median;
}

std::string headlineOf(const gpu::Report& report, const Baselines& baselines) {
    const std::vector<Way> ways = otherWays(report, baselines);
    const Way fastest = fastestOf(ways);
    std::string text = fmt::format(
        "Fused is {:.2f} times as fast as {}{}{}.",
        microsecondsOf(fastest.timing) / microsecondsOf(report.fused), fastest.name,
        ways.size() > 1 ? fmt::format(", the fastest of {} other ways", ways.size()) : "",
        gpu::flawNote(report.flaw));
    if (isDisturbed(fastest.timing) || isDisturbed(report.fused))
        text += " The calls varied widely, as on a shared GPU, so the fastest counts.";
    const std::string& failure = baselines.pyTorch.failure;
    if (ways.front().source == Source::Own)
        text += fmt::format(" The baseline is fxlens's own, as PyTorch was not timed{}.",
                            failure.empty() ? "" : ": " + failure);
    else if (!failure.empty())
        text += fmt::format(" {} was not timed: {}.",
                            baselines.pyTorch.compiled ? baselines.pyTorch.backend : "PyTorch",
                            failure);
    return text;
}

std::string methodOf(const Baselines& baselines) {
    const PyTorchTimes& times = baselines.pyTorch;
    std::vector<std::string> lines;
    if (times.compiled)
        lines.push_back("PyTorch " + times.version + " was timed as the kernel was");
    if (times.compiled && times.rest > 0)
        lines.push_back(
            fmt::format("torch.compile took {:.1f} µs with the work that stays behind the region, "
                        "and {:.1f} µs "
                        "for what fusing leaves to it",
                        times.compiled->median + times.rest, times.rest));
    if (baselines.recorded)
        lines.push_back(fmt::format(
            "The recorded kernels took {:.1f} µs, with warm caches and no launch{}",
            *baselines.recorded,
            baselines.recordedInPart ? "; the region shares a kernel with other work" : ""));
    return joined(lines, "\n");
}

std::map<NodeId, double> savingsByNode(const OpenGraph& open) {
    std::map<NodeId, Baselines> all = baselinesOf(open);
    std::map<NodeId, double> savings;
    for (const auto& [node, state] : open.profiles)
        if (state->report && !state->edited && all[node].isFused)
            savings[node] = microsecondsOf(todaysWay(*state->report, all[node]).timing) -
                            microsecondsOf(state->report->fused);
    return savings;
}

}  // namespace fxlens
