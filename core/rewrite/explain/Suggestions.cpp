#include "core/rewrite/explain/Suggestions.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/Strings.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/Operator.h"
#include "core/rewrite/explain/NearMiss.h"
#include "core/rewrite/pattern/Operands.h"

namespace fxlens {
namespace {

/// A change that might make a rule match: new calls for some nodes.
struct Repair {
    std::string text;
    std::vector<std::pair<NodeId, Call>> calls;
};

/// `argument` with `by` in the place of each part for which `pick` holds.
template <class Pick>
Argument replacing(const Argument& argument, const Pick& pick, const Argument& by) {
    if (pick(argument)) return by;
    std::vector<Argument> items;
    for (const Argument& item : argument.items()) items.push_back(replacing(item, pick, by));
    if (argument.kind() == Argument::Kind::Keyword)
        return Argument::keyword(argument.name(), items[0]);
    return argument.isSequence() ? Argument::list(std::move(items)) : argument;
}

template <class Pick>
Call replacing(const Call& call, const Pick& pick, const Argument& by) {
    Call changed{call.op, call.target};
    for (const Argument& argument : call.args)
        changed.args.push_back(replacing(argument, pick, by));
    for (const Argument& argument : call.kwargs)
        changed.kwargs.push_back(replacing(argument, pick, by));
    return changed;
}

class Repairs {
public:
    explicit Repairs(const Graph& graph) : graph_(graph) {}

    std::vector<Repair> forMiss(const Miss& miss, NodeId anchor) && {
        if (miss.reason == MissReason::MutationRegion)
            all_.push_back(
                {"the mutation " + name(miss.node) + " is not in between",
                 {{miss.node, {Op::CallFunction, "operator.pos", graph_[miss.node].call.args}}}});
        if (!miss.mismatch) return std::move(all_);
        const Mismatch& mismatch = miss.mismatch->item ? *miss.mismatch->item : *miss.mismatch;
        swapOperands(miss.pattern, anchor);
        if (mismatch.reason == MissReason::MultipleUsers) dropUsers(mismatch.node, miss.culprits);
        if (mismatch.reason == MissReason::ConstantArgs) changeConstant(mismatch);
        if (mismatch.reason == MissReason::FunctionMismatch &&
            mismatch.found.node() != NodeId::None &&
            !mismatch.pattern->accepts(graph_[mismatch.node].call)) {
            if (mismatch.node != anchor) bypass(mismatch.node);
            changeOperator(mismatch);
        }
        return std::move(all_);
    }

private:
    const std::string& name(NodeId id) const { return graph_[id].name; }

    void swapOperands(const Pattern& pattern, NodeId anchor) {
        constexpr std::size_t kNearest = 4;
        std::vector<MatchEvent> log;
        matchAt(graph_, pattern, anchor, {.log = &log});
        for (auto move = log.rbegin(); move != log.rend() && all_.size() < kNearest; ++move) {
            const NodeId id = move->found.node();
            if (move->result != MatchEvent::Result::Fits || !move->pattern->isCall() ||
                !isCommutative(graph_[id].call))
                continue;
            Call swapped = graph_[id].call;
            std::swap(swapped.args[0], swapped.args[1]);
            all_.push_back(
                {"the operands of " + name(id) + " are swapped", {{id, std::move(swapped)}}});
        }
    }

    void dropUsers(NodeId node, const std::vector<NodeId>& users) {
        if (users.empty()) return;
        const std::string names = joined(users, " and ", [&](NodeId id) { return name(id); });
        Repair repair{fmt::format("{} {} not use {}", abbreviated(names, 80),
                                  users.size() == 1 ? "does" : "do", name(node))};
        for (const NodeId user : users)
            repair.calls.emplace_back(
                user, replacing(graph_[user].call,
                                [&](const Argument& a) { return a.node() == node; }, {}));
        all_.push_back(std::move(repair));
    }

    void changeConstant(const Mismatch& mismatch) {
        const Call& call = graph_[mismatch.node].call;
        std::vector<Leaf> leaves;
        if (!mismatch.parent || pairOperands(*mismatch.parent, call, leaves)) return;
        const auto leaf = std::ranges::find(leaves, mismatch.pattern, &Leaf::first);
        if (leaf == leaves.end()) return;
        all_.push_back(
            {fmt::format("{} takes {} instead of {}", name(mismatch.node),
                         describe(*mismatch.pattern),
                         abbreviated(printArgument(graph_, mismatch.found), 80)),
             {{mismatch.node, replacing(
                                  call, [&](const Argument& a) { return &a == leaf->second; },
                                  mismatch.pattern->value)}}});
    }

    void bypass(NodeId node) {
        const Call& call = graph_[node].call;
        if (graph_.inputs(node).size() != 1 || call.args.empty() ||
            call.args[0].node() == NodeId::None)
            return;
        Repair repair{fmt::format("{} ({}) is not in between", name(node), call.shortTarget())};
        for (const NodeId user : graph_.users(node))
            repair.calls.emplace_back(
                user, replacing(
                          graph_[user].call, [&](const Argument& a) { return a.node() == node; },
                          call.args[0]));
        repair.calls.emplace_back(node, Call{Op::CallFunction, call.target});
        all_.push_back(std::move(repair));
    }

    void changeOperator(const Mismatch& mismatch) {
        Call call = graph_[mismatch.node].call;
        if (call.args.size() != mismatch.pattern->args.size() || call.args.empty() ||
            call.op == Op::Output)
            return;
        const std::string was(call.shortTarget());
        call.op = mismatch.pattern->op;
        call.target = mismatch.pattern->targets[0];
        all_.push_back(
            {fmt::format("{} is {} instead of {}", name(mismatch.node), call.shortTarget(), was),
             {{mismatch.node, call}}});
    }

    const Graph& graph_;
    std::vector<Repair> all_;
};

}  // namespace

std::string findSuggestion(History& history, const GuardedRule& guarded, NodeId anchor) {
    constexpr std::size_t kMostRepairs = 2;
    // Breadth first, so that one change is preferred to two.
    std::vector<std::vector<Repair>> plans(1);
    for (std::size_t i = 0; i < plans.size(); ++i) {
        const std::vector<Repair> plan = plans[i];
        Rewriter rewriter = history.rewriter();
        for (const Repair& repair : plan)
            for (const auto& [id, call] : repair.calls) rewriter.setCall(id, call);
        const auto result = dryRun(rewriter, guarded, anchor);
        const auto* miss = std::get_if<Miss>(&result);
        if (!miss)
            return plan.empty() ? ""
                                : "It matches if " + joined(plan, ", and ", &Repair::text) + ".";
        // With two changes, a pattern of two calls matches nearly anything.
        const bool small = guarded.rule.pattern->height <= 3 && !plan.empty() &&
                           miss->reason != MissReason::MultipleUsers;
        if (plan.size() == kMostRepairs || small) continue;
        for (Repair& repair : Repairs(rewriter.graph()).forMiss(*miss, anchor)) {
            plans.push_back(plan);
            plans.back().push_back(std::move(repair));
        }
    }
    return {};
}

bool isCommutative(const Call& call) {
    return call.args.size() == 2 && call.kwargs.empty() && hasTrait(call, trait::kCommutative);
}

}  // namespace fxlens
