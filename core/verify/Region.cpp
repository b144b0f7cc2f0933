#include "core/verify/Region.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "core/base/Strings.h"
#include "core/ir/CallKey.h"
#include "core/ir/Targets.h"
#include "core/ir/print/Annotation.h"
#include "core/ops/Effects.h"
#include "core/ops/Numbers.h"
#include "core/ops/Operator.h"
#include "core/ops/eval/Array.h"
#include "core/ops/meta/Staleness.h"

namespace fxlens::eval {
namespace {

constexpr std::size_t kMaxNodes = 1500;

bool differInKind(const Value& before, const Value& after) {
    const std::string_view what = disagreement(before, after);
    return what == "dtype" || what == "shape";
}

/// The elements of an attribute, if the file has them and nothing writes to it.
std::optional<std::vector<double>> constantIn(const Replica& side, NodeId id) {
    const Graph& graph = side.graph();
    const TensorMeta* tensor = side.value(id).tensor();
    if (graph[id].call.op != Op::GetAttr || !tensor || side.isWritten(id) ||
        graph.subgraphOf(id) != SubgraphId::Root)
        return std::nullopt;
    const auto& constants = graph.declarations().constants;
    const auto found = constants.find(graph[id].call.target);
    if (found == constants.end()) return std::nullopt;
    double count = 1;
    for (const Sym& size : tensor->shape) count *= static_cast<double>(size.constant().value_or(0));
    return count == real(found->second.size()) ? std::optional(found->second) : std::nullopt;
}

class Cutter {
public:
    Cutter(const Sides& sides, const Site& site, Reach reach)
        : sides_(sides), site_(site), reach_(reach) {}

    Region cut() && {
        chooseObservations();
        chooseInterior();
        const std::vector<NodeId> before = needed(sides_.before), after = needed(sides_.after);
        Program inputs{"Region"};
        addLeaves(sides_.before, before, inputs);
        addLeaves(sides_.after, after, inputs);
        region_.before = Writer(*this, sides_.before, inputs).write(before);
        region_.after = Writer(*this, sides_.after, inputs).write(after);
        region_.before.name = "Before";
        region_.after.name = "After";
        noteConstants();
        noteTies();
        return std::move(region_);
    }

private:
    struct Leaf {
        Argument argument;
        std::set<const Replica*> readers;
        NodeId id;
    };

    /// Writes one side's program.
    class Writer {
    public:
        Writer(const Cutter& cutter, const Replica& side, Program inputs)
            : cutter_(cutter), side_(side), graph_(side.graph()), program_(std::move(inputs)) {}

        Program write(const std::vector<NodeId>& nodes) && {
            const std::vector<Observation>& observations = cutter_.observations_;
            std::vector<Argument> results(observations.size());
            // Each turn is a node to write, or else the observation that a node makes.
            std::vector<std::pair<NodeId, std::size_t>> turns;
            for (std::size_t i = 0; i < observations.size(); ++i)
                if (cutter_.isTimed(observations[i])) turns.emplace_back(observations[i].user, i);
            for (const NodeId id : nodes) turns.emplace_back(id, results.size());
            std::ranges::stable_sort(turns, [&](const auto& a, const auto& b) {
                return graph_.precedes(a.first, b.first);
            });
            for (const auto& [id, observation] : turns) {
                if (observation == results.size())
                    argumentFor(id);
                else
                    results[observation] = snapshot(seenIn(observations[observation]));
            }
            for (std::size_t i = 0; i < observations.size(); ++i)
                if (!cutter_.isTimed(observations[i]))
                    results[i] = translated(seenIn(observations[i]));
            program_.add({"output", {Op::Output, "output", {Argument::tuple(std::move(results))}}});
            return std::move(program_);
        }

    private:
        const Argument& seenIn(const Observation& observation) const {
            return &side_ == &cutter_.sides_.before ? observation.before : observation.after;
        }

        Argument translated(const Argument& argument) {
            return substituted(argument, [this](NodeId id) { return argumentFor(id); });
        }

