#include "core/layout/DotWorker.h"

#include <fmt/core.h>
#include <gvc.h>

#include <istream>
#include <memory>
#include <ostream>

#include "core/layout/Band.h"

namespace fxlens {
namespace {

using Role = Band::Item::Role;

std::string inches(double points) { return fmt::format("{:.5f}", points / 72); }

// Before version 3, cgraph takes its strings as `char*`; hence the copies.
Agsym_t* declare(Agraph_t* graph, int kind, std::string name, std::string fallback) {
    return agattr(graph, kind, name.data(), fallback.data());
}

void set(void* object, Agsym_t* attribute, std::string value) {
    agxset(object, attribute, value.data());
}

class DotGraph {
public:
    DotGraph(GVC_t* context, const Band& band)
        : context_(context), graph_(agopen(std::string("band").data(), Agdirected, nullptr)) {
        declare(graph_, AGRAPH, "ranksep", inches(kRankGap));
        declare(graph_, AGRAPH, "nodesep", inches(kItemGap));
        declare(graph_, AGNODE, "shape", "box");
        declare(graph_, AGNODE, "fixedsize", "true");
        declare(graph_, AGNODE, "label", "");
        declare(graph_, AGEDGE, "dir", "none");
        Agsym_t* width = declare(graph_, AGNODE, "width", "1");
        Agsym_t* height = declare(graph_, AGNODE, "height", "1");
        Agsym_t* rank = declare(graph_, AGRAPH, "rank", "");
        Agraph_t* entries = agsubg(graph_, std::string("entries").data(), 1);
        Agraph_t* exits = agsubg(graph_, std::string("exits").data(), 1);
        set(entries, rank, "source");
        set(exits, rank, "sink");
        for (const Band::Item& item : band.items) {
            Agnode_t* node = agnode(graph_, std::to_string(nodes_.size()).data(), 1);
            set(node, width, inches(item.width));
            set(node, height, inches(item.height));
            if (item.role != Role::Box)
                agsubnode(item.role == Role::Entry ? entries : exits, node, 1);
            nodes_.push_back(node);
        }
        for (const auto& [from, to] : band.links)
            edges_.push_back(agedge(graph_, nodes_[from], nodes_[to], nullptr, 1));
    }

    ~DotGraph() {
        gvFreeLayout(context_, graph_);
        agclose(graph_);
    }

    DotGraph(const DotGraph&) = delete;
    DotGraph& operator=(const DotGraph&) = delete;

    BandLayout layOut() {
        if (gvLayout(context_, graph_, "dot") != 0) throw std::runtime_error("dot failed");
        const boxf bounds = GD_bb(graph_);
        const auto flipped = [&](pointf point) { return Point{point.x, bounds.UR.y - point.y}; };
        BandLayout layout{.height = bounds.UR.y - bounds.LL.y};
        for (Agnode_t* node : nodes_) layout.centers.push_back(flipped(ND_coord(node)));
        for (Agedge_t* edge : edges_) {
            Curve& curve = layout.curves.emplace_back();
            if (const splines* route = ED_spl(edge); route && route->size > 0) {
                for (int i = 0; i < static_cast<int>(route->list[0].size); ++i)
                    curve.push_back(flipped(route->list[0].list[i]));
            } else {  // dot now and then gives up on routing one edge
                curve.push_back(flipped(ND_coord(agtail(edge))));
                extendDownTo(curve, flipped(ND_coord(aghead(edge))));
            }
        }
        return layout;
    }

private:
    GVC_t* context_;
    Agraph_t* graph_;
    std::vector<Agnode_t*> nodes_;
    std::vector<Agedge_t*> edges_;
};

}  // namespace

void serveLayouts(std::istream& requests, std::ostream& answers) {
    const std::unique_ptr<GVC_t, decltype(&gvFreeContext)> context(gvContext(), gvFreeContext);
    for (std::string line; std::getline(requests, line);)
        answers << encode(DotGraph(context.get(), decodeBand(line)).layOut()) << '\n' << std::flush;
}

}  // namespace fxlens
