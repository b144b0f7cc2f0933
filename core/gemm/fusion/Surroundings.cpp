#include "core/gemm/fusion/Surroundings.h"

#include <algorithm>

#include "core/gemm/fusion/Lowering.h"
#include "core/gemm/fusion/PartialSums.h"
#include "core/gemm/problem/EpilogueReader.h"
#include "core/ir/Origin.h"
#include "core/ir/Targets.h"
#include "core/ops/Aliases.h"
#include "core/ops/Effects.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxFollowers = 200, kMaxAside = 100;
/// How far from its GEMM a region may reach, so that a pass stays linear in the graph's size.
constexpr int kMaxReach = 1000;
/// An operand this many times smaller than the product is cheaper to store than to compute anew.
constexpr std::int64_t kSmall = 2;

bool inductorFuses(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    if (call.calls(target::kGetItem)) return true;
    const Operator* op = operatorOf(call);
    return op && !effectsOf(graph, id).doesDraw() &&
           (op->formula || op->family == Family::Pointwise || op->family == Family::View ||
            op->family == Family::Reduction || isCat(call) || op->packet == "aten.gather");
}

/// A first sieve. The reader of flex_gemm bodies has the last word.
bool mightFuse(const Call& call) {
    const Operator* op = operatorOf(call);
    return !op || op->formula || op->family != Family::Pointwise;
}

bool widens(const Graph& graph, NodeId id) {
    return isCast(graph[id].call) && !graph.inputs(id).empty() &&
           bytesOf(graph, id) > bytesOf(graph, graph.inputs(id)[0]);
}

/// A node without users counts as a result, since a pasted graph may lack its end. But a rule can
/// leave one beside the nodes that are used, as Inductor's for online softmax does with an `exp`.
bool isLeftOver(const Graph& graph, NodeId unused) {
    return std::ranges::all_of(graph.inputs(unused), [&](NodeId input) {
        return std::ranges::any_of(graph.users(input),
                                   [&](NodeId user) { return !graph.users(user).empty(); });
    });
}

}  // namespace

Surroundings::Surroundings(const Graph& graph, NodeId gemm, const Obstacles& obstacles)
    : graph_(graph), gemm_(gemm), obstacles_(obstacles), kinds_{{gemm, Kind::Follower}} {
    findFollowers();
    findOperands();
    for (const auto& [id, kind] : kinds_) items_.push_back({id, kind, bytesOf(graph, id)});
    std::ranges::sort(items_, [&](NodeId a, NodeId b) { return graph.precedes(a, b); }, &Item::id);
    std::map<NodeId, std::size_t> places;
    for (Item& item : items_) {
        if (item.kind != Kind::Stored && item.id != gemm) describe(item, places);
        places.emplace(item.id, places.size());
    }
    markWhatLeaves();
    markSumsThatRunApart();
}

void Surroundings::findFollowers() {
    std::set<NodeId> waiting;
    std::map<NodeId, NodeId> later;  // with the kernel that each must wait for
    const auto awaitUsers = [&](NodeId id) {
        for (const NodeId user : graph_.users(id))
            if (graph_[user].call.op != Op::Output) waiting.insert(user);
    };
    awaitUsers(gemm_);
    const std::int64_t elements = elementsOf(graph_, gemm_);
    NodeId id = graph_.next(gemm_);
    for (int reach = 0; !waiting.empty() && id != NodeId::None; id = graph_.next(id), ++reach) {
        if (isOpaque(graph_, id) || reach == kMaxReach || kinds_.size() == kMaxFollowers) {
            limit_ = id;
            return;
        }
        const bool follows = waiting.erase(id) > 0;
        const auto& inputs = graph_.inputs(id);
        const auto late =
            std::ranges::find_if(inputs, [&](NodeId in) { return later.contains(in); });
        if (late != inputs.end()) {
            later[id] = later[*late];
            if (follows && inductorFuses(graph_, id))
                obstacles_.try_emplace(
                    id, "it also needs " + graph_[later[id]].name + ", which is a later kernel");
        } else if (!follows) {
            // The later of two products that meet takes the nodes that need both.
            if (isProduct(graph_[id].call) && elementsOf(graph_, id) >= elements) later[id] = id;
        } else if (!inductorFuses(graph_, id) ||
                   placementOf(graph_[id].origin) != placementOf(graph_[gemm_].origin)) {
            later[id] = id;
        } else {
            if (!isViewOrPart(graph_, id)) kinds_[id] = Kind::Follower;
            awaitUsers(id);
        }
    }
}

