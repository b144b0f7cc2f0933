#include "core/ops/ScalarProgram.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <stdexcept>

#include "core/ops/Numbers.h"
#include "core/syntax/Literals.h"

namespace fxlens {
namespace {

using X = const Primitive::Operands&;
using Id = ScalarProgram::Id;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double truth(bool condition) { return condition ? 1 : 0; }

/// The four bits of cvt.rn.satfinite.e2m1x2: sign, two of exponent and one of mantissa.
double e2m1Code(double value) {
    const double size = std::fmin(std::fabs(value), 6);
    const double code = size < 2 ? 2 * size : size < 4 ? size + 2 : size / 2 + 4;
    return std::nearbyint(code) + (std::signbit(value) ? 8 : 0);
}

// Those named as in <cmath> need nothing more to run on the GPU; see kernels/cuda/math.cuh.
constexpr auto kPrimitives = std::to_array<Primitive>({
    {"add", 2, [](X x) { return x[0] + x[1]; }},
    {"sub", 2, [](X x) { return x[0] - x[1]; }},
    {"mul", 2, [](X x) { return x[0] * x[1]; }},
    {"div", 2, [](X x) { return x[0] / x[1]; }, false},
    {"neg", 1, [](X x) { return -x[0]; }},
    {"eq", 2, [](X x) { return truth(x[0] == x[1]); }, false},
    {"ne", 2, [](X x) { return truth(x[0] != x[1]); }, false},
    {"lt", 2, [](X x) { return truth(x[0] < x[1]); }, false},
    {"le", 2, [](X x) { return truth(x[0] <= x[1]); }, false},
    {"gt", 2, [](X x) { return truth(x[0] > x[1]); }, false},
    {"ge", 2, [](X x) { return truth(x[0] >= x[1]); }, false},
    {"and", 2, [](X x) { return truth(x[0] != 0 && x[1] != 0); }, false},
    {"or", 2, [](X x) { return truth(x[0] != 0 || x[1] != 0); }, false},
    {"not", 1, [](X x) { return truth(x[0] == 0); }, false},
    {"select", 3, [](X x) { return x[0] != 0 ? x[1] : x[2]; }},
    {"maximum", 2, [](X x) { return x[0] > x[1] || std::isnan(x[0]) ? x[0] : x[1]; }},
    {"minimum", 2, [](X x) { return x[0] < x[1] || std::isnan(x[0]) ? x[0] : x[1]; }},
    {"sigmoid", 1, [](X x) { return 1 / (1 + std::exp(-x[0])); }},
    {"rsqrt", 1, [](X x) { return 1 / std::sqrt(x[0]); }, false},
    {"round_bf16", 1, [](X x) { return eval::roundTo(DType::BFloat16, x[0]); }},
    {"round_f16", 1, [](X x) { return eval::roundTo(DType::Float16, x[0]); }},
    {"round_f8e4m3fn", 1, [](X x) { return eval::roundTo(DType::Float8E4M3Fn, x[0]); }, false},
    {"round_f8e5m2", 1, [](X x) { return eval::roundTo(DType::Float8E5M2, x[0]); }, false},
    {"pack_e2m1", 2, [](X x) { return 16 * e2m1Code(x[0]) + e2m1Code(x[1]); }, false},
    {"acos", 1, [](X x) { return std::acos(x[0]); }, false},
    {"acosh", 1, [](X x) { return std::acosh(x[0]); }, false},
    {"asin", 1, [](X x) { return std::asin(x[0]); }, false},
    {"asinh", 1, [](X x) { return std::asinh(x[0]); }},
    {"atan", 1, [](X x) { return std::atan(x[0]); }},
    {"atan2", 2, [](X x) { return std::atan2(x[0], x[1]); }, false},
    {"atanh", 1, [](X x) { return std::atanh(x[0]); }, false},
    {"ceil", 1, [](X x) { return std::ceil(x[0]); }, false},
    {"copysign", 2, [](X x) { return std::copysign(x[0], x[1]); }, false},
    {"cos", 1, [](X x) { return std::cos(x[0]); }},
    {"cosh", 1, [](X x) { return std::cosh(x[0]); }},
    {"erf", 1, [](X x) { return std::erf(x[0]); }},
    {"erfc", 1, [](X x) { return std::erfc(x[0]); }},
    {"exp", 1, [](X x) { return std::exp(x[0]); }},
    {"exp2", 1, [](X x) { return std::exp2(x[0]); }},
    {"expm1", 1, [](X x) { return std::expm1(x[0]); }},
    {"fabs", 1, [](X x) { return std::fabs(x[0]); }},
    {"floor", 1, [](X x) { return std::floor(x[0]); }, false},
    {"fmod", 2, [](X x) { return std::fmod(x[0], x[1]); }, false},
    {"hypot", 2, [](X x) { return std::hypot(x[0], x[1]); }},
    {"log", 1, [](X x) { return std::log(x[0]); }, false},
    {"log1p", 1, [](X x) { return std::log1p(x[0]); }, false},
    {"pow", 2, [](X x) { return std::pow(x[0], x[1]); }, false},
    {"rint", 1, [](X x) { return std::nearbyint(x[0]); }, false},
    {"sin", 1, [](X x) { return std::sin(x[0]); }},
    {"sinh", 1, [](X x) { return std::sinh(x[0]); }},
    {"sqrt", 1, [](X x) { return std::sqrt(x[0]); }, false},
    {"tan", 1, [](X x) { return std::tan(x[0]); }, false},
    {"tanh", 1, [](X x) { return std::tanh(x[0]); }},
    {"trunc", 1, [](X x) { return std::trunc(x[0]); }, false},
});

/// Walks one formula, with a call's arguments for its parameters.
class FormulaLowering {
public:
    FormulaLowering(ScalarProgram& program, const BoundArguments& arguments,
                    const std::function<Id(NodeId)>& valueOf)
        : program_(program), arguments_(arguments), valueOf_(valueOf) {}

