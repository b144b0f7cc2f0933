#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

/// Checks the operands, counts the work and returns the shape of the output.
Sizes attend(In op, bool backward = false) {
    const Tensor &query = op.tensor("query"), &key = op.tensor("key"), &value = op.tensor("value");
    for (const Tensor* tensor : {&query, &key, &value}) requireRank(*tensor, 2);
    require(mayEqual(query.shape.back(), key.shape.back()) &&
                mayEqual(sizeAt(key, -2), sizeAt(value, -2)),
            "the query {}, key {} and value {} do not fit", query.shape, key.shape, value.shape);
    const Sizes rows = leading(query.shape, 1);
    const Sym depth = backward ? query.shape.back() * 3 + value.shape.back() * 2
                               : query.shape.back() + value.shape.back();
    op.countFlops(product(rows) * sizeAt(key, -2) * depth * 2);
    return rows + Sizes{value.shape.back()};
}

Tensor inOrderOf(const Tensor& like, const Sizes& shape) {
    if (shape == like.shape) return freshLike(like);
    return withStrides(fresh(like, shape), stridesInOrder(shape, dimensionOrder(like)));
}

/// [batch, head, position, ...], stored with the positions outside the heads.
Tensor headsInside(const Tensor& like, const Sizes& shape, DType dtype) {
    require(shape.size() >= 3, "{} has no heads", shape);
    return transposed(fresh(like, replaced(replaced(shape, 1, shape[2]), 2, shape[1]), dtype), 1,
                      2);
}

Result composite(In op) {
    const Tensor &query = op.self(), &key = op.tensor("key"), &value = op.tensor("value");
    const Sizes shape = attend(op);
    const bool onCpu = query.device == Name("cpu");
    bool fused = rank(query) == 4 && rank(key) == 4 && rank(value) == 4 &&
                 mayEqual(query.shape[0], key.shape[0]) &&
                 (op.flag("enable_gqa") || mayEqual(query.shape[1], key.shape[1])) &&
                 (!onCpu || (mayEqual(shape, query.shape) && !op.flag("dropout_p")));
    for (const Tensor* tensor : {&query, &key, &value})
        fused = fused && is(strides(*tensor).back(), 1);
    if (const Tensor* mask = op.tensorIf("attn_mask"); mask && onCpu)
        fused = fused && (rank(*mask) == 2 || rank(*mask) == 4);
    if (fused) return inOrderOf(query, shape);
    const Sizes batch =
        broadcast(leading(shape, 2),
                  op.flag("enable_gqa") ? leading(key.shape, 3) + Sizes{1} : leading(key.shape, 2));
    return inFormat(fresh(query, batch + slice(shape, shape.size() - 2, shape.size())),
                    Format::Contiguous);
}

Result flashOnCpu(In op) {
    const Sizes shape = attend(op);
    return Results{freshLike(op.self()), headsInside(op.self(), leading(shape, 1), DType::Float32)};
}

Result flash(In op) {
    const Tensor& query = op.self();
    const Sizes shape = attend(op);
    const bool cudnn = op.name() == "_scaled_dot_product_cudnn_attention";
    const Tensor sums = fresh(
        query, cudnn ? replaced(shape, shape.size() - 1, 1) : leading(shape, 1), DType::Float32);
    const DType seed = cudnn ? DType::Int64 : DType::UInt64;
    Results results(9);
    results[0] = inOrderOf(query, shape);
    results[1] = sums;
    results[6] = fresh(query, cudnn ? Sizes() : Sizes{2}, seed);
    results[7] = fresh(query, {}, seed);
    if (!cudnn && !op.flag("return_debug_mask")) results[8] = fresh(query, {0});
    Value::List items = *op.finish(results).value.list();
    items[4] = sizeAt(query, -2);
    items[5] = sizeAt(op.tensor("key"), -2);
    return Value(items);
}

Result efficient(In op) {
    const Tensor& query = op.self();
    const Sizes shape = attend(op);
    const Sym rows = op.flag("compute_log_sumexp") ? ceilDiv(sizeAt(query, -2), 32) * 32 : 0;
    const Tensor seed = fresh(query, {}, DType::Int64);
    return Results{headsInside(query, shape, query.dtype),
                   fresh(query, leading(shape, 2) + Sizes{rows}, DType::Float32), seed, seed};
}

Result backward(In op) {
    attend(op, true);
    const bool efficient = op.has("grad_input_mask");
    const bool inside = efficient || op.name().ends_with("for_cpu_backward");
    Results gradients;
    for (const char* name : {"query", "key", "value"}) {
        const Tensor& input = op.tensor(name);
        gradients.emplace_back(inside ? headsInside(input, input.shape, input.dtype)
                                      : freshLike(input));
    }
    if (!efficient) return gradients;
    gradients.emplace_back();
    if (const Tensor* bias = op.tensorIf("attn_bias");
        bias && !is(op.sizes("grad_input_mask", 4)[3], 0)) {
        const Sizes padded = leading(bias->shape, 1) + Sizes{ceilDiv(bias->shape.back(), 16) * 16};
        gradients.back() = withStrides(fresh(*bias, bias->shape), contiguousStrides(padded));
    }
    return gradients;
}

}  // namespace

RuleTable attentionRules() {
    return {
        {"scaled_dot_product_attention", composite},
        {"_scaled_dot_product_flash_attention_for_cpu", flashOnCpu},
        {"_scaled_dot_product_flash_attention _scaled_dot_product_cudnn_attention", flash},
        {"_scaled_dot_product_efficient_attention", efficient},
        {"_scaled_dot_product_flash_attention_for_cpu_backward "
         "_scaled_dot_product_flash_attention_backward "
         "_scaled_dot_product_efficient_attention_backward "
         "_scaled_dot_product_cudnn_attention_backward",
         backward},
    };
}

}  // namespace fxlens::meta
