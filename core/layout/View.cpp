#include "core/layout/View.h"

#include <fmt/format.h>

#include <array>
#include <climits>
#include <utility>

#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/ir/Graph.h"

namespace fxlens {
namespace {

constexpr std::array kStarts{"overview", "unfolded", "folded"};
/// A neighbourhood does not spread through a node with more edges, such as the output.
constexpr std::size_t kHubEdges = 24;

std::vector<bool> reachable(const Graph& graph, NodeId start, bool up, bool down,
                            int reach = INT_MAX) {
    std::vector<bool> seen(graph.idLimit());
    seen[indexOf(start)] = true;
    std::vector<NodeId> front{start}, next;
    const auto visit = [&](const std::vector<NodeId>& nodes) {
        for (const NodeId id : nodes) {
            if (seen[indexOf(id)]) continue;
            seen[indexOf(id)] = true;
            if (!up || !down || graph.inputs(id).size() + graph.users(id).size() <= kHubEdges)
                next.push_back(id);
        }
    };
    for (; reach > 0 && !front.empty(); --reach) {
        for (const NodeId id : front) {
            if (up) visit(graph.inputs(id));
            if (down) visit(graph.users(id));
        }
        front = std::exchange(next, {});
    }
    return seen;
}

}  // namespace

std::string Folding::toJson() const {
    return jsonLine({{"start", kStarts.at(indexOf(start))}, {"open", open}});
}

Folding Folding::fromJson(const std::string& text) {
    const auto json = nlohmann::json::parse(text, nullptr, false);
    Folding folding;
    if (!json.is_object() || !json.contains("start") || !json.contains("open")) return folding;
    for (std::size_t i = 0; i < kStarts.size(); ++i)
        if (json["start"] == kStarts.at(i)) folding.start = static_cast<Start>(i);
    for (const auto& entry : json["open"].items())
        if (entry.value().is_boolean()) folding.open[entry.key()] = entry.value().get<bool>();
    return folding;
}

std::vector<bool> Filter::passing(const Graph& graph) const {
    if (kind == Kind::None) return {};
    if (kind == Kind::Neighbours) return reachable(graph, node, true, true, reach);
    if (kind != Kind::Paths)
        return reachable(graph, node, kind == Kind::Ancestors, kind == Kind::Descendants);
    std::vector<bool> between = reachable(graph, node, false, true);
    const bool downward = between[indexOf(other)];
    if (!downward) between = reachable(graph, node, true, false);
    const std::vector<bool> fromOther = reachable(graph, other, downward, !downward);
    for (std::size_t i = 0; i < between.size(); ++i) between[i] = between[i] && fromOther[i];
    between[indexOf(node)] = between[indexOf(other)] = true;
    return between;
}

std::string Filter::text(const Graph& graph) const {
    const auto name = [&](NodeId id) { return abbreviated(graph[id].name, 32); };
    switch (kind) {
        case Kind::Neighbours:
            return fmt::format("Within {} of {}", counted(static_cast<std::size_t>(reach), "edge"),
                               name(node));
        case Kind::Ancestors: return "Ancestors of " + name(node);
        case Kind::Descendants: return "Descendants of " + name(node);
        case Kind::Paths: return fmt::format("Paths between {} and {}", name(node), name(other));
        case Kind::None: break;
    }
    return {};
}

}  // namespace fxlens