    Id lower(const Expr& expr) {
        const auto& parts = expr.children;
        switch (expr.kind) {
            case Expr::Kind::Name: return parameter(expr.text);
            case Expr::Kind::Unary:
                return program_.apply(expr.text == "-" ? "neg" : "not", {lower(parts[0])});
            case Expr::Kind::Binary: return binary(expr);
            case Expr::Kind::Conditional: {
                const Id condition = lower(parts[1]);
                if (const auto known = program_.constantOf(condition))
                    return lower(*known != 0 ? parts[0] : parts[2]);
                return program_.apply("select", {condition, lower(parts[0]), lower(parts[2])});
            }
            case Expr::Kind::Call: {
                std::vector<Id> operands;
                for (std::size_t i = 1; i < parts.size(); ++i) operands.push_back(lower(parts[i]));
                return program_.apply(parts[0].text, std::move(operands));
            }
            default: {
                const auto number = numberValue(expr);
                const auto* whole = std::get_if<std::int64_t>(&number);
                return program_.constant(whole ? static_cast<double>(*whole)
                                               : std::get<double>(number));
            }
        }
    }

private:
    Id parameter(std::string_view name) {
        if (name == "inf") return program_.constant(kInfinity);
        const Argument& value = arguments_[name];
        if (value.node() != NodeId::None) return valueOf_(value.node());
        if (const auto number = value.asNumber()) return program_.constant(*number);
        throw NotPointwise(fmt::format("its argument '{}' is not a number or a tensor", name));
    }

    Id binary(const Expr& expr) {
        static const std::map<std::string_view, std::string_view> primitives{
            {"+", "add"}, {"-", "sub"}, {"*", "mul"},   {"/", "div"}, {"**", "pow"},
            {"==", "eq"}, {"!=", "ne"}, {"<", "lt"},    {"<=", "le"}, {">", "gt"},
            {">=", "ge"}, {"or", "or"}, {"and", "and"},
        };
        const Expr& left = expr.children[0];
        const Expr& right = expr.children[1];
        if (right.isName("None")) return program_.constant(truth(arguments_[left.text].isNone()));
        if (right.kind == Expr::Kind::String)
            return program_.constant(
                truth(arguments_[left.text] == Argument::string(stringValue(right))));
        return program_.apply(primitives.at(expr.text), {lower(left), lower(right)});
    }

