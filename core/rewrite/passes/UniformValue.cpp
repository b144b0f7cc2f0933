#include "core/rewrite/passes/UniformValue.h"

#include <algorithm>
#include <cmath>

#include "core/base/Strings.h"
#include "core/ops/Numbers.h"
#include "core/ops/ScalarProgram.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"
#include "core/rewrite/passes/RuleParts.h"

namespace fxlens {
namespace {

using ValueOfInput = std::function<const Argument&(NodeId)>;
using Bits = std::uint64_t;
using Whole = std::int64_t;

/// Up to here a double holds every integer.
constexpr double kExactLimit = 0x1p53;

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

/// Packed fp4 is none.
bool isPlainFloat(DType dtype) { return eval::epsilonOf(dtype) > 0; }

bool isReduction(const Operator& op) {
    return isOneOf(op.packet, {"aten.sum", "aten.mean", "aten.prod", "aten.amax", "aten.amin",
                               "aten.any", "aten.all"}) ||
           isOneOf(op.name, {"aten.max.default", "aten.min.default"});
}

/// PyTorch goes by the tag `pointwise`, which these lack.
bool isUntagged(const Operator& op) {
    return isOneOf(op.packet, {"aten._to_copy", "aten.to", "aten.full_like", "aten.ones_like",
                               "aten.zeros_like", "aten.hardswish"}) ||
           isOneOf(op.name, {"aten.masked_fill.Tensor", "aten.rsub.Tensor"}) ||
           (op.packet == "aten.where" && op.name != "aten.where.self");
}

std::optional<Whole> wholeIn(const Argument& number) {
    return number.kind() == Argument::Kind::Bool ? std::optional<Whole>(number.asNumber() != 0.0)
                                                 : number.asInteger();
}

/// The operators whose formula, over doubles, would be wrong or inexact for integers.
std::optional<Whole> integerResult(std::string_view name, Whole a, Whole b, Whole alpha) {
    const auto x = static_cast<Bits>(a);
    const auto y = static_cast<Bits>(b);
    const auto wrapped = [](Bits bits) { return static_cast<Whole>(bits); };
    if (name == "add") return wrapped(x + static_cast<Bits>(alpha) * y);
    if (name == "sub") return wrapped(x - static_cast<Bits>(alpha) * y);
    if (name == "mul") return wrapped(x * y);
    if (name == "neg") return wrapped(0 - x);
    if (name == "bitwise_not") return wrapped(~x);
    if (name == "bitwise_and") return wrapped(x & y);
    if (name == "bitwise_or") return wrapped(x | y);
    if (isOneOf(name, {"bitwise_xor", "__xor__"})) return wrapped(x ^ y);
    if (isOneOf(name, {"bitwise_left_shift", "__lshift__"})) return y < 64 ? wrapped(x << y) : 0;
    if (isOneOf(name, {"bitwise_right_shift", "__rshift__"})) return a >> std::min<Bits>(y, 63);
    return std::nullopt;
}

std::optional<Argument> pointwiseValue(const Operator& op, const Call& call, DType dtype,
                                       const ValueOfInput& valueOf) {
    const auto arguments = BoundArguments::bind(op.schema, call);
    if (!arguments || op.schema.parameters.empty()) return std::nullopt;
    const auto operand = [&](std::string_view name) -> const Argument& {
        const Argument& given = (*arguments)[name];
        return given.node() == NodeId::None ? given : valueOf(given.node());
    };
    const Argument& first = operand(op.schema.parameters[0].name.text());
    if (isOneOf(op.packet, {"aten.clone", "prims.convert_element_type", "aten.scalar_tensor"}))
        return storedAs(dtype, first);

    const bool integer = infoOf(dtype).category == DTypeInfo::Category::Integer;
    if (const auto a = wholeIn(first); a && integer) {
        const auto b = arguments->find("other") ? wholeIn(operand("other")) : 0;
        const auto alpha = arguments->find("alpha") ? wholeIn(operand("alpha")) : 1;
        const auto exact = b && alpha
                               ? integerResult(withoutPrefix(op.packet, "aten."), *a, *b, *alpha)
                               : std::nullopt;
        if (exact) return storedAs(dtype, Argument::integer(*exact));
    }
    bool inexact = false;
    ScalarProgram program;
    try {
        const auto result = program.constantOf(program.lower(call, [&](NodeId input) {
            const auto number = valueOf(input).asNumber();
            inexact = inexact || !number ||
                      (valueOf(input).asInteger() && std::fabs(*number) >= kExactLimit);
            return program.constant(number.value_or(0));
        }));
        if (!result || inexact || (integer && !(std::fabs(*result) < kExactLimit)))
            return std::nullopt;
        return storedAs(dtype, Argument::real(*result));
    } catch (const NotPointwise&) {
        return std::nullopt;
    }
}

/// The bits of one dtype read as another of the same size.
std::optional<Argument> reinterpreted(const Argument& value, DType from, DType to) {
    if (infoOf(from).bytes != infoOf(to).bytes) return std::nullopt;
    if (from == to) return value;
    const auto whole = wholeIn(value);
    if (!whole && !isPlainFloat(from)) return std::nullopt;
    const Bits bits =
        whole ? static_cast<Bits>(*whole) : eval::bitsOf(from, value.asNumber().value_or(0));
    if (isPlainFloat(to)) return Argument::real(eval::fromBits(to, bits));
    if (infoOf(to).category != DTypeInfo::Category::Integer) return std::nullopt;
    return storedAs(to, Argument::integer(static_cast<Whole>(bits)));
}

std::optional<Argument> reducedValue(const Operator& op, const Argument& value,
                                     const TensorMeta& input, const TensorMeta& result) {
    const auto elements = meta::product(input.shape).constant();
    const auto results = meta::product(result.shape).constant();
    if (elements == 0) return std::nullopt;
    if (op.packet != "aten.sum" && op.packet != "aten.prod") return storedAs(result.dtype, value);
    if (!elements || !results || *results == 0) return std::nullopt;
    const Whole each = *elements / *results;
    const auto count = static_cast<double>(each);
    const double number = value.asNumber().value_or(0);
    const double total = op.packet == "aten.sum" ? number * count : std::pow(number, count);
    if (meta::isIntegral(result.dtype) && !(std::fabs(total) < kExactLimit)) return std::nullopt;
    return storedAs(result.dtype, Argument::real(total));
}

std::optional<Argument> joinedValue(const Call& call, DType dtype, const ValueOfInput& valueOf) {
    std::optional<Argument> common;
    for (const Argument& part : call.args[0].items()) {
        const auto value =
            part.node() == NodeId::None ? std::nullopt : storedAs(dtype, valueOf(part.node()));
        if (!value || (common && common != value)) return std::nullopt;
        common = value;
    }
    return common;
}

}  // namespace

bool isInductorFoldedView(const Call& call) {
    const Operator* op = operatorOf(call);
    return op && isOneOf(op->packet, {"aten.squeeze", "aten.unsqueeze", "aten.alias", "aten.view",
                                      "aten.slice", "aten.t", "prims.broadcast_in_dim",
                                      "aten.expand", "aten.as_strided", "aten.permute"});
}

bool keepsUniformity(const Call& call, bool throughReductions) {
    const Operator* op = operatorOf(call);
    if (!op || op->is(trait::kRandom) || op->schema.isMutable() || call.args.empty()) return false;
    if (throughReductions && (isReduction(*op) || op->packet == "aten.cat")) return true;
    return (op->family == Family::Pointwise && !isUntagged(*op)) || isInductorFoldedView(call) ||
           op->packet == "prims.device_put";
}

std::optional<Argument> uniformValueOf(const Graph& graph, NodeId id, const ValueOfInput& valueOf) {
    const Call& call = graph[id].call;
    const Operator* op = operatorOf(call);
    const auto result = tensorOf(graph, id);
    if (!op || !result || call.args.empty()) return std::nullopt;
    if (call.calls(target::kFull))
        return call.args.size() == 2 ? storedAs(result->dtype, call.args[1]) : std::nullopt;
    if (op->packet == "aten.cat") return joinedValue(call, result->dtype, valueOf);
    if (op->family == Family::Pointwise && !isReduction(*op))
        return pointwiseValue(*op, call, result->dtype, valueOf);

    const auto input = tensorOf(graph, call.args[0].node());
    if (!input || valueOf(call.args[0].node()).isNone()) return std::nullopt;
    const Argument& value = valueOf(call.args[0].node());
    if (call.calls(target::kViewDType)) return reinterpreted(value, input->dtype, result->dtype);
    return isReduction(*op) ? reducedValue(*op, value, *input, *result) : value;
}

std::optional<Argument> storedAs(DType dtype, const Argument& number) {
    const auto real = number.asNumber();
    if (!real) return std::nullopt;
    if (dtype == DType::Bool) return Argument::boolean(*real != 0);
    if (isPlainFloat(dtype)) return Argument::real(eval::roundTo(dtype, *real));
    if (infoOf(dtype).category != DTypeInfo::Category::Integer) return std::nullopt;
    if (!wholeIn(number) && !(std::fabs(*real) < 0x1p63)) return std::nullopt;
    const auto bits = static_cast<Bits>(wholeIn(number) ? wholeIn(number).value_or(0)
                                                        : static_cast<Whole>(*real));
    const auto spare = static_cast<unsigned>(64 - 8 * infoOf(dtype).bytes);
    const bool isSigned = !nameOf(dtype).starts_with('u');
    if (!isSigned && spare == 0 && static_cast<Whole>(bits) < 0) return std::nullopt;
    return Argument::integer(isSigned ? static_cast<Whole>(bits << spare) >> spare
                                      : static_cast<Whole>(bits << spare >> spare));
}

}  // namespace fxlens
