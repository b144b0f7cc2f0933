#include "core/verify/Sites.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ops/Effects.h"
#include "core/ops/eval/Evaluator.h"

#include "core/ir/Targets.h"
#include "core/ops/Operator.h"

namespace fxlens::eval {
namespace {

/// A firing has a few results, which share their work. A pass over a whole graph has many.
constexpr std::size_t kMostInOneSite = 6;
constexpr std::size_t kMostBetween = 2000;

std::vector<Argument> operandsOf(const Call& call) {
    std::vector<Argument> operands = leavesOf(call.args);
    std::ranges::move(leavesOf(call.kwargs), std::back_inserter(operands));
    return operands;
}

bool differOnlyInInputs(Call before, Call after) {
    for (Call* call : {&before, &after}) call->mapNodes([](NodeId) { return NodeId{}; });
    return before == after;
}

/// The node that gives another result if the two values differ.
NodeId endOf(const Observation& observation) {
    return observation.user != NodeId::None ? observation.user : observation.after.node();
}

bool isInput(const Call& call) { return call.op == Op::Placeholder || call.op == Op::GetAttr; }

/// Compares a node with itself. Of a list, only the items that are taken count.
void observe(const Sides& sides, NodeId id, Site& site) {
    site.opened.insert(id);
    const Graph& graph = sides.after.graph();
    const auto takesItem = [&](NodeId user) { return graph[user].call.calls(target::kGetItem); };
    if (!sides.after.value(id).list() || !std::ranges::all_of(graph.users(id), takesItem)) {
        site.observations.push_back({id, id});
        return;
    }
    for (const NodeId user : graph.users(id))
        if (sides.isCommon(user)) observe(sides, user, site);
}

/// Of two nodes that both stay, the later is evaluated, so that it is not taken to be arbitrary.
void open(const Sides& sides, const Observation& observation, Site& site) {
    const NodeId before = observation.before.node(), after = observation.after.node();
    if (before == after) return;
    if (sides.isCommon(before) &&
        (after == NodeId::None || !sides.after.closelyFollows(after, before)))
        site.opened.insert(before);
    if (sides.isCommon(after) &&
        (before == NodeId::None || !sides.before.closelyFollows(before, after)))
        site.opened.insert(after);
}

/// Adds to a site all that reads or writes a storage that the site uses and that something writes.
class Effects {
public:
    Effects(const Sides& sides, Site& site) : sides_(sides), site_(site) {}

    /// Returns the nodes that it has looked at.
    std::set<NodeId> add() && {
        if (!sides_.before.hasWriters() && !sides_.after.hasWriters()) return {};
        for (const Observation& observation : site_.observations) reach(observation);
        for (const NodeId id : site_.writers) reach(id);
        while (!waiting_.empty()) {
            const NodeId id = waiting_.back();
            waiting_.pop_back();
            for (const Replica* side : sides_.both()) {
                if (!side->has(id)) continue;
                if (side->isWritten(id)) addAlias(*side, id);
                if (site_.opened.contains(id) || !sides_.isCommon(id))
                    for (const NodeId input : side->graph().inputs(id)) reach(input);
            }
        }
        return std::move(seen_);
    }

private:
    void reach(NodeId id) {
        if (id != NodeId::None && seen_.insert(id).second) waiting_.push_back(id);
    }

    void reach(const Observation& observation) {
        reach(observation.before.node());
        reach(observation.after.node());
    }

    void evaluate(NodeId id) {
        if (site_.opened.insert(id).second) seen_.erase(id);
        reach(id);
    }

    void addAlias(const Replica& side, NodeId id) {
        const Graph& graph = side.graph();
        // The caller sees what is left in an input.
        if (isInput(graph[id].call) && sides_.isCommon(id) && read_.insert(id).second)
            site_.observations.push_back({id, id, graph.last(graph.subgraphOf(id))});
        for (const NodeId input : graph.inputs(id))
            if (side.shareStorage(input, id)) evaluate(id);
        for (const NodeId user : graph.users(id)) {
            if (side.writes(user)) site_.writers.insert(user);
            if (side.writes(user) || side.shareStorage(user, id))
                evaluate(user);
            else if (sides_.isCommon(user))
                addReader(side, user, id);
        }
    }

