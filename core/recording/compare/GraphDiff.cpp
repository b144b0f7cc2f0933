#include "core/recording/compare/GraphDiff.h"

#include <algorithm>
#include <set>

#include "core/ops/Effects.h"
#include "core/recording/compare/Pairing.h"

namespace fxlens {
namespace {

using Aspects = std::vector<std::string_view>;
using Kind = NodeDiff::Kind;

void note(Aspects& aspects, bool differs, std::string_view aspect) {
    if (differs && std::ranges::count(aspects, aspect) == 0) aspects.push_back(aspect);
}

/// Compares values whose symbols may have other names: two symbols that first meet in the same
/// place get the same made-up size.
class ValueComparer {
public:
    void compare(const Value& left, const Value& right, Aspects& aspects) {
        if (!left.isKnown() || !right.isKnown()) return;
        if (const TensorMeta *a = left.tensor(), *b = right.tensor(); a && b) {
            note(aspects, a->dtype != b->dtype, "dtype");
            const bool reshaped = differ(a->shape, b->shape);
            note(aspects, reshaped, "shape");
            note(aspects, !reshaped && a->stride && b->stride && differ(*a->stride, *b->stride),
                 "stride");
            note(aspects, !a->device.empty() && !b->device.empty() && a->device != b->device,
                 "device");
        } else if (left.list() && right.list() && left.list()->size() == right.list()->size()) {
            for (std::size_t i = 0; i < left.list()->size(); ++i)
                compare((*left.list())[i], (*right.list())[i], aspects);
        } else {
            note(aspects,
                 !left.scalar() || !right.scalar() || differ({*left.scalar()}, {*right.scalar()}),
                 "shape");
        }
    }

private:
    bool differ(const Sizes& left, const Sizes& right) {
        return !std::ranges::equal(left, right,
                                   [this](const Sym& a, const Sym& b) { return agree(a, b); });
    }

    bool agree(const Sym& left, const Sym& right) {
        if (left.constant() || right.constant()) return left == right;
        const auto a = unbound(left, left_), b = unbound(right, right_);
        for (std::size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
            const std::int64_t size = 1009 + 374 * made_ + made_ * made_;
            ++made_;
            if (i < a.size()) left_[a[i]] = size;
            if (i < b.size()) right_[b[i]] = size;
        }
        try {
            // What does not come to a number is opaque, and so cannot be told apart.
            return left.substitute(left_).constant() == right.substitute(right_).constant();
        } catch (const SymOverflow&) {
            return true;
        }
    }

    static std::vector<std::string> unbound(const Sym& size, const Bindings& bindings) {
        std::set<std::string> symbols;
        size.collectSymbols(symbols);
        std::erase_if(symbols, [&](const std::string& name) { return bindings.contains(name); });
        return {symbols.begin(), symbols.end()};
    }

    Bindings left_, right_;
    std::int64_t made_ = 0;
};

/// Whether a node reads a tensor before a mutation of it in one graph, and after it in the other.
std::vector<bool> reorderedAroundMutations(const Graph& left, const Graph& right,
                                           const Pairing& pairing) {
    std::vector<bool> reordered(left.idLimit());
    for (std::size_t at = 0; at < left.idLimit(); ++at) {
        const auto mutation = static_cast<NodeId>(at);
        const NodeId other = pairing.ofLeft[at];
        if (other == NodeId::None) continue;
        const Effects effects = effectsOf(left, mutation);
        if (!effects.doesWrite() || effects.written.empty()) continue;
        for (const NodeId reader : left.users(effects.written.front())) {
            const NodeId counterpart = pairing.ofLeft[indexOf(reader)];
            if (counterpart != NodeId::None &&
                left.precedes(reader, mutation) != right.precedes(counterpart, other))
                reordered[indexOf(reader)] = true;
        }
    }
    return reordered;
}

std::vector<NodeId> nodesIfAny(const Graph& graph, SubgraphId subgraph) {
    return subgraph == SubgraphId::None ? std::vector<NodeId>() : graph.nodes(subgraph);
}

}  // namespace

std::vector<NodeDiff> diffGraphs(const Graph& left, const Graph& right, const Progress& progress) {
    const Pairing pairing = pairNodes(left, right, progress);
    const std::vector<bool> reordered = reorderedAroundMutations(left, right, pairing);
    ValueComparer values;
    const auto compare = [&](NodeId a, NodeId b) {
        NodeDiff row{Kind::Same, a, b};
        const auto counterpart = [&](NodeId id) { return pairing.ofLeft[indexOf(id)]; };
        const bool retargeted = left[a].call.op != right[b].call.op ||
                                essentialTarget(left, a) != essentialTarget(right, b);
        note(row.aspects, retargeted, "operator");
        note(row.aspects, !haveSameConstants(left[a].call, right[b].call), "arguments");
        note(row.aspects,
             !std::ranges::equal(mentionsOf(left, a), mentionsOf(right, b), {}, counterpart),
             "inputs");
        values.compare(left[a].stated, right[b].stated, row.aspects);
        note(row.aspects, reordered[indexOf(a)], "order");
        if (!row.aspects.empty()) row.kind = Kind::Changed;
        return row;
    };

    std::vector<NodeDiff> rows;
    for (const auto& [leftBody, rightBody] : pairing.subgraphs) {
        // A removed node stands after the last node before it that has a counterpart.
        std::unordered_map<NodeId, std::vector<NodeId>> removedAfter;
        NodeId kept = NodeId::None;
        for (const NodeId id : nodesIfAny(left, leftBody)) {
            if (pairing.ofLeft[indexOf(id)] == NodeId::None)
                removedAfter[kept].push_back(id);
            else
                kept = id;
        }
        const auto addRemovedAfter = [&](NodeId id) {
            if (const auto found = removedAfter.find(id); found != removedAfter.end())
                for (const NodeId removed : found->second) rows.push_back({Kind::Removed, removed});
        };
        addRemovedAfter(NodeId::None);
        for (const NodeId id : nodesIfAny(right, rightBody)) {
            progress.throwIfCancelled();
            const NodeId former = pairing.ofRight[indexOf(id)];
            rows.push_back(former == NodeId::None ? NodeDiff{Kind::Added, NodeId::None, id}
                                                  : compare(former, id));
            if (former != NodeId::None) addRemovedAfter(former);
        }
    }
    return rows;
}

}  // namespace fxlens