        Argument snapshot(const Argument& seen) {
            if (seen.node() == NodeId::None || !side_.value(seen.node()).tensor())
                return translated(seen);
            return program_.add(
                {graph_[seen.node()].name + "_seen",
                 {Op::CallFunction, "torch.ops.aten.clone.default", {translated(seen)}}});
        }

        NodeId literal(NodeId id, const std::vector<double>& elements) {
            const TensorMeta& tensor = *side_.value(id).tensor();
            std::vector<Argument> numbers, shape;
            std::ranges::transform(elements, std::back_inserter(numbers), Argument::real);
            for (const Sym& size : tensor.shape)
                shape.push_back(Argument::integer(*size.constant()));
            const Argument dtype =
                Argument::verbatim("torch." + std::string(infoOf(tensor.dtype).name));
            const NodeId flat = program_.add({graph_[id].name + "_elements",
                                              {Op::CallFunction,
                                               "torch.tensor",
                                               {Argument::list(std::move(numbers))},
                                               {Argument::keyword("dtype", dtype)}}});
            return program_.add(
                {graph_[id].name,
                 {Op::CallFunction, target::kView, {flat, Argument::list(std::move(shape))}}});
        }

        /// A pass may leave the graph out of order for a later one to sort.
        Argument argumentFor(NodeId id) {
            if (!cutter_.interior_.contains(id))
                return cutter_.leaves_.at(leafKey(graph_, id)).argument;
            const auto [place, added] = places_.try_emplace(id, NodeId::None);
            if (!added && place->second == NodeId::None)
                throw NotEvaluable("the graph has a cycle");
            if (!added) return place->second;
            if (const auto elements = constantIn(side_, id))
                return place->second = literal(id, *elements);
            Call call =
                substituted(graph_[id].call, [this](NodeId input) { return argumentFor(input); });
            if (const SubgraphId body = graph_.subgraphNamedBy(id); body != SubgraphId::None) {
                Program& copy = program_.bodies.emplace_back(programOf(graph_, body));
                copy.name = fmt::format("body_{}", program_.bodies.size());
                call.target = copy.name;
            }
            return place->second =
                       program_.add({graph_[id].name, std::move(call), side_.value(id)});
        }

        const Cutter& cutter_;
        const Replica& side_;
        const Graph& graph_;
        Program program_;
        std::map<NodeId, NodeId> places_;
    };

    /// Inputs are known by their targets, as a step may make new nodes for them.
    static std::string leafKey(const Graph& graph, NodeId id) {
        const Call& call = graph[id].call;
        if (call.op == Op::GetAttr) return "." + call.target.text();
        return call.op == Op::Placeholder ? "(" + call.target.text() : std::to_string(indexOf(id));
    }

    /// Whether it matters when the value is looked at, and that is not at the end.
    bool isTimed(const Observation& observation) const {
        return !site_.writers.empty() && observation.user != NodeId::None &&
               sides_.after.graph()[observation.user].call.op != Op::Output;
    }

    void chooseObservations() {
        std::set<std::tuple<NodeId, NodeId, NodeId>> seen;
        for (const Observation& each : site_.observations) {
            const NodeId before = each.before.node(), after = each.after.node();
            if (before != NodeId::None && after != NodeId::None &&
                !seen.emplace(before, after, isTimed(each) ? each.user : NodeId::None).second)
                continue;
            observations_.push_back(each);
            std::string name =
                before == NodeId::None ? "a result" : sides_.before.graph()[before].name;
            if (isTimed(each))
                name += ", as " + sides_.after.graph()[each.user].name + " reads it,";
            region_.resultNames.push_back(std::move(name));
        }
    }

    bool isUsedOnBothSides(NodeId id) const {
        return std::ranges::all_of(sides_.both(), [&](const Replica* side) {
            const auto isObserved = [&](const Observation& each) {
                return (side == &sides_.before ? each.before : each.after).node() == id;
            };
            const auto isInside = [&](NodeId user) {
                return !sides_.isCommon(user) || site_.opened.contains(user);
            };
            return std::ranges::any_of(observations_, isObserved) ||
                   std::ranges::any_of(side->graph().users(id), isInside);
        });
    }

