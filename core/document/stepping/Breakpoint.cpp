#include "core/document/stepping/Breakpoint.h"

#include <algorithm>

#include "core/base/Strings.h"

namespace fxlens {

std::string Breakpoint::text() const {
    const char* what = kind == Kind::Rule       ? "the rule "
                       : kind == Kind::Operator ? "the operator "
                                                : "the node ";
    return what + std::string(withoutPrefix(name.text(), "torch.ops."));
}

const Breakpoint* firstHit(const std::vector<Breakpoint>& breakpoints, const Graph& graph,
                           const Step& step) {
    if (breakpoints.empty()) return nullptr;
    std::vector<NodeId> nodes = step.cause.matched;
    // A change outside a rule has no match, so what it touches stands in.
    if (step.cause.rule.empty()) {
        const Change change = changeOf(step);
        for (const auto* touched : {&change.added, &change.removed, &change.changed})
            nodes.insert(nodes.end(), touched->begin(), touched->end());
    }
    const auto hit = std::ranges::find_if(breakpoints, [&](const Breakpoint& breakpoint) {
        if (breakpoint.kind == Breakpoint::Kind::Rule) return breakpoint.name == step.cause.rule;
        return std::ranges::any_of(nodes, [&](NodeId id) {
            return breakpoint.kind == Breakpoint::Kind::Node
                       ? id == breakpoint.node
                       : graph[id].call.target == breakpoint.name;
        });
    });
    return hit == breakpoints.end() ? nullptr : &*hit;
}

}  // namespace fxlens
