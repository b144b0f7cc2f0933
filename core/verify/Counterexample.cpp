#include "core/verify/Counterexample.h"

#include <algorithm>
#include <cmath>

#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/Effects.h"
#include "core/ops/meta/Metadata.h"

namespace fxlens {
namespace {

using namespace eval;

/// For each node of `after`, the node of `before` that computes the same, or None.
std::vector<NodeId> twinsOf(const Program& before, const Program& after) {
    std::map<std::string_view, NodeId> byName;
    for (std::size_t i = 0; i < before.nodes.size(); ++i)
        byName[before.nodes[i].name] = static_cast<NodeId>(i);
    std::vector<NodeId> twins;
    twins.reserve(after.nodes.size());
    for (const Node& node : after.nodes) {
        Call call = node.call;
        call.mapNodes([&](NodeId id) { return twins[indexOf(id)]; });
        const auto found = byName.find(node.name);
        const bool same = found != byName.end() && before[found->second].call == call &&
                          call.op != Op::Output && node.stated.tensor();
        twins.push_back(same ? found->second : NodeId::None);
    }
    return twins;
}

/// Which nodes the output needs, if it gets those that are `given` from outside.
std::vector<bool> neededIn(const Program& program, const std::vector<NodeId>& given) {
    std::vector<bool> needed(program.nodes.size());
    needed.back() = true;
    for (std::size_t i = needed.size(); i-- > 0;)
        if (needed[i] && given[i] == NodeId::None)
            program.nodes[i].call.forEachNode([&](NodeId id) { needed[indexOf(id)] = true; });
    return needed;
}

}  // namespace

std::optional<Array> differenceOf(const Counterexample& counterexample) {
    const Array expected = counterexample.expected.read(), actual = counterexample.actual.read();
    if (expected.shape != actual.shape) return std::nullopt;
    return zip(expected, actual, [](double a, double b) {
        if (a == b || (std::isnan(a) && std::isnan(b))) return 0.0;
        return std::isnan(a - b) ? kInfinity : std::fabs(a - b);
    });
}

std::string codeOf(const Program& program) {
    const Graph graph = graphOf(program);
    std::string code;
    for (const NodeId id : graph.nodes())
        if (graph[id].call.op != Op::Placeholder)
            code.append(printStatement(graph, id, false)).append("\n");
    return code;
}

void cutToTheChange(Counterexample& counterexample) {
    const std::array programs{&counterexample.before, &counterexample.after};
    // With writes or random numbers, a node's value does not follow from its operands alone.
    for (const Program* program : programs) {
        const Graph graph = graphOf(*program);
        const auto isPlain = [&](NodeId id) {
            const Effects effects = effectsOf(graph, id);
            return !effects.doesWrite() && !effects.doesDraw();
        };
        if (!program->bodies.empty() || !std::ranges::all_of(graph.nodes(), isPlain)) return;
    }
    // Both sides name a shared value by its node in `before`.
    std::array<std::vector<NodeId>, 2> shared{std::vector(programs[0]->nodes.size(), NodeId::None),
                                              twinsOf(*programs[0], *programs[1])};
    for (const NodeId twin : shared[1])
        if (twin != NodeId::None) shared[0][indexOf(twin)] = twin;
    const std::array needed{neededIn(*programs[0], shared[0]), neededIn(*programs[1], shared[1])};
    const Datum::List values = Evaluator({}).trace(*programs[0], counterexample.inputs);

    Program start;
    Datum::List inputs;
    std::map<NodeId, NodeId> inputFor;
    for (std::size_t side = 0; side < 2; ++side) {
        for (std::size_t i = 0; i < needed[side].size(); ++i) {
            const NodeId id = shared[side][i];
            if (!needed[side][i] || id == NodeId::None || inputFor.contains(id)) continue;
            const std::string& name = (*programs[0])[id].name;
            const Tensor* value = values[indexOf(id)].tensor();
            if (!value || value->isOpaque()) return;
            inputs.emplace_back(*value);
            inputFor[id] = start.add({name, {Op::Placeholder, name}, value->meta()});
        }
    }
    for (std::size_t side = 0; side < 2; ++side) {
        Program cut{programs[side]->name, start.nodes};
        std::vector<NodeId> places(needed[side].size());
        for (std::size_t i = 0; i < places.size(); ++i) {
            if (!needed[side][i]) continue;
            Node node = programs[side]->nodes[i];
            node.call.mapNodes([&](NodeId id) { return places[indexOf(id)]; });
            places[i] = shared[side][i] != NodeId::None ? inputFor[shared[side][i]]
                                                        : cut.add(std::move(node));
        }
        *programs[side] = std::move(cut);
    }
    counterexample.inputs = std::move(inputs);
}

}  // namespace fxlens