    ScalarProgram& program_;
    const BoundArguments& arguments_;
    const std::function<Id(NodeId)>& valueOf_;
};

}  // namespace

Id ScalarProgram::constant(double value) { return add({.constant = value}); }

Id ScalarProgram::input(std::size_t index) {
    return add({.kind = Instruction::Kind::Input, .input = index});
}

Id ScalarProgram::apply(std::string_view primitive, std::vector<Id> operands) {
    const auto* found = std::ranges::find(kPrimitives, primitive, &Primitive::name);
    if (found == kPrimitives.end() || found->arity != operands.size())
        throw std::logic_error(fmt::format("a formula misuses '{}'", primitive));
    if (std::ranges::all_of(operands, [&](Id id) { return constantOf(id).has_value(); })) {
        Primitive::Operands values{};
        for (std::size_t i = 0; i < operands.size(); ++i)
            values.at(i) = instructions_[operands[i]].constant;
        return constant(found->evaluate(values));
    }
    if (const auto shorter = simplified(primitive, operands)) return *shorter;
    return add(
        {.kind = Instruction::Kind::Apply, .primitive = found, .operands = std::move(operands)});
}

Id ScalarProgram::roundTo(DType dtype, Id value) {
    if (dtype == DType::BFloat16) return apply("round_bf16", {value});
    if (dtype == DType::Float16) return apply("round_f16", {value});
    if (dtype == DType::Float8E4M3Fn) return apply("round_f8e4m3fn", {value});
    if (dtype == DType::Float8E5M2) return apply("round_f8e5m2", {value});
    if (infoOf(dtype).category == DTypeInfo::Category::Integer) return apply("trunc", {value});
    return dtype == DType::Bool ? apply("ne", {value, constant(0)}) : value;
}

Id ScalarProgram::lower(const Call& call, const std::function<Id(NodeId)>& valueOf) {
    const Operator* op = operatorOf(call);
    if (!op || !op->formula)
        throw NotPointwise("it is not a pointwise ATen operator with a formula");
    const auto arguments = BoundArguments::bind(op->schema, call);
    if (!arguments) throw NotPointwise("its arguments do not fit " + op->schema.signature);
    return FormulaLowering(*this, *arguments, valueOf).lower(*op->formula);
}

std::optional<double> ScalarProgram::constantOf(Id id) const {
    const Instruction& instruction = instructions_[id];
    if (instruction.kind != Instruction::Kind::Constant) return std::nullopt;
    return instruction.constant;
}

std::vector<double> ScalarProgram::evaluate(
    const std::function<double(std::size_t)>& valueOf) const {
    std::vector<double> values;
    for (const Instruction& step : instructions_) {
        Primitive::Operands operands{};
        for (std::size_t i = 0; i < step.operands.size(); ++i)
            operands.at(i) = values[step.operands[i]];
        values.push_back(step.primitive ? step.primitive->evaluate(operands)
                         : step.kind == Instruction::Kind::Input ? valueOf(step.input)
                                                                 : step.constant);
    }
    return values;
}

Id ScalarProgram::add(Instruction instruction) {
    instructions_.push_back(std::move(instruction));
    return instructions_.size() - 1;
}

std::optional<Id> ScalarProgram::simplified(std::string_view primitive,
                                            const std::vector<Id>& operands) {
    if (operands.size() != 2) return std::nullopt;
    const Id left = operands[0];
    if (primitive == "mul" && constantOf(left) == 1.0) return operands[1];
    const auto right = constantOf(operands[1]);
    if (!right) return std::nullopt;
    if ((primitive == "mul" || primitive == "div" || primitive == "pow") && *right == 1)
        return left;
    if (primitive == "maximum" && *right == -kInfinity) return left;
    if (primitive == "minimum" && *right == kInfinity) return left;
    // PyTorch's GPU kernels make the same substitutions.
    if (primitive == "div") return apply("mul", {left, constant(1 / *right)});
    if (primitive != "pow") return std::nullopt;
    if (*right == 2) return apply("mul", {left, left});
    if (*right == 3) return apply("mul", {apply("mul", {left, left}), left});
    if (*right == 0.5) return apply("sqrt", {left});
    if (*right == -0.5) return apply("rsqrt", {left});
    if (*right == -1) return apply("div", {constant(1), left});
    return std::nullopt;
}

}  // namespace fxlens
