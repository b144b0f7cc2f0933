#include "core/ops/Formulas.h"

#include <algorithm>
#include <array>

namespace fxlens {
namespace {

struct Formula {
    std::string_view packet, text;
};

// Python expressions over the schema's parameters and the primitives of ScalarProgram.cpp. True is
// 1 and False is 0. A cast is the identity here: the node's dtype says how to round.
constexpr auto kFormulas = std::to_array<Formula>({
    {"aten._to_copy", "self"},
    {"aten.abs", "fabs(self)"},
    {"aten.acos", "acos(self)"},
    {"aten.acosh", "acosh(self)"},
    {"aten.add", "self + alpha * other"},
    {"aten.addcdiv", "self + value * tensor1 / tensor2"},
    {"aten.addcmul", "self + value * tensor1 * tensor2"},
    {"aten.asin", "asin(self)"},
    {"aten.asinh", "asinh(self)"},
    {"aten.atan", "atan(self)"},
    {"aten.atan2", "atan2(self, other)"},
    {"aten.atanh", "atanh(self)"},
    {"aten.bitwise_and", "self and other"},
    {"aten.bitwise_not", "not self"},
    {"aten.bitwise_or", "self or other"},
    {"aten.bitwise_xor", "self != other"},
    {"aten.ceil", "ceil(self)"},
    {"aten.celu", "self if self > 0 else alpha * expm1(self / alpha)"},
    {"aten.clamp",
     "minimum(maximum(self, -inf if min is None else min), inf if max is None else max)"},
    {"aten.clamp_max", "minimum(self, max)"},
    {"aten.clamp_min", "maximum(self, min)"},
    {"aten.clone", "self"},
    {"aten.copysign", "copysign(self, other)"},
    {"aten.cos", "cos(self)"},
    {"aten.cosh", "cosh(self)"},
    {"aten.div",
     "floor(self / other) if rounding_mode == 'floor' else "
     "trunc(self / other) if rounding_mode == 'trunc' else self / other"},
    {"aten.elu", "scale * (self if self > 0 else alpha * expm1(self * input_scale))"},
    {"aten.elu_backward",
     "grad_output * scale * (1 if self_or_result > 0 else input_scale * (self_or_result / scale + "
     "alpha if is_result else alpha * exp(self_or_result * input_scale)))"},
    {"aten.eq", "self == other"},
    {"aten.erf", "erf(self)"},
    {"aten.erfc", "erfc(self)"},
    {"aten.exp", "exp(self)"},
    {"aten.exp2", "exp2(self)"},
    {"aten.expm1", "expm1(self)"},
    {"aten.floor", "floor(self)"},
    {"aten.floor_divide", "floor(self / other)"},
    {"aten.fmax", "other if self != self else self if other != other else maximum(self, other)"},
    {"aten.fmin", "other if self != self else self if other != other else minimum(self, other)"},
    {"aten.fmod", "fmod(self, other)"},
    {"aten.frac", "self - trunc(self)"},
    {"aten.full", "fill_value"},
    {"aten.full_like", "fill_value"},
    {"aten.ge", "self >= other"},
    {"aten.gelu",
     "0.5 * self + 0.5 * self * (tanh(self * (0.7978845608028654 + 0.035677408136300125 * self * "
     "self)) if approximate == 'tanh' else erf(self * 0.7071067811865476))"},
    {"aten.gelu_backward",
     "grad_output * (sigmoid(self * (1.5957691216057308 + 0.07135481627260025 * self * self)) * (1 "
     "+ self * (1.5957691216057308 + 0.21406444881780074 * self * self) * sigmoid(-self * "
     "(1.5957691216057308 + 0.07135481627260025 * self * self))) if approximate == 'tanh' else 0.5 "
     "* erfc(self * -0.7071067811865476) + self * 0.3989422804014327 * exp(-0.5 * self * self))"},
    {"aten.gt", "self > other"},
    {"aten.hardshrink", "0 if fabs(self) <= lambd else self"},
    {"aten.hardsigmoid", "minimum(maximum(self + 3, 0), 6) / 6"},
    {"aten.hardsigmoid_backward", "grad_output / 6 if fabs(self) < 3 else 0"},
    {"aten.hardswish", "self * minimum(maximum(self + 3, 0), 6) / 6"},
    {"aten.hardswish_backward",
     "0 if self <= -3 else grad_output * (self / 3 + 0.5) if self < 3 else grad_output"},
    {"aten.hardtanh", "minimum(maximum(self, min_val), max_val)"},
    {"aten.hardtanh_backward", "0 if self <= min_val or self >= max_val else grad_output"},
    {"aten.hypot", "hypot(self, other)"},
    {"aten.isfinite", "fabs(self) < inf"},
    {"aten.isinf", "fabs(self) == inf"},
    {"aten.isnan", "self != self"},
    {"aten.isneginf", "self == -inf"},
    {"aten.isposinf", "self == inf"},
    {"aten.le", "self <= other"},
    {"aten.leaky_relu", "self if self > 0 else self * negative_slope"},
    {"aten.leaky_relu_backward", "grad_output if self > 0 else grad_output * negative_slope"},
    {"aten.lerp", "self + weight * (end - self)"},
    {"aten.log", "log(self)"},
    {"aten.log10", "log(self) * 0.4342944819032518"},
    {"aten.log1p", "log1p(self)"},
    {"aten.log2", "log(self) * 1.4426950408889634"},
    {"aten.log_sigmoid", "minimum(self, 0) - log1p(exp(-fabs(self)))"},
    {"aten.logaddexp",
     "self + 0.6931471805599453 if self == other else maximum(self, other) + log1p(exp(-fabs(self "
     "- other)))"},
    {"aten.logical_and", "self and other"},
    {"aten.logical_not", "not self"},
    {"aten.logical_or", "self or other"},
    {"aten.logical_xor", "(self != 0) != (other != 0)"},
    {"aten.lt", "self < other"},
    {"aten.masked_fill", "value if mask else self"},
    {"aten.maximum", "maximum(self, other)"},
    {"aten.minimum", "minimum(self, other)"},
    {"aten.mish", "self * tanh(log1p(exp(self)))"},
    {"aten.mul", "self * other"},
    {"aten.native_dropout_backward", "grad_output * mask * scale"},
    {"aten.ne", "self != other"},
    {"aten.neg", "-self"},
    {"aten.ones_like", "1"},
    {"aten.pow", "self ** exponent"},
    {"aten.reciprocal", "1 / self"},
    {"aten.relu", "maximum(self, 0)"},
    {"aten.relu6", "minimum(maximum(self, 0), 6)"},
    {"aten.remainder", "self - other * floor(self / other)"},
    {"aten.round", "rint(self) if decimals is None else rint(self * 10**decimals) / 10**decimals"},
    {"aten.rsqrt", "rsqrt(self)"},
    {"aten.rsub", "other - alpha * self"},
    {"aten.scalar_tensor", "s"},
    {"aten.selu", "1.0507009873554805 * (self if self > 0 else 1.6732632423543772 * expm1(self))"},
    {"aten.sigmoid", "sigmoid(self)"},
    {"aten.sigmoid_backward", "grad_output * output * (1 - output)"},
    {"aten.sign", "(self > 0) - (self < 0)"},
    {"aten.silu", "self * sigmoid(self)"},
    {"aten.silu_backward", "grad_output * sigmoid(self) * (1 + self * sigmoid(-self))"},
    {"aten.sin", "sin(self)"},
    {"aten.sinh", "sinh(self)"},
    {"aten.softplus", "self if self * beta > threshold else log1p(exp(self * beta)) / beta"},
    {"aten.softplus_backward",
     "grad_output if self * beta > threshold else grad_output * sigmoid(self * beta)"},
    {"aten.softshrink", "0 if fabs(self) <= lambd else self - copysign(lambd, self)"},
    {"aten.sqrt", "sqrt(self)"},
    {"aten.square", "self * self"},
    {"aten.sub", "self - alpha * other"},
    {"aten.tan", "tan(self)"},
    {"aten.tanh", "tanh(self)"},
    {"aten.tanh_backward", "grad_output * (1 - output * output)"},
    {"aten.threshold", "value if self <= threshold else self"},
    {"aten.threshold_backward", "0 if self <= threshold else grad_output"},
    {"aten.to", "self"},
    {"aten.trunc", "trunc(self)"},
    {"aten.where", "self if condition else other"},
    {"aten.xlogy", "0 if self == 0 and other == other else self * log(other)"},
    {"aten.zeros_like", "0"},
    {"prims.convert_element_type", "a"},
    {"prims.fma", "a * b + c"},
});
static_assert(std::ranges::is_sorted(kFormulas, {}, &Formula::packet));

}  // namespace

std::string_view formulaOf(std::string_view packet) {
    const auto* found = std::ranges::lower_bound(kFormulas, packet, {}, &Formula::packet);
    return found != kFormulas.end() && found->packet == packet ? found->text : std::string_view();
}

std::vector<std::string_view> packetsWithFormulas() {
    std::vector<std::string_view> packets;
    std::ranges::transform(kFormulas, std::back_inserter(packets), &Formula::packet);
    return packets;
}

}  // namespace fxlens
