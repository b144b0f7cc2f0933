#include <algorithm>
#include <cmath>

#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

Tensor made(In op, Sizes shape, DType dtype = DType::Float32) {
    static const Name cpu = "cpu";
    Tensor tensor = fresh({.device = op.device(cpu)}, std::move(shape), op.dtype(dtype));
    if (op.has("stride")) return withStrides(std::move(tensor), op.sizes("stride"));
    return inFormat(std::move(tensor), op.format(Format::Contiguous));
}

Result madeLike(In op) {
    Tensor tensor = freshLike(op.self(), op.format(Format::Preserve));
    tensor.device = op.device(tensor.device);
    return withDType(tensor, op.dtype(tensor.dtype));
}

Result madeBeside(In op) {
    Tensor tensor = fresh(op.self(), op.sizes("size"), op.dtype(op.self().dtype));
    tensor.device = op.device(tensor.device);
    return op.has("stride") ? withStrides(tensor, op.sizes("stride")) : tensor;
}

Result arange(In op) {
    const auto isReal = [&](const char* name) {
        return op.has(name) && isFloat(op.dtypeOfNumber(op[name]));
    };
    if (isReal("start") || isReal("end") || isReal("step")) {
        const auto number = [&](const char* name, double defaultValue) {
            return op.has(name) ? op.number(name) : defaultValue;
        };
        // A real step beside symbolic bounds is whole in practice: arange(0, s0, 1.0).
        if (op["end"].asNumber() || op.size("end").constant()) {
            const double count =
                std::ceil((op.number("end") - number("start", 0)) / number("step", 1));
            require(count >= 0 && count < 1e18, "the step does not lead from the start to the end");
            return made(op, {static_cast<std::int64_t>(count)});
        }
        if (number("start", 0) != 0 || number("step", 1) != 1) throw Underivable();
        return made(op, {op.size("end")});
    }
    const Sym span = op.size("end") - op.size("start", 0), step = op.size("step", 1);
    const Sym sign = step.constant().value_or(1) < 0 ? -1 : 1;
    return made(op, {ceilDiv(span * sign, step * sign)}, DType::Int64);
}

/// torch.tensor([[1, 2]]): the shape and dtype of a Python literal.
Result fromData(In op) {
    const bool beside = op.name() == "new_tensor";
    const Argument* item = &op["data"];
    Sizes shape;
    for (; item->isSequence() && !item->items().empty(); item = item->items().data())
        shape.emplace_back(static_cast<std::int64_t>(item->items().size()));
    if (item->isSequence()) shape.emplace_back(0);
    if (const Tensor* tensor = op.tensorIf(op["data"])) {
        const DType dtype = op.dtype(beside ? op.self().dtype : tensor->dtype);
        const Name device = op.device(tensor->device);
        if (op.name() == "as_tensor" && dtype == tensor->dtype && device == tensor->device)
            return *tensor;
        Tensor copy = withDType(freshLike(*tensor), dtype);
        copy.device = device;
        return copy;
    }
    if (beside)
        return fresh({.device = op.device(op.self().device)}, shape, op.dtype(op.self().dtype));
    std::optional<DType> dtype;
    const std::function<void(const Argument&)> visit = [&](const Argument& argument) {
        if (argument.isSequence()) return void(std::ranges::for_each(argument.items(), visit));
        const DType own = op.dtypeOfNumber(argument);
        dtype = promote(dtype.value_or(own), own);
    };
    visit(op["data"]);
    return made(op, shape, dtype.value_or(DType::Float32));
}

Result emptyPermuted(In op) {
    const Sizes shape = op.sizes(0);
    const Dims order = op.dims(1, shape.size());
    require(order.size() == shape.size(), "the layout does not fit {}", shape);
    return withStrides(made(op, shape), stridesInOrder(shape, order));
}

Result normal(In op) {
    if (op.has("size")) return made(op, op.sizes("size"));
    const Tensor *mean = op.tensorIf(0), *deviation = op.tensorIf(1);
    if (!mean && !deviation) throw Underivable();

    const Tensor &a = mean ? *mean : *deviation, &b = deviation ? *deviation : a;
    const Tensor result = fresh(a, broadcast(a.shape, b.shape));
    return isContiguous(a) && isContiguous(b) ? result : withUnknownStrides(result);
}

Result seeded(In op, DType dtype) { return fresh(op.tensor("seed"), op.sizes("size"), dtype); }

}  // namespace

RuleTable factoryRules() {
    return {
        {"empty empty_strided zeros ones rand randn _efficientzerotensor prims.empty_strided "
         "prims.normal prims.uniform",
         [](In op) -> Result { return made(op, op.sizes(0)); }},
        {"empty_permuted", emptyPermuted},
        {"full",
         [](In op) -> Result {
             return made(op, op.sizes("size"),
                         op.has("dtype") ? DType::Float32 : op.dtypeOfNumber(op["fill_value"]));
         }},
        {"randint", [](In op) -> Result { return made(op, op.sizes("size"), DType::Int64); }},
        {"randperm prims.iota prims.inductor_seeds",
         [](In op) -> Result { return made(op, {op.size(0)}, DType::Int64); }},
        {"scalar_tensor", [](In op) -> Result { return made(op, {}); }},
        {"linspace logspace", [](In op) -> Result { return made(op, {op.size("steps")}); }},
        {"hann_window hamming_window blackman_window bartlett_window kaiser_window fft_fftfreq",
         [](In op) -> Result { return made(op, {op.size(0)}); }},
        {"fft_rfftfreq", [](In op) -> Result { return made(op, {floorDiv(op.size(0), 2) + 1}); }},
        {"eye",
         [](In op) -> Result { return made(op, {op.size("n"), op.size("m", op.size("n"))}); }},
        {"arange", arange},
        {"empty_like zeros_like ones_like full_like rand_like randn_like randint_like", madeLike},
        {"new_empty new_empty_strided new_zeros new_ones new_full", madeBeside},
        {"py.tensor", fromData},
        {"bernoulli", contiguousLikeSelf},
        {"normal_functional exponential poisson cauchy geometric log_normal random", likeSelf},
        {"normal", normal},
        {"multinomial",
         [](In op) -> Result {
             return fresh(op.self(), leading(op.self().shape, 1) + Sizes{op.size(1)}, DType::Int64);
         }},
        {"prims.inductor_seed", [](In op) -> Result { return made(op, {}, DType::Int64); }},
        {"prims.inductor_lookup_seed", [](In op) -> Result { return fresh(op.self(), {}); }},
        {"prims.inductor_random", [](In op) { return seeded(op, DType::Float32); }},
        {"prims.inductor_randint", [](In op) { return seeded(op, DType::Int64); }},
        {"uniform",
         [](In op) -> Result {
             return withStrides(fresh(op.self(), op.self().shape), strides(op.self()));
         }},
    };
}

}  // namespace fxlens::meta
