#include "core/document/services/ProfilableGemms.h"

#include <algorithm>
#include <set>

#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/ir/Targets.h"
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

Bindings sizesToOffer(const Document& document) {
    constexpr std::int64_t kUsualSize = 1024;
    Bindings sizes;
    if (document.isEmpty()) return sizes;
    const Bindings hints = document.stepper().hints();
    for (const NodeId node : profilableNodes(document.graph()))
        for (const std::string& symbol : freeSymbolsOf(document.graph(), node))
            sizes[symbol] = hints.contains(symbol) ? hints.at(symbol) : kUsualSize;
    return sizes;
}

std::vector<gpu::Report> reportsOf(const OpenGraph& open, const ProfileState& selected) {
    std::vector<gpu::Report> reports;
    if (selected.report) reports.push_back(*selected.report);
    for (const auto& [m, report] : selected.sweep) reports.push_back(report);
    std::set<std::string> listed{selected.report ? selected.report->node : ""};
    for (const auto& [node, state] : open.profiles)
        if (state->report && !state->edited && open.stepper().graph().contains(node) &&
            listed.insert(state->report->node).second)
            reports.push_back(*state->report);
    return reports;
}

std::string reportsCsv(const std::vector<gpu::Report>& reports) {
    std::vector<Json> rows;
    std::vector<std::string> columns{"device"};
    for (const gpu::Report& report : reports) {
        Json& row = rows.emplace_back(Json::parse(gpu::reportsJson({report}))["kernels"][0]);
        row.erase("trials");
        row.erase("timeline");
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
