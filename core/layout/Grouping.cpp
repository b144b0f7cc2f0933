#include "core/layout/Grouping.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "core/base/Strings.h"
#include "core/layout/BoxText.h"
#include "core/layout/ModuleTree.h"
#include "core/layout/SourceLine.h"
#include "core/syntax/Lexer.h"

namespace fxlens {
namespace {

using Kind = Grouping::Group::Kind;

// In operations.
constexpr std::size_t kMinToGroup = 24, kMinModule = 4, kMinPhase = 8, kMinPart = 8;
/// A tiny graph opens unfolded, and so does a small one without modules.
constexpr std::size_t kTinyGraph = 100, kSmallGraph = 300;
constexpr std::size_t kMaxChildren = 200, kMaxAdopted = 400;
constexpr std::size_t kOverviewBoxes = 24;
constexpr std::size_t kMinLooseInputs = 4, kMaxInputsOfUser = 48;

/// A range of a sequence: a group in the making, or one operation.
struct Piece {
    std::size_t begin = 0, end = 0;
    Grouping::Group group;
    std::vector<Piece> children;

    bool isGroup() const { return !children.empty(); }
};
using Pieces = std::vector<Piece>;

Piece wrap(std::span<Piece> pieces, Grouping::Group group) {
    return {pieces.front().begin, pieces.back().end, std::move(group),
            Pieces(std::make_move_iterator(pieces.begin()), std::make_move_iterator(pieces.end()))};
}

std::string_view stemOf(std::string_view title) {
    return title.substr(0, title.find_last_not_of("0123456789") + 1);
}

/// "layers.0–31"
std::string rangeTitle(const std::string& first, const std::string& last) {
    const std::string start = first.substr(0, first.find("–"));
    const std::size_t stem = stemOf(start).size();
    if (stem < start.size() && last.starts_with(stemOf(start)))
        return start + "–" + last.substr(stemOf(last).size());
    return first.substr(0, first.find(" … ")) + " … " +
           last.substr(contains(last, " … ") ? last.find(" … ") + std::size(" … ") - 1 : 0);
}

/// Cuts one sequence into pieces.
class Cutter {
public:
    Cutter(const Graph& graph, std::vector<NodeId> nodes)
        : graph_(graph), sequence_(graph, std::move(nodes)), tree_(graph, sequence_) {}

    const std::vector<NodeId>& nodes() const { return sequence_.nodes(); }
    /// Of a `large` graph, little is left outside the groups.
    Pieces byStructure(bool large) { return inModule(0, 0, nodes().size(), large); }
    Pieces byOrder() { return limited(loose(0, nodes().size())); }

private:
    static Pieces loose(std::size_t begin, std::size_t end) {
        Pieces pieces(end - begin);
        for (std::size_t i = begin; i < end; ++i) pieces[i - begin] = {i, i + 1};
        return pieces;
    }

    Pieces inModule(std::uint32_t module, std::size_t begin, std::size_t end, bool large) {
        const std::uint32_t depth = tree_.modules[module].depth + 1;
        Pieces pieces;
        std::size_t done = begin;
        for (std::size_t from = begin, to = begin; from < end; from = to) {
            const std::uint32_t child = tree_.around(tree_.moduleAt[from], depth);
            while (to < end && tree_.around(tree_.moduleAt[to], depth) == child) ++to;
            if (child == module || to - from < kMinModule) continue;
            if (to - from == end - begin && module == 0) return inModule(child, begin, end, large);
            addOwn(pieces, done, from, large);
            Pieces inner = inModule(child, from, to, to - from > kMaxChildren);
            const ModuleTree::Module& own = tree_.modules[child];
            // A list of equal layers is its repeat, and a mere wrapper is what it wraps.
            const bool wrapper = inner.size() == 1 && inner[0].isGroup();
            pieces.push_back(wrapper ? std::move(inner[0])
                                     : wrap(inner, {.kind = Kind::Module,
                                                    .inferred = tree_.inferred,
                                                    .title = titleOf(own.path),
                                                    .type = own.type}));
            done = to;
        }
        addOwn(pieces, done, end, large);
        return limited(withRepeats(std::move(pieces)));
    }

