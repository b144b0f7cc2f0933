#include "core/document/inspect/Coloring.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/Strings.h"
#include "core/document/profile/Baselines.h"
#include "core/ops/meta/Queries.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxLegendRows = 8;
/// Each shade of a scale covers this factor.
constexpr std::int64_t kScaleFactor = 4;

void colorAmounts(Coloring& coloring, const std::vector<std::pair<NodeId, Sym>>& amounts,
                  std::string (*spell)(const Sym&)) {
    std::int64_t most = 0;
    for (const auto& [id, amount] : amounts) most = std::max(most, amount.constant().value_or(0));
    std::array<std::int64_t, kScaleSteps> limits{};
    for (std::size_t i = kScaleSteps; i-- > 0; most /= kScaleFactor) limits[i] = most;
    if (limits.back() > 0)
        for (const std::int64_t limit : limits) coloring.legend.push_back("up to " + spell(limit));
    std::size_t symbolic = 0;
    for (const auto& [id, amount] : amounts) {
        if (const auto constant = amount.constant())
            coloring.marks[id] = {static_cast<std::size_t>(
                                      std::ranges::lower_bound(limits, *constant) - limits.begin()),
                                  spell(amount)};
        else
            ++symbolic;
    }
    if (symbolic > 0)
        coloring.title += fmt::format(" (bind the symbols to count {} more)", symbolic);
    if (amounts.empty()) coloring.title += ": none known";
}

/// The groups with the most nodes come first.
template <class Key, class Label>
void colorGroups(Coloring& coloring, const std::map<Key, std::vector<NodeId>>& byKey,
                 std::size_t least, const Label& labelOf) {
    std::vector<const std::vector<NodeId>*> groups;
    for (const auto& [key, nodes] : byKey)
        if (nodes.size() >= least) groups.push_back(&nodes);
    std::ranges::stable_sort(groups, std::greater(),
                             [](const auto* nodes) { return nodes->size(); });
    for (std::size_t i = 0; i < groups.size(); ++i) {
        const std::string label = labelOf(groups[i]->front());
        if (i < kMaxLegendRows)
            coloring.legend.push_back(label + ": " + counted(groups[i]->size(), "node"));
        for (const NodeId id : *groups[i]) coloring.marks[id] = {i, label};
    }
    if (groups.size() > kMaxLegendRows)
        coloring.title += fmt::format(" (the first {} of {})", kMaxLegendRows, groups.size());
    if (groups.empty()) coloring.title += ": none known";
}

}  // namespace

Coloring coloringOf(const Graph& graph, const Metadata& metadata, SubgraphId subgraph, ColorBy by) {
    static constexpr std::array titles{
        "", "FLOPs", "Bytes of the result", "Dtype", "Shared storage", "", ""};
    Coloring coloring{by, titles.at(indexOf(by))};
    if (by == ColorBy::Family) return coloring;
    std::vector<std::pair<NodeId, Sym>> amounts;
    std::map<std::uint32_t, std::vector<NodeId>> groups;
    for (const NodeId id : graph.nodes(subgraph)) {
        const Value value =
            by == ColorBy::Storage ? metadata.value(id) : shownValue(graph, metadata, id);
        const TensorMeta* tensor = value.tensor();
        if (coloring.isScale()) {
            if (const auto amount = by == ColorBy::Flops ? metadata[id].flops : bytesOf(value))
                amounts.emplace_back(id, *amount);
        } else if (tensor && by == ColorBy::DType) {
            groups[static_cast<std::uint32_t>(tensor->dtype)].push_back(id);
        } else if (tensor && tensor->storage) {
            groups[*tensor->storage].push_back(id);
        }
    }
    if (coloring.isScale())
        colorAmounts(coloring, amounts, by == ColorBy::Flops ? flopsText : bytesText);
    else if (by == ColorBy::DType)
        colorGroups(coloring, groups, 1, [&](NodeId id) {
            return std::string(infoOf(shownValue(graph, metadata, id).tensor()->dtype).name);
        });
    else
        colorGroups(coloring, groups, 2,
                    [&](NodeId id) { return "in " + abbreviated(graph[id].name, 24); });
    return coloring;
}

Coloring savingsOf(const OpenGraph& open) {
    Coloring coloring{ColorBy::Saving, "Time that fusing saves"};
    std::vector<std::pair<NodeId, Sym>> amounts;
    for (const auto& [id, microseconds] : savingsByNode(open))
        amounts.emplace_back(
            id, static_cast<std::int64_t>(std::clamp(1e3 * microseconds, -1e15, 1e15)));
    colorAmounts(coloring, amounts, [](const Sym& nanoseconds) {
        const double microseconds = static_cast<double>(nanoseconds.constant().value_or(0)) / 1e3;
        return fmt::format("{:.{}f} µs", microseconds, std::abs(microseconds) < 1 ? 2 : 1);
    });
    return coloring;
}

}  // namespace fxlens
