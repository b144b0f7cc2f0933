#include "core/recording/compare/Pairing.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/ir/print/Annotation.h"

namespace fxlens {
namespace {

using Hash = std::uint64_t;
using Nodes = std::vector<NodeId>;

Hash mixed(Hash seed, Hash more) {
    const Hash sum = (seed ^ (more + 0x9E3779B97F4A7C15 + (seed << 6))) * 0xBF58476D1CE4E5B9;
    return sum ^ (sum >> 31);
}

Hash hashOf(std::string_view text) { return std::hash<std::string_view>{}(text); }

/// A list and a tuple count as the same: which one a dump shows depends on its form.
Argument::Kind kindOf(const Argument& argument) {
    return argument.isSequence() ? Argument::Kind::List : argument.kind();
}

Hash hashOf(const Argument& argument) {
    Hash hash = mixed(indexOf(kindOf(argument)), hashOf(argument.name().text()));
    if (const auto integer = argument.asInteger())
        hash = mixed(hash, static_cast<Hash>(*integer));
    else if (const auto number = argument.asNumber())
        hash = mixed(hash, std::bit_cast<Hash>(*number));
    for (const Argument& item : argument.items()) hash = mixed(hash, hashOf(item));
    return hash;
}

Hash constantsOf(const Call& call) {
    if (call.op == Op::Placeholder) return 0;
    Hash hash = 1;
    for (const Argument& argument : call.args) hash = mixed(hash, hashOf(argument));
    for (const Argument& keyword : call.kwargs) hash += hashOf(keyword);
    return hash;
}

/// What is known of each node of one graph, from the least telling to the most.
struct Side {
    struct Signs {
        Hash target = 0;
        Hash label = 0;   ///< The target and the constants.
        Hash above = 0;   ///< The label, and all that the node is computed from.
        Hash below = 0;   ///< The label, and all that is computed from the node.
        Hash around = 0;  ///< Its pair, or after `refine` all that it is connected with.
    };

    explicit Side(const Graph& whole) : graph(whole), signs(whole.idLimit()) {}

    const Signs& operator[](NodeId id) const { return signs[indexOf(id)]; }

    /// An input's position tells it apart only if both graphs have as many.
    void survey(const Nodes& nodes, bool numberInputs) {
        Hash inputs = 0;
        for (const NodeId id : nodes) {
            const Call& call = graph[id].call;
            Signs& own = signs[indexOf(id)];
            own.target = mixed(indexOf(call.op), hashOf(essentialTarget(graph, id)));
            own.label = mixed(own.target, constantsOf(call));
            Hash above = call.op == Op::Placeholder && numberInputs ? ++inputs : own.label;
            for (const NodeId input : mentionsOf(graph, id))
                above = mixed(above, (*this)[input].above);
            own.above = above;
        }
        for (const NodeId id : std::views::reverse(nodes)) {
            Signs& own = signs[indexOf(id)];
            own.below = mixed(own.below, own.label);
            Hash mention = 0;
            for (const NodeId input : mentionsOf(graph, id))
                signs[indexOf(input)].below += mixed(own.below, ++mention);
        }
    }

    /// Tells apart dead twins that differ only in what else their users read.
    void refine(const Nodes& nodes) {
        std::vector<Hash> ofUsers(signs.size());
        for (const NodeId id : nodes)
            signs[indexOf(id)].around = mixed((*this)[id].above, (*this)[id].below);
        for (int round = 0; round < 3; ++round) {
            for (const NodeId id : nodes)
                for (const NodeId input : mentionsOf(graph, id))
                    signs[indexOf(id)].around = mixed((*this)[id].around, (*this)[input].around);
            for (const NodeId id : std::views::reverse(nodes)) {
                Hash& own = signs[indexOf(id)].around;
                own = mixed(own, std::exchange(ofUsers[indexOf(id)], 0));
                Hash mention = 0;
                for (const NodeId input : mentionsOf(graph, id))
                    ofUsers[indexOf(input)] += mixed(own, ++mention);
            }
        }
    }

