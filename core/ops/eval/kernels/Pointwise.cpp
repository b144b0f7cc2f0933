#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>

#include "core/base/Strings.h"
#include "core/ops/Formulas.h"
#include "core/ops/Registry.h"
#include "core/ops/ScalarProgram.h"
#include "core/ops/eval/kernels/Kernels.h"

namespace fxlens::eval {
namespace {

std::string packetWithFormula(std::string_view name) {
    static const std::map<std::string_view, std::string_view> synonyms{
        {"subtract", "sub"},    {"multiply", "mul"},     {"divide", "div"},
        {"true_divide", "div"}, {"negative", "neg"},     {"absolute", "abs"},
        {"clip", "clamp"},      {"fix", "trunc"},        {"sgn", "sign"},
        {"max", "maximum"},     {"min", "minimum"},      {"arcsin", "asin"},
        {"arccos", "acos"},     {"arctan", "atan"},      {"arctan2", "atan2"},
        {"not_equal", "ne"},    {"less", "lt"},          {"less_equal", "le"},
        {"greater", "gt"},      {"greater_equal", "ge"}, {"special_expit", "sigmoid"}};
    if (name == "fma") return "prims.fma";
    const auto found = synonyms.find(name);
    return "aten." + std::string(found == synonyms.end() ? name : found->second);
}

/// An overload with a formula that has each parameter that the call gives.
const Operator& overloadWithFormula(In op) {
    for (const Operator* each : overloadsOf(packetWithFormula(op.name()))) {
        bool fits = each->formula.has_value();
        for (int i = 0; fits && static_cast<std::size_t>(i) < op.parameterCount(); ++i) {
            const std::string_view name = op.parameterName(i);
            fits = !op.has(i) || name == "out" || name == "inplace" || name == "grad_input" ||
                   std::ranges::count(each->schema.parameters, Name(name),
                                      &Schema::Parameter::name) > 0;
        }
        if (fits) return *each;
    }
    op.decline();
}

/// Runs each instruction over all elements.
Array runOver(const ScalarProgram& program, ScalarProgram::Id result,
              const std::vector<Array>& inputs, const Shape& shape) {
    std::vector<Array> registers;
    registers.reserve(program.instructions().size());
    for (const ScalarProgram::Instruction& step : program.instructions()) {
        if (!step.primitive) {
            const bool input = step.kind == ScalarProgram::Instruction::Kind::Input;
            const Array& given = input ? inputs[step.input] : Array(step.constant);
            registers.push_back(given.size() == 1 ? Array(given[0]) : expanded(given, shape));
            continue;
        }
        std::array<const double*, 3> sources{};
        std::array<std::size_t, 3> strides{};
        for (std::size_t k = 0; k < sources.size(); ++k) {
            const Array& source = registers[step.operands[std::min(k, step.operands.size() - 1)]];
            sources[k] = source.values.data();
            strides[k] = source.size() == 1 ? 0 : 1;
        }
        Array values(shape, 0);
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] =
                step.primitive->evaluate({sources[0][i * strides[0]], sources[1][i * strides[1]],
                                          sources[2][i * strides[2]]});
        registers.push_back(std::move(values));
    }
    return std::move(registers[result]);
}

Outputs divide(In op) {
    if (meta::isIntegral(op.resultMeta().dtype) && std::ranges::count(op.array(1).values, 0.0) > 0)
        throw InvalidValues("an integer is divided by zero");
    return byFormula(op);
}

Outputs bitwise(In op) {
    const std::string_view name = op.name();
    if (name == "bitwise_not") return (op.self().dtype == DType::Bool ? 1.0 : -1.0) - op.array(0);
    const auto bits = [](double x) { return static_cast<std::int64_t>(bitsOf(DType::Int64, x)); };
    const auto combine = [&](auto function) {
        return zip(op.array(0), op.array(1), [&](double a, double b) {
            return static_cast<double>(function(bits(a), bits(b)));
        });
    };
    if (contains(name, "and")) return combine(std::bit_and());
    if (contains(name, "xor")) return combine(std::bit_xor());
    if (!contains(name, "shift")) return combine(std::bit_or());
    const bool left = contains(name, "left") || contains(name, "lshift");
    const double width = 8.0 * infoOf(op.resultMeta().dtype).bytes;
    return zip(op.array(0), op.array(1), [&](double a, double b) {
        if (b < 0 || b >= width) return left || a >= 0 ? 0.0 : -1.0;
        return std::floor(a * std::exp2(left ? b : -b));
    });
}

Outputs nanToNum(In op) {
    const double limit = largestOf(op.self().dtype), nan = op.scalar("nan");
    const double high = op.scalar("posinf", limit), low = op.scalar("neginf", -limit);
    return map(op.array(0), [&](double x) {
        return std::isnan(x) ? nan : !std::isinf(x) ? x : x > 0 ? high : low;
    });
}

Outputs logit(In op) {
    const double margin = op.scalar("eps", -1);
    return map(op.array(0), [&](double x) {
        if (margin >= 0) x = x < margin ? margin : x > 1 - margin ? 1 - margin : x;
        return std::log(x / (1 - x));
    });
}

Outputs gatedLinearUnit(In op) {
    const Array self = op.array(0);
    const std::size_t d = op.axis(), half = self.shape.at(d) / 2;
    return narrowed(self, d, 0, half) / (1.0 + exp(0.0 - narrowed(self, d, half, half)));
}

Outputs parametricRelu(In op) {
    const Array self = op.array(0);
    Array weight = op.array(1);
    if (op.name() == "prelu") {
        weight.shape.assign(std::max<std::size_t>(self.rank(), 2) - 1, 1);
        weight.shape[0] = weight.size();
    }
    return zip(self, weight, [](double x, double slope) { return x > 0 ? x : x * slope; });
}

/// A parameter of each channel, or of the whole tensor.
Array perChannel(In op, const char* whole, const char* channels) {
    if (!op.has("axis")) return op.array(whole);
    const Array values = op.array(channels, 0);
    return values.size() == 1 ? values
                              : reshaped(values, coordinates(op.shape(0), op.axis("axis")).shape);
}

Outputs quantize(In op) {
    const double low = op.scalar("quant_min"), high = op.scalar("quant_max");
    const auto single = [](double x) { return roundTo(DType::Float32, x); };
    const Array steps = op.array(0) * map(1.0 / perChannel(op, "scale", "scales"), single);
    return zip(steps, perChannel(op, "zero_point", "zero_points"), [&](double x, double zero) {
        return std::min(std::max(std::nearbyint(single(x)) + zero, low), high);
    });
}

std::vector<std::complex<double>> complexOperand(In op, int position, const Shape& shape) {
    const TensorMeta* given = op.tensorIf(position);
    Array parts = op.array(position);
    Shape pairs = shape;
    pairs.push_back(2);
    if (!given || !meta::isComplex(given->dtype)) {
        parts.shape.push_back(1);
        parts = concatenated({parts, Array(parts.shape, 0)}, parts.rank() - 1);
    }
    parts = expanded(parts, pairs);
    std::vector<std::complex<double>> numbers(parts.size() / 2);
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = {parts[2 * i], parts[2 * i + 1]};
    return numbers;
}

std::optional<double> pythonArithmetic(std::string_view name, double a, double b) {
    const std::map<std::string_view, double> results{{"add", a + b},
                                                     {"sub", a - b},
                                                     {"mul", a * b},
                                                     {"truediv", a / b},
                                                     {"pow", std::pow(a, b)},
                                                     {"floordiv", std::floor(a / b)},
                                                     {"max", std::max(a, b)},
                                                     {"min", std::min(a, b)},
                                                     {"eq", a == b},
                                                     {"ne", a != b},
                                                     {"lt", a < b},
                                                     {"le", a <= b},
                                                     {"gt", a > b},
                                                     {"ge", a >= b},
                                                     {"neg", -a},
                                                     {"float", a},
                                                     {"abs", std::fabs(a)},
                                                     {"sqrt", std::sqrt(a)},
                                                     {"int", std::trunc(a)},
                                                     {"trunc", std::trunc(a)},
                                                     {"ceil", std::ceil(a)},
                                                     {"floor", std::floor(a)}};
    const auto found = results.find(withoutPrefix(withoutPrefix(name, "_"), "sym_"));
    return found == results.end() ? std::nullopt : std::optional(found->second);
}

Argument numberAs(DType dtype, double value) {
    if (dtype == DType::Bool) return Argument::boolean(value != 0);
    return meta::isIntegral(dtype) ? Argument::integer(static_cast<std::int64_t>(
                                         bitsOf(DType::Int64, roundTo(DType::Int64, value))))
                                   : Argument::real(value);
}

}  // namespace

