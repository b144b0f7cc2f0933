#include "core/ops/meta/Overloads.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "core/base/Strings.h"
#include "core/ops/Registry.h"
#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

using Variant = Overload::Variant;

ShapeRule ruleNamed(std::string_view name) {
    static const auto rules = [] {
        std::unordered_map<std::string_view, ShapeRule> byName;
        for (const auto table : {pointwiseRules, viewRules, reshapeRules, copyRules, factoryRules,
                                 reductionRules, normalizationRules, indexingRules, matmulRules,
                                 attentionRules, convolutionRules, signalRules, pythonRules})
            for (const RuleRow& row : table())
                for (const std::string_view each : split(row.operators, ' '))
                    byName.emplace(each, row.rule);
        return byName;
    }();
    const auto found = rules.find(withoutPrefix(name, "aten."));
    return found == rules.end() ? nullptr : found->second;
}

Overload describe(const Schema& schema, std::string_view packet, ShapeRule rule, Variant variant) {
    Overload overload{&schema, std::string(packet.substr(packet.rfind('.') + 1)), rule, variant};
    for (const Schema::Parameter& parameter : schema.parameters) {
        overload.parameterNames.emplace_back(parameter.name.text());
        if (!parameter.keywordOnly) ++overload.positionalCount;
    }
    if (const std::size_t count = overload.positionalCount; count == 1 || count == 2) {
        const std::string& type = schema.parameters[count - 1].type;
        const bool sizes = (type == "int[]" || type == "SymInt[]") &&
                           (count == 1 || schema.parameters[0].type == "Tensor");
        if (sizes) overload.gathers = "SymInt";
        if (type == "Tensor[]") overload.gathers = "Tensor";
    }
    return overload;
}

std::optional<Overload> overloadOf(const Operator& op) {
    std::string_view packet = op.packet;
    const std::string& signature = op.schema.signature;
    const bool writes = contains(signature.substr(signature.rfind("->")), "!");
    ShapeRule rule = ruleNamed(op.name);
    if (!rule) rule = ruleNamed(packet);
    if (writes && packet.ends_with('_')) {
        // transpose_ changes the layout of its tensor, and has a rule under its own name.
        if (rule) return describe(op.schema, packet, rule, Variant::Plain);
        packet.remove_suffix(1);
        rule = ruleNamed(packet);
    }
    if (writes) return describe(op.schema, packet, rule, Variant::Writes);
    if (rule) return describe(op.schema, packet, rule, Variant::Plain);
    if (packet.ends_with("_copy")) {
        packet.remove_suffix(std::string_view("_copy").size());
        if (const ShapeRule view = ruleNamed(packet))
            return describe(op.schema, packet, view, Variant::ViewCopy);
    } else if (packet.starts_with("aten._foreach_") && !op.schema.isMutable()) {
        packet = withoutPrefix(packet, "aten._foreach_");
        if (const ShapeRule each = ruleNamed(packet))
            return describe(op.schema, packet, each, Variant::ForEach);
    }
    return std::nullopt;
}

void addPacket(const std::string& packet, Candidates& candidates) {
    for (const Operator* op : overloadsOf(packet))
        if (auto overload = overloadOf(*op)) candidates.overloads.push_back(std::move(*overload));
}

void addPythonSignatures(std::string_view name, Candidates& candidates) {
    static std::forward_list<Schema> schemas;
    for (const std::string_view line : pythonSignatures()) {
        const auto words = split(line, ' ');
        const auto names = split(words[0], ',');
        if (std::ranges::count(names, name) == 0) continue;
        const Schema& schema = schemas.emplace_front(line.substr(line.find('(')));
        const std::string_view rule = words[1] == "=" ? name.substr(name.rfind('.') + 1) : words[1];
        // A Python rule is told the name that it was called by.
        candidates.overloads.push_back(describe(schema, rule.starts_with("py.") ? name : rule,
                                                ruleNamed(rule), Variant::Plain));
    }
}

/// The ATen packet behind a Python operator on tensors.
std::string packetOfOperator(std::string_view name) {
    static const std::map<std::string_view, std::string_view> packets{
        {"truediv", "div"},
        {"floordiv", "floor_divide"},
        {"mod", "remainder"},
        {"and_", "bitwise_and"},
        {"and", "bitwise_and"},
        {"or_", "bitwise_or"},
        {"or", "bitwise_or"},
        {"xor", "bitwise_xor"},
        {"invert", "bitwise_not"},
        {"lshift", "bitwise_left_shift"},
        {"rshift", "bitwise_right_shift"},
        {"pos", "positive"}};
    if (const auto found = packets.find(name); found != packets.end())
        return std::string(found->second);
    return name.starts_with('i') ? packetOfOperator(name.substr(1)) + "_" : std::string(name);
}

Candidates resolve(Op op, std::string_view target) {
    Candidates candidates;
    if (op == Op::CallFunction && target.starts_with("torch.ops.")) {
        target = withoutPrefix(target, "torch.ops.");
        const std::string_view packet = target.substr(0, target.find('.', target.find('.') + 1));
        candidates.named = packet != target;
        if (!candidates.named) addPacket(std::string(packet), candidates);
        for (const Operator* each : overloadsOf(packet))
            if (each->name == target)
                if (auto found = overloadOf(*each))
                    candidates.overloads.push_back(std::move(*found));
        return candidates;
    }
    const std::string_view module = target.substr(0, target.rfind('.') + 1);
    std::string name(target.substr(module.size()));
    if (op == Op::CallMethod && name.starts_with("__") && name.size() > 4 && name != "__rsub__")
        return resolve(Op::CallFunction, "operator." + name.substr(2, name.size() - 4));
    if (op == Op::CallMethod) {
        addPythonSignatures("Tensor." + name, candidates);
        if (name == "__rsub__") name = "rsub";
    } else if (module == "torch.nn.functional." || module == "F.") {
        addPythonSignatures("F." + name, candidates);
    } else if (module == "operator." || module == "_operator.") {
        addPythonSignatures("operator." + name, candidates);
        name = packetOfOperator(name);
    } else if (module.empty() || module == "math." || module == "builtins.") {
        addPythonSignatures(withoutPrefix(name, "math_"), candidates);
        if (name != "abs") return candidates;
    } else if (!module.starts_with("torch.")) {
        return candidates;
    } else {
        for (const std::string prefix : {"linalg", "fft", "special"})
            if (module == "torch." + prefix + ".") name.insert(0, prefix + "_");
        addPythonSignatures("torch." + name, candidates);
    }
    addPacket("aten." + name, candidates);
    return candidates;
}

}  // namespace

const Candidates& candidatesFor(Op op, Name target) {
    const std::size_t kind = op == Op::CallMethod ? 1 : 0;
    // Each thread has an index of its own, so that the usual case takes no lock.
    thread_local std::array<std::unordered_map<Name, const Candidates*>, 2> seen;
    const Candidates*& candidates = seen[kind][target];
    if (!candidates) {
        static std::mutex mutex;
        static std::array<std::unordered_map<Name, Candidates>, 2> all;
        const std::lock_guard lock(mutex);
        const auto [entry, added] = all[kind].try_emplace(target);
        if (added) entry->second = resolve(op, target.text());
        candidates = &entry->second;
    }
    return *candidates;
}

}  // namespace fxlens::meta
