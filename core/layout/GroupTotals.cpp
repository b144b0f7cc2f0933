#include "core/layout/GroupTotals.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/base/Strings.h"
#include "core/ir/print/UnitsText.h"
#include "core/layout/ModuleTree.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;

constexpr std::size_t kMaxFlopsBytes = 30, kMainOperators = 2;
constexpr double kChevronWidth = 16, kFoldedFooter = 26;

struct Totals {
    std::size_t nodes = 0;
    std::optional<Sym> flops = 0;  ///< Empty if it is too large to hold.
    /// The products, convolutions and attention: one such node, and their number.
    std::unordered_map<Name, std::pair<NodeId, std::size_t>> heavy;

    void addFlops(const std::optional<Sym>& more) {
        try {
            flops = flops && more ? std::optional(*flops + *more) : std::nullopt;
        } catch (const SymOverflow&) {
            flops.reset();
        }
    }
};

/// "7 mm · 1 attention"
std::string mainOperators(const Graph& graph, const Totals& totals) {
    std::map<std::string, std::size_t> counts;
    for (const auto& [target, example] : totals.heavy) {
        const Call& call = graph[example.first].call;
        const std::string title =
            hasTrait(call, "attention") ? "attention" : operatorTitle(graph, call);
        counts[abbreviated(title, 22)] += example.second;
    }
    std::vector<std::pair<std::string, std::size_t>> sorted(counts.begin(), counts.end());
    std::ranges::stable_sort(sorted, std::greater(), [](const auto& each) { return each.second; });
    sorted.resize(std::min(sorted.size(), kMainOperators));
    return joined(sorted, " · ",
                  [](const auto& each) { return fmt::format("{} {}", each.second, each.first); });
}

}  // namespace

void describeGroups(Drawing& drawing, const Graph& graph, const Metadata& metadata,
                    const std::vector<NodeId>& program, const Ruler& ruler) {
    std::vector<Totals> totals(drawing.groups.size());
    for (const NodeId id : program) {
        std::uint32_t at = drawing.boxOfNode[indexOf(id)];
        if (at == kNoBox || !graph.contains(id)) continue;
        while (at != kNoBox && !drawing.boxes[at].isGroup()) at = drawing.boxes[at].parent;
        if (at == kNoBox) continue;
        const Box& box = drawing.boxes[at];
        Totals& sum = totals[box.group];
        ++sum.nodes;
        if (metadata[id].flops) sum.addFlops(metadata[id].flops);
        if (box.kind != Box::Kind::Folded || isInput(graph[id])) continue;
        const Family family = familyOf(graph[id].call);
        ++drawing.groups[box.group].families.at(indexOf(family));
        if (family == Family::Matmul)
            ++sum.heavy.try_emplace(graph[id].call.target, id, 0).first->second.second;
    }
    for (Drawing::Group& group : std::views::reverse(drawing.groups)) {
        Box& box = drawing.boxes[group.box];
        const Totals& sum = totals[box.group];
        if (box.parent != kNoBox) {
            Totals& outer = totals[drawing.boxes[box.parent].group];
            outer.nodes += sum.nodes;
            outer.addFlops(sum.flops);
        }
        group.totals = counted(sum.nodes, "node");
        if (sum.flops && *sum.flops != Sym(0))
            if (const std::string flops = flopsText(*sum.flops); flops.size() <= kMaxFlopsBytes)
                group.totals.append(" · ").append(flops);
        const std::string_view stem =
            std::string_view(box.title).substr(0, box.title.find_last_not_of("0123456789") + 1);
        const double title = std::max(Ruler::width(stem, kTitleCharWidth) + 3 * kTitleCharWidth,
                                      Ruler::width(box.title, kTitleCharWidth)) +
                             kChevronWidth + (group.repeats > 0 ? kRepeatsWidth : 0);
        if (box.kind == Box::Kind::Frame) {
            box.rect.width = Ruler::boxWidth(title + Ruler::width(box.detail, kDetailCharWidth));
            continue;
        }
        if (box.detail.empty()) box.detail = mainOperators(graph, sum);
        const double width = std::max({title, Ruler::width(box.detail, kDetailCharWidth),
                                       ruler.nameWidth(group.totals, kDetailCharWidth), 140.0});
        const double stack = group.repeats > 0 ? kStackDepth : 0;
        box.rect = {
            0, 0, Ruler::boxWidth(width) + 2 * stack,
            kTitleHeight + (box.detail.empty() ? 0 : kDetailHeight + 2) + kFoldedFooter + stack};
    }
}

}  // namespace fxlens
