#include "core/ops/meta/Overloads.h"

#include "core/base/Strings.h"
#include "core/ops/Callee.h"
#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

using Variant = Overload::Variant;

ShapeRule ruleNamed(std::string_view name) {
    const auto& rules = shapeRules();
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
    const bool writes = contains(op.schema.results, "!");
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

Candidates resolve(Op op, Name target) {
    const Callee& callee = calleeOf(op, target);
    Candidates candidates{.named = callee.exact && callee.exact->name == callee.name};
    // A Python rule is told the name that it was called by.
    for (const auto& [schema, rule] : callee.signatures)
        candidates.overloads.push_back(describe(
            schema, rule.starts_with("py.") ? callee.name : rule, ruleNamed(rule), Variant::Plain));
    for (const Operator* each : callee.overloads)
        if (auto overload = overloadOf(*each)) candidates.overloads.push_back(std::move(*overload));
    return candidates;
}

}  // namespace

const OperatorIndex<ShapeRule>& shapeRules() {
    static const auto rules = indexOfRows<ShapeRule>(
        {pointwiseRules(), viewRules(), reshapeRules(), copyRules(), factoryRules(),
         reductionRules(), normalizationRules(), indexingRules(), matmulRules(), attentionRules(),
         convolutionRules(), signalRules(), pythonRules()});
    return rules;
}

const Candidates& candidatesFor(Op op, Name target) { return perTarget<resolve>(op, target); }

const Overload* chooseOverload(Invocation& op, const Call& call) {
    using Fit = Invocation::Fit;
    const Candidates& candidates = candidatesFor(call.op, call.target);
    for (const Fit fit : {candidates.named ? Fit::Any : Fit::Exact, Fit::NumbersAsTensors})
        for (const Overload& overload : candidates.overloads)
            if (op.bind(overload, call, fit)) return &overload;
    return nullptr;
}

}  // namespace fxlens::meta
