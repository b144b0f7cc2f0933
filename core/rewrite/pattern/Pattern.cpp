#include "core/rewrite/pattern/Pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "core/base/Strings.h"
#include "core/ir/print/ReadablePrinter.h"

namespace fxlens {

using Kind = PatternExpr::Kind;

namespace {

constexpr std::size_t kLongestDescription = 400;

bool isPacket(Name target) {
    return target.text().starts_with("torch.ops.") && std::ranges::count(target.text(), '.') == 3;
}

bool isOverloadOf(std::string_view target, Name packet) {
    const std::string& prefix = packet.text();
    return target.starts_with(prefix) && target.substr(prefix.size()).starts_with('.') &&
           isPacket(packet);
}

void collectParts(const PatternExpr& pattern, std::unordered_set<const PatternExpr*>& seen,
                  std::vector<const PatternExpr*>& parts) {
    if (!seen.insert(&pattern).second) return;
    for (const PatternExpr* operand : pattern.operands()) collectParts(*operand, seen, parts);
    parts.push_back(&pattern);
}

using PartPairs = std::set<std::pair<const PatternExpr*, const PatternExpr*>>;

bool equalParts(const PatternExpr& a, const PatternExpr& b, PartPairs& compared) {
    if (!compared.emplace(&a, &b).second) return true;
    const auto key = [](const auto& entry) { return entry.first; };
    return a.kind == b.kind && a.name == b.name && a.op == b.op && a.targets == b.targets &&
           a.users == b.users && a.partial == b.partial && equalInPython(a.value, b.value) &&
           std::ranges::equal(a.kwargs, b.kwargs, {}, key, key) &&
           std::ranges::equal(a.operands(), b.operands(), [&](const auto* x, const auto* y) {
               return equalParts(*x, *y, compared);
           });
}

}  // namespace

const PatternExpr& PatternExpr::head() const {
    return kind == Kind::MultiOutput || kind == Kind::Repeated ? args[0]->head() : *this;
}

std::vector<const PatternExpr*> PatternExpr::operands() const {
    std::vector<const PatternExpr*> all;
    all.reserve(args.size() + kwargs.size());
    for (const Pattern& argument : args) all.push_back(argument.get());
    for (const auto& keyword : kwargs) all.push_back(keyword.second.get());
    return all;
}

bool PatternExpr::accepts(const Call& call) const {
    if (!isCall()) return &head() == this || head().accepts(call);
    // Only the node knows a module's class, so the matcher tests that.
    if (op == Op::CallModule) return call.op == op;
    return call.op == op && std::ranges::any_of(targets, [&](Name target) {
               return call.target == target ||
                      (hasPacket && isOverloadOf(call.target.text(), target));
           });
}

namespace pattern {

Pattern make(PatternExpr expr) {
    expr.hasPacket = std::ranges::any_of(expr.targets, isPacket);
    for (const PatternExpr* operand : expr.operands())
        expr.height = std::max(expr.height, operand->height + 1);
    return std::make_shared<const PatternExpr>(std::move(expr));
}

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

std::string describe(const PatternExpr& pattern, int depth) {
    const int below = pattern.isCall() ? depth - 1 : depth;
    std::string items = "...";
    if (below >= 0 && pattern.kind != Kind::VarArgs) {
        items.clear();
        for (const Pattern& item : pattern.args)
            if (items.size() < kLongestDescription)
                items += (items.empty() ? "" : ", ") + describe(*item, below);
        for (const auto& [name, value] : pattern.kwargs)
            items += fmt::format("{}{}={}", items.empty() ? "" : ", ", name.text(),
                                 describe(*value, below));
        items = abbreviated(items, kLongestDescription);
    }
    switch (pattern.kind) {
        case Kind::Named:
        case Kind::Exclusive: return pattern.name.text();
        case Kind::Constant: return printArgument(Graph(), pattern.value);
        case Kind::Sequence: return "[" + items + "]";
        case Kind::ListOf: return "[" + items + ", ...]";
        case Kind::MultiOutput: return "(" + items + ")";
        case Kind::Repeated: return "each " + items;
        case Kind::AnyNode: return "any node";
        case Kind::VarArgs:
        case Kind::Call:
            return joined(pattern.targets, " or ",
                          [](Name target) { return withoutPrefix(target.text(), "torch.ops."); }) +
                   "(" + items + ")";
        default: return "_";
    }
}

std::vector<const PatternExpr*> partsOf(const PatternExpr& pattern) {
    std::unordered_set<const PatternExpr*> seen;
    std::vector<const PatternExpr*> parts;
    collectParts(pattern, seen, parts);
    return parts;
}

bool equalPatterns(const PatternExpr& left, const PatternExpr& right) {
    PartPairs compared;
    return equalParts(left, right, compared);
}

}  // namespace fxlens