    void addReader(const Replica& side, NodeId user, NodeId alias) {
        const Call &before = sides_.before.graph()[user].call,
                   &after = sides_.after.graph()[user].call;
        if (!differOnlyInInputs(before, after) && before.op != Op::Output) return;
        const std::vector<Argument> old = operandsOf(before), now = operandsOf(after);
        for (std::size_t i = 0; i < old.size() && i < now.size(); ++i) {
            if ((&side == &sides_.before ? old : now)[i].node() != alias ||
                !readers_.emplace(user, i).second)
                continue;
            const Observation observation{old[i], now[i], user};
            site_.observations.push_back(observation);
            reach(observation);
        }
    }

    const Sides& sides_;
    Site& site_;
    std::vector<NodeId> waiting_;
    std::set<NodeId> seen_, read_;
    std::set<std::pair<NodeId, std::size_t>> readers_;
};

class Finder {
public:
    Finder(const Sides& sides, const Step& step) : sides_(sides), step_(step) {}

    StepSites find() && {
        const Change change = changeOf(step_);
        for (const auto* ids : {&change.added, &change.removed, &change.changed})
            for (const NodeId id : *ids) noteSignature(id);
        std::set<SubgraphId> returning;
        for (const auto* ids : {&change.added, &change.changed}) {
            for (const NodeId id : *ids) {
                const SubgraphId subgraph = after().subgraphOf(id);
                if (!isComparable(subgraph)) continue;
                found_.touched.push_back(id);
                if (after()[id].call.op == Op::Output)
                    returning.insert(subgraph);
                else if (sides_.isCommon(id))
                    compareCalls(id);
            }
        }
        for (const SubgraphId subgraph : returning) compareOutputs(subgraph);
        for (const SubgraphId body : reshaped_) compareCallers(body);
        for (const NodeId id : change.removed) noteRemoval(id);
        mergeSmallSites();
        addEffects(change);
        return std::move(found_);
    }

private:
    const Graph& before() const { return sides_.before.graph(); }
    const Graph& after() const { return sides_.after.graph(); }

    bool isComparable(SubgraphId subgraph) const {
        return before().contains(subgraph) && after().contains(subgraph) &&
               !reshaped_.contains(subgraph);
    }

    /// A body that takes or returns other things can only be judged where it is called.
    void noteSignature(NodeId id) {
        const Graph& graph = sides_.of(id).graph();
        const SubgraphId subgraph = graph.subgraphOf(id);
        if (subgraph == SubgraphId::Root || !isComparable(subgraph)) return;
        const auto results = [&](const Graph& side) {
            const NodeId last = side.last(subgraph);
            return last == NodeId::None ? 0 : leavesOf(side[last].call.args).size();
        };
        if ((graph[id].call.op == Op::Placeholder && !sides_.isCommon(id)) ||
            (graph[id].call.op == Op::Output && results(before()) != results(after())))
            reshaped_.insert(subgraph);
    }

    void compareCallers(SubgraphId body) {
        for (const NodeId id : after().nodes(after().parent(body))) {
            if (after().subgraphNamedBy(id) != body) continue;
            const bool calls = after()[id].call.op == Op::CallModule;
            for (const NodeId caller : calls ? std::vector{id} : after().users(id))
                if (sides_.isCommon(caller)) compareResult(caller);
        }
    }

    void compareResult(NodeId id) {
        if (compared_.insert(id).second) observe(sides_, id, found_.sites.emplace_back());
    }

    void compareCalls(NodeId id) {
        const Call &old = before()[id].call, &now = after()[id].call;
        if (old == now || old.op == Op::Placeholder) return;
        const auto namesBody = [&](NodeId input) {
            return after().subgraphNamedBy(input) != SubgraphId::None;
        };
        if (namesBody(id) && old.op == Op::GetAttr)
            return compareCallers(after().subgraphNamedBy(id));
        const auto namesOtherBody = [&](NodeId input) {
            return namesBody(input) && std::ranges::count(before().inputs(id), input) == 0;
        };
        // What as_strided reads depends on the layout of its operand as well.
        if (!differOnlyInInputs(old, now) || hasTrait(old, "takes_strides") ||
            sides_.after.writes(id) || std::ranges::any_of(after().inputs(id), namesOtherBody) ||
            old.calls(target::kGetItem))
            return compareResult(id);
        compareOperands(operandsOf(old), operandsOf(now), id);
    }