    bool mustEvaluate(NodeId id) const {
        const Replica& side = sides_.of(id);
        const Graph& graph = side.graph();
        const Op op = graph[id].call.op;
        if (op == Op::Placeholder) return false;
        if (op == Op::GetAttr)
            return graph.subgraphNamedBy(id) != SubgraphId::None || constantIn(side, id);
        // A draw that stays, and that one side alone reads, must not pass for the other's first.
        if (sides_.isCommon(id) && !side.writes(id) && effectsOf(graph, id).doesDraw() &&
            graph[id].call == sides_.after.graph()[id].call && !isUsedOnBothSides(id) &&
            side.value(id).tensor())
            return false;
        if (!sides_.isCommon(id) || site_.opened.contains(id) ||
            differInKind(sides_.before.value(id), sides_.after.value(id)))
            return true;
        const auto isNumber = [&](NodeId input) { return side.value(input).scalar() != nullptr; };
        return side.value(id).scalar() && std::ranges::all_of(graph.inputs(id), isNumber) &&
               graph[id].call.target.text().starts_with("operator.");
    }

    /// Whether the node's value follows from its operands alone, whenever it runs.
    bool mayEvaluate(NodeId id) const {
        const Replica& side = sides_.before;
        const Graph& graph = side.graph();
        const Call& call = graph[id].call;
        const auto isWritten = [&](NodeId input) {
            return side.isWritten(input) || sides_.after.isWritten(input);
        };
        if (!isEvaluable(side, id) || effectsOf(side.graph(), id).doesDraw() || side.writes(id) ||
            side.value(id).scalar() || side.metadata().isStated(id) ||
            std::ranges::any_of(graph.inputs(id), isWritten) ||
            (isWritten(id) && site_.writers.empty()))
            return false;
        const NodeId whole = call.calls(target::kGetItem) ? call.args.at(0).node() : NodeId::None;
        return whole == NodeId::None || !side.value(whole).list() || !sides_.isCommon(whole) ||
               mayEvaluate(whole);
    }

    void chooseInterior() {
        std::unordered_set<NodeId> reached;
        std::deque<NodeId> sure, optional;
        const auto reach = [&](NodeId id) {
            if (reached.insert(id).second) (mustEvaluate(id) ? sure : optional).push_back(id);
        };
        for (const Observation& each : observations_) {
            each.before.forEachNode(reach);
            each.after.forEachNode(reach);
        }
        std::ranges::for_each(site_.writers, reach);
        while (!sure.empty() || !optional.empty()) {
            const bool chosen = sure.empty();
            const NodeId id = (chosen ? optional : sure).front();
            (chosen ? optional : sure).pop_front();
            if (chosen && !affords(id)) continue;
            interior_.insert(id);
            if (interior_.size() > kMaxNodes)
                throw NotEvaluable(
                    fmt::format("it changes more than {} nodes at one place", kMaxNodes));
            for (const Replica* side : sides_.both())
                if (side->has(id)) std::ranges::for_each(side->graph().inputs(id), reach);
        }
    }

    bool affords(NodeId id) {
        if (!mayEvaluate(id)) return false;
        const bool product = familyOf(sides_.before.graph()[id].call) == Family::Matmul;
        if (reach_.nodes == 0 || (product && reach_.products == 0)) {
            region_.isCut = true;
            return false;
        }
        --reach_.nodes;
        if (product) --reach_.products;
        return true;
    }

    /// With the leaves, in an order that depends on the structure alone.
    std::vector<NodeId> needed(const Replica& side) const {
        std::vector<NodeId> found;
        std::unordered_set<NodeId> seen;
        const auto need = [&](NodeId id) {
            if (side.has(id) && seen.insert(id).second) found.push_back(id);
        };
        for (const Observation& each : observations_)
            (&side == &sides_.before ? each.before : each.after).forEachNode(need);
        std::ranges::for_each(site_.writers, need);
        // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
        for (std::size_t i = 0; i < found.size(); ++i)
            if (const NodeId id = found[i]; interior_.contains(id))
                std::ranges::for_each(side.graph().inputs(id), need);
        return found;
    }

