#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ops/Scaling.h"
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

/// An operand of _scaled_mm, as rows x K, times its scales.
Array scaledOperand(In op, std::size_t side) {
    const ArgumentNamed argument = [&](const char* name) { return op[name]; };
    const auto given = scalesIn(argument);
    if (!given || op.self().dtype == DType::Float4E2M1FnX2) op.decline();
    Array operand = side == 0 ? op.array(0) : transposed(op.array(1));
    const Tensor& tensor = op.operand(given->at(side));
    Array scales = tensor.read();
    if (tensor.dtype() != DType::Float32 || (scales.size() != 1 && scales.rank() != 2))
        op.decline();
    if (scales.size() == 1) return operand * scales[0];
    if (scalesStartWithK(argument, side)) scales = transposed(scales);
    const std::size_t k = operand.shape[1];
    const auto known =
        scalingOf(argument, side, {scales.shape.begin(), scales.shape.end()},
                  static_cast<std::int64_t>(operand.shape[0]), static_cast<std::int64_t>(k));
    // Where the verifier has shrunk the sizes, the blocks shrink with them.
    const auto blockAlong = [&](std::size_t dim) {
        return (operand.shape[dim] - 1) / std::max<std::size_t>(scales.shape[dim], 1) + 1;
    };
    const std::size_t rows = known ? static_cast<std::size_t>(known->rows) : blockAlong(0);
    const std::size_t depth = known && known->inBlocks ? std::size_t{kScaleBlock} : blockAlong(1);
    for (std::size_t i = 0; i < operand.size(); ++i)
        operand[i] *= scales.values.at(i / k / rows * scales.shape[1] + i % k / depth);
    return operand;
}

Outputs scaledProduct(In op) {
    if (op.has("scale_result")) op.decline();  // what it does differs between devices and versions
    return matmul(scaledOperand(op, 0), transposed(scaledOperand(op, 1))) + op.array("bias", 0);
}

/// The offsets divide each operand that has two dimensions: along K if both have, and else along M
/// or N. PyTorch leaves what lies past the last group undefined, and here it is zero.
Outputs groupedProduct(In op) {
    const Array a = op.array(0), b = op.array(1);
    if (op.has("bias")) op.decline();
    if (a.rank() == 3 && b.rank() == 3) return matmul(a, b);
    const bool alongK = a.rank() == b.rank(), alongM = b.rank() == 3;
    const std::size_t length = alongM ? a.shape[0] : b.shape[alongK ? 0 : 1];
    std::vector<Array> parts;
    std::size_t start = 0;
    for (const double offset : op.array("offs").values) {
        const std::size_t count = checkedIndex(offset - real(start), length - start + 1);
        const auto cut = [&](const Array& operand, std::size_t dim) {
            return operand.rank() == 2 ? narrowed(operand, dim, start, count)
                                       : narrowed(operand, 0, parts.size(), 1);
        };
        Array part = matmul(cut(a, alongK ? 1 : 0), cut(b, alongK ? 0 : 1));
        parts.push_back(reshaped(part, {1, part.fromEnd(2), part.fromEnd(1)}));
        start += count;
    }
    const std::size_t joined = alongK ? 0 : alongM ? 1 : 2;
    Shape rest{1, a.fromEnd(2), b.fromEnd(1)};
    rest[joined] = alongK ? 0 : length - start;
    parts.emplace_back(rest, 0);
    return reshaped(concatenated(parts, joined), op.resultShape());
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
        {"_scaled_mm _scaled_mm_v2", scaledProduct},
        {"_grouped_mm", groupedProduct},
        {"_weight_int8pack_mm",
         [](In op) -> Outputs {
             return matmul(op.array(0), transposed(op.array(1))) * op.array(2);
         }},
        {"einsum", einsum},
    };
}

}  // namespace fxlens::eval
