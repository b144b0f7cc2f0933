#include "core/document/profile/PyTorchTimer.h"

#include <algorithm>
#include <filesystem>

#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/recording/RecordWriter.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxFailureBytes = 200;

/// PyTorch's errors run to pages, and start with what matters.
std::string clauseOf(std::string_view message) {
    message = trimmed(message);
    std::string_view line = trimmed(takeLine(message));
    if (line.ends_with(':')) line = trimmed(takeLine(message));
    if (line.ends_with('.')) line.remove_suffix(1);
    return abbreviated(line, kMaxFailureBytes);
}

}  // namespace

Command pythonBeside(Command worker) {
    if (worker.empty() || std::filesystem::path(worker.back()).filename() != "fxlens-gpu")
        return {"python3"};
    worker.back() = "python3";
    return worker;
}

PyTorchTimer::Answer PyTorchTimer::time(const Command& python, const BaselineGraphs& graphs,
                                        const gpu::Report& beside, const std::stop_token& stop) {
    requireOnlyComputes(graphs.whole);
    Answer answer{{.backend = graphs.backend}};
    PyTorchTimes& times = answer.times;
    const auto ask = [&](const Graph& graph, bool ownBackend) -> std::optional<gpu::Timing> {
        const std::vector<std::string> lines = server_.ask(
            python, records::graphRecord(graph, "region"),
            jsonLine({{"type", "time"},
                      {"device", beside.device},
                      {"group_rows", beside.groupRows},
                      {"own_backend", ownBackend}}),
            [](const std::string&) {}, stop);
        const Json record = Json::parse(lines.empty() ? "{}" : lines.back());
        if (record.at("type") == "timing") {
            record.at("torch").get_to(times.version);
            return gpu::Timing{record.at("us"), record.at("min_us"), record.at("max_us")};
        }
        const std::string kind = record.at("exception"), message = record.at("message");
        times.failure = clauseOf(message.empty() ? kind : message);
        answer.isUnusable = kind == "NoSuchDevice" || kind == "ModuleNotFoundError";
        if (contains(message, "CUDA")) release();  // a context that has faulted stays so
        return std::nullopt;
    };
    try {
        const auto whole = ask(graphs.whole, false);
        const auto rest = whole && graphs.rest ? ask(*graphs.rest, false) : gpu::Timing();
        if (!whole || !rest) return answer;
        if (whole->median <= rest->median) {
            times.failure = "the region's time is lost in the noise of the work behind it";
            return answer;
        }
        times.rest = rest->median;
        times.compiled = {whole->median - times.rest, std::max(0.0, whole->fastest - times.rest),
                          whole->slowest - times.rest};
        if (!graphs.backend.empty()) times.ownBackend = ask(graphs.whole, true);
    } catch (const ProcessError& error) {
        times.failure = clauseOf(error.what());
        answer.isUnusable = times.version.empty();
    } catch (const Json::exception&) {
        times.failure = "Python's answer cannot be read";
        answer.isUnusable = true;
    }
    return answer;
}

}  // namespace fxlens
