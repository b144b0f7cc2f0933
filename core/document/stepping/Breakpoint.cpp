#include "core/document/stepping/Breakpoint.h"

#include <algorithm>
#include <array>

#include "core/base/Strings.h"

namespace fxlens {

std::string Breakpoint::text() const {
    constexpr std::array kWords{"the rule ", "the operator ", "the node ",
                                "the pass ", "the stage ",    ""};
    return kWords.at(indexOf(kind)) + std::string(withoutPrefix(name.text(), "torch.ops."));
}

const Breakpoint* firstHit(const std::vector<Breakpoint>& breakpoints, const History& history,
                           const Step& step) {
    if (breakpoints.empty()) return nullptr;
    std::vector<NodeId> nodes = step.cause.matched;
    // A change outside a rule has no match, so what it touches stands in.
    if (step.cause.rule.empty()) {
        const Change change = changeOf(step);
        for (const auto* touched : {&change.added, &change.removed, &change.changed})
            nodes.insert(nodes.end(), touched->begin(), touched->end());
    }
    const Cause &next = step.cause, &last = history.step(history.current()).cause;
    const auto hit = std::ranges::find_if(breakpoints, [&](const Breakpoint& breakpoint) {
        using enum Breakpoint::Kind;
        const auto is = [&](Breakpoint::Kind kind, std::string_view name) {
            return (breakpoint.kind == kind || breakpoint.kind == Named) &&
                   withoutPrefix(breakpoint.name.text(), "torch.ops.") ==
                       withoutPrefix(name, "torch.ops.");
        };
        return is(Rule, next.rule.text()) ||
               (next.pass != last.pass && is(Pass, next.pass.text())) ||
               (next.stage != last.stage && is(Stage, next.stage.text())) ||
               std::ranges::any_of(nodes, [&](NodeId id) {
                   return id == breakpoint.node ||
                          is(Operator, history.graph()[id].call.target.text());
               });
    });
    return hit == breakpoints.end() ? nullptr : &*hit;
}

}  // namespace fxlens