/// From the last to the first, so that a node's readers are known by the time that it is judged.
void Surroundings::findOperands() {
    const auto isLater = [this](NodeId a, NodeId b) { return graph_.precedes(b, a); };
    std::set<NodeId, decltype(isLater)> pending(isLater);
    const auto addOperands = [&](NodeId id) {
        for (const NodeId input : graph_.inputs(id)) pending.insert(sourceOf(graph_, input));
    };
    for (const auto& [id, kind] : kinds_)
        if (id != gemm_) addOperands(id);
    NodeId earliest = gemm_;  // a node that is computed anew must see the same operands
    int reach = 0;
    for (std::size_t aside = 0; !pending.empty();) {
        const NodeId id = pending.extract(pending.begin()).value();
        if (kinds_.contains(id)) continue;
        for (; graph_.precedes(id, earliest) && reach < kMaxReach &&
               !isOpaque(graph_, graph_.previous(earliest));
             ++reach)
            earliest = graph_.previous(earliest);
        const bool computed = aside < kMaxAside && canComputeAgain(id, earliest);
        kinds_[id] = computed ? Kind::Aside : Kind::Stored;
        if (!computed) continue;
        ++aside;
        addOperands(id);
    }
}

bool Surroundings::canComputeAgain(NodeId id, NodeId earliest) const {
    const Operator* op = operatorOf(graph_[id].call);
    if (!op || !op->formula || graph_.precedes(id, earliest) || obstacles_.contains(id))
        return false;
    if (graph_.inputs(id).empty()) return true;
    const auto readsHere = [this](NodeId reader) {
        const auto kind = kinds_.find(reader);
        return reader != gemm_ && kind != kinds_.end() && kind->second != Kind::Stored;
    };
    const std::vector<NodeId> readers = readersOf(graph_, id);
    for (const NodeId reader : readers)
        for (NodeId input : graph_.inputs(reader))
            for (; isViewOrPart(graph_, input); input = viewedBy(graph_, input))
                if (obstacles_.contains(input) && sourceOf(graph_, input) == id) return false;
    if (std::ranges::count(readers, gemm_) > 0) return false;
    return widens(graph_, id) || (elementsOf(graph_, id) * kSmall >= elementsOf(graph_, gemm_) &&
                                  std::ranges::all_of(readers, readsHere));
}

void Surroundings::describe(Item& item, const std::map<NodeId, std::size_t>& places) {
    if (item.kind == Kind::Follower && !mightFuse(graph_[item.id].call))
        obstacles_.try_emplace(item.id, "it has no formula");
    item.fuses = !obstacles_.contains(item.id);
    for (const NodeId input : graph_.inputs(item.id)) {
        const auto place = places.find(sourceOf(graph_, input));
        if (place == places.end()) {  // the graph is out of order
            item.fuses = false;
            continue;
        }
        item.reads.push_back({place->second, bytesOf(graph_, input)});
        const Item& source = items_[place->second];
        if (source.kind != Kind::Follower) continue;
        if (source.id != gemm_ && (!source.fuses || source.partialBytes > 0)) item.fuses = false;
        for (NodeId view = input; view != source.id; view = viewedBy(graph_, view))
            if (obstacles_.contains(view)) item.fuses = false;
    }
    if (const auto partial = PartialSum::of(graph_, gemm_, item.id))
        item.partialBytes = elementsOf(graph_, graph_.inputs(item.id)[0]) / partial->group() *
                            infoOf(DType::Float32).bytes;
}

