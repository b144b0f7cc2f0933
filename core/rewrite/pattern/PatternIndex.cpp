#include "core/rewrite/pattern/PatternIndex.h"

#include <algorithm>

namespace fxlens {

void PatternIndex::add(Pattern pattern) {
    Branch* at = &root_;
    const bool manyOutputs = pattern->kind == PatternExpr::Kind::MultiOutput;
    for (const PatternExpr* part = &pattern->head(); part && part->isCall();
         part = part->args.empty() ? nullptr : part->args[0].get()) {
        const bool isOutput =
            at == &root_ ||
            (manyOutputs && std::ranges::count(pattern->args, part, &Pattern::get) > 0);
        const int users = isOutput ? PatternExpr::kAnyUsers : part->users;
        const auto same = std::ranges::find_if(at->branches, [&](const Branch& branch) {
            return branch.users == users && branch.part->op == part->op &&
                   branch.part->targets == part->targets;
        });
        at = same != at->branches.end() ? &*same : &at->branches.emplace_back(Branch{part, users});
    }
    at->ending.push_back(patterns_.size());
    patterns_.push_back(std::move(pattern));
}

void PatternIndex::candidatesAt(const Graph& graph, NodeId id,
                                std::vector<std::size_t>& numbers) const {
    numbers.clear();
    collect(root_, graph, id, numbers);
    std::ranges::sort(numbers);
}

void PatternIndex::collect(const Branch& from, const Graph& graph, NodeId id,
                           std::vector<std::size_t>& numbers) {
    numbers.insert(numbers.end(), from.ending.begin(), from.ending.end());
    if (id == NodeId::None) return;
    const Call& call = graph[id].call;
    for (const Branch& branch : from.branches)
        if (branch.part->accepts(call) &&
            (branch.users == PatternExpr::kAnyUsers || branch.users == std::ssize(graph.users(id))))
            collect(branch, graph, call.args.empty() ? NodeId::None : call.args[0].node(), numbers);
}

}  // namespace fxlens
