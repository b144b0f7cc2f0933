#include "core/rewrite/pattern/Splice.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/Origin.h"
#include "core/ir/Targets.h"
#include "core/ops/Effects.h"
#include "core/ops/Sizes.h"
#include "core/ops/meta/Derive.h"
#include "core/rewrite/pattern/GuardedRule.h"
#include "core/rewrite/pattern/Sort.h"

namespace fxlens {
namespace {

class Splicer {
public:
    Splicer(Rewriter& rewriter, const Match& match)
        : rewriter_(rewriter), graph_(rewriter.graph()), match_(match) {}

    /// Returns the replacement's result, in nodes of the graph.
    Argument insert(const Graph& replacement, const std::vector<NodeId>& inputs) {
        NodeId before = match_.anchor;
        for (const NodeId output : match_.outputs)
            if (output != NodeId::None && graph_.precedes(output, before)) before = output;
        std::vector<NodeId> copies(replacement.idLimit());
        const std::vector<Origin> origins = originsFor(replacement);
        std::size_t inputCount = 0;
        for (const NodeId id : replacement.nodes()) {
            Call call = replacement[id].call;
            call.mapNodes([&](NodeId input) { return copies[indexOf(input)]; });
            if (call.op == Op::Output) return call.args[0];
            if (call.op == Op::Placeholder) {
                copies[indexOf(id)] = inputs.at(inputCount++);
                continue;
            }
            for (Argument& argument : call.args) argument = withSizeNodes(argument);
            added_.push_back(insertCall(rewriter_, before, std::move(call), origins[indexOf(id)]));
            copies[indexOf(id)] = added_.back();
        }
        return {};
    }

    void replace(NodeId old, const Argument& by) {
        if (old == NodeId::None && by.isNone()) return;
        if (old == NodeId::None || !graph_.contains(old))
            throw std::logic_error("the replacement has a result where the pattern has none");
        if (by.isSequence()) {
            for (const NodeId user : std::vector(graph_.users(old))) replaceItem(user, by.items());
        } else if (by.node() == NodeId::None) {
            throw std::logic_error("the replacement must return tensors");
        } else {
            redirect(old, by.node());
        }
        rewriter_.eraseUnused({old});
    }

    std::vector<NodeId> finish() && {
        rewriter_.eraseUnused(match_.nodes);
        std::vector<NodeId> pure = added_;
        std::erase_if(pure, [&](NodeId id) { return hasSideEffects(graph_, id); });
        rewriter_.eraseUnused(pure);
        std::erase_if(added_, [&](NodeId id) { return !graph_.contains(id); });
        // With several outputs, an input may come after the first. PyTorch sorts after the pass.
        const auto usesLater = [&](NodeId id) {
            return std::ranges::any_of(graph_.inputs(id),
                                       [&](NodeId input) { return !graph_.precedes(input, id); });
        };
        if (std::ranges::any_of(added_, usesLater) &&
            !sortStably(rewriter_, graph_.subgraphOf(added_[0])))
            throw std::logic_error("the replacement would depend on its own result");
        return std::move(added_);
    }

private:
    /// Each result hands the tags of the node that it replaces to all that computes it.
    std::vector<Origin> originsFor(const Graph& replacement) const {
        std::vector<Origin> origins(replacement.idLimit(),
                                    graph_[match_.anchor].origin.inherited());
        const Argument& result = replacement[replacement.last()].call.args.at(0);
        const bool oneEach = result.isSequence() && result.items().size() == match_.outputs.size();
        for (std::size_t i = 0; i < match_.outputs.size(); ++i) {
            if (match_.outputs[i] == NodeId::None) continue;
            const Origin& old = graph_[match_.outputs[i]].origin;
            if (old.tags.empty()) continue;
            std::vector<bool> feeds(replacement.idLimit());
            const auto mark = [&](NodeId id) { feeds[indexOf(id)] = true; };
            (oneEach ? result.items()[i] : result).forEachNode(mark);
            for (NodeId id = replacement.last(); id != NodeId::None;
                 id = replacement.previous(id)) {
                if (!feeds[indexOf(id)]) continue;
                replacement[id].call.forEachNode(mark);
                for (const auto& [key, value] : tagsOf(old))
                    if (key != "partitioner_tag") setTag(origins[indexOf(id)], key, value);
            }
        }
        return origins;
    }