void Surroundings::markWhatLeaves() {
    for (Item& item : items_) {
        if (item.kind != Kind::Follower) continue;
        item.leaves =
            graph_.users(item.id).empty() && (item.id == gemm_ || !isLeftOver(graph_, item.id));
        const bool isLarge = elementsOf(graph_, item.id) * kSmall >= elementsOf(graph_, gemm_);
        for (const NodeId reader : readersOf(graph_, item.id)) {
            if (const auto kind = kinds_.find(reader);
                kind != kinds_.end() && kind->second == Kind::Follower)
                continue;
            const bool mayRepeat = isLarge &&
                                   (limit_ == NodeId::None || graph_.precedes(reader, limit_)) &&
                                   inductorFuses(graph_, reader) && !isViewOrPart(graph_, reader);
            (mayRepeat ? item.readLater : item.leaves) = true;
        }
    }
}

/// The conditions are those of MixOrderReduction in Inductor's scheduler, as of PyTorch 2.14.
void Surroundings::markSumsThatRunApart() {
    const bool reducesRows = std::ranges::any_of(items_, [this](const Item& item) {
        return item.kind == Kind::Follower && directionOf(graph_, item.id) == PartialSum::Along::N;
    });
    for (Item& item : items_) {
        if (item.kind != Kind::Follower || directionOf(graph_, item.id) != PartialSum::Along::M)
            continue;
        const std::int64_t elements = elementsOf(graph_, graph_.inputs(item.id)[0]);
        const std::int64_t columns = std::max<std::int64_t>(1, elementsOf(graph_, item.id));
        const std::int64_t rows = elements / columns;
        item.runsApart = !reducesRows || elements < 5 << 20 || rows < 2 * columns || rows < 4096 ||
                         columns > 16384;
    }
}

/// Of a kernel that gives the marked items. It computes all that they need and that is not stored.
std::int64_t Surroundings::bytesRead(const Marks& computes,
                                     const std::function<bool(std::size_t)>& stored,
                                     Marks* read) const {
    Marks needed = computes;
    std::vector<std::int64_t> bytes(items_.size());
    std::int64_t total = 0;
    for (std::size_t i = items_.size(); i-- > 0;) {
        total += std::min(bytes[i], items_[i].bytes);
        if (!needed[i]) continue;
        for (const Read& operand : items_[i].reads) {
            const bool isStored = items_[operand.item].kind == Kind::Stored || stored(operand.item);
            if (isStored) bytes[operand.item] += operand.bytes;
            if (!isStored) needed[operand.item] = 1;
            if (read) (*read)[operand.item] = 1;
        }
    }
    return total;
}

/// With `repeats`, later kernels compute anew what they can, and else it is stored for them.
std::int64_t Surroundings::bytesOutside(const Marks& taken, bool repeats) const {
    const std::size_t count = items_.size();
    Marks main(count), apart(count), later(count);
    std::int64_t bytes = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const Item& item = items_[i];
        if (item.kind != Kind::Follower) continue;
        const bool written = item.leaves || (item.readLater && (!repeats || taken[i]));
        if (written && item.readLater) bytes += item.bytes;
        if (taken[i]) continue;
        if (written) bytes += item.bytes;
        if (item.runsApart)
            apart[i] = 1;
        else if (written || item.readLater)
            (written ? main : later)[i] = 1;
    }
    return bytes + bytesRead(main, [&](std::size_t i) { return taken[i] || apart[i]; }) +
           bytesRead(apart, [&](std::size_t i) { return taken[i] || main[i]; }) +
           bytesRead(later, [&](std::size_t i) { return taken[i] || main[i] || apart[i]; });
}

