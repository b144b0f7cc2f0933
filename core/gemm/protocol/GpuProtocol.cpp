#include "core/gemm/protocol/GpuProtocol.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/Json.h"
#include "core/base/Overloaded.h"
#include "core/base/Strings.h"
#include "core/gemm/protocol/KernelTimeline.h"
#include "core/ir/MemoryBudget.h"

namespace fxlens::gpu {
namespace {

constexpr std::array<std::string_view, 4> kFailureKinds{"bad_input", "no_gpu", "failed", "lost"};

/// Names each plain field of a report once, for writing and for reading.
template <class AnyReport, class Visit>
void forEachField(AnyReport& report, Visit visit) {
    visit("node", report.node);
    visit("problem", report.problem);
    visit("backend", report.backend);
    visit("driver", report.driver);
    visit("nvrtc", report.nvrtc);
    visit("date", report.date);
    visit("cublaslt_epilogue", report.libraryEpilogue);
    for (const auto& [name, timing] : {std::pair{"fused", &report.fused},
                                       {"unfused", &report.unfused},
                                       {"gemm", &report.gemm},
                                       {"cublaslt", &report.library}}) {
        if (timing == &report.library && report.libraryEpilogue.empty()) continue;
        visit(fmt::format("{}_us", name), timing->median);
        visit(fmt::format("{}_min_us", name), timing->fastest);
        visit(fmt::format("{}_max_us", name), timing->slowest);
    }
    visit("flops", report.flops);
    visit("bytes", report.bytes);
    visit("tflops", report.tflops);
    visit("rel_error", report.relativeError);
    visit("compile_ms", report.compileMs);
    visit("cached", report.cached);
    visit("config", report.config);
    visit("math", report.math);
    visit("registers", report.registers);
    visit("consumer_registers", report.consumerRegisters);
    visit("consumer_register_limit", report.consumerLimit);
    visit("spill_bytes", report.spillBytes);
    visit("flaw", report.flaw);
    visit("assembly", report.assembly);
    visit("shared_bytes", report.sharedBytes);
    visit("occupancy", report.occupancy);
    visit("peak_tflops", report.ceilings.tflops);
    visit("peak_gb_per_s", report.ceilings.gigabytesPerSecond);
}

Json kernelJson(const Report& report) {
    Json json;
    forEachField(report, [&](const std::string& key, const auto& value) { json[key] = value; });
    if (!report.groupRows.empty()) json["group_rows"] = report.groupRows;
    if (report.waitSeconds > 0) json["wait_s"] = report.waitSeconds;
    json["trials"] = Json::array();
    for (const TuningResult& trial : report.trials) {
        json["trials"].push_back(
            trial.rejected.empty() ? Json{{"config", trial.config}, {"us", trial.microseconds}}
                                   : Json{{"config", trial.config}, {"rejected", trial.rejected}});
        if (!trial.flaw.empty()) json["trials"].back()["flaw"] = trial.flaw;
    }
    if (report.timeline) json["timeline"] = timelineJson(*report.timeline);
    return json;
}

Report reportFrom(const Json& event) {
    Report report{.device = event.at("device")};
    const Json& kernel = event.at("kernel");
    kernel.at("fused_us").get_to(report.fused.median);
    // A workspace may be older than a field, and JSON has null for a figure that is not finite.
    forEachField(report, [&](const std::string& key, auto& value) {
        if (kernel.contains(key) && !kernel[key].is_null()) kernel[key].get_to(value);
    });
    report.groupRows = kernel.value("group_rows", std::vector<std::int64_t>());
    report.waitSeconds = kernel.value("wait_s", 0.0);
    if (kernel.contains("timeline"))
        report.timeline = std::make_shared<KernelTimeline>(timelineFrom(kernel["timeline"]));
    for (const Json& trial : kernel.value("trials", Json::array()))
        report.trials.push_back({trial.at("config"), trial.value("us", 0.0),
                                 trial.value("rejected", ""), trial.value("flaw", "")});
    return report;
}

/// "8 groups of 0 to 912 rows, 2 of them empty"
std::string groupsText(const std::vector<std::int64_t>& rows) {
    const auto [least, most] = std::ranges::minmax(rows);
    const auto empty = std::ranges::count(rows, 0);
    return fmt::format("{} of {}{} rows{}", counted(rows.size(), "group"),
                       least < most ? fmt::format("{} to ", least) : "", most,
                       empty > 0 ? fmt::format(", {} of them empty", empty) : "");
}

/// Null if it is past the limits.
Json parsed(const std::string& line) {
    try {
        if (memoryOfJson(line) <= MemoryBudget::limit()) return Json::parse(line);
    } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): as if too large
    }
    return {};
}

