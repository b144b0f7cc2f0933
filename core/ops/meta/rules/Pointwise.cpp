#include <algorithm>

#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

enum class Gives : std::uint8_t { Common, Float, Bool, Real, LongForBool, Complex, First };

bool isCpuScalar(const Tensor& tensor) {
    static const Name cpu = "cpu";
    return tensor.shape.empty() && (tensor.device == cpu || tensor.device.empty());
}

/// Numbers and scalar tensors only count where they are of a higher kind than the operands above.
DType dominate(std::optional<DType> higher, DType lower) {
    if (!higher) return lower;
    if (isComplex(lower) && isFloat(*higher)) return complexOf(*higher);
    return infoOf(lower).category > infoOf(*higher).category ? lower : *higher;
}

bool isOperand(std::string_view name) {
    return name == "self" || name == "other" || name == "exponent" || name == "min" ||
           name == "max" || name == "x" || name == "n" || name == "input";
}

template <Gives gives>
Result elementwise(In op) {
    std::array<const Tensor*, Invocation::kMaxParameters> tensors{};
    std::size_t count = 0;
    std::array<std::optional<DType>, 3> byPriority;  // with dimensions, without, numbers
    const auto note = [&](std::size_t priority, DType dtype) {
        byPriority[priority] = promote(byPriority[priority].value_or(dtype), dtype);
    };
    for (int i = 0; static_cast<std::size_t>(i) < op.parameterCount(); ++i) {
        const Argument& argument = op[i];
        const std::string_view name = op.parameterName(i);
        if (argument.isNone() || name == "out") continue;
        if (const Tensor* tensor = op.tensorIf(argument)) {
            tensors[count++] = tensor;
            if (name != "condition") note(tensor->shape.empty() ? 1 : 0, tensor->dtype);
        } else if (isOperand(name) || op.parameterType(i) == "Tensor") {
            note(2, op.dtypeOfNumber(argument));
        }
    }
    std::optional<DType> common;
    for (const auto& dtype : byPriority)
        if (dtype) common = dominate(common, *dtype);
    if (!common) throw Underivable();
    DType dtype = *common;
    if (gives == Gives::Float) dtype = floating(dtype);
    if (gives == Gives::Bool) dtype = DType::Bool;
    if (gives == Gives::Real) dtype = realOf(dtype);
    if (gives == Gives::Complex) dtype = complexOf(dtype);
    if (gives == Gives::LongForBool && dtype == DType::Bool) dtype = DType::Int64;
    if (count == 0) return fresh({.device = "cpu"}, {}, dtype);
    if (gives == Gives::First) dtype = tensors[0]->dtype;

    // An operand is converted first, which gives one with gaps or repeats a dense layout.
    std::forward_list<Tensor> converted;
    const DType computed = accumulated(gives == Gives::Float ? dtype : *common);

    for (const Tensor*& tensor : std::span(tensors.data(), count > 1 ? count : 0))
        if (tensor->dtype != DType::Bool && tensor->dtype != computed && !isDense(*tensor))
            tensor = &converted.emplace_front(pointwise(*tensor));
    if (count == 2 && op.name() == "rsub") std::swap(tensors[0], tensors[1]);
    return pointwise({tensors.data(), count}, dtype);
}

/// PyTorch runs these as several operators, whose layout we only know if it is contiguous.
template <Gives gives>
Result decomposed(In op) {
    Tensor result = std::get<Tensor>(elementwise<gives>(op));
    for (const int position : {0, 1})
        if (const Tensor* operand = op.tensorIf(position);
            operand && !(isIntegral(result.dtype) && isIntegral(operand->dtype)) &&
            !isContiguous(*operand))
            return withUnknownStrides(std::move(result));
    return result;
}

Result divide(In op) {
    if (op.text("rounding_mode") == "floor") return decomposed<Gives::Common>(op);
    return op.has("rounding_mode") ? elementwise<Gives::Common>(op) : elementwise<Gives::Float>(op);
}

Result where(In op) {
    if (op.parameterCount() == 1) {
        const Sym count = op.unbacked();
        return Results(rank(op.self()), withStrides(fresh(op.self(), {count}, DType::Int64), {1}));
    }
    const DType condition = op.tensor("condition").dtype;
    require(condition == DType::Bool || condition == DType::UInt8, "the condition is {}, not bool",
            condition);
    return elementwise<Gives::Common>(op);
}

Result bitwise(In op) {
    Result result = elementwise<Gives::Common>(op);
    const DType dtype = std::get<Tensor>(result).dtype;
    require(isIntegral(dtype), "a bitwise operator needs integers or booleans, not {}", dtype);
    return result;
}

Result maskedFill(In op) {
    const Tensor& mask = op.tensor("mask");
    require(mask.dtype == DType::Bool, "the mask is {}, not bool", mask.dtype);
    return fresh(op.self(), broadcast(op.self().shape, mask.shape));
}

Result dropout(In op) {
    const bool training = op.flag("train") || op.flag("training");
    if (!training || op.flag("inplace") || op["p"].asNumber() == 0.0) return op.self();
    return pointwise(op.self());
}

Result activation(In op) { return op.flag("inplace") ? op.self() : pointwise(op.self()); }

}  // namespace

void requireSameDevice(const Tensor& a, const Tensor& b) {
    require(a.device == b.device || a.device.empty() || b.device.empty(),
            "the operands are on {} and {}", a.device, b.device);
}