    /// The last name of a path, with the numbers after it: "layers.3".
    static std::string titleOf(std::string_view path) {
        const auto parts = split(path, '.');
        std::size_t first = parts.size() - 1;
        while (first > 0 && toInteger(parts[first])) --first;
        return joined(std::span(parts).subspan(first), ".");
    }

    /// Operations that no inner module claims.
    void addOwn(Pieces& pieces, std::size_t begin, std::size_t end, bool large) {
        const auto addLoose = [&](std::size_t from, std::size_t to) {
            Pieces run = limited(loose(from, to));
            if (large && to - from >= kMinPart && to - from < nodes().size() && !run[0].isGroup())
                pieces.push_back(part(run));
            else
                std::ranges::move(run, std::back_inserter(pieces));
        };
        if (large || end - begin > kMaxChildren) {
            for (const Sequence::Repeat& repeat : sequence_.repeatsIn(begin, end)) {
                addLoose(std::exchange(begin, repeat.end()), repeat.start);
                Pieces blocks;
                for (std::size_t at = repeat.start; at < repeat.end(); at += repeat.period) {
                    Pieces inner = limited(loose(at, at + repeat.period));
                    blocks.push_back(wrap(
                        inner, {.kind = Kind::Block, .title = fmt::format("block {}", blocks_++)}));
                }
                pieces.push_back(repeatOf(blocks));
            }
        }
        addLoose(begin, end);
    }

    Piece repeatOf(std::span<Piece> blocks) {
        Piece repeat =
            wrap(blocks, {.kind = Kind::Repeat,
                          .inferred = blocks[0].group.inferred,
                          .title = rangeTitle(titleOf(blocks[0]), titleOf(blocks.back())),
                          .type = blocks[0].group.type,
                          .repeats = blocks.size()});
        repeat.children = limited(std::move(repeat.children));
        return repeat;
    }

    std::string titleOf(const Piece& piece) const {
        if (piece.isGroup()) return piece.group.title;
        const Node& node = graph_[nodes()[piece.begin]];
        return abbreviated(isInput(node) ? node.name : operatorTitle(graph_, node.call), 22);
    }

    /// Named after the submodules that its source lines call, or else after its ends.
    Piece part(std::span<Piece> pieces) const {
        std::vector<std::string_view> called;
        for (const Piece& piece : pieces) {
            const std::string_view name =
                piece.isGroup()
                    ? ""
                    : moduleCalledIn(graph_[nodes()[piece.begin]].origin.comment.text());
            if (!name.empty() && std::ranges::count(called, name) == 0) called.push_back(name);
        }
        if (called.empty())
            return wrap(pieces, {.title = rangeTitle(titleOf(pieces[0]), titleOf(pieces.back()))});
        called.resize(std::min<std::size_t>(called.size(), 2));
        return wrap(pieces, {.title = joined(called, ", ") + ", …"});
    }

    /// The first layer often computes a mask or the like for all, so a few operations may differ.
    bool areAlike(const Piece& a, const Piece& b) const {
        if (a.group.kind != Kind::Module || b.group.kind != Kind::Module) return false;
        if (a.group.type != b.group.type || stemOf(a.group.title) != stemOf(b.group.title))
            return false;
        const auto [less, more] = std::minmax({a.end - a.begin, b.end - b.begin});
        return less == more
                   ? sequence_.signature(a.begin, a.end) == sequence_.signature(b.begin, b.end)
                   : more - less <= less / 16;
    }

    Pieces withRepeats(Pieces pieces) {
        Pieces result;
        for (std::size_t from = 0, to = 1; from < pieces.size(); from = to++) {
            while (to < pieces.size() && areAlike(pieces[to - 1], pieces[to])) ++to;
            const auto run = std::span(pieces).subspan(from, to - from);
            if (run.size() >= 2 && nodes().size() > kTinyGraph)
                result.push_back(repeatOf(run));
            else
                std::ranges::move(run, std::back_inserter(result));
        }
        return result;
    }