Failure failureFrom(const Json& event) {
    Failure failure{.message = event.at("message")};
    for (std::size_t i = 0; i < kFailureKinds.size(); ++i)
        if (event.at("kind").get<std::string>() == kFailureKinds.at(i))
            failure.kind = static_cast<Failure::Kind>(i);
    return failure;
}

}  // namespace

std::vector<std::pair<std::string, Timing>> Report::timings() const {
    const std::string product = productName();
    std::vector<std::pair<std::string, Timing>> all{{"Fused, fxlens's kernel", fused},
                                                    {product + " + epilogue kernel", unfused},
                                                    {product + " alone", gemm}};
    if (!libraryEpilogue.empty()) all.emplace_back("cuBLASLt's own " + libraryEpilogue, library);
    return all;
}

std::string Report::details() const {
    return fmt::format(
        "{:.0f} TFLOP/s; {:.1f} MB moved at {:.0f} GB/s{}\n"
        "Relative error {:.1e} against float32, with {} math\n"
        "Kernel: {}{}\n"
        "{}, {} bytes spilled, {} KiB shared, {:.0f}% occupancy\n"
        "{}{} in {:.0f} ms{}{}{}",
        tflops, bytes / 1e6, bytes / fused.median / 1e3,
        groupRows.empty() ? "" : "; " + groupsText(groupRows), relativeError, math, config,
        flawNote(flaw), registersText(registers, consumerRegisters, consumerLimit), spillBytes,
        sharedBytes / 1024, 100 * occupancy, cached ? "Read from the cache" : "Compiled",
        cached || nvrtc.empty() ? "" : " by NVRTC " + nvrtc, compileMs,
        backend.empty()
            ? ""
            : fmt::format("; the node asks PyTorch for {}, which fxlens-gpu does not run", backend),
        waitSeconds < 1 ? ""
                        : fmt::format("\nWaited {:.0f} s for the worker to start", waitSeconds),
        assembly.empty() ? "" : "\nInline assembly of " + assembly);
}

std::string flawNote(const std::string& flaw) { return flaw.empty() ? "" : "; flawed: " + flaw; }

std::string registersText(int atEntry, int ofConsumers, int limit) {
    if (ofConsumers == 0) return fmt::format("{} registers", atEntry);
    return fmt::format("{} of {} registers in the consumers ({} at entry)", ofConsumers, limit,
                       atEntry);
}

std::string encode(const Request& request) {
    return jsonLine({{"protocol", kProtocolVersion},
                     {"node", request.node},
                     {"sizes", request.sizes},
                     {"tune", request.tune},
                     {"routing", request.routing},
                     {"timeline", request.timeline},
                     {"graph", request.graph}});
}

std::string encode(const Event& event) {
    return jsonLine(std::visit(
        Overloaded{[](const Stage& e) { return Json{{"event", "stage"}, {"doing", e.doing}}; },
                   [](const Source& e) { return Json{{"event", "source"}, {"cuda", e.cuda}}; },
                   [](const Report& e) {
                       return Json{
                           {"event", "report"}, {"device", e.device}, {"kernel", kernelJson(e)}};
                   },
                   [](const Failure& e) {
                       return Json{{"event", "failure"},
                                   {"kind", kFailureKinds.at(static_cast<std::size_t>(e.kind))},
                                   {"message", e.message}};
                   }},
        event));
}

Request decodeRequest(const std::string& line) {
    try {
        const Json json = parsed(line);
        if (json.at("protocol") != kProtocolVersion)
            throw std::invalid_argument(
                fmt::format("the window speaks protocol {} and this worker {}; use the fxlens-gpu "
                            "that was built with the window",
                            json.at("protocol").get<int>(), kProtocolVersion));
        return {
            json.at("graph"),          json.at("node"),           json.value("sizes", Bindings()),
            json.value("tune", false), json.value("routing", ""), json.value("timeline", false)};
    } catch (const Json::exception& error) {
        throw std::invalid_argument(fmt::format("the request is malformed: {}", error.what()));
    }
}

std::optional<Event> decodeEvent(const std::string& line) {
    try {
        const Json json = parsed(line);
        const std::string kind = json.at("event");
        if (kind == "stage") return Stage{json.at("doing")};
        if (kind == "source") return Source{json.at("cuda")};
        if (kind == "report") return reportFrom(json);
        if (kind == "failure") return failureFrom(json);
        return std::nullopt;
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

std::string reportsJson(const std::vector<Report>& reports) {
    Json kernels = Json::array();
    for (const Report& report : reports) kernels.push_back(kernelJson(report));
    return jsonLine(
        {{"device", reports.empty() ? "" : reports[0].device}, {"kernels", std::move(kernels)}});
}

}  // namespace fxlens::gpu
