#include <algorithm>

#include "core/base/Strings.h"
#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

/// The product under NumPy's rules, whatever the dtypes.
Tensor multiplied(In op, const Tensor& a, const Tensor& b) {
    requireRank(a, 1);
    requireRank(b, 1);
    requireSameDevice(a, b);
    const Sym& depth = a.shape.back();
    require(mayEqual(depth, sizeAt(b, rank(b) == 1 ? 0 : -2)),
            "the shapes {} and {} cannot be multiplied", a.shape, b.shape);
    Sizes shape;
    if (rank(a) > 2 || rank(b) > 2)
        shape = broadcast(leading(a.shape, std::min<std::size_t>(rank(a), 2)),
                          leading(b.shape, std::min<std::size_t>(rank(b), 2)));
    shape.reserve(shape.size() + 2);
    if (rank(a) > 1) shape.push_back(sizeAt(a, -2));
    if (rank(b) > 1) shape.push_back(b.shape.back());
    op.countFlops(product(shape) * depth * 2);
    return fresh(a, std::move(shape));
}

void requireSameDType(const Tensor& a, const Tensor& b) {
    require(a.dtype == b.dtype, "a matrix product needs one dtype, not {} and {}", a.dtype,
            b.dtype);
}

/// mm and bmm; with `first` 1, addmm and baddbmm.
template <std::size_t dimensions, int first>
Result matrixProduct(In op) {
    const Tensor &a = op.tensor(first), &b = op.tensor(first + 1);
    requireRank(a, dimensions, dimensions);
    requireRank(b, dimensions, dimensions);
    requireSameDType(a, b);
    require(dimensions == 2 || mayEqual(a.shape[0], b.shape[0]), "the batches of {} and {} differ",
            a.shape, b.shape);
    Tensor result = withDType(multiplied(op, a, b), op.dtype(a.dtype, "out_dtype"));
    if (op.name() == "addbmm") result.shape = without(result.shape, 0);
    if (first == 1) requireBroadcastsTo(op.self().shape, result.shape);
    return result;
}

/// Under autocast, which a Dynamo graph does not mark on its nodes, dtypes may differ.
void requireNoAutocast(const Tensor& a, const Tensor& b) {
    if (a.dtype != b.dtype && isFloat(a.dtype) && isFloat(b.dtype)) throw Underivable();
    requireSameDType(a, b);
}

Result matmul(In op) {
    requireNoAutocast(op.tensor(0), op.tensor(1));
    return multiplied(op, op.tensor(0), op.tensor(1));
}

Result linear(In op) {
    const Tensor& weight = op.tensor("weight");
    requireRank(weight, 1, 2);
    requireNoAutocast(op.self(), weight);
    Tensor result = multiplied(op, op.self(), transposed(weight, 0, -1));
    if (const Tensor* bias = op.tensorIf("bias")) requireBroadcastsTo(bias->shape, result.shape);
    return result;
}

Result groupedProduct(In op) {
    const Tensor &a = op.tensor(0), &b = op.tensor(1);
    requireRank(a, 2, 3);
    requireRank(b, 2, 3);
    require(rank(a) + rank(b) == 4 || mayEqual(sizeAt(a, -1), sizeAt(b, -2)),
            "the shapes {} and {} cannot be multiplied", a.shape, b.shape);
    if (rank(a) + rank(b) > 4) {
        const Sym& count = rank(a) == rank(b) ? b.shape[0] : sizeAt(op.tensor("offs"), 0);
        const Sizes& batched = rank(a) == 3 ? a.shape : b.shape;
        require(mayEqual(count, batched[0]), "it has {} groups, and matrices of shape {}", count,
                batched);
    }
    Sizes shape{sizeAt(a, -2), sizeAt(b, -1)};
    if (rank(a) == rank(b))
        shape = inserted(shape, 0, rank(a) == 3 ? a.shape[0] : sizeAt(op.tensor("offs"), 0));
    op.countFlops(sizeAt(a, -2) * sizeAt(a, -1) * sizeAt(b, -1) *
                  (rank(a) + rank(b) == 6 ? a.shape[0] : 1) * 2);
    const DType dtype =
        op.dtype(op.name() == "_grouped_mm" ? a.dtype : DType::BFloat16, "out_dtype");
    // Rows are padded to 16 bytes.
    const Sym unit = 16 / infoOf(dtype).bytes;
    const Sizes padded = replaced(shape, shape.size() - 1, ceilDiv(shape.back(), unit) * unit);
    return withStrides(fresh(a, shape, dtype), contiguousStrides(padded));
}

Result tensorDot(In op) {
    const Tensor &a = op.tensor(0), &b = op.tensor(1);
    Sizes shape = a.shape + b.shape;
    if (op.has("dims")) {
        const auto count = static_cast<std::size_t>(op.integer("dims"));
        shape = leading(a.shape, count) + slice(b.shape, count, rank(b));
    } else if (const Dims left = op.dims(2, rank(a)); !left.empty()) {
        shape =
            reducedShape(a.shape, left, false) + reducedShape(b.shape, op.dims(3, rank(b)), false);
    }
    return fresh(a, shape);
}

/// The labels of an einsum term, with digits for the dimensions under "...".
std::string labelsOf(std::string_view term, std::size_t covered) {
    std::string labels(term);
    if (covered > 10) throw Underivable();
    if (const auto dots = labels.find("..."); dots != std::string::npos)
        labels.replace(dots, 3, std::string_view("0123456789").substr(10 - covered));
    return labels;
}

