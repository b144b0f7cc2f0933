#include "core/rewrite/files/PatternObjects.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ops/OperatorTable.h"
#include "core/ops/Registry.h"
#include "core/rewrite/pattern/FromGraph.h"

namespace fxlens::python {
namespace {

using Kind = PatternExpr::Kind;

Pattern operand(Interpreter& python, const Object& object) {
    python.spend(1);
    if (auto* part = object.as<PatternObject>()) {
        part->isPart = true;
        return part->pattern;
    }
    if (object.kind() == Object::Kind::Constant) return pattern::constant(object.argument());
    if (object.kind() == Object::Kind::Symbol) {
        if (object.name().starts_with("torch._inductor.pattern_matcher."))
            python.fail(object.name().substr(object.name().rfind('.') + 1) +
                        " is not a pattern; does it lack its brackets?");
        return pattern::constant(object.argument());
    }
    const bool dict = object.kind() == Object::Kind::Dict;
    if (!object.isSequence() && !dict) python.fail(object.repr() + " cannot be part of a pattern");
    PatternExpr sequence{.kind = Kind::Sequence};
    std::vector<Argument> keys;
    for (std::size_t i = 0; i < object.items().size(); ++i) {
        if (dict && i % 2 == 0)
            keys.push_back(object.items()[i].argument());
        else
            sequence.args.push_back(operand(python, object.items()[i]));
    }
    if (dict) sequence.value = Argument::tuple(std::move(keys));
    return pattern::make(std::move(sequence));
}

Pattern patternOperand(Interpreter& python, const Object& object, bool mustBeCall) {
    if (!object.as<PatternObject>() ||
        (mustBeCall && !object.as<PatternObject>()->pattern->isCall()))
        python.raise(object.repr() +
                     (mustBeCall ? " is not the pattern of a call" : " is not a pattern"));
    return operand(python, object);
}

std::vector<Name> targetsOf(const Interpreter& python, const Object& given, Op op) {
    std::vector<Name> targets;
    for (const Object& target : given.isSequence() ? given.items() : Object::Items{given}) {
        if (op == Op::CallMethod ? !target.isString() : target.kind() != Object::Kind::Symbol)
            python.raise(target.repr() + (op == Op::CallMethod ? " is not the name of a method"
                                                               : " is not an operator"));
        const std::string_view name = withoutPrefix(target.name(), "torch.ops.");
        const bool builtIn = name.starts_with("aten.") || name.starts_with("prims.");
        if (builtIn && pureOverloadsOf(name).empty() && !operatorNamed(name))
            python.raise(fmt::format("there is no operator {}", name));
        targets.push_back(targetNamed(target.name()));
        // Files differ in which of its two names they print.
        if (targets.back().text() != target.name()) targets.emplace_back(target.name());
    }
    if (targets.empty()) python.raise("the list of operators is empty");
    return targets;
}

int usersOf(const Interpreter& python, const Object& users) {
    if (users.name().ends_with(".MULTIPLE")) return PatternExpr::kAnyUsers;
    const std::int64_t count = users.isNone() ? 1 : users.argument().asInteger().value_or(-1);
    if (count < 0 || count > INT32_MAX)
        python.raise("the number of users is an integer or MULTIPLE");
    return static_cast<int>(count);
}

PatternExpr callPattern(Interpreter& python, std::string_view type, Arguments& arguments) {
    const Op op = type.starts_with("CallMethod")   ? Op::CallMethod
                  : type.starts_with("CallModule") ? Op::CallModule
                                                   : Op::CallFunction;
    if (type.ends_with("VarArgs")) {
        const auto given = python.unpack(type, std::move(arguments), {"fns", "users"}, 1);
        return {.kind = Kind::VarArgs,
                .op = op,
                .targets = targetsOf(python, given[0], op),
                .users = usersOf(python, given[1])};
    }
    if (arguments.positional.empty()) python.raise(std::string(type) + "() needs an operator");
    PatternExpr expr{.kind = Kind::Call,
                     .op = op,
                     .targets = targetsOf(python, arguments.positional[0], op),
                     .users = usersOf(python, arguments.take("_users").value_or(Object()))};
    for (std::size_t i = 1; i < arguments.positional.size(); ++i)
        expr.args.push_back(operand(python, arguments.positional[i]));
    for (const auto& [name, value] : arguments.keywords)
        expr.kwargs.emplace_back(name, operand(python, value));
    return expr;
}

std::optional<PatternExpr> construct(Interpreter& python, std::string_view type,
                                     Arguments& arguments) {
    const auto unpack = [&](std::initializer_list<std::string_view> names) {
        return python.unpack(type, std::move(arguments), names,
                             std::min<std::size_t>(names.size(), 1));
    };
    for (const std::string_view stem : {"CallFunction", "CallMethod", "CallModule"})
        if (type == stem || withoutPrefix(type, stem) == "VarArgs")
            return callPattern(python, type, arguments);
    if (type == "Arg" || type == "Ignored") {
        unpack({});
        return PatternExpr{.kind = type == "Arg" ? Kind::Positional : Kind::Ignored};
    }
    if (type == "KeywordArg" || type == "ExclusiveKeywordArg") {
        const Object name = unpack({"name"})[0];
        if (!name.isString()) python.raise("the name of a capture is a string");
        return PatternExpr{.kind = type == "KeywordArg" ? Kind::Named : Kind::Exclusive,
                           .name = name.name()};
    }
    if (type == "ListOf") {
        const auto given = unpack({"pattern", "partial"});
        return PatternExpr{.kind = Kind::ListOf,
                           .args = {patternOperand(python, given[0], false)},
                           .partial = python.isTrue(given[1])};
    }
    if (type == "RepeatedExpr")
        return PatternExpr{.kind = Kind::Repeated,
                           .args = {patternOperand(python, unpack({"inner_pattern"})[0], true)}};
    if (type != "MultiOutputPattern") return std::nullopt;
    PatternExpr expr{.kind = Kind::MultiOutput};
    for (const Object& output : python.iterate(unpack({"outputs"})[0])) {
        const bool first = expr.args.empty();
        expr.args.push_back(output.isNone() && !first ? pattern::constant({})
                                                      : patternOperand(python, output, first));
    }
    if (expr.args.empty()) python.raise("the list of outputs is empty");
    return expr;
}

}  // namespace

std::optional<Object> constructPattern(Interpreter& python, std::string_view type,
                                       Arguments& arguments) {
    auto expr = construct(python, type, arguments);
    if (!expr) return std::nullopt;
    Pattern made = pattern::make(std::move(*expr));
    if (made->height > kMaxPatternHeight)
        python.fail(fmt::format("the pattern chains more than {} calls", kMaxPatternHeight));
    return Object(std::make_shared<PatternObject>(std::move(made), python.line()));
}

Name targetNamed(std::string_view symbol) {
    // FX prints a function under the module that defines it.
    constexpr std::string_view inNn =
        "avg_pool2d avg_pool3d elu_ gelu hardtanh_ leaky_relu_ linear one_hot "
        "scaled_dot_product_attention softplus softshrink";
    constexpr std::string_view inTorch =
        "adaptive_avg_pool1d avg_pool1d bilinear conv1d conv2d conv3d conv_transpose1d "
        "conv_transpose2d conv_transpose3d cosine_similarity hardshrink pixel_shuffle "
        "pixel_unshuffle prelu relu_";
    constexpr std::string_view inFunctional =
        "atleast_1d atleast_2d atleast_3d block_diag broadcast_tensors cdist einsum meshgrid norm "
        "split stft tensordot unique";
    if (symbol.starts_with("torch._higher_order_ops."))
        return "torch.ops.higher_order" + std::string(symbol.substr(symbol.rfind('.')));
    if (const std::string name(withoutPrefix(symbol, "torch.")); isAmong(name, inFunctional))
        return "torch.functional." + name;
    const std::string name(withoutPrefix(symbol, "torch.nn.functional."));
    if (name.size() == symbol.size()) return symbol;
    if (isAmong(name, inNn)) return "torch._C._nn." + name;
    return isAmong(name, inTorch) ? Name("torch." + name) : Name(symbol);
}

}  // namespace fxlens::python