    const Graph& graph;
    std::vector<Signs> signs;
};

class Pairer {
public:
    Pairer(const Graph& left, const Graph& right, const Progress& progress)
        : sides_{Side(left), Side(right)},
          partners_{Nodes(left.idLimit(), NodeId::None), Nodes(right.idLimit(), NodeId::None)},
          progress_(progress) {}

    Pairing run() && {
        std::vector<std::pair<SubgraphId, SubgraphId>> bodies{{SubgraphId::Root, SubgraphId::Root}};
        for (std::size_t at = 0; at < bodies.size(); ++at) {
            const auto [left, right] = bodies[at];
            if (left != SubgraphId::None && right != SubgraphId::None) pairWithin(left, right);
            std::ranges::copy(childrenOf(left, right), std::back_inserter(bodies));
        }
        return {std::move(partners_[0]), std::move(partners_[1]), std::move(bodies)};
    }

private:
    /// The ways to go from a pair to its neighbours, surest first.
    enum class Move : std::uint8_t {
        InputsComputedAlike,
        UsersCallingAlike,
        InputsOfSameLabel,
        UsersOfSameLabel,
        InputsOfSameTarget,
        UsersOfSameTarget,
        TwinUsers,
    };
    static constexpr std::size_t kMoves = 7;
    static constexpr std::size_t kMaxCarefulWork = 100'000;
    using Key = std::function<Hash(std::size_t side, NodeId)>;
    enum class Ties : std::uint8_t { Leave, InOrderIfEven, InOrder };

    bool isFree(std::size_t side, NodeId id) const {
        return partners_.at(side)[indexOf(id)] == NodeId::None;
    }

    void pair(NodeId left, NodeId right) {
        if (!isFree(0, left) || !isFree(1, right)) return;
        partners_[0][indexOf(left)] = right;
        partners_[1][indexOf(right)] = left;
        sides_[0].signs[indexOf(left)].around = sides_[1].signs[indexOf(right)].around =
            indexOf(left);
        paired_.push_back(left);
    }

    /// Equal for two nodes just if their inputs are pairs.
    Hash inputsOf(std::size_t side, NodeId id) const {
        Hash hash = 0;
        for (const NodeId input : mentionsOf(sides_.at(side).graph, id))
            hash = mixed(hash, isFree(side, input) ? ~Hash{side}
                               : side == 0         ? indexOf(input)
                                                   : indexOf(partners_[1][indexOf(input)]));
        return hash;
    }

    /// Pairs the free nodes that have the same key. `each` follows each pair.
    void pairByKey(const std::array<const Nodes*, 2>& nodes, const Key& key, Ties ties,
                   const std::function<void()>& each = {}) {
        std::unordered_map<Hash, std::size_t> places;
        std::vector<std::array<Nodes, 2>> groups;
        for (const std::size_t side : {0U, 1U}) {
            for (const NodeId id : *nodes.at(side)) {
                if (!isFree(side, id)) continue;
                const auto [place, isNew] = places.try_emplace(key(side, id), groups.size());
                if (isNew) groups.emplace_back();
                groups[place->second].at(side).push_back(id);
            }
        }
        for (const auto& [left, right] : groups) {
            if (ties != Ties::InOrder && left.size() != right.size()) continue;
            if (ties == Ties::Leave && left.size() > 1) continue;
            for (std::size_t l = 0, r = 0; l < left.size() && r < right.size();) {
                if (isFree(0, left[l]) && isFree(1, right[r])) {
                    pair(left[l], right[r]);
                    if (each) each();
                }
                if (!isFree(0, left[l])) ++l;
                if (!isFree(1, right[r])) ++r;
            }
        }
    }

    Key keyOf(Hash Side::Signs::* sign) const {
        return [this, sign](std::size_t side, NodeId id) { return sides_.at(side)[id].*sign; };
    }

    void pairInputs(NodeId left, NodeId right, Hash Side::Signs::* sign) {
        const Nodes a = mentionsOf(sides_[0].graph, left), b = mentionsOf(sides_[1].graph, right);
        if (a.size() == b.size())
            for (std::size_t i = 0; i < a.size(); ++i)
                if (sides_[0][a[i]].*sign == sides_[1][b[i]].*sign) pair(a[i], b[i]);
        pairByKey({&sides_[0].graph.inputs(left), &sides_[1].graph.inputs(right)}, keyOf(sign),
                  Ties::Leave);
    }

