#include "core/pattern/Pattern.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/text/ReadablePrinter.h"

namespace fxlens {

using Kind = PatternExpr::Kind;

namespace {

Pattern make(PatternExpr expr) { return std::make_shared<const PatternExpr>(std::move(expr)); }

bool isOverloadOf(std::string_view target, std::string_view packet) {
    return packet.starts_with("torch.ops.") && target.substr(0, target.rfind('.')) == packet;
}

}  // namespace

bool PatternExpr::accepts(const Call& call) const {
    if (kind == Kind::AnyNode) return true;
    return call.op == op && std::ranges::any_of(targets, [&](Name target) {
               return call.target == target || isOverloadOf(call.target.text(), target.text());
           });
}

namespace pattern {

Pattern positional() { return make({.kind = Kind::Positional}); }
Pattern capture(Name name) { return make({.kind = Kind::Named, .name = name}); }
Pattern exclusive(Name name) { return make({.kind = Kind::Exclusive, .name = name}); }
Pattern ignored() { return make({.kind = Kind::Ignored}); }
Pattern anyNode() { return make({.kind = Kind::AnyNode}); }
Pattern constant(Argument value) {
    return make({.kind = Kind::Constant, .value = std::move(value)});
}

Pattern sequence(std::vector<Pattern> items) {
    return make({.kind = Kind::Sequence, .args = std::move(items)});
}

Pattern call(Name target, std::vector<Pattern> args, int users,
             std::vector<std::pair<Name, Pattern>> kwargs) {
    return make({.kind = Kind::Call,
                 .targets = {target},
                 .args = std::move(args),
                 .kwargs = std::move(kwargs),
                 .users = users});
}

}  // namespace pattern

std::string describe(const PatternExpr& pattern) {
    std::string items = joined(pattern.args, ", ", [](const Pattern& p) { return describe(*p); });
    for (const auto& [name, value] : pattern.kwargs)
        items += fmt::format("{}{}={}", items.empty() ? "" : ", ", name.text(), describe(*value));
    switch (pattern.kind) {
        case Kind::Named:
        case Kind::Exclusive: return pattern.name.text();
        case Kind::Constant: return printArgument(Graph(), pattern.value);
        case Kind::Sequence: return "[" + items + "]";
        case Kind::AnyNode: return "any node";
        case Kind::Call:
            return joined(pattern.targets, " or ",
                          [](Name target) { return withoutPrefix(target.text(), "torch.ops."); }) +
                   "(" + items + ")";
        default: return "_";
    }
}

}  // namespace fxlens
