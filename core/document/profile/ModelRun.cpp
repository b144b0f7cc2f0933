#include "core/document/profile/ModelRun.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/base/Strings.h"
#include "core/document/profile/KeptJson.h"
#include "core/recording/PublicCommand.h"

namespace fxlens {
namespace {

Command recordedCommand(const OpenGraph& open) {
    const auto& recorded = open.stepper().recorded();
    if (!recorded || !recorded->section) return {};
    std::string_view text = recorded->section->text;
    try {
        return publicCommand(Json::parse(takeLine(text)).value("command", Command()));
    } catch (const Json::exception&) {
        return {};
    }
}

/// So that `splitCommand` gives the word back.
std::string escapedWord(const std::string& word) {
    std::string text;
    for (const char character : word) {
        if (std::isspace(static_cast<unsigned char>(character)) != 0 || character == '\\' ||
            character == '\'' || character == '"')
            text += '\\';
        text += character;
    }
    return text;
}

}  // namespace

std::vector<MeasuredGraph> measureCommand(const RecordRequest& request, bool fused,
                                          const std::string& worker, const OutputListener& listener,
                                          const std::stop_token& finish,
                                          const std::stop_token& stop) {
    const std::vector<std::string> lines =
        runCommand(request, jsonLine({{"type", "measure"}, {"fused", fused}, {"worker", worker}}),
                   listener, finish, stop);
    std::vector<MeasuredGraph> graphs;
    try {
        const Json answer = Json::parse(lines.empty() ? "{}" : lines.back());
        if (answer.at("type") == "error")
            throw ProcessError(answer.at("message").get<std::string>());
        if (const int status = answer.at("status"); status != 0 && !finish.stop_requested())
            throw ProcessError(fmt::format("the command ended with {} {}",
                                           status < 0 ? "signal" : "status", std::abs(status)));
        for (const Json& graph : answer.at("graphs"))
            graphs.push_back(
                {graph.at("device"), graph.at("calls"), graph.at("us"), graph.at("fused")});
    } catch (const Json::exception&) {
        throw ProcessError("Python's answer cannot be read");
    }
    if (graphs.empty())
        throw ProcessError(
            "no graph that Inductor compiled was called twice; let the command run a few steps");
    return graphs;
}

ModelRun comparedRuns(const std::vector<MeasuredGraph>& plain,
                      const std::vector<MeasuredGraph>& fused) {
    if (plain.empty() ||
        !std::ranges::equal(plain, fused, {}, &MeasuredGraph::device, &MeasuredGraph::device))
        throw ProcessError(fmt::format(
            "the runs cannot be compared, as their graphs differ: {} without the fusions, {} with",
            plain.size(), fused.size()));
    const auto steps = static_cast<double>(
        std::max<std::size_t>(1, std::ranges::min(plain, {}, &MeasuredGraph::calls).calls));
    ModelRun run{.device = std::ranges::max(plain, {}, &MeasuredGraph::microseconds).device,
                 .graphs = plain.size()};
    for (std::size_t at = 0; at < plain.size(); ++at) {
        // The first run's counts serve both, as either may have been stopped early.
        const double calls = std::round(static_cast<double>(plain[at].calls) / steps);
        run.plainMicroseconds += calls * plain[at].microseconds;
        run.fusedMicroseconds += calls * fused[at].microseconds;
        run.graphsWithFusions += fused[at].hasFusions ? 1 : 0;
    }
    return run;
}

std::string ModelRun::text() const {
    if (graphsWithFusions == 0)
        return fmt::format(
            "In the model, fxlens.backend fused nothing. A step took {:.1f} µs and then {:.1f} µs "
            "on {}, with the same kernels.",
            plainMicroseconds, fusedMicroseconds, device);
    return fmt::format(
        "Measured in the model on {}: a step of its {} takes {:.1f} µs without the fusions and "
        "{:.1f} µs with them, which is {:.2f} times as fast.",
        device, counted(graphs, "compiled graph"), plainMicroseconds, fusedMicroseconds,
        plainMicroseconds / fusedMicroseconds);
}

std::optional<ModelRun> modelRunOf(const OpenGraph& open) {
    const Json kept = keptJson(open, kModelRunTool);
    if (kept.empty()) return std::nullopt;
    try {
        return ModelRun{kept.at("device"), kept.at("plain_us"), kept.at("fused_us"),
                        kept.at("graphs"), kept.at("graphs_with_fusions")};
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

void keepModelRun(OpenGraph& open, const ModelRun& run) {
    open.toolState[kModelRunTool] = jsonLine({{"device", run.device},
                                              {"plain_us", run.plainMicroseconds},
                                              {"fused_us", run.fusedMicroseconds},
                                              {"graphs", run.graphs},
                                              {"graphs_with_fusions", run.graphsWithFusions}});
}

std::string commandToOffer(const OpenGraph& open, const std::string& lastTyped) {
    const Command recorded = recordedCommand(open);
    try {
        if (recorded.empty() || publicCommand(splitCommand(lastTyped)) == recorded)
            return lastTyped;
    } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): it recorded nothing
    }
    return joined(recorded, " ", escapedWord);
}

}  // namespace fxlens
