#include "core/layout/Wiring.h"

#include <algorithm>
#include <set>
#include <span>

#include "core/base/Strings.h"
#include "core/layout/BoxText.h"
#include "core/layout/NetworkSimplex.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;
using Edge = Diagram::Edge;
using Kind = Box::Kind;

constexpr int kMaxWireRows = 72, kMaxLanes = 7;
/// Rows that a wire may pass if it is one of very many from its value, or into the output.
constexpr int kShortWireRows = 3;
constexpr std::size_t kManyEnds = 12;
/// Between two boxes of which one is a frame.
constexpr std::size_t kMaxSources = 6, kMaxBundles = 32;
constexpr std::size_t kMaxPorts = 8;
constexpr std::size_t kMaxStubsOnBox = 2, kMaxCachedRows = 4096;
constexpr std::size_t kMaxRowOfLoners = 5;
constexpr double kStubHeight = 16;
constexpr int kRowPull = 1000;

/// The edges from one box to another.
struct Bundle {
    std::span<const Edge> edges;
    /// The two boxes, or the frames around them, that lie in one frame.
    std::uint32_t upper = 0, lower = 0;
    bool oneOfMany = false, cut = false;

    std::uint32_t from() const { return edges[0].from; }
    std::uint32_t to() const { return edges[0].to; }
};

class Wirer {
public:
    Wirer(Diagram& diagram, const Graph& graph, RowCache& cache)
        : diagram_(diagram),
          drawing_(diagram.drawing),
          boxes_(drawing_.boxes),
          graph_(graph),
          cache_(cache),
          depths_(boxes_.size()),
          places_(boxes_.size()) {
        wiring_.children.resize(drawing_.groups.size() + 1);
        wiring_.rows.resize(boxes_.size());
        for (std::uint32_t box = 0; box < boxes_.size(); ++box) {
            const std::uint32_t parent = boxes_[box].parent;
            if (boxes_[box].kind == Kind::Inlined) continue;
            depths_[box] = parent == kNoBox ? 0 : depths_[parent] + 1;
            auto& siblings = wiring_.children[Wiring::levelOf(drawing_, parent)];
            places_[box] = static_cast<std::uint32_t>(siblings.size());
            siblings.push_back(box);
        }
    }

    Wiring run() && {
        std::vector<Bundle> bundles = bundleEdges();
        std::vector<std::vector<Bundle*>> byLevel(wiring_.children.size());
        for (Bundle& bundle : bundles)
            if (!bundle.cut)
                byLevel[Wiring::levelOf(drawing_, boxes_[bundle.upper].parent)].push_back(&bundle);
        for (std::size_t level = 0; level < byLevel.size(); ++level) {
            std::ranges::stable_sort(byLevel[level], {}, [](const Bundle* bundle) {
                return std::pair(bundle->upper, bundle->lower);
            });
            assignRows(wiring_.children[level], byLevel[level]);
            cutCrowded(byLevel[level]);
            cutLong(byLevel[level], wiring_.children[level].size());
        }
        std::map<std::uint32_t, std::vector<const Edge*>> incoming, outgoing;
        for (const Bundle& bundle : bundles) {
            noteCarried(bundle);
            if (!bundle.cut) {
                drawing_.wires.push_back({bundle.from(), bundle.to(),
                                          std::ranges::all_of(bundle.edges, &Edge::removed),
                                          std::ranges::all_of(bundle.edges, &Edge::added)});
                continue;
            }
            for (const Edge& edge : bundle.edges) {
                if (edge.to != kNoBox) incoming[edge.to].push_back(&edge);
                if (edge.from != kNoBox) outgoing[edge.from].push_back(&edge);
            }
        }
        for (const auto& [box, edges] : incoming) addStubs(box, edges, Kind::InStub);
        for (const auto& [box, edges] : outgoing) addStubs(box, edges, Kind::OutStub);
        return std::move(wiring_);
    }

private:
    std::vector<Bundle> bundleEdges() {
        std::vector<Edge>& edges = diagram_.edges;
        std::ranges::sort(edges, {}, [](const Edge& edge) {
            return std::tuple(edge.from, edge.to, edge.source, edge.user);
        });
        std::vector<Bundle> bundles;
        std::vector<std::uint32_t> boxesFedBy(graph_.idLimit()), bundlesInto(boxes_.size());
        for (std::size_t first = 0, end = 0; first < edges.size(); first = end) {
            const Edge& edge = edges[first];
            for (; end < edges.size() && edges[end].from == edge.from && edges[end].to == edge.to;
                 ++end)
                if (end == first || edges[end].source != edges[end - 1].source)
                    ++boxesFedBy[indexOf(edges[end].source)];
            bundles.push_back({std::span(edges).subspan(first, end - first), edge.from, edge.to});
            if (edge.to != kNoBox) ++bundlesInto[edge.to];
        }
        for (Bundle& bundle : bundles) {
            auto& [own, upper, lower, oneOfMany, cut] = bundle;
            cut = upper == kNoBox || lower == kNoBox;
            if (cut) continue;
            oneOfMany =
                bundlesInto[lower] > kManyEnds || std::ranges::all_of(own, [&](const Edge& edge) {
                    return boxesFedBy[indexOf(edge.source)] > kManyEnds;
                });
            const std::uint32_t fromPhase = diagram_.phases[upper],
                                toPhase = diagram_.phases[lower];
            while (boxes_[upper].parent != boxes_[lower].parent) {
                std::uint32_t& deeper = depths_[upper] > depths_[lower] ? upper : lower;
                deeper = boxes_[deeper].parent;
            }
            // An input has no inputs, so it can come first wherever it stands.
            const bool climbs = upper > lower && boxes_[upper].kind != Kind::Input;
            cut = climbs || (fromPhase != toPhase && fromPhase != kNoBox && toPhase != kNoBox);
        }
        return bundles;
    }

