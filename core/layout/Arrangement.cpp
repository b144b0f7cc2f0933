#include "core/layout/Arrangement.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace fxlens {
namespace {

using Box = Drawing::Box;
using Kind = Box::Kind;

constexpr int kFramePadding = 12, kMargin = 32, kShapeIndent = 6;
constexpr auto kHeader = static_cast<int>(kFrameHeaderHeight);
// What sets a port's identity apart from that of its source.
constexpr std::uint64_t kEntryMark = std::uint64_t{1} << 40, kExitMark = std::uint64_t{1} << 41;

int pixels(double length) { return static_cast<int>(std::ceil(length)); }

/// The level of one frame. Its items are its children and then its ports.
struct Plan {
    struct Link {
        std::uint32_t from, to, source;
        auto operator<=>(const Link&) const = default;
    };

    std::size_t children = 0;
    std::map<std::uint32_t, std::uint32_t> entries, exits;  ///< The item, by the wire's source.
    std::vector<Link> links;
    std::map<Link, std::uint32_t> portLinks;
    std::shared_ptr<const LevelLayout> layout;
    int left = 0, right = 0, top = 0, height = 0;  ///< Of the frame; `top` is that of its content.
    Point origin;

    std::uint32_t port(std::map<std::uint32_t, std::uint32_t>& ports, std::uint32_t source) const {
        return ports.try_emplace(source, children + entries.size() + exits.size()).first->second;
    }

    std::uint32_t add(const Link& link, bool mayBeShared) {
        const auto index = static_cast<std::uint32_t>(links.size());
        if (mayBeShared)
            if (const auto [known, isNew] = portLinks.try_emplace(link, index); !isNew)
                return known->second;
        links.push_back(link);
        return index;
    }
};

class Arranger {
public:
    Arranger(Diagram& diagram, const Wiring& wiring, const Ruler& ruler, LevelPlacer& placer)
        : diagram_(diagram),
          drawing_(diagram.drawing),
          boxes_(drawing_.boxes),
          wiring_(wiring),
          ruler_(ruler),
          placer_(placer),
          plans_(wiring.children.size()),
          itemOf_(boxes_.size()),
          stubs_(boxes_.size()) {}

    void run(const Progress& progress) {
        for (std::size_t level = 0; level < plans_.size(); ++level)
            for (const std::uint32_t box : wiring_.children[level])
                itemOf_[box] = static_cast<std::uint32_t>(plans_[level].children++);
        for (const Box& box : boxes_)
            if (box.isStub()) makeRoomFor(box);
        for (const Drawing::Wire& wire : drawing_.wires) route(wire);
        for (std::size_t done = 0; done < drawing_.groups.size(); ++done) {
            progress.report(done, plans_.size());
            const std::uint32_t box = drawing_.groups[drawing_.groups.size() - 1 - done].box;
            if (boxes_[box].kind == Kind::Frame) placeFrame(box, progress.stop);
        }
        Plan& root = plans_.back();
        place(plans_.size() - 1, ~std::uint64_t{indexOf(drawing_.subgraph)}, progress.stop);
        root.origin = {static_cast<double>(kMargin - root.layout->left), kMargin};
        drawing_.bounds = {0, 0, root.layout->right - root.layout->left + 2.0 * kMargin,
                           root.layout->height + 2.0 * kMargin};
        for (std::uint32_t box = 0; box < boxes_.size(); ++box) moveIntoPlace(box);
        joinWires();
    }

private:
    struct Piece {
        std::uint32_t level, link;
    };
    struct StubRoom {
        int left = 0, right = 0, height = 0;
    };

    std::uint32_t levelAround(std::uint32_t box) const {
        return static_cast<std::uint32_t>(Wiring::levelOf(drawing_, boxes_[box].parent));
    }

