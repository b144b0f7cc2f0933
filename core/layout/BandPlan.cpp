#include "core/layout/BandPlan.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/layout/Diagram.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;
using Wire = Drawing::Wire;
using Place = BandPlan::Place;
using Role = Band::Item::Role;

constexpr std::size_t kMinBandBoxes = 60;
constexpr std::size_t kMaxBandBoxes = 140;
constexpr int kMaxWireRows = 28;
/// Over all wires of a band: one for each wire, and one for each row that it passes.
constexpr int kRowBudget = 500;
constexpr std::size_t kMaxStubsOnBox = 4;

/// The band of each box.
std::vector<std::size_t> assignBands(const Drawing& diagram) {
    const std::size_t count = diagram.boxes.size();
    std::vector<int> crossing(count + 1);
    for (const Wire& wire : diagram.wires) {
        if (wire.to <= wire.from || wire.to - wire.from > kMaxBandBoxes) continue;
        ++crossing[wire.from + 1];
        --crossing[wire.to + 1];
    }
    std::partial_sum(crossing.begin(), crossing.end(), crossing.begin());

    std::vector<std::size_t> bands;
    for (std::size_t band = 0; bands.size() < count; ++band) {
        std::size_t end = count;
        if (const std::size_t start = bands.size(); count - start > kMaxBandBoxes) {
            end = start + kMinBandBoxes;
            for (std::size_t cut = end; cut <= start + kMaxBandBoxes; ++cut)
                if (crossing[cut] < crossing[end]) end = cut;
        }
        bands.resize(end, band);
    }
    return bands;
}

/// The row of each box, counting on through the bands.
std::vector<int> estimateRows(const Drawing& diagram, const std::vector<std::size_t>& bandOf) {
    std::vector<Band> bands(bandOf.back() + 1);
    std::vector<std::size_t> item;
    for (const std::size_t band : bandOf) {
        item.push_back(bands[band].items.size());
        bands[band].items.emplace_back();
    }
    for (const Wire& wire : diagram.wires)
        if (wire.from < wire.to && bandOf[wire.from] == bandOf[wire.to])
            bands[bandOf[wire.to]].links.push_back({item[wire.from], item[wire.to]});
    std::vector<int> rows;
    int top = 0;
    for (const Band& band : bands) {
        const std::vector<int> ranks = ranksOf(band);
        for (const int rank : ranks) rows.push_back(top + rank);
        top += std::ranges::max(ranks);
    }
    return rows;
}

/// Keeps the shortest wires that the budget allows, and returns the others.
std::vector<Wire> takeLongWires(Drawing& diagram, const std::vector<std::size_t>& bandOf) {
    const std::vector<int> rows = estimateRows(diagram, bandOf);
    const auto length = [&](std::size_t index) {
        return rows[diagram.wires[index].to] - rows[diagram.wires[index].from];
    };
    std::vector<std::size_t> byLength(diagram.wires.size());
    std::iota(byLength.begin(), byLength.end(), 0);
    std::ranges::stable_sort(byLength, {}, length);

    std::vector<int> spent(bandOf.back() + 1);
    std::vector<bool> keep(diagram.wires.size());
    for (const std::size_t index : byLength) {
        const Wire& wire = diagram.wires[index];
        const std::size_t upper = bandOf[wire.from], lower = bandOf[wire.to];
        keep[index] = wire.from < wire.to && lower - upper <= 1 && length(index) <= kMaxWireRows &&
                      std::max(spent[upper], spent[lower]) + length(index) <= kRowBudget;
        if (!keep[index]) continue;
        spent[upper] += length(index);
        if (lower != upper) spent[lower] += length(index);
    }
    std::vector<Wire> kept, cut;
    for (std::size_t index = 0; index < keep.size(); ++index)
        (keep[index] ? kept : cut).push_back(diagram.wires[index]);
    diagram.wires = std::move(kept);
    return cut;
}

void addStubs(Drawing& diagram, const std::vector<Wire>& cut, std::vector<std::size_t>& bandOf) {
    std::map<std::size_t, std::vector<const Box*>> inputsOf, usersOf;
    for (const Wire& wire : cut) {
        if (wire.removed) continue;
        inputsOf[wire.to].push_back(&diagram.boxes[wire.from]);
        usersOf[wire.from].push_back(&diagram.boxes[wire.to]);
    }
    std::vector<Box> stubs;
    const auto add = [&](std::size_t owner, const std::vector<const Box*>& ends, bool incoming) {
        const std::size_t stub = bandOf.size();
        stubs.push_back(stubBox(diagram.boxes[owner], ends, incoming));
        diagram.wires.push_back(incoming ? Wire{stub, owner} : Wire{owner, stub});
        bandOf.push_back(bandOf[owner]);
    };
    for (const auto& [owner, inputs] : inputsOf) {
        if (inputs.size() > kMaxStubsOnBox)
            add(owner, inputs, true);
        else
            for (const Box* input : inputs) add(owner, {input}, true);
    }
    for (const auto& [owner, users] : usersOf) add(owner, users, false);
    std::ranges::move(stubs, std::back_inserter(diagram.boxes));
}

}  // namespace

BandPlan planBands(Drawing& diagram) {
    if (diagram.boxes.empty()) return {};
    std::vector<std::size_t> bandOf = assignBands(diagram);
    BandPlan plan{.bands = std::vector<Band>(bandOf.back() + 1)};
    addStubs(diagram, takeLongWires(diagram, bandOf), bandOf);

    const auto addItem = [&](std::size_t band, Band::Item item) {
        plan.bands[band].items.push_back(item);
        return Place{band, plan.bands[band].items.size() - 1};
    };
    const auto addLink = [&](Place from, Place to) {
        plan.bands[from.band].links.push_back({from.index, to.index});
        return Place{from.band, plan.bands[from.band].links.size() - 1};
    };
    for (std::size_t box = 0; box < bandOf.size(); ++box) {
        const Rect& size = diagram.boxes[box].rect;
        plan.boxes.push_back(addItem(bandOf[box], {Role::Box, size.width, size.height}));
    }
    // The wires of one box share their way out of its band and into the next.
    struct Passage {
        Place leaving, entry;
    };
    std::map<std::size_t, Passage> passages;
    for (const Wire& wire : diagram.wires) {
        const Place from = plan.boxes[wire.from], to = plan.boxes[wire.to];
        if (from.band == to.band) {
            plan.wires.push_back({addLink(from, to)});
            continue;
        }
        const auto [passage, isNew] = passages.try_emplace(wire.from);
        if (isNew)
            passage->second = {addLink(from, addItem(from.band, {Role::Exit, 2, 2})),
                               addItem(to.band, {Role::Entry, 2, 2})};
        plan.wires.push_back({passage->second.leaving, addLink(passage->second.entry, to)});
    }
    return plan;
}

}  // namespace fxlens