    static Argument addInput(const std::string& name, const Value& value, Program& inputs) {
        if (const Value::List* items = value.list()) {
            std::vector<Argument> parts;
            parts.reserve(items->size());
            for (const Value& item : *items)
                parts.push_back(addInput(fmt::format("{}_{}", name, parts.size()), item, inputs));
            return Argument::tuple(std::move(parts));
        }
        return value.isKnown() ? inputs.add({name, {Op::Placeholder, name}, value}) : Argument();
    }

    void addLeaves(const Replica& side, const std::vector<NodeId>& nodes, Program& inputs) {
        for (const NodeId id : nodes) {
            if (interior_.contains(id)) continue;
            const auto [leaf, added] = leaves_.try_emplace(leafKey(side.graph(), id));
            leaf->second.readers.insert(&side);
            if (!added) continue;
            const std::string& name = side.graph()[id].name;
            const Value& value = sides_.of(id).value(id);
            if (!value.isKnown() || !value.annotation().empty())
                throw NotEvaluable(value.isKnown()
                                       ? name + " is not a plain tensor"
                                       : "the dtype and shape of " + name + " are not known");
            leaf->second.argument = addInput(name, value, inputs);
            leaf->second.id = id;
        }
    }

    void noteTies() {
        std::map<std::pair<NodeId, DType>, std::string> owners;
        for (const auto& [key, leaf] : leaves_) {
            const Replica& side = sides_.of(leaf.id);
            const TensorMeta* tensor = side.value(leaf.id).tensor();
            const std::string& name = side.graph()[leaf.id].name;
            if (side.comesFromUnknown(leaf.id) && tensor) region_.inputs.ofUnknown.insert(name);
            const std::vector<NodeId>& group = side.inputsInStorageOf(leaf.id);
            if (group.empty() || !tensor) continue;
            const auto [owner, added] = owners.try_emplace({group[0], tensor->dtype}, name);
            if (!added)
                region_.inputs.owners[name] = region_.inputs.owners[owner->second] = owner->second;
        }
    }

    /// A pass may know the elements of a constant, which a graph does not hold.
    void noteConstants() {
        for (const auto& [key, leaf] : leaves_) {
            const Node& node = sides_.of(leaf.id).graph()[leaf.id];
            const bool isNew =
                !sides_.before.has(leaf.id) && !leaf.readers.contains(&sides_.before);
            const bool constant = node.call.op == Op::GetAttr &&
                                  (contains(key, "constant") || contains(key, "frozen"));
            if (isNew || (constant && leaf.readers.size() == 1))
                region_.doubt =
                    fmt::format("it depends on the elements of {}, which are not known", node.name);
        }
    }

    const Sides& sides_;
    const Site& site_;
    Reach reach_;
    std::vector<Observation> observations_;
    std::unordered_set<NodeId> interior_;
    std::map<std::string, Leaf> leaves_;
    Region region_;
};

void append(std::string& text, const Program& program) {
    for (const Node& node : program.nodes) {
        appendKey(text, node.call);
        if (node.call.op != Op::Placeholder) continue;
        text += annotationOf(node.stated);
        if (const TensorMeta* tensor = node.stated.tensor())
            text += tensor->offset.value_or(0).text();
    }
    for (const Program& body : program.bodies) append(text += '{', body);
    text += '}';
}

}  // namespace

std::string Region::structure() const {
    std::string text;
    append(text, before);
    append(text, after);
    if (inputs.owners.empty() && inputs.ofUnknown.empty()) return text;
    // The message names such inputs.
    for (const Node& node : before.nodes) {
        if (const auto owner = inputs.owners.find(node.name); owner != inputs.owners.end())
            text += node.name + "=" + owner->second;
        text += inputs.ofUnknown.contains(node.name) ? node.name + "?" : ",";
    }
    return text;
}

Region regionOf(const Sides& sides, const Site& site, Reach reach) {
    return Cutter(sides, site, reach).cut();
}

}  // namespace fxlens::eval