    void makeRoomFor(const Box& stub) {
        StubRoom& room = stubs_[stub.parent];
        int& side = stub.kind == Kind::InStub ? room.left : room.right;
        const double width = Ruler::boxWidth(ruler_.nameWidth(stub.title, kDetailCharWidth) - 6);
        side = std::max(side, pixels(width + kStubGap));
        room.height = std::max(room.height, pixels(stub.rect.bottom()));
    }

    /// Out of the frames around its source, across one level, and into those around its user.
    void route(const Drawing::Wire& wire) {
        ups_ = {wire.from};
        downs_ = {wire.to};
        // A parent comes before its children, so the later of two different parents is not shared.
        while (boxes_[ups_.back()].parent != boxes_[downs_.back()].parent) {
            const std::uint32_t up = boxes_[ups_.back()].parent,
                                down = boxes_[downs_.back()].parent;
            if (down == kNoBox || (up != kNoBox && up > down))
                ups_.push_back(up);
            else
                downs_.push_back(down);
        }
        const bool nested = ups_.size() + downs_.size() > 2;
        const auto link = [&](std::uint32_t level, std::uint32_t from, std::uint32_t to) {
            pieces_.push_back({level, plans_[level].add({from, to, wire.from}, nested)});
        };
        for (std::size_t i = 0; i + 1 < ups_.size(); ++i) {
            Plan& plan = plans_[levelAround(ups_[i])];
            link(levelAround(ups_[i]), itemOf_[ups_[i]], plan.port(plan.exits, wire.from));
        }
        link(levelAround(ups_.back()), itemOf_[ups_.back()], itemOf_[downs_.back()]);
        for (std::size_t i = downs_.size() - 1; i-- > 0;) {
            Plan& plan = plans_[levelAround(downs_[i])];
            link(levelAround(downs_[i]), plan.port(plan.entries, wire.from), itemOf_[downs_[i]]);
        }
        wireEnds_.push_back(pieces_.size());
    }

    Level::Item itemFor(std::uint32_t index, int row) const {
        const Box& box = boxes_[index];
        if (box.kind == Kind::Frame) {
            const Plan& plan = plans_[box.group];
            return {row, -plan.left, plan.right, plan.height, plan.height, -1};
        }
        const StubRoom& stubs = stubs_[index];
        const int half = pixels(box.rect.width / 2), height = pixels(box.rect.height);
        const int label = kShapeIndent + pixels(Ruler::width(box.shape, kDetailCharWidth));
        return {row,
                half + stubs.left,
                std::max(half + stubs.right, label),
                std::max(height, stubs.height) + (box.shape.empty() ? 0 : pixels(kShapeHeight)),
                height,
                half - 14};
    }

    void place(std::size_t index, std::uint64_t identity, const std::stop_token& stop) {
        Plan& plan = plans_[index];
        const std::vector<std::uint32_t>& children = wiring_.children[index];
        Level level;
        LevelPlacer::Identities identities{identity};
        const int firstRow = plan.entries.empty() ? 0 : 1;
        int lastRow = 0;
        for (const std::uint32_t box : children) {
            level.items.push_back(itemFor(box, firstRow + wiring_.rows[box]));
            identities.items.push_back(diagram_.identities[box]);
            lastRow = std::max(lastRow, level.items.back().row);
        }
        level.items.resize(children.size() + plan.entries.size() + plan.exits.size());
        identities.items.resize(level.items.size());
        for (const auto& [source, item] : plan.entries)
            identities.items[item] = diagram_.identities[source] ^ kEntryMark;
        for (const auto& [source, item] : plan.exits) {
            identities.items[item] = diagram_.identities[source] ^ kExitMark;
            level.items[item].row = lastRow + 1;
        }
        for (const Plan::Link& link : plan.links) {
            const auto portOn = [&](std::uint32_t item, auto ports) {
                if (!level.items[item].isFrame()) return 0;
                const Plan& inner = plans_[boxes_[children[item]].group];
                return inner.layout->x[(inner.*ports).at(link.source)];
            };
            level.links.push_back({link.from, link.to, portOn(link.from, &Plan::exits),
                                   portOn(link.to, &Plan::entries)});
            identities.links.push_back(diagram_.identities[link.source]);
        }
        plan.layout = placer_.place(level, std::move(identities), stop);
    }

