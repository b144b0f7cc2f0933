#include "core/document/NavigationHistory.h"

#include <algorithm>

namespace fxlens {
namespace {

constexpr std::size_t kMaxPlaces = 500;

}  // namespace

void NavigationHistory::note() {
    if (document_.isEmpty()) return;
    const auto& graphs = document_.shownFile().graphs;
    const Place here{
        *std::ranges::find_if(
            graphs, [this](const auto& each) { return each.get() == &document_.shown(); }),
        document_.subgraph(), document_.selection()};
    if (!places_.empty()) {
        const Place& last = places_[at_];
        const bool same = last.graph.lock() == here.graph.lock() && last.subgraph == here.subgraph;
        if (same && (here.node == last.node || here.node == NodeId::None)) return;
        places_.resize(same && last.node == NodeId::None ? at_ : at_ + 1);
    }
    if (places_.size() == kMaxPlaces) places_.erase(places_.begin());
    at_ = places_.size();
    places_.push_back(here);
}

void NavigationHistory::go(bool forward) {
    if (!canGo(forward)) return;
    at_ = next(forward);
    const Place place = places_[at_];
    const std::shared_ptr<OpenGraph> open = place.graph.lock();
    const Graph& graph = open->stepper().graph();
    places_[at_].subgraph = graph.contains(place.subgraph) ? place.subgraph : SubgraphId::Root;
    document_.show(open, places_[at_].subgraph);
    if (place.node != NodeId::None && graph.subgraphOf(place.node) == document_.subgraph())
        document_.reveal(place.node);
    else
        document_.select(place.node);
}

std::size_t NavigationHistory::next(bool forward) const {
    const auto after = [forward](std::size_t at) { return forward ? at + 1 : at - 1; };
    for (std::size_t at = after(at_); at < places_.size(); at = after(at))
        if (document_.isOpen(places_[at].graph.lock())) return at;
    return places_.size();
}

}  // namespace fxlens
