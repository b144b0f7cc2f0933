#include "core/verify/Replica.h"

#include <algorithm>

#include "core/ops/Effects.h"

namespace fxlens::eval {
namespace {

constexpr std::size_t kNearby = 200;

}  // namespace

Replica::Replica(Graph graph) : graph_(std::move(graph)), metadata_(graph_) {
    for (const SubgraphId subgraph : graph_.subgraphs())
        for (const NodeId id : graph_.nodes(subgraph))
            if (effectsOf(graph_, id).doesWrite()) writers_.insert(id);
    findWritten();
}

void Replica::apply(const Edits& edits) {
    if (edits.empty()) return;
    replay(graph_, edits);
    metadata_.update(graph_, edits);
    for (const Edit& each : edits) {
        NodeId id = NodeId::None;
        if (const auto* insert = std::get_if<edit::InsertNode>(&each)) id = insert->id;
        if (const auto* erase = std::get_if<edit::EraseNode>(&each)) id = erase->id;
        if (const auto* change = std::get_if<edit::SetCall>(&each)) id = change->id;
        if (has(id) && effectsOf(graph_, id).doesWrite())
            writers_.insert(id);
        else
            writers_.erase(id);
    }
    findWritten();
}

void Replica::findWritten() {
    written_.clear();
    for (const NodeId writer : writers_)
        for (const NodeId operand : effectsOf(graph_, writer).written)
            for (const std::uint32_t storage : storagesOf(operand)) written_.insert(storage);
}

std::vector<std::uint32_t> Replica::storagesOf(NodeId id) const {
    const Value& known = value(id);
    std::vector<std::uint32_t> storages;
    for (const Value& item : known.list() ? *known.list() : Value::List{known})
        if (item.tensor() && item.tensor()->storage) storages.push_back(*item.tensor()->storage);
    if (storages.empty() && !known.scalar()) storages.push_back(storageOwnedBy(id));
    return storages;
}

bool Replica::isWritten(NodeId id) const {
    return hasWriters() && has(id) &&
           std::ranges::any_of(storagesOf(id),
                               [&](std::uint32_t storage) { return written_.contains(storage); });
}

bool Replica::shareStorage(NodeId a, NodeId b) const {
    const std::vector<std::uint32_t> first = storagesOf(a);
    return std::ranges::find_first_of(first, storagesOf(b)) != first.end();
}

bool Replica::closelyFollows(NodeId id, NodeId ancestor) const {
    std::vector<NodeId> found{id};
    for (std::size_t i = 0; i < found.size() && i < kNearby; ++i) {
        for (const NodeId input : graph_.inputs(found[i])) {
            if (input == ancestor) return true;
            if (std::ranges::count(found, input) == 0) found.push_back(input);
        }
    }
    return false;
}

}  // namespace fxlens::eval
