#include "core/verify/Followers.h"

#include <algorithm>

#include "core/verify/Writes.h"

namespace fxlens::eval {
namespace {

constexpr std::size_t kMostBetween = 2000;

/// The nodes on paths from one of `ends` to another, with the ends.
std::set<NodeId> between(const Graph& graph, const std::set<NodeId>& ends) {
    const NodeId last =
        *std::ranges::max_element(ends, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    std::set<NodeId> following = ends, found = ends;
    std::vector<NodeId> waiting(ends.begin(), ends.end());
    for (std::size_t i = 0; i < waiting.size() && i < kMostBetween; ++i)
        for (const NodeId user : graph.users(waiting[i]))
            if (graph.precedes(user, last) && following.insert(user).second)
                waiting.push_back(user);
    waiting.assign(ends.begin(), ends.end());
    for (std::size_t i = 0; i < waiting.size(); ++i)
        for (const NodeId input : graph.inputs(waiting[i]))
            if (following.contains(input) && found.insert(input).second) waiting.push_back(input);
    return found;
}

}  // namespace

std::vector<const Site*> withFollowers(const Sides& sides, const std::vector<Site>& all,
                                       std::vector<const Site*> some, std::size_t distance) {
    std::vector<NodeId> waiting;
    for (const Site* site : some)
        for (const Observation& observation : site->observations)
            waiting.push_back(endOf(observation));
    std::set<NodeId> following(waiting.begin(), waiting.end());
    const std::size_t limit = distance == 0 ? 0 : waiting.size() + distance;
    for (std::size_t i = 0; i < waiting.size() && i < limit; ++i)
        for (const NodeId user : sides.after.graph().users(waiting[i]))
            if (following.insert(user).second) waiting.push_back(user);
    const auto follows = [&](const Observation& observation) {
        return distance > 0 && following.contains(observation.after.node());
    };
    for (const Site& site : all)
        if (std::ranges::count(some, &site) == 0 && std::ranges::any_of(site.observations, follows))
            some.push_back(&site);
    return some;
}

std::optional<Site> siteAfter(const Sides& sides, const std::vector<const Site*>& failed) {
    const Graph& graph = sides.after.graph();
    Site site;
    std::set<NodeId> ends;
    for (const Site* each : failed) {
        site.opened.insert(each->opened.begin(), each->opened.end());
        site.writers.insert(each->writers.begin(), each->writers.end());
        for (const Observation& observation : each->observations) {
            const NodeId end = endOf(observation);
            if (graph[end].call.op == Op::Output)
                site.observations.push_back(observation);
            else
                ends.insert(end);
        }
    }
    const auto elsewhere = [&](NodeId id) {
        return graph.subgraphOf(id) != graph.subgraphOf(*ends.begin());
    };
    if (ends.empty() || std::ranges::any_of(ends, elsewhere)) return std::nullopt;
    // What leads to a result that differs lies between as well.
    std::set<NodeId> reached = ends;
    for (const Observation& returned : site.observations) {
        if (elsewhere(returned.user)) return std::nullopt;
        if (graph.contains(returned.after.node())) reached.insert(returned.after.node());
    }
    const std::set<NodeId> inside = between(graph, reached);
    for (const NodeId id : inside) {
        if (!sides.isCommon(id)) continue;
        site.opened.insert(id);
        const auto isInside = [&](NodeId user) {
            const auto returnedInstead = [&](const Observation& each) {
                return each.user == user && each.after.node() == id && each.before != each.after;
            };
            return inside.contains(user) ||
                   (std::ranges::any_of(site.observations, returnedInstead) &&
                    (!sides.isCommon(user) ||
                     std::ranges::count(sides.before.graph().inputs(user), id) == 0));
        };
        if (graph.users(id).empty() || !std::ranges::all_of(graph.users(id), isInside))
            observe(sides, id, site);
    }
    addAliases(sides, site);
    return site;
}

}  // namespace fxlens::eval