    /// Gathers pieces into parts until few enough are left.
    Pieces limited(Pieces pieces) const {
        while (pieces.size() > kMaxChildren) {
            Pieces parts;
            for (std::size_t from = 0, to = 0; from < pieces.size(); from = to) {
                to = pieces.size();
                if (to - from > kMaxChildren * 3 / 4) {
                    to = from + kMaxChildren / 4;
                    for (std::size_t cut = to; cut <= from + kMaxChildren / 2; ++cut)
                        if (sequence_.costOfCut(pieces[cut].begin) <=
                            sequence_.costOfCut(pieces[to].begin))
                            to = cut;
                }
                parts.push_back(part(std::span(pieces).subspan(from, to - from)));
            }
            pieces = std::move(parts);
        }
        return pieces;
    }

    const Graph& graph_;
    Sequence sequence_;
    ModuleTree tree_;
    std::size_t blocks_ = 0;
};

/// The operations that compute gradients. Where the file does not say, they start with the first
/// that uses a tangent.
std::vector<NodeId> takeBackward(const Graph& graph, std::vector<NodeId>& operations) {
    const auto isTangent = [&](NodeId id) { return graph[id].name.starts_with("tangents_"); };
    std::vector<NodeId> forward, backward;
    for (const NodeId id : operations) {
        const Phase phase = graph[id].origin.phase;
        const bool follows = !backward.empty() || std::ranges::any_of(graph.inputs(id), isTangent);
        const bool isBackward = phase == Phase::Unknown ? follows : phase == Phase::Backward;
        (isBackward ? backward : forward).push_back(id);
    }
    if (std::min(forward.size(), backward.size()) < kMinPhase) return {};
    // The partitioner moves a few operations of the backward pass into a mere forward graph.
    if (3 * backward.size() < forward.size() &&
        std::ranges::none_of(graph.nodes(graph.subgraphOf(forward[0])), isTangent))
        return {};
    operations = std::move(forward);
    return backward;
}

}  // namespace

class Grouping::Builder {
public:
    explicit Builder(Grouping& grouping) : grouping_(grouping) {}

    std::uint32_t add(Group group, std::uint32_t parent) {
        std::vector<Group>& groups = grouping_.groups_;
        group.parent = parent;
        group.key = groups[parent].key + "/" + group.title;
        if (const int uses = ++keys_[group.key]; uses > 1) group.key += fmt::format("#{}", uses);
        ++groups[parent].children;
        groups.push_back(std::move(group));
        return static_cast<std::uint32_t>(groups.size() - 1);
    }

