#include <cmath>

#include "core/ops/eval/kernels/Kernels.h"

namespace fxlens::eval {
namespace {

/// How many heads of the query share each of `other`.
std::size_t groupSize(const Array& query, const Array& other) {
    if (query.rank() < 3 || other.rank() < 3 || other.fromEnd(3) <= 1) return 1;
    return std::max<std::size_t>(query.fromEnd(3) / other.fromEnd(3), 1);
}

/// The shape of `other` with a dimension for the heads that share it.
Shape withGroup(const Array& other, std::size_t size) {
    Shape shape = other.shape;
    shape.insert(shape.end() - 2, size);
    return shape;
}

Array forEachHead(const Array& query, const Array& other) {
    const std::size_t size = groupSize(query, other);
    if (size == 1) return other;
    Shape shape = other.shape;
    shape[shape.size() - 3] *= size;
    return reshaped(expanded(reshaped(other, withGroup(other, 1)), withGroup(other, size)), shape);
}

Array summedOverGroup(const Array& gradient, const Array& query, const Array& other) {
    const std::size_t size = groupSize(query, other);
    if (size == 1) return summedTo(gradient, other.shape);
    return sum(reshaped(gradient, withGroup(other, size)), {other.rank() - 2});
}

double scaleOf(const Attention& attention) {
    return attention.scale.value_or(1 / std::sqrt(real(attention.query.fromEnd(1))));
}

Array scoresOf(const Attention& attention) {
    const Array keys = forEachHead(attention.query, attention.key);
    Array scores = matmul(attention.query, transposed(keys)) * scaleOf(attention) + attention.bias;
    if (!attention.causal) return scores;
    const std::size_t last = scores.rank() - 1;
    return where(zip(coordinates(scores.shape, last), coordinates(scores.shape, last - 1),
                     std::less_equal()),
                 scores, -kInfinity);
}

Attention attentionOf(In op) {
    if (op.has("q_descale")) op.decline();
    Attention attention{op.array("query"), op.array("key"), op.array("value")};
    for (const char* name : {"attn_mask", "attn_bias"})
        if (op.has(name)) attention.bias = biasFrom(op.operand(op[name]));
    attention.causal = op.flag("is_causal");
    if (op.has("scale")) attention.scale = op.scalar("scale");
    return attention;
}

Outputs forward(In op) {
    Attention attention = attentionOf(op);
    if (const double p = op.scalar("dropout_p"); p > 0) {
        Shape weights = op.resultShape();
        weights.back() = attention.key.fromEnd(2);
        attention.dropout = keptBy(op, weights, p) / (1 - p);
    }
    auto [output, logSums] = attend(attention);
    if (op.name() == "_scaled_dot_product_efficient_attention" && op.flag("compute_log_sumexp")) {
        Shape padding = logSums.shape;
        padding.at(2) = (32 - padding[2] % 32) % 32;
        logSums = concatenated({logSums, Array(padding, kInfinity)}, 2);
    }
    return {output, logSums};
}

Outputs backward(In op) {
    if (op.scalar("dropout_p") > 0) op.decline();
    const Attention attention = attentionOf(op);
    const Array &query = attention.query, gradient = op.array(0);
    Array logSums = op.array("logsumexp");
    if (logSums.rank() < query.rank()) logSums.shape.push_back(1);
    const Array weights =
        exp(scoresOf(attention) - narrowed(logSums, query.rank() - 2, 0, query.fromEnd(2)));
    const Array ofScores =
        weights * (matmul(gradient, transposed(forEachHead(query, attention.value))) -
                   sum(gradient * op.array("out"), {query.rank() - 1}));
    const double scale = scaleOf(attention);
    return {matmul(ofScores, forEachHead(query, attention.key)) * scale,
            summedOverGroup(matmul(transposed(ofScores), query) * scale, query, attention.key),
            summedOverGroup(matmul(transposed(weights), gradient), query, attention.value),
            summedTo(ofScores, attention.bias.shape)};
}

}  // namespace

Array biasFrom(const Tensor& mask) {
    return mask.dtype() == DType::Bool ? where(mask.read(), 0.0, -kInfinity) : mask.read();
}

Attended attend(const Attention& attention) {
    const Array scores = scoresOf(attention);
    const std::size_t last = scores.rank() - 1;
    const Array logSums = logSumExp(scores, {last});
    // A query that may see no key gets zeros.
    const Array blind = map(logSums, [](double x) { return x == -kInfinity; });
    const Array weights = where(blind, 0.0, softmax(scores, last)) * attention.dropout;
    return {matmul(weights, forEachHead(attention.query, attention.value)),
            where(blind, 0.0, logSums)};
}

KernelTable attentionKernels() {
    return {
        {"scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu "
         "_scaled_dot_product_flash_attention _scaled_dot_product_cudnn_attention "
         "_scaled_dot_product_efficient_attention",
         forward},
        {"_scaled_dot_product_flash_attention_for_cpu_backward "
         "_scaled_dot_product_flash_attention_backward "
         "_scaled_dot_product_cudnn_attention_backward "
         "_scaled_dot_product_efficient_attention_backward",
         backward},
    };
}

}  // namespace fxlens::eval
