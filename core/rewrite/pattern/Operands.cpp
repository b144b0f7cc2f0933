#include "core/rewrite/pattern/Operands.h"

#include <algorithm>

#include "core/ir/Origin.h"
#include "core/ops/Callee.h"

namespace fxlens {
namespace {

using Kind = PatternExpr::Kind;
using Keywords = std::vector<std::pair<Name, const Argument*>>;

/// False if the nesting differs.
bool pairLeaves(const PatternExpr& pattern, const Argument& argument, std::vector<Leaf>& leaves) {
    if (pattern.kind != Kind::Sequence) {
        leaves.emplace_back(&pattern, &argument);
        return true;
    }
    const auto& items = argument.items();
    const bool dict = !pattern.value.isNone();
    if (dict ? argument.kind() != Argument::Kind::Dict : !argument.isSequence()) return false;
    if (items.size() != pattern.args.size() * (dict ? 2 : 1)) return false;
    for (std::size_t i = 0; i < pattern.args.size(); ++i) {
        if (dict && !equalInPython(pattern.value.items()[i], items[2 * i])) return false;
        if (!pairLeaves(*pattern.args[i], items[dict ? 2 * i + 1 : i], leaves)) return false;
    }
    return true;
}

/// The schema of an operator, or that of the ATen overload behind a function such as torch.cat.
const Schema* schemaOf(const Call& call) {
    if (const Operator* op = operatorOf(call)) return &op->schema;
    const Callee& callee = calleeOf(call);
    if (call.op != Op::CallFunction || callee.home != Callee::Home::Torch) return nullptr;
    for (const Operator* op : callee.overloads)
        if (!op->schema.hasOut() && BoundArguments::bind(op->schema, call)) return &op->schema;
    return nullptr;
}

/// A call with fewer keywords than the pattern is completed from its schema.
std::optional<Keywords> keywordsFor(const PatternExpr& pattern, const Call& call) {
    Keywords keywords;
    if (pattern.kwargs.empty()) return keywords;
    if (call.kwargs.size() >= pattern.kwargs.size()) {
        for (const Argument& keyword : call.kwargs)
            keywords.emplace_back(keyword.name(), &keyword.items().front());
        return keywords;
    }
    const Schema* schema = schemaOf(call);
    const auto bound = schema ? BoundArguments::bind(*schema, call) : std::nullopt;
    if (!bound) return std::nullopt;
    for (std::size_t i = call.args.size(); i < schema->parameters.size(); ++i) {
        const Name name = schema->parameters[i].name;
        keywords.emplace_back(name, bound->find(name.text()));
    }
    if (keywords.size() < pattern.kwargs.size()) return std::nullopt;
    return keywords;
}

}  // namespace

std::optional<MissReason> pairOperands(const PatternExpr& pattern, const Call& call,
                                       std::vector<Leaf>& leaves) {
    auto keywords = keywordsFor(pattern, call);
    if (!keywords) return MissReason::FunctionMismatch;
    const auto key = [](const auto& entry) { return entry.first; };
    std::erase_if(*keywords, [&](const auto& keyword) {
        return std::ranges::count(pattern.kwargs, keyword.first, key) == 0;
    });

    const auto first = std::ssize(leaves);
    bool fits = std::ranges::equal(*keywords, pattern.kwargs, {}, key, key);
    bool flattened = false;
    const auto pair = [&](const PatternExpr& part, const Argument& argument) {
        flattened = flattened || part.kind == Kind::Sequence;
        fits = pairLeaves(part, argument, leaves);
    };
    for (std::size_t i = 0; fits && i < call.args.size(); ++i) pair(*pattern.args[i], call.args[i]);
    for (std::size_t i = 0; fits && i < keywords->size(); ++i)
        pair(*pattern.kwargs[i].second, *(*keywords)[i].second);
    // One list in the pattern makes PyTorch flatten every argument, so no leaf may be a list.
    if (fits && flattened)
        fits = std::none_of(leaves.begin() + first, leaves.end(), [](const Leaf& leaf) {
            return leaf.second->isSequence() || leaf.second->kind() == Argument::Kind::Dict;
        });
    return fits ? std::nullopt : std::optional(MissReason::ArgsStructure);
}

bool acceptsClassOf(const PatternExpr& pattern, const Node& node) {
    if (pattern.op != Op::CallModule) return true;
    return std::ranges::any_of(pattern.targets, [&](Name target) {
        const std::string_view type = target.text();
        return type.substr(type.rfind('.') + 1) == moduleClassOf(node.origin);
    });
}

}  // namespace fxlens
