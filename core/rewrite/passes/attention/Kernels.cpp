#include "core/rewrite/passes/attention/Kernels.h"

#include <cmath>
#include <limits>

#include "core/ops/meta/Tensors.h"

namespace fxlens::attention {
namespace {

const Argument kFalse = Argument::boolean(false);

NodeId additive(Sketch& sketch, NodeId mask, const TensorMeta& query) {
    if (mask == NodeId::None || sketch[mask].dtype != DType::Bool) return mask;
    const NodeId hidden =
        sketch.scalarTensor(Argument::real(-std::numeric_limits<double>::infinity()), query, false);
    return sketch.add(target::kWhere,
                      {mask, sketch.scalarTensor(Argument::real(0), query), hidden});
}

/// Why no fused kernel takes the operands; null if one does.
const char* obstacleIn(const Sketch& sketch, const Operands& operands) {
    const Sizes query = sketch[operands.query.value].shape;
    const bool onCpu = !isOnGpu(sketch[operands.query.value]);
    for (const Flow* operand : {&operands.query, &operands.key, &operands.value}) {
        const TensorMeta tensor = sketch[operand->value];
        if (tensor.shape.size() != 4) return "an operand does not have four dimensions";
        if (!alike(meta::leading(tensor.shape, 2), meta::leading(query, 2)))
            return "the operands differ in batch or heads";
        if (onCpu && !meta::alike(tensor.shape[3], query[3]))
            return "the operands differ in their last size";
        if (tensor.stride && !meta::is(tensor.stride->back(), 1))
            return "the last stride of an operand is not 1";
    }
    if (!onCpu) return nullptr;
    if (operands.dropout > 0) return "the CPU's kernel has no dropout";
    const std::size_t rank = operands.mask == NodeId::None ? 4 : sketch[operands.mask].shape.size();
    return rank == 2 || rank == 4 ? nullptr : "the mask has neither two nor four dimensions";
}

void passGradients(Sketch& sketch, const Operands& operands, NodeId gradients) {
    const NodeId query = sketch.item(gradients, 0);
    const NodeId key = sketch.item(gradients, 1);
    const NodeId value = sketch.item(gradients, 2);
    operands.query.backward(query);
    operands.key.backward(key);
    operands.value.backward(value);
}

Flow flashOnCpu(Sketch& sketch, const Operands& operands) {
    Sketch::Keywords keywords{{"scale", Argument::real(operands.scale)}};
    if (operands.mask != NodeId::None)
        keywords.emplace(keywords.begin(), "attn_mask", operands.mask);
    const NodeId q = operands.query.value, k = operands.key.value, v = operands.value.value;
    const NodeId call = sketch.add(
        "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu.default", {q, k, v}, keywords);
    const NodeId result = sketch.item(call, 0);
    return {
        result, [=, &sketch](NodeId gradient) {
            passGradients(
                sketch, operands,
                sketch.add(
                    "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward."
                    "default",
                    {gradient, q, k, v, result, sketch.item(call, 1), Argument::real(0), kFalse},
                    keywords));
        }};
}

/// Of the kernels on a GPU, this one takes every dtype, mask and dropout.
Flow efficientOnGpu(Sketch& sketch, const Operands& operands) {
    const NodeId q = operands.query.value, k = operands.key.value, v = operands.value.value;
    Argument bias;
    if (operands.mask != NodeId::None)
        bias = sketch.expand(sketch.cast(operands.mask, sketch[q].dtype),
                             meta::replaced(sketch[q].shape, 3, sketch[k].shape[2]));
    const Sketch::Keywords keywords{{"scale", Argument::real(operands.scale)}};
    const Argument dropout = Argument::real(operands.dropout);
    const Argument yes = Argument::boolean(true);
    const NodeId call = sketch.add("torch.ops.aten._scaled_dot_product_efficient_attention.default",
                                   {q, k, v, bias, yes, dropout}, keywords);
    const NodeId result = sketch.item(call, 0);
    return {
        result, [=, &sketch](NodeId gradient) {
            passGradients(
                sketch, operands,
                sketch.add(
                    "torch.ops.aten._scaled_dot_product_efficient_attention_backward.default",
                    {gradient, q, k, v, bias, result, sketch.item(call, 1), sketch.item(call, 2),
                     sketch.item(call, 3), dropout, Argument::list({yes, yes, yes, kFalse})},
                    keywords));
        }};
}

Flow mathForm(Steps& steps, const Operands& operands, DType dtype) {
    const DType wide = meta::accumulated(dtype);
    const double root = std::sqrt(std::fabs(operands.scale));
    const Flow query = steps.scaled(target::kMulScalar, steps.cast(operands.query, wide),
                                    Argument::real(std::copysign(root, operands.scale)));
    const Flow keys =
        steps.scaled(target::kMulScalar, steps.swapped(steps.cast(operands.key, wide), -2, -1),
                     Argument::real(root));
    Flow scores = steps.matmul(query, keys);
    if (operands.mask != NodeId::None) scores = steps.plus(scores, operands.mask);
    const Flow weights = steps.dropout(steps.softmax(scores, true), operands.dropout);
    return steps.cast(steps.matmul(weights, steps.cast(operands.value, wide)), dtype);
}

}  // namespace

Fused scaledDotProduct(Sketch& sketch, Steps& steps, Operands operands, bool training) {
    const TensorMeta query = sketch[operands.query.value];
    if (isOnGpu(query) && !training) {
        std::vector<Argument> args{operands.query.value, operands.key.value, operands.value.value};
        if (operands.mask != NodeId::None) args.emplace_back(operands.mask);
        return {{sketch.add(target::kSdpa, std::move(args),
                            {{"scale", Argument::real(operands.scale)}})},
                "scaled_dot_product_attention, whose kernel depends on the GPU"};
    }
    operands.mask = additive(sketch, operands.mask, query);
    if (const char* obstacle = obstacleIn(sketch, operands))
        return {mathForm(steps, operands, query.dtype),
                std::string("the math form of scaled_dot_product_attention, as ") + obstacle};
    if (isOnGpu(query)) return {efficientOnGpu(sketch, operands), "the memory-efficient kernel"};
    return {flashOnCpu(sketch, operands), "the CPU's flash kernel"};
}

}  // namespace fxlens::attention
