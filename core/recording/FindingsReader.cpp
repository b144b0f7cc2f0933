#include "core/recording/FindingsReader.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "core/base/Strings.h"

namespace fxlens::records {
namespace {

StepId stateOf(const Record& number, const RecordedGraph& graph) {
    if (numberOf(number) > graph.steps)
        throw std::invalid_argument(fmt::format("there is no state {} yet", numberOf(number)));
    return idOf<StepId>(number);
}

NodeId nodeOf(const Record& number, const RecordedGraph& graph) {
    if (numberOf(number) >= graph.history.graph().idLimit())
        throw std::invalid_argument("its node is not in the graph");
    return idOf<NodeId>(number);
}

std::vector<NodeId> nodesAt(const Record& record, const RecordedGraph& graph) {
    std::vector<NodeId> nodes;
    if (const Record* list = optionalAt(record, "nodes"))
        for (const Record& number : listOf(*list)) nodes.push_back(nodeOf(number, graph));
    return nodes;
}

std::vector<std::string> stringsAt(const Record& record, const char* key) {
    const Record* list = optionalAt(record, key);
    return list ? list->get<std::vector<std::string>>() : std::vector<std::string>();
}

std::optional<double> realOf(const Record& number) {
    return number.is_null() ? std::nullopt : std::optional(number.get<double>());
}

Verdict::Kind verdictNamed(const std::string& name) {
    using enum Verdict::Kind;
    for (const Verdict::Kind kind : {Equal, Rounding, NotChecked, Caveat, Differs})
        if (nameOf(kind) == name) return kind;
    throw std::invalid_argument(fmt::format("'{}' is no verdict", abbreviated(name, 20)));
}

void addCheck(const Record& record, RecordedGraph& graph) {
    const std::string stageName = stringAt(record, "stage");
    const std::optional<Stage> stage = stageNamed(stageName);
    if (!stage)
        throw std::invalid_argument(fmt::format("'{}' is no stage", abbreviated(stageName, 20)));
    RecordedCheck check{.stage = *stage,
                        .verdict = {.kind = verdictNamed(stringAt(record, "verdict")),
                                    .message = stringAt(record, "message"),
                                    .evidence = Verdict::Evidence::Run},
                        .omitted = stringAt(record, "omitted"),
                        .changedWeights = flagAt(record, "weights"),
                        .nodes = nodesAt(record, graph),
                        .nodeNames = stringsAt(record, "names"),
                        .operators = stringsAt(record, "operators"),
                        .source = stringAt(record, "source"),
                        .reproducer = stringAt(record, "reproducer")};
    if (const Record* steps = optionalAt(record, "steps")) {
        check.firstStep = stateOf(steps->at(0), graph);
        check.lastStep = stateOf(steps->at(1), graph);
        if (check.firstStep == StepId::Start || check.firstStep > check.lastStep)
            throw std::invalid_argument("its steps are no range");
    }
    // A damaged kernel record has been reported, and need not cost the verdict too.
    if (const Record* kernel = optionalAt(record, "kernel");
        kernel && numberOf(*kernel) < graph.run.kernels.size())
        check.kernel = numberOf(*kernel);
    graph.run.checks.push_back(std::move(check));
}

void addValues(const Record& record, RecordedGraph& graph) {
    const StepId state = stateOf(record.at("after"), graph);
    std::vector<std::pair<NodeId, ValueSummary>> rows;
    for (const Record& row : listOf(record.at("nodes")))
        rows.emplace_back(nodeOf(row.at(0), graph),
                          ValueSummary{.min = realOf(row.at(1)),
                                       .max = realOf(row.at(2)),
                                       .mean = realOf(row.at(3)),
                                       .nans = row.at(4).get<std::uint64_t>(),
                                       .infinities = row.at(5).get<std::uint64_t>(),
                                       .error = realOf(row.at(6))});
    for (const auto& [node, summary] : rows) graph.run.values[state][node] = summary;
}

void addKernel(const Record& record, const Decoder& decoder, RecordedGraph& graph) {
    if (numberOf(record.at("id")) != graph.run.kernels.size())
        throw std::invalid_argument("its id is not the next");
    graph.run.kernels.push_back({.name = decoder.textAt(record, "name"),
                                 .nodes = nodesAt(record, graph),
                                 .source = decoder.textAt(record, "source")});
}

void addTimes(const Record& record, RunFindings& run) {
    std::vector<std::optional<double>> times;
    std::ranges::transform(listOf(record.at("us")), std::back_inserter(times), realOf);
    if (times.size() != run.kernels.size())
        throw std::invalid_argument("it does not have one time for each kernel");
    run.timedOn = stringAt(record, "device");
    for (std::size_t at = 0; at < times.size(); ++at) run.kernels[at].microseconds = times[at];
}

}  // namespace

bool isFinding(std::string_view type) {
    return type == "check" || type == "values" || type == "kernel" || type == "times";
}

void addFinding(std::string_view type, const Record& record, const Decoder& decoder,
                RecordedGraph& graph) {
    if (type == "check") return addCheck(record, graph);
    if (type == "values") return addValues(record, graph);
    type == "kernel" ? addKernel(record, decoder, graph) : addTimes(record, graph.run);
}

}  // namespace fxlens::records
