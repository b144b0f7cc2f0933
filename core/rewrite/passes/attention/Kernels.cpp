#include "core/rewrite/passes/attention/Kernels.h"

#include <cmath>
#include <limits>

#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"

namespace fxlens::attention {
namespace {

const Argument kFalse = Argument::boolean(false);

NodeId additive(OpBuilder& builder, NodeId mask, const TensorMeta& query) {
    if (mask == NodeId::None || builder[mask].dtype != DType::Bool) return mask;
    const NodeId hidden = builder.scalarTensor(
        Argument::real(-std::numeric_limits<double>::infinity()), query, false);
    return builder.add(target::kWhere,
                       {mask, builder.scalarTensor(Argument::real(0), query), hidden});
}

/// Why no fused kernel takes the operands; null if one does.
const char* obstacleIn(const OpBuilder& builder, const Operands& operands) {
    const Sizes query = builder[operands.query.value].shape;
    const bool onCpu = !isOnGpu(builder[operands.query.value]);
    for (const DiffValue* operand : {&operands.query, &operands.key, &operands.value}) {
        const TensorMeta tensor = builder[operand->value];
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
    const std::size_t rank =
        operands.mask == NodeId::None ? 4 : builder[operands.mask].shape.size();
    return rank == 2 || rank == 4 ? nullptr : "the mask has neither two nor four dimensions";
}

void passGradients(OpBuilder& builder, const Operands& operands, NodeId gradients) {
    const NodeId query = builder.item(gradients, 0);
    const NodeId key = builder.item(gradients, 1);
    const NodeId value = builder.item(gradients, 2);
    operands.query.backward(query);
    operands.key.backward(key);
    operands.value.backward(value);
}

DiffValue flashOnCpu(OpBuilder& builder, const Operands& operands) {
    OpBuilder::Keywords keywords{{"scale", Argument::real(operands.scale)}};
    if (operands.mask != NodeId::None)
        keywords.emplace(keywords.begin(), "attn_mask", operands.mask);
    const NodeId q = operands.query.value, k = operands.key.value, v = operands.value.value;
    const NodeId call = builder.add(
        "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu.default", {q, k, v}, keywords);
    const NodeId result = builder.item(call, 0);
    return {
        result, [=, &builder](NodeId gradient) {
            passGradients(
                builder, operands,
                builder.add(
                    "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward."
                    "default",
                    {gradient, q, k, v, result, builder.item(call, 1), Argument::real(0), kFalse},
                    keywords));
        }};
}

/// Of the kernels on a GPU, this one takes every dtype, mask and dropout.
DiffValue efficientOnGpu(OpBuilder& builder, const Operands& operands) {
    const NodeId q = operands.query.value, k = operands.key.value, v = operands.value.value;
    Argument bias;
    if (operands.mask != NodeId::None)
        bias = builder.expand(builder.cast(operands.mask, builder[q].dtype),
                              meta::replaced(builder[q].shape, 3, builder[k].shape[2]));
    const OpBuilder::Keywords keywords{{"scale", Argument::real(operands.scale)}};
    const Argument dropout = Argument::real(operands.dropout);
    const Argument yes = Argument::boolean(true);
    const NodeId call =
        builder.add("torch.ops.aten._scaled_dot_product_efficient_attention.default",
                    {q, k, v, bias, yes, dropout}, keywords);
    const NodeId result = builder.item(call, 0);
    return {
        result, [=, &builder](NodeId gradient) {
            passGradients(
                builder, operands,
                builder.add(
                    "torch.ops.aten._scaled_dot_product_efficient_attention_backward.default",
                    {gradient, q, k, v, bias, result, builder.item(call, 1), builder.item(call, 2),
                     builder.item(call, 3), dropout, Argument::list({yes, yes, yes, kFalse})},
                    keywords));
        }};
}

DiffValue mathForm(Autodiff& steps, const Operands& operands, DType dtype) {
    const DType wide = meta::accumulated(dtype);
    const double root = std::sqrt(std::fabs(operands.scale));
    const DiffValue query = steps.scaled(target::kMulScalar, steps.cast(operands.query, wide),
                                         Argument::real(std::copysign(root, operands.scale)));
    const DiffValue keys =
        steps.scaled(target::kMulScalar, steps.swapped(steps.cast(operands.key, wide), -2, -1),
                     Argument::real(root));
    DiffValue scores = steps.matmul(query, keys);
    if (operands.mask != NodeId::None) scores = steps.plus(scores, operands.mask);
    const DiffValue weights = steps.dropout(steps.softmax(scores, true), operands.dropout);
    return steps.cast(steps.matmul(weights, steps.cast(operands.value, wide)), dtype);
}

}  // namespace

Fused scaledDotProduct(OpBuilder& builder, Autodiff& steps, Operands operands, bool training) {
    const TensorMeta query = builder[operands.query.value];
    if (isOnGpu(query) && !training) {
        std::vector<Argument> args{operands.query.value, operands.key.value, operands.value.value};
        if (operands.mask != NodeId::None) args.emplace_back(operands.mask);
        return {{builder.add(target::kSdpa, std::move(args),
                             {{"scale", Argument::real(operands.scale)}})},
                "scaled_dot_product_attention, whose kernel depends on the GPU"};
    }
    operands.mask = additive(builder, operands.mask, query);
    if (const char* obstacle = obstacleIn(builder, operands))
        return {mathForm(steps, operands, query.dtype),
                std::string("the math form of scaled_dot_product_attention, as ") + obstacle};
    if (isOnGpu(query)) return {efficientOnGpu(builder, operands), "the memory-efficient kernel"};
    return {flashOnCpu(builder, operands), "the CPU's flash kernel"};
}

}  // namespace fxlens::attention
