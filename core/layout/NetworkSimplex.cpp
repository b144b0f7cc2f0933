#include "core/layout/NetworkSimplex.h"

#include <ranges>
#include <utility>

namespace fxlens {
namespace {

constexpr std::int64_t kUnbounded = std::int64_t{1} << 50;

}  // namespace

void NetworkSimplex::separate(std::size_t first, std::size_t second, int gap) {
    addArcs(second, first, -gap, kUnbounded, 0);
}

void NetworkSimplex::pull(std::size_t first, std::size_t second, int distance, int weight) {
    addArcs(first, second, distance, weight, weight);
}

void NetworkSimplex::addArcs(std::size_t from, std::size_t to, int cost, std::int64_t room,
                             std::int64_t back) {
    arcs_.push_back({to, cost, room});
    arcs_.push_back({from, -cost, back});
}

std::vector<int> NetworkSimplex::solve() && {
    tree_.resize(root() + 1);
    for (std::size_t vertex = 0; vertex < root(); ++vertex) {
        tree_[vertex].up = arcs_.size();
        addArcs(vertex, root(), 0, kUnbounded, 0);
    }
    for (std::size_t arc = 0, quiet = 0; quiet < arcs_.size(); ++quiet) {
        const auto [to, cost, room] = arcs_[arc];
        if (room > 0 && cost + potentialOf(arcs_[arc ^ 1].to) < potentialOf(to)) {
            pivot(arc);
            quiet = 0;
        }
        if (++arc == arcs_.size()) arc = 0;
    }
    std::vector<int> places(count_);
    for (std::size_t vertex = 0; vertex < count_; ++vertex)
        places[vertex] = static_cast<int>(potentialOf(vertex) - potentialOf(origin()));
    return places;
}

std::int64_t NetworkSimplex::potentialOf(std::size_t vertex) {
    path_.clear();
    for (std::size_t at = vertex; at != root() && tree_[at].validIn != round_; at = parent(at))
        path_.push_back(at);
    for (const std::size_t at : std::views::reverse(path_)) {
        tree_[at].potential = tree_[parent(at)].potential - arcs_[tree_[at].up].cost;
        tree_[at].validIn = round_;
    }
    return tree_[vertex].potential;
}

void NetworkSimplex::pivot(std::size_t entering) {
    const std::size_t tail = arcs_[entering ^ 1].to, head = arcs_[entering].to;
    ++round_;
    for (std::size_t at = tail; at != root(); at = parent(at)) tree_[at].seenIn = round_;
    std::size_t apex = head;
    while (apex != root() && tree_[apex].seenIn != round_) apex = parent(apex);

    // The last full arc on the way round from the apex leaves, which rules out endless pivoting.
    std::int64_t flow = arcs_[entering].room;
    std::size_t leaving = root();
    bool belowTail = false;
    for (std::size_t at = tail; at != apex; at = parent(at)) {
        if (arcs_[tree_[at].up ^ 1].room >= flow) continue;
        flow = arcs_[tree_[at].up ^ 1].room;
        leaving = at;
        belowTail = true;
    }
    for (std::size_t at = head; at != apex; at = parent(at)) {
        if (arcs_[tree_[at].up].room > flow) continue;
        flow = arcs_[tree_[at].up].room;
        leaving = at;
        belowTail = false;
    }
    const auto send = [&](std::size_t arc) {
        arcs_[arc].room -= flow;
        arcs_[arc ^ 1].room += flow;
    };
    if (flow > 0) {
        send(entering);
        for (std::size_t at = tail; at != apex; at = parent(at)) send(tree_[at].up ^ 1);
        for (std::size_t at = head; at != apex; at = parent(at)) send(tree_[at].up);
    }
    if (leaving == root()) return;
    std::size_t up = belowTail ? entering : entering ^ 1;
    for (std::size_t at = belowTail ? tail : head;;) {
        const std::size_t next = parent(at);
        up = std::exchange(tree_[at].up, up) ^ 1;
        if (at == leaving) return;
        at = next;
    }
}

}  // namespace fxlens
