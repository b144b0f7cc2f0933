#include "core/recording/LiveReader.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/base/Strings.h"
#include "core/recording/FindingsReader.h"
#include "core/recording/SectionReader.h"

namespace fxlens {
namespace {

using namespace records;

/// Grows with each record about the graph.
std::size_t extentOf(const RecordedGraph& graph) {
    const auto ended = std::ranges::count_if(
        graph.passes, [](const RecordedPass& pass) { return pass.seconds.has_value(); });
    return graph.steps + graph.passes.size() + static_cast<std::size_t>(ended) +
           graph.misses.size() + graph.remarks.size();
}

std::atomic<std::size_t> processesSeen = 0;

/// The reader's own section goes on changing, so other threads get this one, which has no text.
std::shared_ptr<const Section> unfinishedSection() {
    return std::make_shared<const Section>(Section{.cutOff = "the compile has not ended"});
}

struct Process {
    SectionReader reader;
    std::shared_ptr<const Section> section = unfinishedSection();
    /// By id, each graph as it was last handed on.
    std::map<std::size_t, std::shared_ptr<const RecordedGraph>> told;
    std::size_t serial = ++processesSeen;

    /// No graph of another run has it.
    std::size_t fingerprintOf(std::size_t graph) const { return serial << 32U | graph; }
};

LiveStop stopOf(const Record& record, std::shared_ptr<const RecordedGraph> graph) {
    using enum LiveStop::At;
    const std::string at = stringAt(record, "at");
    LiveStop stop{.at = at == "firing" ? Firing
                        : at == "pass" ? Pass
                                       : EndOfPass,
                  .graph = std::move(graph),
                  .nth = numberOf(record.at("nth")),
                  .canSkip = flagAt(record, "can_skip"),
                  .warning = stringAt(record, "warning"),
                  .hit = stringAt(record, "hit")};
    Cause& cause = stop.step.cause;
    cause = {.pass = stringAt(record, "pass"),
             .rule = stringAt(record, "rule"),
             .reason = stop.at == EndOfPass ? "The pass has ended."
                       : stop.warning.empty()
                           ? "PyTorch has yet to run it, so its change is not known."
                           : stop.warning,
             .stage = stringAt(record, "stage"),
             .source = stringAt(record, "source")};
    const Graph& now = stop.graph->history.graph();
    if (const Record* anchor = optionalAt(record, "anchor");
        anchor && now.contains(idOf<NodeId>(*anchor)))
        cause.anchor = idOf<NodeId>(*anchor);
    if (const Record* matched = optionalAt(record, "matched"))
        for (const Record& node : listOf(*matched))
            if (now.contains(idOf<NodeId>(node))) cause.matched.push_back(idOf<NodeId>(node));
    return stop;
}

}  // namespace

std::string LiveStop::text() const {
    const Cause& cause = step.cause;
    std::string place = fmt::format("{} the pass {}", at == At::Pass ? "before" : "at the end of",
                                    cause.pass.text());
    if (at == At::Firing) place = fmt::format("before firing {} of {}", nth, cause.rule.text());
    if (cause.anchor != NodeId::None) place += ", at " + graph->history.graph()[cause.anchor].name;
    // A breakpoint that has the name of the place needs no word.
    const std::string why = contains(place, hit.substr(0, hit.find(':'))) ? ""
                            : hit.starts_with('#') ? " It has hit the breakpoint on a node."
                                                   : " It has hit the breakpoint on " + hit + ".";
    return fmt::format("The compile waits {}.{}{}{}", place, why, warning.empty() ? "" : " ",
                       warning);
}

struct LiveReader::State {
    IdBudget budget;
    MemoryBudget memory;
    std::map<std::size_t, Process> processes;
    /// Whose record the next line is.
    std::optional<std::size_t> sender;
    LiveNews news;

    void addRecord(std::size_t process, const Record& record);
    void collect();
};

void LiveReader::State::addRecord(std::size_t process, const Record& record) {
    const std::string type = stringAt(record, "type");
    if (type == "fxlens")
        processes.emplace(process, Process{SectionReader(record, {}, budget, memory)});
    else if (!isFinding(type) && type != "checking")
        processes.at(process).reader.add(record, {}, 1);
    // Ranks take turns all the time, so the first one stands for them.
    const Process& from = processes.at(process);
    if ((type == "graph" || type == "step") && (process == 0 || from.reader.rank.empty()))
        news.latest = from.fingerprintOf(numberOf(record.at(type == "graph" ? "id" : "graph")));
}

void LiveReader::State::collect() {
    for (auto& [number, process] : processes)
        for (GraphInFile& read : process.reader.graphs) {
            auto& told = process.told[read.graph->id];
            if (told && extentOf(*told) == extentOf(*read.graph)) continue;
            RecordedGraph copy = SectionReader::soFar(read);
            copy.section = process.section;
            told = std::make_shared<const RecordedGraph>(std::move(copy));
            GroupPath group;
            if (!process.reader.rank.empty())
                group.push_back("rank " + process.reader.rank);
            else if (number > 0)
                group.push_back("process " + process.reader.process);
            if (!read.compile.empty()) group.push_back("compilation " + read.compile);
            news.graphs.push_back({.group = std::move(group),
                                   .name = told->name,
                                   .nodes = told->history.graph().size(),
                                   .fingerprint = process.fingerprintOf(told->id),
                                   .recorded = told});
        }
}

LiveReader::LiveReader() : state_(std::make_unique<State>()) {}
LiveReader::~LiveReader() = default;

bool LiveReader::add(std::string_view line) {
    if (const auto sender = std::exchange(state_->sender, {})) {
        try {
            state_->addRecord(*sender, parseRecord(line, state_->memory));
        } catch (const std::logic_error&) {
            return true;  // the whole recording reports its damage
        }
    } else if (line.starts_with(R"({"type":"live")")) {
        state_->sender = numberOf(parseRecord(line, state_->memory).at("process"));
    } else if (line.starts_with(R"({"type":"stopped")")) {
        const Record record = parseRecord(line, state_->memory);
        state_->collect();
        const Process& process = state_->processes.at(numberOf(record.at("process")));
        const std::size_t graph = numberOf(record.at("graph"));
        stop_ = stopOf(record, process.told.at(graph));
        state_->news.latest = process.fingerprintOf(graph);
    } else {
        return false;
    }
    return true;
}

std::optional<LiveNews> LiveReader::take() {
    if (!stop_) state_->collect();
    if (!stop_ && state_->news.graphs.empty()) return std::nullopt;
    return LiveNews{std::exchange(state_->news.graphs, {}), state_->news.latest,
                    std::exchange(stop_, {})};
}

}  // namespace fxlens
