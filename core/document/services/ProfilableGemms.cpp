#include "core/document/services/ProfilableGemms.h"

#include <algorithm>

#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/ir/Targets.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/FlexGemm.h"

namespace fxlens {
namespace {

bool isProfilable(const Graph& graph, NodeId id) {
    return graph.contains(id) &&
           (isProduct(graph[id].call) || graph[id].call.calls(target::kFlexGemm));
}

std::string csvCell(const Json& value) {
    if (!value.is_string()) return value.is_null() ? "" : value.dump();
    const auto& text = value.get_ref<const std::string&>();
    std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
    for (const char character : text) cell.append(character == '"' ? 2 : 1, character);
    return cell + '"';
}

}  // namespace

std::vector<NodeId> profilableNodes(const Graph& graph) {
    std::vector<SubgraphId> bodies;
    for (const NodeId call : flexGemmNodes(graph))
        for (const NodeId input : graph.inputs(call))
            bodies.push_back(graph.subgraphNamedBy(input));
    std::ranges::sort(bodies);
    std::vector<NodeId> found;
    for (const SubgraphId subgraph : graph.subgraphs())
        if (!std::ranges::binary_search(bodies, subgraph))
            for (const NodeId id : graph.nodes(subgraph))
                if (isProfilable(graph, id)) found.push_back(id);
    return found;
}

NodeId profileTargetOf(const Document& document) {
    if (document.isEmpty()) return NodeId::None;
    const Graph& graph = document.graph();
    if (const NodeId caller = flexGemmCalling(graph, document.subgraph()); caller != NodeId::None)
        return caller;
    if (const NodeId chosen = document.selection(); isProfilable(graph, chosen)) {
        const NodeId caller = flexGemmCalling(graph, graph.subgraphOf(chosen));
        return caller != NodeId::None ? caller : chosen;
    }
    const std::vector<NodeId> all = profilableNodes(graph);
    return all.size() == 1 ? all.front() : NodeId::None;
}

Graph sizedGemm(const Graph& graph, NodeId node, const Bindings& sizes) {
    Graph isolated = isolatedGemm(graph, node);
    for (const auto& [symbol, value] : sizes) replay(isolated, {edit::BindSymbol{symbol, value}});
    return isolated;
}

gpu::Request requestFor(const Graph& isolated, bool tune) {
    return {printReadable(isolated), isolated.pathOf(flexGemmNodes(isolated).at(0)),
            isolated.bindings(), tune};
}

std::vector<std::vector<NodeId>> equalGemms(const Graph& graph, const std::stop_token& stop) {
    std::vector<std::vector<NodeId>> groups;
    std::map<std::string, std::size_t> groupOf;
    for (const NodeId id : profilableNodes(graph)) {
        if (stop.stop_requested()) throw Cancelled();
        std::string structure;
        try {
            structure = structureOf(isolatedGemm(graph, id));
        } catch (const InputError& error) {
            structure = error.what();  // profiling it will say the same
        }
        const auto [known, isNew] = groupOf.try_emplace(std::move(structure), groups.size());
        (isNew ? groups.emplace_back() : groups[known->second]).push_back(id);
    }
    return groups;
}

std::vector<RankedGemm> rankedGemms(const OpenGraph& open) {
    std::vector<RankedGemm> ranked;
    for (const auto& [node, state] : open.profiles) {
        if (!open.stepper().graph().contains(node) || state->edited) continue;
        auto same = std::ranges::find(ranked, state, &RankedGemm::state);
        if (same == ranked.end()) same = ranked.insert(same, {node, 0, state, 0});
        ++same->count;
        if (state->report) same->savedMicroseconds += state->report->savedMicroseconds();
    }
    std::ranges::stable_sort(ranked, std::greater(), &RankedGemm::savedMicroseconds);
    return ranked;
}

std::vector<gpu::Report> reportsOf(const OpenGraph& open, const ProfileState& selected) {
    std::vector<gpu::Report> reports;
    if (selected.report) reports.push_back(*selected.report);
    for (const auto& [m, report] : selected.sweep) reports.push_back(report);
    for (const RankedGemm& gemm : rankedGemms(open))
        if (gemm.state->report &&
            (!selected.report || gemm.state->report->node != selected.report->node))
            reports.push_back(*gemm.state->report);
    return reports;
}

std::string reportsCsv(const std::vector<gpu::Report>& reports) {
    std::vector<Json> rows;
    std::vector<std::string> columns{"device"};
    for (const gpu::Report& report : reports) {
        Json& row = rows.emplace_back(Json::parse(gpu::reportsJson({report}))["kernels"][0]);
        row.erase("trials");
        row["device"] = report.device;
        for (const auto& [key, value] : row.items())
            if (std::ranges::count(columns, key) == 0) columns.push_back(key);
    }
    std::string text = joined(columns, ",") + "\r\n";
    for (Json& row : rows)
        text += joined(columns, ",", [&](const std::string& key) { return csvCell(row[key]); }) +
                "\r\n";
    return text;
}

}  // namespace fxlens