    void make(Move move, NodeId left) {
        const NodeId right = partners_[0][indexOf(left)];
        const std::array users{&sides_[0].graph.users(left), &sides_[1].graph.users(right)};
        const Key call = [this](std::size_t side, NodeId id) {
            return mixed(sides_.at(side)[id].label, inputsOf(side, id));
        };
        const Key twin = [&](std::size_t side, NodeId id) {
            return mixed(call(side, id), sides_.at(side)[id].below);
        };
        switch (move) {
            case Move::InputsComputedAlike: return pairInputs(left, right, &Side::Signs::above);
            case Move::UsersCallingAlike: return pairByKey(users, call, Ties::Leave);
            case Move::InputsOfSameLabel: return pairInputs(left, right, &Side::Signs::label);
            case Move::UsersOfSameLabel:
                return pairByKey(users, keyOf(&Side::Signs::label), Ties::Leave);
            case Move::InputsOfSameTarget: return pairInputs(left, right, &Side::Signs::target);
            case Move::UsersOfSameTarget:
                return pairByKey(users, keyOf(&Side::Signs::target), Ties::Leave);
            case Move::TwinUsers: return pairByKey(users, twin, Ties::InOrder);
        }
    }

    void spread(Move last = Move::TwinUsers) {
        for (std::size_t move = 0; move <= indexOf(last);) {
            if (done_.at(move) == paired_.size()) {
                ++move;
                continue;
            }
            progress_.throwIfCancelled();
            make(static_cast<Move>(move), paired_[done_.at(move)++]);
            move = 0;
        }
    }

    /// If two graphs are the same, no guess among twins may make them look different. So each guess
    /// sees what the last one settled, as long as that is cheap.
    void pairTwinsCarefully(std::array<Nodes, 2> free) {
        const auto goOn = [this] { spread(Move::UsersOfSameTarget); };
        const Key around = keyOf(&Side::Signs::around);
        for (std::size_t work = 0; work < kMaxCarefulWork; work += free[0].size()) {
            for (const std::size_t side : {0U, 1U}) {
                std::erase_if(free.at(side), [&](NodeId id) { return !isFree(side, id); });
                sides_.at(side).refine(free.at(side));
            }
            if (free[0].empty()) return;
            const Nodes first{free[0].front()};
            pairByKey({&first, &free[1]}, around, Ties::InOrder, goOn);
            if (isFree(0, first[0])) break;
        }
        pairByKey({free.data(), &free[1]}, around, Ties::InOrder, goOn);
    }

    /// Two nodes that differ but have the same inputs and feed the same user are one that changed.
    void pairReplaced() {
        // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
        for (std::size_t at = 0; at < paired_.size(); ++at) {
            const NodeId user = paired_[at];
            const Nodes a = mentionsOf(sides_[0].graph, user);
            const Nodes b = mentionsOf(sides_[1].graph, partners_[0][indexOf(user)]);
            for (std::size_t i = 0; a.size() == b.size() && i < a.size(); ++i)
                if (sides_[0].graph[a[i]].call.op == sides_[1].graph[b[i]].call.op &&
                    isFree(0, a[i]) && inputsOf(0, a[i]) == inputsOf(1, b[i]))
                    pair(a[i], b[i]);
        }
    }

