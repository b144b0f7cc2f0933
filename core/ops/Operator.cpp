#include "core/ops/Operator.h"

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "core/ops/Callee.h"

namespace fxlens {

std::string_view nameOf(Family family) {
    static constexpr std::array<std::string_view, 7> names{
        "pointwise", "reduction", "view", "matmul", "factory", "higher-order", "other"};
    return names.at(indexOf(family));
}

bool Operator::is(Name trait) const { return std::ranges::find(traits, trait) != traits.end(); }

const Operator* operatorOf(const Call& call) { return calleeOf(call).exact; }

Family familyOf(const Call& call) {
    if (const Operator* op = calleeOf(call).namesake) return op->family;
    return higherOrderName(call).empty() ? Family::Other : Family::HigherOrder;
}

bool hasTrait(const Call& call, Name trait) {
    const Operator* op = calleeOf(call).namesake;
    return op && op->is(trait);
}

std::string_view packetOf(const Call& call) {
    const Operator* op = calleeOf(call).namesake;
    return op ? op->packet : std::string_view();
}

std::string_view higherOrderName(const Call& call) {
    constexpr std::string_view prefix = "torch.ops.higher_order.";
    const std::string_view target = call.target.text();
    return target.starts_with(prefix) ? target.substr(prefix.size()) : std::string_view();
}

std::string_view wrappedOperator(const Call& call) {
    if (!higherOrderName(call).starts_with("auto_functionalized") || call.args.empty()) return {};
    return withoutPrefix(call.args[0].name().text(), "torch.ops.");
}

}  // namespace fxlens
