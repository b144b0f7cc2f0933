#include "core/ir/Graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/base/Strings.h"
#include "core/ir/Mentions.h"

namespace fxlens {
namespace {

// Positions leave room between neighbours, so that an insertion seldom renumbers the subgraph.
constexpr std::uint64_t kPositionGap = 1ULL << 32;
// Up to here, visiting all of a node's mentions is quicker than keeping an index of them.
constexpr std::uint32_t kFewMentions = 16;

void require(bool condition, const char* otherwise) {
    if (!condition) throw std::logic_error(otherwise);
}

template <class Id>
void insertSorted(std::vector<Id>& ids, Id id) {
    ids.insert(std::ranges::lower_bound(ids, id), id);
}

template <class Id>
void eraseSorted(std::vector<Id>& ids, Id id) {
    ids.erase(std::ranges::lower_bound(ids, id));
}

}  // namespace

Graph::Graph(std::string name) { bodies_.push_back({.name = std::move(name), .alive = true}); }

std::vector<SubgraphId> Graph::subgraphs() const {
    std::vector<SubgraphId> order;
    for (std::vector<SubgraphId> pending{SubgraphId::Root}; !pending.empty();) {
        order.push_back(pending.back());
        pending.pop_back();
        std::ranges::copy(children(order.back()), std::back_inserter(pending));
    }
    std::ranges::reverse(order);
    return order;
}

SubgraphId Graph::subgraphNamedBy(NodeId id) const {
    const Call& call = (*this)[id].call;
    if (call.op != Op::GetAttr && call.op != Op::CallModule) return SubgraphId::None;
    const auto& all = body(subgraphOf(id)).childrenByName;
    if (all.empty()) return SubgraphId::None;
    const auto found = all.lower_bound({call.target.text(), SubgraphId::Root});
    return found != all.end() && found->first == call.target.text() ? found->second
                                                                    : SubgraphId::None;
}

std::vector<std::uint32_t> Graph::mentions(NodeId user, NodeId input) const {
    const Content& content = *slot(user).content;
    if (content.mentions) {
        const auto found = content.mentions->of(input);
        return {found.begin(), found.end()};
    }
    std::vector<std::uint32_t> found;
    std::uint32_t mention = 0;
    content.node.call.forEachNode([&](NodeId each) {
        if (each == input) found.push_back(mention);
        ++mention;
    });
    return found;
}

std::vector<NodeId> Graph::nodes(SubgraphId id) const {
    std::vector<NodeId> order;
    order.reserve(size(id));
    for (NodeId node = first(id); node != NodeId::None; node = next(node)) order.push_back(node);
    return order;
}

NodeId Graph::find(const std::string& name, SubgraphId in) const {
    const NodeId found = body(in).lastNamed(name);
    return contains(found) && (*this)[found].name == name ? found : NodeId::None;
}

NodeId Graph::Body::lastNamed(const std::string& nodeName) const {
    for (const Names* names : {&laterNames, &*firstNames})
        if (const auto found = names->find(nodeName); found != names->end()) return found->second;
    return NodeId::None;
}

std::string Graph::pathOf(NodeId id) const {
    std::string path = (*this)[id].name;
    for (SubgraphId at = subgraphOf(id); at != SubgraphId::Root; at = parent(at))
        path = fmt::format("{}/{}", name(at), path);
    return path;
}

Edits replay(Graph& graph, const Edits& edits) {
    Edits inverse;
    inverse.reserve(edits.size());
    try {
        for (const Edit& edit : edits) inverse.push_back(graph.apply(edit));
    } catch (const std::logic_error&) {
        for (; !inverse.empty(); inverse.pop_back()) graph.apply(inverse.back());
        throw;
    }
    std::ranges::reverse(inverse);
    return inverse;
}

Edit Graph::apply(const Edit& edit) {
    return std::visit([this](const auto& specific) { return apply(specific); }, edit);
}

Edit Graph::apply(const edit::InsertNode& edit) {
    require(edit.id != NodeId::None && !contains(edit.id), "the node's id is taken");
    require(contains(edit.subgraph), "the subgraph does not exist");
    require(find(edit.node.name, edit.subgraph) == NodeId::None, "the node's name is taken");
    if (edit.before != NodeId::None) requireIn(edit.subgraph, edit.before);
    edit.node.call.forEachNode([&](NodeId input) { requireIn(edit.subgraph, input); });
    if (indexOf(edit.id) >= slots_.size()) slots_.resize(indexOf(edit.id) + 1);
    body(edit.subgraph).laterNames[edit.node.name] = edit.id;
    place(edit.id, edit.subgraph, edit.before, edit.node);
    return edit::EraseNode{edit.id};
}

Edit Graph::apply(const edit::EraseNode& edit) {
    require(contains(edit.id), "the node does not exist");
    require(users(edit.id).empty(), "the node still has users");
    disconnectInputs(edit.id);
    unlink(edit.id);
    Slot& erased = slot(edit.id);
    erased.alive = false;
    return edit::InsertNode{edit.id, erased.subgraph, erased.next, erased.content->node};
}

Edit Graph::apply(const edit::MoveNode& edit) {
    require(contains(edit.id) && edit.id != edit.before, "the node cannot move there");
    if (edit.before != NodeId::None) requireIn(subgraphOf(edit.id), edit.before);
    const edit::MoveNode inverse{edit.id, next(edit.id)};
    unlink(edit.id);
    link(edit.id, edit.before);
    return inverse;
}

Edit Graph::apply(const edit::SetInput& edit) {
    require(contains(edit.id), "the node does not exist");
    requireIn(subgraphOf(edit.id), edit.input);
    Content& user = slot(edit.id).content.edit();
    if (user.mentions) {
        require(edit.mention < user.mentions->size(), "the node has no such input");
        const NodeId former = (*user.mentions)[edit.mention];
        if (user.mentions->of(edit.input).empty()) insertSorted(slot(edit.input).users, edit.id);
        user.mentions->set(edit.mention, edit.input, user.inputs);
        if (user.mentions->of(former).empty()) eraseSorted(slot(former).users, edit.id);
        return edit::SetInput{edit.id, edit.mention, former};
    }
    NodeId former = NodeId::None;
    std::uint32_t count = 0;
    user.node.call.mapNodes([&](NodeId input) {
        if (count++ != edit.mention) return input;
        former = input;
        return edit.input;
    });
    require(former != NodeId::None, "the node has no such input");
    if (count > kFewMentions) {
        disconnectInputs(edit.id);
        connectInputs(edit.id);
        user.mentions = std::make_shared<Mentions>(user.node.call);
        return edit::SetInput{edit.id, edit.mention, former};
    }
    // The other inputs' lists of users, which may be long, are left alone.
    const auto reads = [&](NodeId id) { return std::ranges::count(user.inputs, id) > 0; };
    if (!reads(edit.input)) insertSorted(slot(edit.input).users, edit.id);
    user.inputs.clear();
    user.node.call.forEachNode([&](NodeId input) {
        if (!reads(input)) user.inputs.push_back(input);
    });
    if (!reads(former)) eraseSorted(slot(former).users, edit.id);
    return edit::SetInput{edit.id, edit.mention, former};
}

Edit Graph::apply(const edit::SetCall& edit) {
    require(contains(edit.id), "the node does not exist");
    edit.call.forEachNode([&](NodeId input) { requireIn(subgraphOf(edit.id), input); });
    disconnectInputs(edit.id);
    edit::SetCall inverse{edit.id, std::exchange(editable(edit.id).call, edit.call)};
    connectInputs(edit.id);
    return inverse;
}

Edit Graph::apply(const edit::SetStated& edit) {
    require(contains(edit.id), "the node does not exist");
    return edit::SetStated{edit.id, std::exchange(editable(edit.id).stated, edit.value)};
}

Edit Graph::apply(const edit::SetName& edit) {
    require(contains(edit.id), "the node does not exist");
    const NodeId holder = find(edit.name, subgraphOf(edit.id));
    require(holder == NodeId::None || holder == edit.id, "the node's name is taken");
    body(subgraphOf(edit.id)).laterNames[edit.name] = edit.id;
    return edit::SetName{edit.id, std::exchange(editable(edit.id).name, edit.name)};
}

Edit Graph::apply(const edit::SetOrigin& edit) {
    require(contains(edit.id), "the node does not exist");
    return edit::SetOrigin{edit.id, std::exchange(editable(edit.id).origin, edit.origin)};
}

Edit Graph::apply(const edit::InsertSubgraph& edit) {
    require(edit.id != SubgraphId::None && !contains(edit.id), "the subgraph's id is taken");
    require(contains(edit.parent), "the subgraph's parent does not exist");
    if (indexOf(edit.id) >= bodies_.size()) bodies_.resize(indexOf(edit.id) + 1);
    Body& added = body(edit.id);
    added.name = edit.name;
    added.parent = edit.parent;
    added.alive = true;
    insertSorted(body(edit.parent).children, edit.id);
    body(edit.parent).childrenByName.emplace(edit.name, edit.id);
    return edit::EraseSubgraph{edit.id};
}

Edit Graph::apply(const edit::EraseSubgraph& edit) {
    require(contains(edit.id) && edit.id != SubgraphId::Root, "the subgraph cannot be erased");
    Body& erased = body(edit.id);
    require(erased.size == 0 && erased.children.empty(), "the subgraph is not empty");
    erased.alive = false;
    eraseSorted(body(erased.parent).children, edit.id);
    body(erased.parent).childrenByName.erase({erased.name, edit.id});
    return edit::InsertSubgraph{edit.id, erased.parent, erased.name};
}

Edit Graph::apply(const edit::BindSymbol& edit) {
    edit::BindSymbol inverse{edit.symbol, std::nullopt};
    if (auto former = bindings_.extract(edit.symbol)) inverse.value = former.mapped();
    if (edit.value) bindings_[edit.symbol] = *edit.value;
    return inverse;
}

void Graph::requireIn(SubgraphId subgraph, NodeId id) const {
    require(contains(id) && subgraphOf(id) == subgraph, "a node is not in this subgraph");
}

void Graph::place(NodeId id, SubgraphId subgraph, NodeId before, Node node) {
    Slot& placed = slot(id);
    placed.content = CopyOnWrite(Content(std::move(node)));
    placed.subgraph = subgraph;
    placed.alive = true;
    link(id, before);
    connectInputs(id);
}

void Graph::link(NodeId id, NodeId before) {
    Slot& linked = slot(id);
    Body& owner = body(linked.subgraph);
    linked.next = before;
    linked.previous =
        std::exchange(before == NodeId::None ? owner.last : slot(before).previous, id);
    (linked.previous == NodeId::None ? owner.first : slot(linked.previous).next) = id;
    ++owner.size;
    assignPosition(id);
}

void Graph::unlink(NodeId id) {
    const Slot& leaving = slot(id);
    Body& owner = body(leaving.subgraph);
    (leaving.previous == NodeId::None ? owner.first : slot(leaving.previous).next) = leaving.next;
    (leaving.next == NodeId::None ? owner.last : slot(leaving.next).previous) = leaving.previous;
    --owner.size;
}

void Graph::assignPosition(NodeId id) {
    Slot& placed = slot(id);
    const std::uint64_t low = placed.previous == NodeId::None ? 0 : slot(placed.previous).position;
    const std::uint64_t high =
        placed.next == NodeId::None ? low + 2 * kPositionGap : slot(placed.next).position;
    if (high > low + 1) {
        // A small stride suits the usual case: many nodes inserted before the same one.
        const std::uint64_t room = high - low;
        placed.position = low + (placed.next == NodeId::None ? kPositionGap : 1 + room / 1024);
        return;
    }
    std::uint64_t position = 0;
    for (NodeId node = first(placed.subgraph); node != NodeId::None; node = next(node))
        slot(node).position = position += kPositionGap;
}

void Graph::connectInputs(NodeId id) {
    Content& user = slot(id).content.edit();
    user.inputs.clear();
    user.mentions.reset();
    user.node.call.forEachNode([&](NodeId input) {
        std::vector<NodeId>& others = slot(input).users;
        if (std::ranges::binary_search(others, id)) return;
        insertSorted(others, id);
        user.inputs.push_back(input);
    });
}

void Graph::disconnectInputs(NodeId id) {
    for (const NodeId input : inputs(id)) eraseSorted(slot(input).users, id);
}

std::string Graph::freshName(SubgraphId subgraph, std::string_view preferred) {
    Body& owner = body(subgraph);
    std::string name(preferred);
    if (owner.lastNamed(name) == NodeId::None) return name;
    const auto underscore = preferred.rfind('_');
    const bool numbered =
        underscore != std::string::npos && toInteger(preferred.substr(underscore + 1));
    const std::string stem(numbered ? preferred.substr(0, underscore) : preferred);
    int& suffix = owner.nextSuffix[stem];
    while (owner.lastNamed(name) != NodeId::None) name = fmt::format("{}_{}", stem, ++suffix);
    return name;
}

}  // namespace fxlens