    void pairWithin(SubgraphId left, SubgraphId right) {
        paired_.clear();
        done_ = {};
        const std::array nodes{sides_[0].graph.nodes(left), sides_[1].graph.nodes(right)};
        std::array<Nodes, 2> inputs, outputs;
        for (const std::size_t side : {0U, 1U}) {
            for (const NodeId id : nodes.at(side)) {
                const Op op = sides_.at(side).graph[id].call.op;
                if (op == Op::Placeholder) inputs.at(side).push_back(id);
                if (op == Op::Output) outputs.at(side).push_back(id);
            }
        }
        for (const std::size_t side : {0U, 1U})
            sides_.at(side).survey(nodes.at(side), inputs[0].size() == inputs[1].size());
        const auto both = [](const std::array<Nodes, 2>& lists) {
            return std::array{&lists[0], &lists[1]};
        };
        const Key target = keyOf(&Side::Signs::target);
        pairByKey(both(outputs), target, Ties::InOrder);
        pairByKey(both(inputs), target, Ties::InOrderIfEven);
        spread(Move::UsersOfSameTarget);
        if (nodes[0].size() == nodes[1].size()) pairTwinsCarefully(nodes);
        spread();

        // What no edge from a pair has settled: dead code, and stretches between two changes.
        const Key whole = [this](std::size_t side, NodeId id) {
            return mixed(sides_.at(side)[id].above, sides_.at(side)[id].below);
        };
        const Key typed = [this](std::size_t side, NodeId id) {
            return mixed(sides_.at(side)[id].label,
                         hashOf(summaryOf(sides_.at(side).graph[id].stated)));
        };
        const auto goOn = [this] { spread(); };
        pairByKey(both(nodes), whole, Ties::InOrder, goOn);
        pairByKey(both(inputs), typed, Ties::InOrder, goOn);
        pairByKey(both(nodes), typed, Ties::InOrderIfEven, goOn);
        pairReplaced();
        spread();
    }

    std::vector<std::pair<SubgraphId, SubgraphId>> childrenOf(SubgraphId left, SubgraphId right) {
        const Graph &a = sides_[0].graph, &b = sides_[1].graph;
        std::set<SubgraphId> freeLeft, freeRight;
        if (left != SubgraphId::None) freeLeft = {a.children(left).begin(), a.children(left).end()};
        if (right != SubgraphId::None)
            freeRight = {b.children(right).begin(), b.children(right).end()};
        std::vector<std::pair<SubgraphId, SubgraphId>> pairs;
        const auto join = [&](SubgraphId l, SubgraphId r) {
            if (!freeLeft.contains(l) || freeRight.erase(r) == 0) return;
            freeLeft.erase(l);
            pairs.emplace_back(l, r);
        };
        for (const NodeId id : freeLeft.empty() ? Nodes() : a.nodes(left))
            if (!isFree(0, id))
                join(a.subgraphNamedBy(id), b.subgraphNamedBy(partners_[0][indexOf(id)]));
        for (const SubgraphId l : std::set(freeLeft))
            for (const SubgraphId r : std::set(freeRight))
                if (a.name(l) == b.name(r)) join(l, r);
        for (const SubgraphId l : freeLeft) pairs.emplace_back(l, SubgraphId::None);
        for (const SubgraphId r : freeRight) pairs.emplace_back(SubgraphId::None, r);
        return pairs;
    }

    std::array<Side, 2> sides_;
    std::array<Nodes, 2> partners_;
    Nodes paired_;                            ///< Left nodes of this subgraph, oldest pair first.
    std::array<std::size_t, kMoves> done_{};  ///< From how many of them each move was made.
    const Progress& progress_;
};

}  // namespace

Pairing pairNodes(const Graph& left, const Graph& right, const Progress& progress) {
    return Pairer(left, right, progress).run();
}

std::string_view essentialTarget(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    if (call.op == Op::Placeholder || call.op == Op::Output ||
        graph.subgraphNamedBy(id) != SubgraphId::None)
        return {};
    const std::string_view target = call.target.text();
    // _tensor_constant0, _frozen_param12
    const bool generated = call.op == Op::GetAttr && target.starts_with('_');
    return generated ? target.substr(0, target.find_last_not_of("0123456789") + 1) : target;
}

bool haveSameConstants(const Call& a, const Call& b) { return constantsOf(a) == constantsOf(b); }

std::vector<NodeId> mentionsOf(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    Nodes nodes;
    const auto add = [&nodes](NodeId input) { nodes.push_back(input); };
    for (const Argument& argument : call.args) argument.forEachNode(add);
    std::map<std::string_view, const Argument*> byName;
    for (const Argument& keyword : call.kwargs) byName[keyword.name().text()] = &keyword;
    for (const auto& [name, keyword] : byName) keyword->forEachNode(add);
    return nodes;
}

}  // namespace fxlens