Surroundings::Cut Surroundings::weighed(const Marks& taken, bool listNodes) const {
    const std::size_t count = items_.size();
    Marks readOutside(count), readInside(count);
    for (std::size_t i = 0; i < count; ++i)
        if (items_[i].kind == Kind::Follower && !taken[i])
            for (const Read& operand : items_[i].reads) readOutside[operand.item] = 1;
    Cut cut;
    cut.traffic.outside = std::min(bytesOutside(taken, true), bytesOutside(taken, false));
    cut.traffic.inGemm = bytesRead(taken, [](std::size_t) { return false; }, &readInside);
    for (std::size_t i = 0; i < count; ++i) {
        const Item& item = items_[i];
        if (listNodes && (taken[i] || (readInside[i] && item.kind == Kind::Aside)))
            cut.nodes.insert(item.id);
        if (!taken[i] || !(item.leaves || item.readLater || readOutside[i])) continue;
        if (listNodes) cut.outputs.push_back(item.id);
        // A list, such as the results of `max`, cannot be stored as it is.
        const std::int64_t bytes = item.bytes > 0 || item.id == gemm_ ? item.bytes : 1LL << 50;
        cut.traffic.inGemm += item.partialBytes > 0 ? item.partialBytes : bytes;
        if (item.partialBytes > 0)
            cut.traffic.outside += item.partialBytes + (item.leaves ? item.bytes : 0);
    }
    return cut;
}

Traffic Surroundings::withoutFusion() const {
    Marks taken;
    for (const Item& item : items_) taken.push_back(static_cast<char>(item.id == gemm_));
    return weighed(taken, false).traffic;
}

/// It starts from all that fuses, and drops whichever node, with its followers, saves the most.
Surroundings::Cut Surroundings::bestCut() const {
    const auto rankOf = [this](const Marks& taken) {
        const Traffic traffic = weighed(taken, false).traffic;
        return std::tuple(traffic.total(), traffic.outside, std::ranges::count(taken, 1));
    };
    Marks best, alone;
    for (const Item& item : items_) {
        alone.push_back(static_cast<char>(item.id == gemm_));
        best.push_back(
            static_cast<char>(item.id == gemm_ || (item.kind == Kind::Follower && item.fuses)));
    }
    auto rank = rankOf(best);
    for (Marks current; current != best;) {
        current = best;
        for (std::size_t dropped = 0; dropped < items_.size(); ++dropped) {
            if (!current[dropped] || alone[dropped]) continue;
            Marks trial = current;
            trial[dropped] = 0;
            for (std::size_t i = dropped + 1; i < items_.size(); ++i)
                for (const Read& operand : items_[i].reads)
                    if (current[operand.item] && !trial[operand.item]) trial[i] = 0;
            if (const auto tried = rankOf(trial); tried < rank) {
                rank = tried;
                best = std::move(trial);
            }
        }
    }
    return weighed(std::get<0>(rank) < withoutFusion().total() ? best : alone, true);
}

std::vector<NodeId> Surroundings::followers() const {
    std::vector<NodeId> nodes;
    for (const Item& item : items_)
        if (item.kind == Kind::Follower && item.id != gemm_) nodes.push_back(item.id);
    return nodes;
}

std::string Surroundings::whyOutside(NodeId reader) const {
    if (reader == limit_) {
        if (effectsOf(graph_, reader).doesWrite()) return "it changes a tensor in place";
        return isOpaque(graph_, reader) ? "what it changes is not known" : "it is too far away";
    }
    if (const auto known = obstacles_.find(reader); known != obstacles_.end()) return known->second;
    const auto item = std::ranges::find(items_, reader, &Item::id);
    if (item == items_.end()) return "it is not pointwise, a view or a reduction";
    return item->fuses ? "a kernel that took it would move no fewer bytes"
                       : "it needs a value that the kernel cannot finish";
}

}  // namespace fxlens