/// The layout of a contraction of two operands, which runs as a bmm over: the labels of both, those
/// of the left alone, and those of the right alone.
Dims contractionOrder(const std::string& output, const std::map<char, unsigned>& owners) {
    Dims order;
    for (const unsigned group : {3U, 1U, 2U})
        for (std::size_t d = 0; d < output.size(); ++d)
            if (const unsigned owner = owners.at(output[d]); (owner == 0 ? 2U : owner) == group)
                order.push_back(d);
    return order;
}

Result einsum(In op) {
    const auto operands = op.tensors("tensors");
    const auto [labelled, output] = einsumLabels(op);
    std::map<char, Sym> sizes;
    std::map<char, unsigned> owners;
    DType dtype = operands[0]->dtype;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const Sizes& shape = operands[i]->shape;
        for (std::size_t d = 0; d < shape.size(); ++d) {
            Sym& size = sizes.try_emplace(labelled[i][d], 1).first->second;
            size = broadcast({size}, {shape[d]})[0];
            owners[labelled[i][d]] |= is(shape[d], 1) ? 0U : 1U << std::min<std::size_t>(i, 1);
        }
        dtype = promote(dtype, operands[i]->dtype);
    }
    Sym work = 2;
    bool sums = false;
    for (const auto& [label, size] : sizes) {
        sums = sums || (output.find(label) == std::string::npos && owners[label] == 3);
        work = work * size;
    }
    Sizes shape;
    for (const char label : output) {
        require(sizes.contains(label), "the result has a label that no operand has");
        require(std::ranges::count(output, label) == 1, "the result has a label twice");
        shape.push_back(sizes[label]);
    }
    if (operands.size() == 1 && output.size() < sizes.size() && isIntegral(dtype))
        dtype = DType::Int64;  // a sum
    Tensor result = fresh(*operands[0], shape, dtype);
    if (operands.size() == 2 && sums) {
        op.countFlops(work);
        return withStrides(result, stridesInOrder(shape, contractionOrder(output, owners)));
    }
    if (operands.size() == 1 && std::ranges::is_permutation(output, labelled[0])) {
        Dims order;
        for (const char label : output) order.push_back(labelled[0].find(label));
        return permuted(*operands[0], order);
    }
    if (operands.size() == 2 && output.size() == sizes.size()) {
        std::array<Tensor, 2> aligned{result, result};
        for (std::size_t i = 0; i < 2; ++i) {
            Sizes stride(output.size(), 0);
            for (std::size_t d = 0; d < labelled[i].size(); ++d)
                if (!is(operands[i]->shape[d], 1))
                    stride[output.find(labelled[i][d])] = strides(*operands[i])[d];
            aligned[i].stride = stride;
        }
        return pointwise(std::array<const Tensor*, 2>{aligned.data(), &aligned[1]}, dtype);
    }
    // The layout depends on the order of contraction.
    return withUnknownStrides(result);
}

}  // namespace

EinsumLabels einsumLabels(In op) {
    std::string equation(op.text("equation"));
    std::erase(equation, ' ');
    const auto operands = op.tensors("tensors");
    const auto arrow = equation.find("->");
    const auto terms = split(std::string_view(equation).substr(0, arrow), ',');
    require(terms.size() == operands.size(), "the equation has {} terms for {} operands",
            terms.size(), operands.size());
    EinsumLabels labels;
    std::size_t widest = 0;
    for (std::size_t i = 0; i < terms.size(); ++i) {
        const Sizes& shape = operands[i]->shape;
        const std::size_t covered = std::max(shape.size() + 3, terms[i].size()) - terms[i].size();
        if (contains(terms[i], "...")) widest = std::max(widest, covered);
        labels.operands.push_back(labelsOf(terms[i], covered));
        require(labels.operands[i].size() == shape.size(), "term {} does not fit {}", i, shape);
    }
    labels.result =
        labelsOf(arrow == std::string::npos ? "..." : equation.substr(arrow + 2), widest);
    for (char label = 'A'; label <= 'z' && arrow == std::string::npos; ++label)
        if (std::ranges::count(equation, label) == 1) labels.result += label;
    return labels;
}

RuleTable matmulRules() {
    return {
        {"mm", matrixProduct<2, 0>},
        {"bmm", matrixProduct<3, 0>},
        {"addmm _addmm_activation", matrixProduct<2, 1>},
        {"baddbmm addbmm", matrixProduct<3, 1>},
        {"matmul linalg_matmul mv dot vdot", matmul},
        {"addmv", [](In op) -> Result { return multiplied(op, op.tensor(1), op.tensor(2)); }},
        {"linear", linear},
        {"bilinear",
         [](In op) -> Result {
             return fresh(op.self(),
                          leading(op.self().shape, 1) + Sizes{sizeAt(op.tensor("weight"), 0)});
         }},
        {"outer ger",
         [](In op) -> Result {
             return fresh(op.self(), op.self().shape + op.tensor(1).shape,
                          promote(op.self().dtype, op.tensor(1).dtype));
         }},
        {"_int_mm",
         [](In op) -> Result {
             return withDType(multiplied(op, op.tensor(0), op.tensor(1)), DType::Int32);
         }},
        {"_scaled_mm _scaled_mm_v2",
         [](In op) -> Result {
             return withDType(multiplied(op, op.tensor(0), op.tensor(1)),
                              op.dtype(op.self().dtype, "out_dtype"));
         }},
        {"_weight_int8pack_mm",
         [](In op) -> Result { return multiplied(op, op.self(), transposed(op.tensor(1), 0, 1)); }},
        {"_grouped_mm _scaled_grouped_mm", groupedProduct},
        {"einsum", einsum},
        {"tensordot", tensorDot},
        {"cross linalg_cross",
         [](In op) -> Result {
             return fresh(op.self(), broadcast(op.self().shape, op.tensor(1).shape));
         }},
    };
}

}  // namespace fxlens::meta