    void replaceItem(NodeId user, const std::vector<Argument>& items) {
        const Call& call = graph_[user].call;
        const auto index =
            call.calls(target::kGetItem) ? call.args.back().asInteger() : std::nullopt;
        if (!index || *index < 0 || *index >= std::ssize(items))
            throw std::logic_error(fmt::format("the replacement returns {}, which {} cannot use",
                                               counted(items.size(), "result"), graph_[user].name));
        replace(user, items[static_cast<std::size_t>(*index)]);
    }

    /// The new nodes go on reading the old one.
    void redirect(NodeId from, NodeId to) {
        std::vector<std::pair<NodeId, Call>> readers;
        for (const NodeId user : graph_.users(from))
            if (std::ranges::count(added_, user) > 0) readers.emplace_back(user, graph_[user].call);
        if (!graph_[to].stated.isKnown() && std::ranges::count(added_, to) > 0)
            rewriter_.setStated(to, graph_[from].stated);
        rewriter_.replaceUses(from, to);
        for (auto& [user, call] : readers) rewriter_.setCall(user, std::move(call));
    }

    /// A symbolic size becomes the input of the graph that holds it, if there is one.
    Argument withSizeNodes(const Argument& argument) const {
        if (argument.kind() == Argument::Kind::List) {
            std::vector<Argument> items;
            for (const Argument& item : argument.items()) items.push_back(withSizeNodes(item));
            return Argument::list(std::move(items));
        }
        if (argument.kind() != Argument::Kind::Verbatim ||
            argument.name().text().starts_with("torch."))
            return argument;
        const auto size = sizeOf(graph_, argument);
        for (NodeId id = graph_.first(graph_.subgraphOf(match_.anchor));
             size && graph_[id].call.op == Op::Placeholder; id = graph_.next(id))
            if (sizeOf(graph_, id) == size) return id;
        return argument;
    }

    Rewriter& rewriter_;
    const Graph& graph_;
    const Match& match_;
    std::vector<NodeId> added_;
};

}  // namespace

std::vector<NodeId> splice(Rewriter& rewriter, const Match& match, const Graph& replacement,
                           const std::vector<NodeId>& inputs) {
    Splicer splicer(rewriter, match);
    const Argument result = splicer.insert(replacement, inputs);
    if (result.isSequence() && result.items().size() == match.outputs.size()) {
        for (std::size_t i = 0; i < match.outputs.size(); ++i)
            splicer.replace(match.outputs[i], result.items()[i]);
    } else if (match.outputs.size() == 1) {
        splicer.replace(match.outputs[0], result);
    } else {
        throw std::logic_error(fmt::format("the replacement must return {}, as the pattern does",
                                           counted(match.outputs.size(), "result")));
    }
    return std::move(splicer).finish();
}

Outcome firedBySplicing(Rewriter& rewriter, const Match& match, const Graph& replacement,
                        const std::vector<NodeId>& inputs) {
    return firedByAdding(rewriter.graph(), match, splice(rewriter, match, replacement, inputs));
}

Outcome firedByAdding(const Graph& graph, const Match& match, const std::vector<NodeId>& added) {
    const std::string names = joined(added, ", ", [&](NodeId id) { return graph[id].name; });
    return fired(fmt::format("It replaces {} by {}.", counted(match.nodes.size(), "node"),
                             added.empty() ? "an input" : abbreviated(names, 80)));
}

std::variant<Match, Miss> matchAgain(const Graph& graph, const Pattern& exact, NodeId anchor) {
    auto result = matchAt(graph, exact, anchor);
    if (auto* again = std::get_if<Match>(&result)) return std::move(*again);
    Miss miss = missOf(graph, exact, anchor, std::get<Mismatch>(std::move(result)));
    miss.reason = MissReason::ExtraCheck;
    miss.message = "In the second match, with the real shapes and constants, " + miss.message;
    return miss;
}

}  // namespace fxlens