    void assignRows(const std::vector<std::uint32_t>& children,
                    const std::vector<Bundle*>& bundles) {
        std::vector<std::array<std::uint32_t, 3>> links;  // upper, lower, and whether it pulls
        for (const Bundle* bundle : bundles) {
            const std::array<std::uint32_t, 3> link{
                places_[bundle->upper], places_[bundle->lower],
                boxes_[bundle->lower].kind != Kind::Output || boxes_[bundle->upper].isGroup() ? 1U
                                                                                              : 0U};
            if (links.empty() || links.back() != link) links.push_back(link);
        }
        std::string key = std::to_string(children.size()) + ' ';
        key.append(reinterpret_cast<const char*>(links.data()), links.size() * sizeof(links[0]));
        if (cache_.size() == kMaxCachedRows) cache_.clear();
        std::vector<int>& rows = cache_[std::move(key)];
        if (rows.empty()) rows = rowsOf(children.size(), links);
        for (std::size_t i = 0; i < children.size(); ++i) wiring_.rows[children[i]] = rows[i];
    }

    /// Links are as short as can be, and then everything is as high as can be.
    static std::vector<int> rowsOf(std::size_t count,
                                   const std::vector<std::array<std::uint32_t, 3>>& links) {
        NetworkSimplex spacing(count);
        std::vector<bool> linked(count);
        for (const auto& [upper, lower, pulls] : links) {
            spacing.separate(upper, lower, 1);
            spacing.pull(upper, lower, 1, pulls == 1 ? kRowPull : 2);
            linked[upper] = linked[lower] = true;
        }
        for (std::size_t i = 0, loners = 0; i < count; ++i) {
            const auto row = static_cast<int>(linked[i] ? 0 : loners++ / kMaxRowOfLoners);
            spacing.separate(spacing.origin(), i, row);
            spacing.pull(spacing.origin(), i, row, 1);
        }
        return std::move(spacing).solve();
    }

    void cutCrowded(const std::vector<Bundle*>& bundles) {
        for (auto first = bundles.begin(), end = first; first != bundles.end(); first = end) {
            std::set<std::uint32_t> sources;
            std::size_t count = 0;
            for (; end != bundles.end() && (*end)->upper == (*first)->upper &&
                   (*end)->lower == (*first)->lower;
                 ++end) {
                Bundle& bundle = **end;
                const bool direct = bundle.upper == bundle.from() && bundle.lower == bundle.to();
                bundle.cut = bundle.oneOfMany && (!direct || spanOf(bundle) > kShortWireRows);
                if (bundle.cut) continue;
                sources.insert(bundle.from());
                ++count;
            }
            if (sources.size() > kMaxSources || count > kMaxBundles)
                std::for_each(first, end, [](Bundle* bundle) { bundle->cut = true; });
        }
    }

