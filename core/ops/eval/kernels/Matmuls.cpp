#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ops/eval/kernels/Kernels.h"
#include "core/ops/meta/rules/Rules.h"

namespace fxlens::eval {
namespace {

/// A vector counts as a row on the left and as a column on the right.
Array product(Array a, Array b) {
    if (a.rank() == 1) a.shape.insert(a.shape.begin(), 1);
    if (b.rank() == 1) b.shape.push_back(1);
    return matmul(a, b);
}

Outputs addProduct(In op) {
    const auto factor = [&](const char* name) {
        return meta::isIntegral(op.self().dtype) ? std::trunc(op.scalar(name)) : op.scalar(name);
    };
    Array result = product(op.array(1), op.array(2));
    if (op.name() == "addbmm") result = sum(result, {0});
    result = reshaped(result, op.resultShape()) * factor("alpha");
    // With a beta of 0, even NaN is ignored.
    if (factor("beta") != 0) result = result + op.array(0) * factor("beta");
    if (op.name() != "_addmm_activation") return result;
    const bool gelu = op.flag("use_gelu");
    return map(result, [&](double x) {
        return gelu ? 0.5 * x * std::erfc(-x / std::numbers::sqrt2) : std::max(x, 0.0);
    });
}

Outputs linear(In op) {
    const Array weight = op.array("weight");
    return reshaped(product(op.array(0), weight.rank() > 1 ? transposed(weight) : weight),
                    op.resultShape()) +
           op.array("bias", 0);
}

/// Scales for a whole tensor, or for each row and column.
Outputs scaledProduct(In op) {
    const Array a = op.array("scale_a"), b = op.array("scale_b");
    const Shape shape = op.resultShape();
    if ((a.size() != 1 && a.shape != Shape{shape[0], 1}) ||
        (b.size() != 1 && b.shape != Shape{1, shape[1]}) || op.has("scale_result") ||
        op.self().dtype == DType::Float4E2M1FnX2)
        op.decline();
    return matmul(op.array(0), op.array(1)) * a * b + op.array("bias", 0);
}

Outputs einsum(In op) {
    auto [labelled, order] = meta::einsumLabels(op);
    const std::vector<Array> operands = op.arrays("tensors");
    std::map<char, std::size_t> sizes;
    for (std::size_t i = 0; i < operands.size(); ++i)
        for (std::size_t d = 0; d < operands[i].rank(); ++d)
            if (auto& size = sizes.try_emplace(labelled[i].at(d), 1).first->second; size == 1)
                size = operands[i].shape[d];
    const std::size_t kept = order.size();
    for (const auto& [label, size] : sizes)
        if (order.find(label) == std::string::npos) order += label;
    Shape space;
    space.reserve(order.size());
    for (const char label : order) space.push_back(sizes.at(label));
    Array products = 1;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const Shape own = rowMajor(operands[i].shape);
        Shape strides(space.size(), 0);
        for (std::size_t d = 0; d < own.size(); ++d)
            if (operands[i].shape[d] != 1) strides[order.find(labelled[i][d])] += own[d];
        products = products * gathered(operands[i], space, offsetsOf(space, strides));
    }
    return sum(products, range(kept, space.size()));
}

}  // namespace

KernelTable matmulKernels() {
    return {
        {"mm bmm matmul linalg_matmul mv dot vdot _int_mm",
         [](In op) -> Outputs { return product(op.array(0), op.array(1)); }},
        {"addmm baddbmm addbmm addmv _addmm_activation", addProduct},
        {"linear", linear},
        {"outer ger",
         [](In op) -> Outputs {
             return reshaped(op.array(0), {op.shape(0).at(0), 1}) * op.array(1);
         }},
        {"_scaled_mm", scaledProduct},
        {"_weight_int8pack_mm",
         [](In op) -> Outputs {
             return matmul(op.array(0), transposed(op.array(1))) * op.array(2);
         }},
        {"einsum", einsum},
    };
}

}  // namespace fxlens::eval