    void placeFrame(std::uint32_t index, const std::stop_token& stop) {
        Box& box = boxes_[index];
        place(box.group, diagram_.identities[index], stop);
        Plan& plan = plans_[box.group];
        const LevelLayout& layout = *plan.layout;
        const int title = pixels(box.rect.width);
        plan.left = layout.left - kFramePadding;
        std::set<int> obstacles;  // in the header
        for (const auto& [source, item] : plan.entries) {
            plan.left = std::min(plan.left, layout.x[item] - title);
            obstacles.insert(layout.x[item]);
        }
        plan.right = std::max(layout.right + kFramePadding, plan.left + title);
        plan.top = kHeader + (plan.entries.empty() ? kFramePadding : 0);
        plan.height = plan.top + layout.height + (plan.exits.empty() ? kFramePadding : 0);
        obstacles.insert(plan.left + title);
        Drawing::Group& group = drawing_.groups[box.group];
        int end = plan.right;
        for (const int start : std::views::reverse(obstacles)) {
            group.totalsInset = plan.right - end;
            if (Ruler::boxWidth(Ruler::width(group.totals, kDetailCharWidth)) <= end - start)
                return;
            end = start;
        }
        group.totals.clear();
    }

    void moveIntoPlace(std::uint32_t index) {
        Box& box = boxes_[index];
        Rect& rect = box.rect;
        if (box.isStub() || box.kind == Kind::Inlined) {
            const Rect& owner = boxes_[box.parent].rect;
            rect.y += owner.y;
            rect.x = box.kind == Kind::InStub    ? owner.x - kStubGap - rect.width
                     : box.kind == Kind::OutStub ? owner.right() + kStubGap
                                                 : owner.x;
            if (box.kind == Kind::Inlined) rect.width = owner.width;
            return;
        }
        const Plan& around = plans_[levelAround(index)];
        const double axis = around.origin.x + around.layout->x[itemOf_[index]];
        rect.y = around.origin.y + around.layout->y[itemOf_[index]];
        rect.x = axis - rect.width / 2;
        if (box.kind != Kind::Frame) return;
        Plan& plan = plans_[box.group];
        plan.origin = {axis, rect.y + plan.top};
        rect = {axis + plan.left, rect.y, static_cast<double>(plan.right - plan.left),
                static_cast<double>(plan.height)};
    }

    void joinWires() {
        Curve curve;
        for (std::size_t wire = 0, piece = 0; wire < drawing_.wires.size(); ++wire) {
            curve.clear();
            for (; piece < wireEnds_[wire]; ++piece) {
                const Plan& plan = plans_[pieces_[piece].level];
                for (const Point point : plan.layout->curves[pieces_[piece].link])
                    extendDownTo(curve, {plan.origin.x + point.x, plan.origin.y + point.y});
            }
            drawing_.wires[wire].curve = curve;
        }
    }

    Diagram& diagram_;
    Drawing& drawing_;
    std::vector<Box>& boxes_;
    const Wiring& wiring_;
    const Ruler& ruler_;
    LevelPlacer& placer_;
    std::vector<Plan> plans_;
    std::vector<std::uint32_t> itemOf_, ups_, downs_;
    std::vector<StubRoom> stubs_;
    std::vector<Piece> pieces_;
    std::vector<std::size_t> wireEnds_;
};

}  // namespace

void arrange(Diagram& diagram, const Wiring& wiring, const Ruler& ruler, LevelPlacer& placer,
             const Progress& progress) {
    Arranger(diagram, wiring, ruler, placer).run(progress);
}

}  // namespace fxlens