    int spanOf(const Bundle& bundle) const {
        return wiring_.rows[bundle.lower] - wiring_.rows[bundle.upper];
    }

    /// The shortest wires get the lanes and the ports that there are.
    void cutLong(std::vector<Bundle*> bundles, std::size_t rowCount) {
        std::ranges::stable_sort(bundles, {}, [this](const Bundle* each) { return spanOf(*each); });
        std::vector<int> lanes(rowCount + 1);
        std::unordered_map<std::uint32_t, int> laneEnds;
        std::unordered_map<std::uint32_t, std::set<std::uint32_t>> exits, entries;
        for (Bundle* bundle : bundles) {
            const std::uint32_t source = bundle->from();
            const bool leaves = bundle->upper != source, enters = bundle->lower != bundle->to();
            if (bundle->cut || (!leaves && !enters && spanOf(*bundle) == 1)) continue;
            const auto isFull = [&](const std::set<std::uint32_t>& ports) {
                return ports.size() >= kMaxPorts && !ports.contains(source);
            };
            int& laneEnd =
                laneEnds.try_emplace(source, wiring_.rows[bundle->upper] + 1).first->second;
            const int end = wiring_.rows[bundle->lower];
            const std::span passed(lanes.begin() + std::min(laneEnd, end), lanes.begin() + end);
            bundle->cut = spanOf(*bundle) > kMaxWireRows ||
                          std::ranges::count(passed, kMaxLanes) > 0 ||
                          (leaves && isFull(exits[bundle->upper])) ||
                          (enters && isFull(entries[bundle->lower]));
            if (bundle->cut) continue;
            for (int& count : passed) ++count;
            laneEnd = std::max(laneEnd, end);
            if (leaves) exits[bundle->upper].insert(source);
            if (enters) entries[bundle->lower].insert(source);
        }
    }

    void noteCarried(const Bundle& bundle) {
        if (bundle.cut || boxes_[bundle.from()].kind != Kind::Folded) return;
        for (const Edge& edge : bundle.edges) wiring_.carried[edge.from].insert(edge.source);
    }

    void addStubs(std::uint32_t owner, const std::vector<const Edge*>& edges, Kind kind) {
        const bool incoming = kind == Kind::InStub;
        std::map<NodeId, const Edge*> ends;
        for (const Edge* edge : edges) {
            const Edge*& known = ends[incoming ? edge->source : edge->user];
            if (!known || known->removed) known = edge;
        }
        if (ends.size() > kMaxStubsOnBox && !std::ranges::all_of(edges, &Edge::removed))
            std::erase_if(ends, [](const auto& end) { return end.second->removed; });
        const bool apart = ends.size() <= kMaxStubsOnBox;
        double top = ends.size() == kMaxStubsOnBox ? 0 : (kTitleHeight - kStubHeight) / 2;
        for (const auto& [end, edge] : ends) {
            if (!apart && end != ends.begin()->first) {
                boxes_.back().farEnds.push_back(end);
                continue;
            }
            Box stub{.kind = kind,
                     .removed = edge->removed,
                     .added = apart && edge->added,
                     .node = boxes_[owner].node,
                     .parent = owner,
                     .name = boxes_[owner].name,
                     .farEnds = {end}};
            stub.title = apart ? shortName(graph_[end].name)
                               : counted(ends.size(), incoming ? "input" : "user");
            stub.rect = {0, top, Ruler::boxWidth(Ruler::width(stub.title, kDetailCharWidth) - 6),
                         kStubHeight};
            top += kStubHeight + 2;
            boxes_.push_back(std::move(stub));
        }
    }

    Diagram& diagram_;
    Drawing& drawing_;
    std::vector<Box>& boxes_;
    const Graph& graph_;
    RowCache& cache_;
    std::vector<std::uint32_t> depths_, places_;
    Wiring wiring_;
};

}  // namespace

Wiring wire(Diagram& diagram, const Graph& graph, RowCache& cache) {
    return Wirer(diagram, graph, cache).run();
}

}  // namespace fxlens
