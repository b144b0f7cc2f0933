#include "core/document/inspect/Faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "core/document/inspect/RunValues.h"
#include "core/ir/print/SourceLine.h"
#include "core/recording/RunVerdicts.h"

namespace fxlens {
namespace {

std::string_view withoutFolders(std::string_view path) {
    return path.substr(path.find_last_of("/\\") + 1);
}

std::string placeOf(const SourceLine& source) {
    return fmt::format("{}:{}", source.file, source.line);
}

}  // namespace

std::optional<FaultPlace> firstFaultIn(const Document& document, bool strict) {
    if (document.isEmpty()) return std::nullopt;
    const auto& open = document.shownFile().graphs;
    std::vector<const RecordedGraph*> graphs;
    graphs.reserve(open.size());
    for (const auto& graph : open)
        graphs.push_back(graph ? graph->stepper().recorded().get() : nullptr);
    const std::vector<RunFault> faults = faultsOfRun(graphs, strict);
    if (faults.empty()) return std::nullopt;
    return FaultPlace{open[faults[0].graph], faults[0].state, faults[0].check};
}

std::vector<const RecordedCheck*> faultsHere(const OpenGraph& open) {
    std::vector<const RecordedCheck*> checks;
    for (const RunFault& fault : faultsOfRun({open.stepper().recorded().get()}, true))
        if (fault.state == open.history().current()) checks.push_back(fault.check);
    std::ranges::stable_partition(checks, [](const auto* check) { return check->verdict.fails(); });
    return checks;
}

void showFault(Document& document, const FaultPlace& place) {
    if (place.graph != document.shownGraph()) document.show(place.graph);
    document.goTo(place.state);
    if (place.check) document.reveal(culpritOf(document.graph(), *place.check));
}

std::string titleOf(const OpenGraph& open, const RecordedCheck& check) {
    static constexpr std::array names{"Dynamo", "AOTAutograd", "", "the partitioner", "Inductor"};
    if (check.stage != Stage::Pass)
        return fmt::format("{} ({})", names.at(indexOf(check.stage)), meaningOf(check.stage));
    if (check.lastStep == StepId::Start) return std::string(meaningOf(check.stage));
    return fmt::format("step {} ({})", indexOf(check.lastStep),
                       titleOf(open.history(), check.lastStep));
}

NodeId culpritOf(const Graph& graph, const RecordedCheck& check) {
    const auto found =
        std::ranges::find_if(check.nodes, [&](NodeId id) { return graph.contains(id); });
    if (found != check.nodes.end()) return *found;
    return check.nodes.empty() ? NodeId::None : check.nodes.front();
}

UsersLine usersLineOf(const Graph& graph, const RecordedCheck& check) {
    UsersLine line{check.source};
    const auto quotes = [&](NodeId id) {
        const Origin& origin = graph[id].origin;
        if (const auto own = line.place.empty() ? ownFrameOf(origin) : std::nullopt)
            line.place = placeOf(*own);
        for (const SourceLine& frame : framesOf(origin))
            if (withoutFolders(placeOf(frame)) == withoutFolders(line.place)) {
                line.code = frame.code;
                return true;
            }
        return false;
    };
    if (std::ranges::none_of(check.nodes, quotes) && !line.place.empty())
        for (const NodeId id : graph.nodes())
            if (quotes(id)) break;
    return line;
}

std::map<NodeId, NodeFlag> flagsOf(const OpenGraph& open) {
    std::map<NodeId, NodeFlag> flags;
    const Graph& graph = open.stepper().graph();
    for (const RecordedCheck* check : faultsHere(open)) {
        const NodeId culprit = culpritOf(graph, *check);
        // What a step has removed is marked as that already.
        for (const NodeId id : check->nodes)
            if (graph.contains(id) || id == culprit)
                flags.try_emplace(id, NodeFlag{check->verdict.fails() ? "wrong" : "caveat"});
        if (culprit == NodeId::None || !flags[culprit].beside.empty()) continue;
        const UsersLine line = usersLineOf(graph, *check);
        for (const std::string_view text : {withoutFolders(line.place), trimmed(line.code)})
            if (!text.empty()) flags[culprit].beside.emplace_back(text);
    }
    for (const NodeId id : firstNansOf(open)) {
        std::string& label = flags[id].label;
        label += label.empty() ? "first NaN" : ", first NaN";
    }
    return flags;
}

const std::string* runsReproducerIn(const Document& document, bool onlyHere) {
    if (document.isEmpty()) return nullptr;
    const std::vector<const RecordedCheck*> here = faultsHere(document.shown());
    for (const RecordedCheck* check : here)
        if (!check->reproducer.empty()) return &check->reproducer;
    const auto first = onlyHere || !here.empty() ? std::nullopt : firstFaultIn(document);
    return first && !first->check->reproducer.empty() ? &first->check->reproducer : nullptr;
}

}  // namespace fxlens
