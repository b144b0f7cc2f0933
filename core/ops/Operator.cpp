#include "core/ops/Operator.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <unordered_map>

#include "core/base/Strings.h"
#include "core/ops/Formulas.h"
#include "core/ops/Registry.h"
#include "core/syntax/Parser.h"

namespace fxlens {

namespace embedded {
std::string_view schemas();
}

namespace {

const std::vector<std::string_view>& table() {
    static const std::vector<std::string_view> lines = split(trimmed(embedded::schemas()), '\n');
    return lines;
}

/// The first line of the sorted table that starts with `prefix`, or an empty view.
std::string_view findLine(std::string_view prefix) {
    const auto found = std::ranges::lower_bound(table(), prefix);
    return found != table().end() && found->starts_with(prefix) ? *found : std::string_view();
}

bool mentionsAny(std::string_view name, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return contains(name, word); });
}

Family classify(const Operator& op, std::string_view tags) {
    const auto& parameters = op.schema.parameters;
    const auto isTensor = [](const Schema::Parameter& p) { return p.type.starts_with("Tensor"); };
    if (op.packet.ends_with("mm") || op.packet.ends_with(".linear") ||
        mentionsAny(op.packet, {"matmul", "einsum", "convolution", "conv1d", "conv2d", "conv3d",
                                "conv_transpose", "attention"}))
        return Family::Matmul;
    if (op.formula || contains(tags, "pointwise")) return Family::Pointwise;
    if (contains(tags, "reduction") || mentionsAny(op.packet, {"softmax", "_norm", "pool"}))
        return Family::Reduction;
    if (op.packet == "aten._unsafe_view" ||
        (!parameters.empty() && parameters[0].aliased && !parameters[0].written))
        return Family::View;
    if (mentionsAny(op.packet, {"_like", ".new_"}) ||
        (op.schema.signature.ends_with("Tensor") && std::ranges::none_of(parameters, isTensor)))
        return Family::Factory;
    return Family::Other;
}

std::optional<Operator> describe(std::string_view line) {
    if (line.empty()) return std::nullopt;
    const auto fields = split(line, '\t');
    const std::string_view tags = fields.size() > 2 ? fields[2] : std::string_view();
    Operator op{.name = std::string(fields[0]),
                .packet = std::string(fields[0].substr(0, fields[0].rfind('.'))),
                .schema = Schema(fields[1]),
                .random = contains(tags, "nondeterministic_seeded")};
    if (const auto formula = formulaOf(op.packet); !formula.empty() && !op.schema.isMutable())
        op.formula = Parser(formula).expressionLine();
    op.family = classify(op, tags);
    return op;
}

/// Remembers `compute(key)` for good, so that pointers to the results stay valid.
template <class Compute>
const auto& memoized(Name key, Compute compute) {
    static std::mutex mutex;
    static std::unordered_map<Name, decltype(compute(key))> results;
    const std::lock_guard lock(mutex);
    const auto found = results.find(key);
    return found != results.end() ? found->second
                                  : results.emplace(key, compute(key)).first->second;
}

Family familyByName(Name target) {
    static const std::map<std::string_view, std::string_view> synonyms{
        {"truediv", "div"},    {"floordiv", "div"},   {"mod", "remainder"},
        {"iadd", "add"},       {"isub", "sub"},       {"imul", "mul"},
        {"itruediv", "div"},   {"invert", "neg"},     {"and_", "bitwise_and"},
        {"or_", "bitwise_or"}, {"float", "_to_copy"}, {"half", "_to_copy"},
        {"getitem", "alias"},  {"to", "_to_copy"},    {"bfloat16", "_to_copy"},
    };
    std::string_view name = target.text();
    name.remove_prefix(name.rfind('.') + 1);
    if (const auto synonym = synonyms.find(name); synonym != synonyms.end()) name = synonym->second;
    const auto op = describe(findLine("aten." + std::string(name) + "."));
    return op ? op->family : Family::Other;
}

}  // namespace

std::string_view nameOf(Family family) {
    static constexpr std::array<std::string_view, 7> names{
        "pointwise", "reduction", "view", "matmul", "factory", "higher-order", "other"};
    return names.at(indexOf(family));
}

const Operator* operatorOf(const Call& call) {
    if (call.op != Op::CallFunction) return nullptr;
    const std::optional<Operator>& op = memoized(call.target, [](Name target) {
        // An operator of ExecuTorch's edge dialect computes what its ATen namesake does.
        const std::string name(withoutPrefix(withoutPrefix(target.text(), "torch.ops."),
                                             "executorch.exir.dialects.edge._ops."));
        const std::string_view exact = findLine(name + "\t");
        return describe(exact.empty() ? findLine(name + ".default\t") : exact);
    });
    return op ? &*op : nullptr;
}

std::vector<const Operator*> overloadsOf(std::string_view packet) {
    const std::string prefix = std::string(packet) + ".";
    std::vector<const Operator*> overloads;
    for (auto line = std::ranges::lower_bound(table(), std::string_view(prefix));
         line != table().end() && line->starts_with(prefix); ++line)
        overloads.push_back(operatorOf({Op::CallFunction, line->substr(0, line->find('\t'))}));
    return overloads;
}

std::vector<std::string_view> operatorNames(std::string_view tag) {
    std::vector<std::string_view> names;
    for (const std::string_view line : table()) {
        const auto fields = split(line, '\t');
        if (tag.empty() || (fields.size() > 2 && contains(fields[2], tag)))
            names.push_back(fields[0]);
    }
    return names;
}

Family familyOf(const Call& call) {
    if (const Operator* op = operatorOf(call)) return op->family;
    if (call.shortTarget().starts_with("higher_order.")) return Family::HigherOrder;
    if (call.op != Op::CallFunction && call.op != Op::CallMethod) return Family::Other;
    return memoized(call.target, [](Name target) { return familyByName(target); });
}

}  // namespace fxlens