bool hasFormula(std::string_view name) { return !formulaOf(packetWithFormula(name)).empty(); }

Outputs byFormula(In op) {
    const Operator& described = overloadWithFormula(op);
    Call call{Op::CallFunction, described.name};
    std::vector<Array> inputs;
    for (const Schema::Parameter& parameter : described.schema.parameters) {
        const char* name = parameter.name.text().c_str();
        Argument argument = op[name];
        if (argument.isNone() && parameter.defaultValue) continue;
        // As a constant, a divisor would become a factor, which is not exact.
        if (argument.node() != NodeId::None || parameter.name == Name("other")) {
            inputs.push_back(op.array(name));
            const TensorMeta* self = op.tensorIf(0);
            if (argument.asNumber() && self && meta::isFloat(self->dtype) &&
                op.resultMeta().dtype == DType::Bool)
                inputs.back() = roundTo(self->dtype, inputs.back()[0]);
            argument = static_cast<NodeId>(inputs.size() - 1);
        }
        call.kwargs.push_back(Argument::keyword(parameter.name, std::move(argument)));
    }
    ScalarProgram program;
    try {
        const auto result =
            program.lower(call, [&](NodeId id) { return program.input(indexOf(id)); });
        return runOver(program, result, inputs, op.resultShape());
    } catch (const NotPointwise&) {
        op.decline();
    }
}