    void compareOutputs(SubgraphId subgraph) {
        const NodeId first = before().last(subgraph), second = after().last(subgraph);
        if (first == NodeId::None || before()[first].call.op != Op::Output ||
            after()[second].call.op != Op::Output) {
            found_.doubt = "The graph does not end with its output.";
            return;
        }
        const auto old = operandsOf(before()[first].call), now = operandsOf(after()[second].call);
        if (old.size() == now.size()) return compareOperands(old, now, second);
        found_.fault = fmt::format("The graph returns {}, where it returned {}.",
                                   counted(now.size(), "result"), old.size());
    }

    void compareOperands(const std::vector<Argument>& old, const std::vector<Argument>& now,
                         NodeId user) {
        for (std::size_t i = 0; i < old.size(); ++i) {
            if (old[i] == now[i]) continue;
            const std::pair key(old[i].node(), now[i].node());
            const bool nodes = key.first != NodeId::None && key.second != NodeId::None;
            const auto [known, added] = sitesByPair_.try_emplace(key, found_.sites.size());
            Site& site =
                added || !nodes ? found_.sites.emplace_back() : found_.sites[known->second];
            site.observations.push_back({old[i], now[i], user});
            if (added || !nodes) open(sides_, site.observations.back(), site);
        }
    }

    void noteRemoval(NodeId id) {
        const Call& call = before()[id].call;
        if (isComparable(before().subgraphOf(id)) && !isInput(call) && call.op != Op::Output &&
            before().users(id).empty() && !isEvaluable(sides_.before, id) &&
            hasSideEffects(before(), id) && !effectsOf(before(), id).doesDraw())
            found_.doubt =
                fmt::format("It removes {}, whose effects are not known.", call.shortTarget());
    }

    SubgraphId subgraphOf(const Site& site) const {
        return after().subgraphOf(endOf(site.observations.at(0)));
    }

    void mergeSmallSites() {
        std::vector<Site>& sites = found_.sites;
        std::erase_if(sites, [](const Site& site) { return site.observations.empty(); });
        const bool oneFiring = !step_.cause.matched.empty() && sites.size() <= kMostInOneSite;
        while (oneFiring && sites.size() > 1 && subgraphOf(sites.back()) == subgraphOf(sites[0])) {
            std::ranges::copy(sites.back().observations, std::back_inserter(sites[0].observations));
            sites[0].opened.merge(sites.back().opened);
            sites.pop_back();
        }
        for (const NodeId id : step_.cause.matched)
            if (sides_.isCommon(id) && isEvaluable(sides_.before, id))
                for (Site& site : sites) site.opened.insert(id);
    }

    void addEffects(const Change& change) {
        if (!sides_.before.hasWriters() && !sides_.after.hasWriters()) return;
        std::set<NodeId> covered, moved;
        for (Site& site : found_.sites) covered.merge(Effects(sides_, site).add());
        for (const Edit& each : step_.edits)
            if (const auto* move = std::get_if<edit::MoveNode>(&each)) moved.insert(move->id);
        const auto cover = [&](const Replica& side, NodeId id) {
            if (!side.has(id) || !isComparable(side.graph().subgraphOf(id))) return;
            for (const NodeId input : side.graph().inputs(id)) {
                if (!side.isWritten(input) || covered.contains(input)) continue;
                Site site{.writers = {input}};
                covered.merge(Effects(sides_, site).add());
                if (!site.observations.empty()) found_.sites.push_back(std::move(site));
            }
        };
        for (const Replica* side : sides_.both()) {
            for (const auto* ids : {&change.added, &change.removed, &change.changed})
                for (const NodeId id : *ids)
                    if (moved.contains(id) || side->writes(id)) cover(*side, id);
        }
    }

    const Sides& sides_;
    const Step& step_;
    StepSites found_;
    std::set<SubgraphId> reshaped_;
    std::set<NodeId> compared_;
    std::map<std::pair<NodeId, NodeId>, std::size_t> sitesByPair_;
};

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

StepSites sitesOf(const Sides& sides, const Step& step) { return Finder(sides, step).find(); }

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
    Effects(sides, site).add();
    return site;
}

bool isEvaluable(const Replica& side, NodeId id) {
    const Call& call = side.graph()[id].call;
    if (isInput(call) || call.op == Op::Output) return false;
    if (hasKernel(call)) return true;
    return !side.metadata().isStated(id) && !side.writes(id) &&
           std::ranges::any_of(side.graph().inputs(id),
                               [&](NodeId input) { return side.shareStorage(input, id); });
}

}  // namespace fxlens::eval
