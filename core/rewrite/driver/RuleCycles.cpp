#include "core/rewrite/driver/RuleCycles.h"

#include <algorithm>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

class Fingerprint {
public:
    explicit Fingerprint(const Graph& graph) : places_(graph.idLimit()) {
        for (const SubgraphId subgraph : graph.subgraphs()) {
            std::uint64_t place = 0;
            for (const NodeId id : graph.nodes(subgraph)) {
                places_[indexOf(id)] = ++place;
                add(graph[id].call);
            }
        }
    }

    std::uint64_t value() const { return value_; }

private:
    void add(std::uint64_t word) {
        value_ = (value_ ^ word) * 0x9E3779B97F4A7C15U;
        value_ ^= value_ >> 29U;
    }

    void add(const Call& call) {
        add(static_cast<std::uint64_t>(call.op));
        add(call.target.hash());
        for (const Argument& argument : call.args) add(argument);
        for (const Argument& argument : call.kwargs) add(argument);
    }

    void add(const Argument& argument) {
        add(static_cast<std::uint64_t>(argument.kind()) + (argument.items().size() << 8U));
        if (argument.node() != NodeId::None)
            add(places_[indexOf(argument.node())]);
        else if (const auto integer = argument.asInteger())
            add(static_cast<std::uint64_t>(*integer));
        else if (const auto number = argument.asNumber())
            add(std::bit_cast<std::uint64_t>(*number));
        else
            add(argument.name().hash());
        for (const Argument& item : argument.items()) add(item);
    }

    std::vector<std::uint64_t> places_;
    std::uint64_t value_ = 1;
};

}  // namespace

std::uint64_t fingerprintOf(const Graph& graph) { return Fingerprint(graph).value(); }

std::string rulesFiredSince(const History& history, StepId state) {
    std::vector<std::string> rules;
    for (StepId at = history.current(); at != state && at != StepId::Start;
         at = history.parent(at)) {
        const Step& step = history.step(at);
        if (step.edits.empty()) continue;
        std::erase(rules, step.cause.rule.text());
        rules.insert(rules.begin(), step.cause.rule.text());
    }
    if (rules.size() < 2) return joined(rules, "");
    const std::string last = rules.back();
    rules.pop_back();
    return joined(rules, ", ") + " and " + last;
}

}  // namespace fxlens
