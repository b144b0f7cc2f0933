#include "views/inspect/GraphSummary.h"

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "core/ir/print/UnitsText.h"
#include "core/layout/BoxText.h"
#include "core/layout/ModuleTree.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

constexpr std::size_t kOperatorsNamed = 3;

struct Census {
    std::size_t inputs = 0, operations = 0;
    std::optional<Sym> flops = 0;  ///< Empty if it is too large to hold.
    /// For each family, how often each operator is called.
    std::array<std::map<std::string, std::size_t>, kFamilyCount> families;
};

Census censusOf(const Graph& graph, const Metadata& metadata, SubgraphId subgraph) {
    Census census;
    std::unordered_map<Name, std::pair<NodeId, std::size_t>> calls;
    for (NodeId id = graph.first(subgraph); id != NodeId::None; id = graph.next(id)) {
        const Node& node = graph[id];
        if (isInput(node)) ++census.inputs;
        if (isInput(node) || node.call.op == Op::Output) continue;
        ++census.operations;
        ++calls.try_emplace(node.call.target, id, 0).first->second.second;
        try {
            if (census.flops && metadata[id].flops)
                census.flops = *census.flops + *metadata[id].flops;
        } catch (const SymOverflow&) {
            census.flops.reset();
        }
    }
    for (const auto& [target, example] : calls) {
        const Call& call = graph[example.first].call;
        const std::string title = operatorTitle(graph, call);
        census.families.at(indexOf(familyOf(call)))[title.substr(0, title.find(' '))] +=
            example.second;
    }
    return census;
}

QString familyRow(Family family, const std::map<std::string, std::size_t>& counts,
                  const Theme& theme) {
    std::vector<std::pair<std::string, std::size_t>> sorted(counts.begin(), counts.end());
    std::ranges::stable_sort(sorted, std::greater(), [](const auto& each) { return each.second; });
    std::size_t total = 0;
    for (const auto& [title, count] : sorted) total += count;
    sorted.resize(std::min(sorted.size(), kOperatorsNamed));
    const std::string names =
        joined(sorted, ", ", [](const auto& each) { return abbreviated(each.first, 24); }) +
        (counts.size() > sorted.size() ? ", …" : "");
    return QString(
               "<tr><td style='white-space:nowrap'><span style='color:%1'>■</span> %2</td><td "
               "align='right' class='code' style='padding: 2px 8px; white-space:nowrap'>%3</td>"
               "<td class='faint'>%4</td></tr>")
        .arg(theme.colorOf(family).name(), escaped(nameOf(family)), QString::number(total),
             escaped(names));
}

}  // namespace

QString graphSummaryHtml(const Document& document, const Theme& theme) {
    const Census census =
        censusOf(document.graph(), document.shown().metadata(), document.subgraph());
    std::string totals =
        counted(census.operations, "operation") + " on " + counted(census.inputs, "input");
    if (census.flops && *census.flops != Sym(0))
        totals += " · " + abbreviated(flopsText(*census.flops), 120);
    QString html = "<p><b>" + escaped(totals) + "</b></p><table cellspacing='0' cellpadding='2'>";
    for (std::size_t family = 0; family < kFamilyCount; ++family)
        if (!census.families.at(family).empty())
            html += familyRow(static_cast<Family>(family), census.families.at(family), theme);
    return html +
           "</table><p class='faint' style='margin-top:10px'>Click a node, or search with Ctrl+F. "
           "F1 lists the keys.</p>";
}

}  // namespace fxlens