    void add(Pieces pieces, const std::vector<NodeId>& nodes, std::uint32_t parent) {
        for (Piece& piece : pieces) {
            if (piece.isGroup()) {
                add(std::move(piece.children), nodes, add(std::move(piece.group), parent));
            } else {
                grouping_.groupOfNode_[indexOf(nodes[piece.begin])] = parent;
                ++grouping_.groups_[parent].children;
            }
        }
    }

private:
    Grouping& grouping_;
    std::unordered_map<std::string, int> keys_;
};

Grouping::Grouping(const Graph& graph, SubgraphId subgraph)
    : nodeCount_(graph.size(subgraph)), groups_(1), groupOfNode_(graph.idLimit(), kNone) {
    if (subgraph != SubgraphId::Root) groups_[kRoot].key = std::to_string(indexOf(subgraph));
    std::vector<NodeId> operations, looseInputs;
    for (const NodeId id : graph.nodes(subgraph)) {
        const auto& users = graph.users(id);
        if (graph[id].call.op == Op::Output) continue;
        if (!isInput(graph[id]))
            operations.push_back(id);
        else if (users.empty() || graph.inputs(users[0]).size() > kMaxInputsOfUser)
            looseInputs.push_back(id);
    }
    const std::size_t count = operations.size();
    Builder builder(*this);
    if (looseInputs.size() >= (count < kMinToGroup ? kMinToGroup : kMinLooseInputs)) {
        const bool unused =
            std::ranges::all_of(looseInputs, [&](NodeId id) { return graph.users(id).empty(); });
        Cutter cutter(graph, std::move(looseInputs));
        builder.add(
            cutter.byOrder(), cutter.nodes(),
            builder.add({.kind = Kind::Inputs, .title = unused ? "unused inputs" : "more inputs"},
                        kRoot));
    }
    const auto addAll = [&](std::vector<NodeId> nodes, std::uint32_t parent) {
        Cutter cutter(graph, std::move(nodes));
        builder.add(
            count < kMinToGroup ? cutter.byOrder() : cutter.byStructure(count > kSmallGraph),
            cutter.nodes(), parent);
    };
    const auto phase = [&](const char* title) {
        return builder.add({.kind = Kind::Phase, .inferred = false, .title = title}, kRoot);
    };
    std::vector<NodeId> backward;
    if (count >= kMinToGroup) backward = takeBackward(graph, operations);
    addAll(std::move(operations), backward.empty() ? kRoot : phase("forward"));
    if (!backward.empty()) addAll(std::move(backward), phase("backward"));
    chooseOverview(count);
}

/// From the outside in, and never a repeat, for as long as the boxes are few.
void Grouping::chooseOverview(std::size_t operations) {
    std::vector<std::vector<std::uint32_t>> children(groups_.size());
    for (std::uint32_t i = 1; i < groups_.size(); ++i) children[groups_[i].parent].push_back(i);
    std::vector<std::size_t> sizes(groups_.size());
    for (const std::uint32_t group : groupOfNode_)
        if (group != kNone) ++sizes[group];
    for (std::size_t i = groups_.size(); i-- > 1;) sizes[groups_[i].parent] += sizes[i];
    const bool hasModules = std::ranges::count(groups_, Kind::Module, &Group::kind) > 0;
    const bool small = operations <= (hasModules ? kTinyGraph : kSmallGraph);
    groups_[kRoot].inOverview = true;
    std::size_t boxes = groups_[kRoot].children;
    std::vector<std::uint32_t> queue = children[kRoot];
    for (std::size_t at = 0; at < queue.size(); ++at) {
        Group& group = groups_[queue[at]];
        const auto& inner = children[queue[at]];
        // Folded, the module that is nearly the whole model would leave nothing to see.
        const bool fits = (boxes + group.children <= kOverviewBoxes && !inner.empty()) ||
                          (group.kind == Kind::Module && 3 * sizes[queue[at]] > 2 * operations);
        group.inOverview = group.kind != Kind::Inputs && (small || group.kind == Kind::Phase ||
                                                          (fits && group.kind != Kind::Repeat));
        if (!group.inOverview) continue;
        boxes += group.children - 1;
        queue.insert(queue.end(), inner.begin(), inner.end());
    }
}

bool Grouping::adopt(const Graph& graph, const std::vector<NodeId>& program) {
    groupOfNode_.resize(std::max(groupOfNode_.size(), graph.idLimit()), kNone);
    const auto isOperation = [&](NodeId id) {
        return !isInput(graph[id]) && graph[id].call.op != Op::Output;
    };
    const auto backwards = std::views::reverse(program);
    const auto last = std::ranges::find_if(
        backwards, [&](NodeId id) { return groupOf(id) != kNone && isOperation(id); });
    std::uint32_t next = last == backwards.end() ? kRoot : groupOf(*last);
    bool few = true;
    for (const NodeId id : backwards) {
        std::uint32_t& group = groupOfNode_[indexOf(id)];
        if (group != kNone) {
            if (groups_[group].kind != Kind::Inputs) next = group;
        } else if (isOperation(id)) {
            group = next;
            few = ++groups_[next].adopted <= kMaxAdopted && few;
        }
    }
    return few;
}

}  // namespace fxlens