Outputs onComplexNumbers(In op) {
    const std::string_view name = op.name();
    const bool given = op.tensorIf(0) && meta::isComplex(op.self().dtype);
    if (given && meta::isComplex(op.resultMeta().dtype) &&
        isAmong(name, "clone contiguous reshape flatten to _to_copy convert_element_type"))
        return op.array(0);
    if (!isAmong(name, "add sub mul div neg abs exp complex polar")) op.decline();
    const Shape shape = op.resultShape();
    const auto a = complexOperand(op, 0, shape);
    const auto b = isAmong(name, "neg abs exp") ? a : complexOperand(op, 1, shape);
    const double alpha = op.scalar("alpha", 1) * (name == "sub" ? -1 : 1);
    Array result({a.size(), name == "abs" ? 1U : 2U}, 0);
    for (std::size_t i = 0; i < a.size(); ++i) {
        const std::complex<double> turn(0, b[i].real());
        const auto value = name == "mul"       ? a[i] * b[i]
                           : name == "div"     ? a[i] / b[i]
                           : name == "neg"     ? -a[i]
                           : name == "exp"     ? std::exp(a[i])
                           : name == "complex" ? a[i] + turn
                           : name == "polar"   ? a[i] * std::exp(turn)
                                               : a[i] + alpha * b[i];
        if (name == "abs") {
            result[i] = std::abs(a[i]);
        } else {
            result[2 * i] = value.real();
            result[2 * i + 1] = value.imag();
        }
    }
    return result;
}

std::optional<Argument> numberFrom(In op, const Value& result) {
    const Sym* scalar = result.scalar();
    if (!scalar) return std::nullopt;
    if (op.name() == "item" || op.name() == "_local_scalar_dense")
        return numberAs(op.self().dtype, op.scalar(0));
    const std::string text = scalar->text();
    if (text == "True" || text == "False") return Argument::boolean(text == "True");
    if (const auto constant = scalar->constant()) return Argument::integer(*constant);
    const auto value = pythonArithmetic(op.name(), op.scalar(0), op.scalar(1));
    if (!value) op.decline();
    if (op.name().size() == 2) return Argument::boolean(*value != 0);
    const bool whole = isAmong(op.name(), "int sym_int trunc ceil floor");
    return numberAs(whole ? DType::Int64 : DType::Float64, *value);
}

Array packFloat4(const Array& high, const Array& low) {
    ScalarProgram program;
    const auto packed = program.apply("pack_e2m1", {program.input(0), program.input(1)});
    return runOver(program, packed, {high, low}, broadcast(high.shape, low.shape));
}

KernelTable pointwiseKernels() {
    return {
        {"div divide floor_divide remainder fmod", divide},
        {"bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_left_shift bitwise_right_shift "
         "__and__ __or__ __xor__ __lshift__ __rshift__",
         bitwise},
        {"nan_to_num", nanToNum},
        {"logit special_logit", logit},
        {"log_sigmoid_forward",
         [](In op) -> Outputs {
             return map(op.array(0), [](double x) {
                 return std::min(x, 0.0) - std::log1p(std::exp(-std::fabs(x)));
             });
         }},
        {"signbit",
         [](In op) -> Outputs {
             return map(op.array(0), [](double x) { return std::signbit(x); });
         }},
        {"heaviside",
         [](In op) -> Outputs {
             return zip(op.array(0), op.array(1),
                        [](double x, double atZero) { return x == 0 ? atZero : real(x > 0); });
         }},
        {"sinc",
         [](In op) -> Outputs {
             return map(op.array(0) * std::numbers::pi,
                        [](double x) { return x == 0 ? 1 : std::sin(x) / x; });
         }},
        {"glu", gatedLinearUnit},
        {"prelu _prelu_kernel", parametricRelu},
        {"quantize_per_tensor quantize_per_channel", quantize},
        {"dequantize_per_tensor dequantize_per_channel",
         [](In op) -> Outputs {
             return (op.array(0) - perChannel(op, "zero_point", "zero_points")) *
                    perChannel(op, "scale", "scales");
         }},
    };
}

}  // namespace fxlens::eval
