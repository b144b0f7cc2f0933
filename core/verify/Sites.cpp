#include "core/verify/Sites.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ops/Effects.h"
#include "core/ops/Operator.h"
#include "core/ops/eval/Evaluator.h"
#include "core/ops/meta/DTypes.h"
#include "core/verify/Writes.h"

namespace fxlens::eval {
namespace {

/// A firing has a few results, which share their work. A pass over a whole graph has many.
constexpr std::size_t kMostInOneSite = 6;

/// Whether the node's metadata is derived or an input's, and says all about its elements.
bool isPlain(const Replica& side, NodeId id) {
    const Call& call = side.graph()[id].call;
    return (isInput(call) || !side.metadata().isStated(id)) && !hasTrait(call, trait::kNegates) &&
           side.value(id).annotation().empty();
}

/// The node whose random numbers this one is, or is an item of; or None.
NodeId drawerOf(const Graph& graph, NodeId id) {
    if (id != NodeId::None && graph[id].call.calls(target::kGetItem) && !graph.inputs(id).empty())
        id = graph.inputs(id)[0];
    return id != NodeId::None && effectsOf(graph, id).doesDraw() ? id : NodeId::None;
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

class Finder {
public:
    Finder(const Sides& sides, const Step& step) : sides_(sides), step_(step) {}

    StepSites find() && {
        const Change change = changeOf(step_);
        for (const auto* ids : {&change.added, &change.removed, &change.changed})
            for (const NodeId id : *ids) noteSignature(id);
        noteEdits(change);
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

    void noteEdits(const Change& change) {
        for (const Edit& each : step_.edits)
            if (const auto* move = std::get_if<edit::MoveNode>(&each)) moved_.insert(move->id);
        for (const NodeId id : moved_) {
            if (!sides_.isCommon(id) || isEvaluable(sides_.after, id)) continue;
            const Effects effects = effectsOf(after(), id);
            if (effects.mayWrite() && !sides_.after.writes(id)) noteUnknown("moves", after(), id);
        }
        for (const NodeId id : change.added)
            if (actsUnseen(sides_.after, id)) noteUnknown("adds", after(), id);
        for (const NodeId id : change.removed)
            if (actsUnseen(sides_.before, id)) noteUnknown("removes", before(), id);
        const auto negates = [&](NodeId id) {
            return hasTrait(sides_.of(id).graph()[id].call, trait::kNegates);
        };
        negates_ = std::ranges::any_of(change.added, negates) ||
                   std::ranges::any_of(change.removed, negates);
    }

    /// Whether the node is there for an effect that the evaluator does not know.
    bool actsUnseen(const Replica& side, NodeId id) const {
        const Graph& graph = side.graph();
        return graph.users(id).empty() && isComparable(graph.subgraphOf(id)) &&
               !isInput(graph[id].call) && graph[id].call.op != Op::Output &&
               !isEvaluable(side, id) && hasSideEffects(graph, id) &&
               !effectsOf(graph, id).doesDraw();
    }

    void noteUnknown(std::string_view verb, const Graph& graph, NodeId id) {
        found_.doubt = fmt::format("It {} {}, whose effects are not known.", verb,
                                   graph[id].call.shortTarget());
    }

    /// Whether the two are the same elements of the same storage, in the same layout.
    bool isSameView(NodeId old, NodeId now) const {
        const TensorMeta *was = sides_.before.value(old).tensor(),
                         *is = sides_.after.value(now).tensor();
        const auto isSteady = [&](NodeId id) {
            return !sides_.isCommon(id) || sides_.before.value(id) == sides_.after.value(id);
        };
        return was && is && *was == *is && isSteady(old) && isSteady(now) && was->storage &&
               was->stride && was->offset && !negates_ && !meta::isComplex(was->dtype) &&
               isPlain(sides_.before, old) && isPlain(sides_.after, now);
    }

    /// The nodes that a call mentions in place of others, if it is the same otherwise.
    std::optional<std::vector<std::pair<NodeId, NodeId>>> rewiringOf(NodeId id) {
        std::vector<std::pair<NodeId, NodeId>> pairs;
        const auto note = [&](NodeId was, NodeId is) {
            if (was != is && isSameView(was, is))
                found_.swapsEqualViews = true;
            else if (was != is)
                pairs.emplace_back(was, is);
        };
        if (const Replica::Rewiring* rewiring = sides_.after.rewiringOf(id)) {
            for (const auto& [mention, inputs] : *rewiring) note(inputs.first, inputs.second);
            return pairs;
        }
        const Call &old = before()[id].call, &now = after()[id].call;
        if (!differOnlyInInputs(old, now)) return std::nullopt;
        std::vector<NodeId> mentions;
        old.forEachNode([&](NodeId input) { mentions.push_back(input); });
        const NodeId* was = mentions.data();
        now.forEachNode([&](NodeId input) { note(*was++, input); });
        return pairs;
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
            (graph[id].call.op == Op::Output && !sides_.after.rewiringOf(id) &&
             results(before()) != results(after())))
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
        const Call& old = before()[id].call;
        if (old.op == Op::Placeholder) return;
        const auto rewiring = rewiringOf(id);
        if (rewiring && rewiring->empty()) return void(unchanged_.insert(id));
        const auto namesBody = [&](NodeId input) {
            return after().subgraphNamedBy(input) != SubgraphId::None;
        };
        if (namesBody(id) && old.op == Op::GetAttr)
            return compareCallers(after().subgraphNamedBy(id));
        const auto namesOtherBody = [&](const auto& pair) { return namesBody(pair.second); };
        // What as_strided reads depends on the layout of its operand as well.
        // A writer that only reads what was swapped writes where it did.
        const auto isWritten = [&](const auto& pair) {
            return sides_.before.isWritten(pair.first) || sides_.after.isWritten(pair.second);
        };
        const bool writesAlike =
            rewiring && sides_.after.writes(id) && std::ranges::none_of(*rewiring, isWritten);
        if (writesAlike) unchanged_.insert(id);
        if (!rewiring || hasTrait(old, "takes_strides") ||
            (sides_.after.writes(id) && !writesAlike) ||
            std::ranges::any_of(*rewiring, namesOtherBody) || old.calls(target::kGetItem))
            return compareResult(id);
        for (const auto& [was, is] : *rewiring) compareOperand(was, is, id);
    }

    void compareOutputs(SubgraphId subgraph) {
        const NodeId first = before().last(subgraph), second = after().last(subgraph);
        if (first == NodeId::None || before()[first].call.op != Op::Output ||
            after()[second].call.op != Op::Output) {
            found_.doubt = "The graph does not end with its output.";
            return;
        }
        if (const auto rewiring = first == second ? rewiringOf(first) : std::nullopt) {
            for (const auto& [was, is] : *rewiring) compareOperand(was, is, second);
            return;
        }
        const auto old = operandsOf(before()[first].call), now = operandsOf(after()[second].call);
        for (std::size_t i = 0; old.size() == now.size() && i < old.size(); ++i)
            if (old[i] != now[i]) compareOperand(old[i], now[i], second);
        if (old.size() == now.size()) return;
        found_.fault = fmt::format("The graph returns {}, where it returned {}.",
                                   counted(now.size(), "result"), old.size());
    }

    void compareOperand(const Argument& old, const Argument& now, NodeId user) {
        const std::pair key(old.node(), now.node());
        const bool nodes = key.first != NodeId::None && key.second != NodeId::None;
        const auto [known, added] = sitesByPair_.try_emplace(key, found_.sites.size());
        Site& site = added || !nodes ? found_.sites.emplace_back() : found_.sites[known->second];
        site.observations.push_back({old, now, user});
        if (added || !nodes) open(sides_, site.observations.back(), site);
        if (added) noteSharedDraws(key.first, key.second);
    }

    void noteSharedDraws(NodeId old, NodeId now) {
        const NodeId first = drawerOf(before(), old), second = drawerOf(after(), now);
        if (first == NodeId::None || second == NodeId::None || first == second) return;
        if (sides_.isCommon(second) && !before().users(second).empty())
            found_.fault =
                fmt::format("{} and {} drew their own random numbers, and now share them.",
                            before()[first].name, after()[second].name);
        else if (sides_.isCommon(old) && !after().users(old).empty())
            found_.fault = fmt::format(
                "The users of {} shared its random numbers, and {} now draws others for some.",
                before()[old].name, after()[second].name);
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
        std::vector<std::pair<const Replica*, NodeId>> upsetting;
        for (const Replica* side : sides_.both())
            for (const auto* ids : {&change.added, &change.removed, &change.changed})
                for (const NodeId id : *ids)
                    if (moved_.contains(id) || (side->writes(id) && !unchanged_.contains(id)))
                        upsetting.emplace_back(side, id);
        std::set<NodeId> covered;
        for (Site& site : found_.sites) {
            site.omitsWrites = upsetting.empty() && liesBetweenWrites(sides_, site);
            if (!site.omitsWrites) covered.merge(addAliases(sides_, site));
        }
        const auto cover = [&](const Replica& side, NodeId id) {
            if (!side.has(id) || !isComparable(side.graph().subgraphOf(id))) return;
            for (const NodeId input : side.graph().inputs(id)) {
                if (!side.isWritten(input) || covered.contains(input)) continue;
                Site site{.writers = {input}};
                covered.merge(addAliases(sides_, site));
                if (!site.observations.empty()) found_.sites.push_back(std::move(site));
            }
        };
        for (const auto& [side, id] : upsetting) cover(*side, id);
    }

    const Sides& sides_;
    const Step& step_;
    StepSites found_;
    std::set<SubgraphId> reshaped_;
    std::set<NodeId> compared_, moved_;
    std::set<NodeId> unchanged_;  ///< Those that were edited, and yet read and do the same.
    bool negates_ = false;
    std::map<std::pair<NodeId, NodeId>, std::size_t> sitesByPair_;
};

}  // namespace

StepSites sitesOf(const Sides& sides, const Step& step) { return Finder(sides, step).find(); }

NodeId endOf(const Observation& observation) {
    return observation.user != NodeId::None ? observation.user : observation.after.node();
}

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

std::vector<Argument> operandsOf(const Call& call) {
    std::vector<Argument> operands = leavesOf(call.args);
    std::ranges::move(leavesOf(call.kwargs), std::back_inserter(operands));
    return operands;
}

bool differOnlyInInputs(Call before, Call after) {
    for (Call* call : {&before, &after}) call->mapNodes([](NodeId) { return NodeId{}; });
    return before == after;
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