Tensor pointwise(std::span<const Tensor* const> tensors, DType dtype) {
    const Tensor* placed = tensors[0];
    Sizes shape = placed->shape;
    bool contiguous = true;
    for (const Tensor* tensor : tensors) {
        if (tensor != tensors[0] && tensor->shape != shape) shape = broadcast(shape, tensor->shape);
        if (isCpuScalar(*placed)) placed = tensor;
        if (!isCpuScalar(*tensor)) requireSameDevice(*placed, *tensor);
        contiguous = contiguous && isContiguous(*tensor);
    }
    Tensor result = fresh(*placed, std::move(shape), dtype);
    result.stride = contiguous
                        ? contiguousStrides(result.shape)
                        : stridesInOrder(result.shape, dimensionOrder(tensors, result.shape));
    return result;
}

Tensor pointwise(const Tensor& tensor) { return pointwise(std::array{&tensor}, tensor.dtype); }

RuleTable pointwiseRules() {
    return {
        {"add sub rsub subtract mul multiply neg negative maximum minimum fmax fmin max.other "
         "min.other remainder fmod clamp clip clamp_min clamp_max addcmul lerp ceil floor round "
         "trunc fix frac sign sgn nextafter hypot gcd lcm nan_to_num _conj_physical igamma igammac "
         "prims.fma prims.add prims.sub prims.mul prims.div prims.neg prims.maximum prims.minimum",
         elementwise<Gives::Common>},
        {"tanhshrink softsign sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh arcsin "
         "arccos arctan arcsinh arccosh arctanh atan2 arctan2 exp exp2 expm1 log log2 log10 log1p "
         "sqrt rsqrt reciprocal sigmoid logit erf erfc erfinv lgamma digamma i0 sinc deg2rad "
         "rad2deg true_divide addcdiv ldexp special_expit special_erf special_erfc special_erfinv "
         "special_erfcx special_exp2 special_expm1 special_log1p special_logit special_entr "
         "special_ndtr special_ndtri special_log_ndtr special_i0 special_i0e special_i1 "
         "special_i1e special_sinc special_zeta special_gammaln special_digamma special_psi "
         "special_bessel_j0 special_bessel_j1 special_spherical_bessel_j0",
         elementwise<Gives::Float>},
        {"eq ne lt le gt ge not_equal less less_equal greater greater_equal logical_not isnan "
         "isinf isfinite isposinf isneginf isreal signbit isclose",
         elementwise<Gives::Bool>},
        {"abs absolute", elementwise<Gives::Real>},
        {"pow square", elementwise<Gives::LongForBool>},
        {"complex polar", elementwise<Gives::Complex>},
        {"bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_left_shift bitwise_right_shift "
         "__and__ __or__ __xor__ __lshift__ __rshift__",
         bitwise},
        {"relu relu6 gelu silu mish elu selu celu leaky_relu hardtanh hardsigmoid hardswish "
         "hardshrink softshrink softplus threshold log_sigmoid prelu",
         activation},
        {"_prelu_kernel sigmoid_backward tanh_backward gelu_backward silu_backward mish_backward "
         "elu_backward softplus_backward logit_backward hardswish_backward hardsigmoid_backward "
         "log_sigmoid_backward",
         elementwise<Gives::First>},
        {"threshold_backward leaky_relu_backward hardtanh_backward hardshrink_backward "
         "softshrink_backward",
         [](In op) -> Result {
             return pointwise(std::array{&op.tensor(1), &op.self()}, op.self().dtype);
         }},
        {"div divide", divide},
        {"where", where},
        {"masked_fill", maskedFill},
        {"angle",
         [](In op) -> Result {
             return withDType(pointwise(op.self()), floating(realOf(op.self().dtype)));
         }},
        {"polygamma",
         [](In op) -> Result {
             return withDType(pointwise(op.tensor("self")), floating(op.tensor("self").dtype));
         }},
        {"frexp",
         [](In op) -> Result {
             return Results{pointwise(op.self()), withDType(pointwise(op.self()), DType::Int32)};
         }},
        {"dropout feature_dropout alpha_dropout feature_alpha_dropout", dropout},
        {"native_dropout",
         [](In op) -> Result {
             return Results{pointwise(op.self()), withDType(pointwise(op.self()), DType::Bool)};
         }},
        {"glu",
         [](In op) -> Result {
             const std::size_t d = op.dim("dim", rank(op.self()));
             return pointwise(
                 sliced(op.self(), d, 0, floorDiv(sizeAt(op.self(), op.integer("dim")), 2), 1));
         }},

        {"floor_divide heaviside logaddexp logaddexp2", decomposed<Gives::Common>},
        {"xlogy copysign special_xlogy special_xlog1py native_dropout_backward",
         decomposed<Gives::Float>},

        {"conj_physical",
         [](In op) -> Result {
             return isComplex(op.self().dtype) ? pointwise(op.self()) : op.self();
         }},
        {"log_sigmoid_forward",
         [](In op) -> Result {
             const Tensor output = pointwise(op.self());
             return Results{output, output.device == Name("cpu") ? output : fresh(output, {0})};
         }},
        {"logical_and logical_or logical_xor", decomposed<Gives::Bool>},
    };
}

}  // namespace fxlens::meta
