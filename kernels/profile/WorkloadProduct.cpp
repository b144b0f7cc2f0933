// The product without its epilogue: the baseline, and the float32 reference.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "core/ops/Scaling.h"
#include "kernels/profile/Compiling.h"
#include "kernels/profile/Workload.h"

namespace fxlens {
namespace {

/// `Plane` of kernels/cuda/support.cuh, for the last two dimensions of a view.
Extents planeOf(const StridedView& view, DevicePointer address, std::int64_t rows = 1,
                std::int64_t columns = 1) {
    return {static_cast<std::int64_t>(address),
            kernelTypeCode(view.dtype),
            view.stride.end()[-2],
            view.stride.back(),
            rows,
            columns};
}

const Extents kOnes{0, 0, 0, 0, 1, 1};

template <class Number>
std::string memoryOf(const std::vector<Number>& numbers) {
    std::string bytes(numbers.size() * sizeof(Number), '\0');
    std::memcpy(bytes.data(), numbers.data(), bytes.size());
    return bytes;
}

/// It stores the product of each part of B.
GemmProblem withoutEpilogue(const GemmProblem& problem) {
    GemmProblem bare{.op = problem.op,
                     .dtype = problem.dtype,
                     .m = problem.m,
                     .n = problem.n,
                     .k = problem.k,
                     .a = problem.a,
                     .b = problem.b,
                     .groups = problem.groups};
    for (std::size_t part = 0; part < problem.b.size(); ++part) {
        GemmProblem::Output& output = bare.outputs.emplace_back();
        output.dtype = output.storedAs = problem.dtype;
        for (const int side : {0, 1})
            output.value.sides.push_back(bare.addInput({EpilogueInput::Kind::Product, part, side}));
    }
    return bare;
}

}  // namespace

std::optional<std::string> Workload::madeUpFor(const StridedView& view) const {
    const auto count = static_cast<std::size_t>(view.span());
    if (const auto& groups = problem_.groups; groups && groups->offsets.root == view.root) {
        std::vector<std::int32_t> ends(count);
        std::int64_t end = 0, place = groups->offsets.offset;
        for (const std::int64_t rows : groups->rows)
            ends[place++] = static_cast<std::int32_t>(end += rows);
        return memoryOf(ends);
    }
    for (std::size_t side = 0; side < problem_.scales.size(); ++side) {
        if (problem_.scales[side].view.root != view.root) continue;
        const float typical = side == 0 ? 1 : 1 / std::sqrt(static_cast<float>(problem_.k));
        std::minstd_rand bits(side + 1);
        std::uniform_real_distribution<float> near(typical / 2, typical * 3 / 2);
        std::vector<float> scales(count);
        std::ranges::generate(scales, [&] { return near(bits); });
        return memoryOf(scales);
    }
    return std::nullopt;
}

void Workload::readGroups(Groups& groups) {
    std::vector<std::int32_t> ends(groups.rows.size());
    const std::string bytes =
        gpu_.download({addressOf(groups.offsets), sizeof ends[0] * ends.size()});
    std::memcpy(ends.data(), bytes.data(), bytes.size());
    std::int64_t start = 0;
    for (std::size_t i = 0; i < ends.size(); ++i)
        start += groups.rows[i] = std::clamp<std::int64_t>(ends[i], start, problem_.m) - start;
}

Workload::Call Workload::productCall() {
    const std::size_t bytes = product_.bytes / problem_.b.size();
    if (problem_.groups) {
        // cuBLASLt has no product of groups, and a call for each is far slower than PyTorch.
        const GemmProblem bare = withoutEpilogue(problem_);
        std::vector<DeviceBuffer> outputs;
        outputs.reserve(bare.b.size());
        for (std::size_t i = 0; i < bare.b.size(); ++i)
            outputs.push_back({product_.address + i * bytes, bytes});
        const CompiledKernel kernel = compileDefault(bare, gpu_.target(), MathMode::Coarse);
        return launchOf(bare, kernel.config, kernel.cubin.image, outputs).call;
    }
    std::vector<CublasGemm> gemms;
    gemms.reserve(problem_.b.size());
    const PlacedOperand a = withBlockScales(denseA_, 0, 0);
    for (std::int64_t part = 0; part < problem_.parts(); ++part)
        gemms.emplace_back(gpu_, a, withBlockScales(densePart(part), 1, part * problem_.n),
                           problem_.dtype,
                           CublasOptions{.fastAccumulation = problem_.fastAccumulation});
    return [this, gemms, bytes] {
        enqueueCopies(denseA_, denseB_);
        for (std::size_t i = 0; i < gemms.size(); ++i)
            gemms[i].enqueue(product_.address + i * bytes);
    };
}

DeviceBuffer Workload::exactProduct() {
    const std::size_t bytes = sizeof(float) * static_cast<std::size_t>(problem_.elements());
    DeviceBuffer products = gpu_.allocate(bytes * problem_.b.size());
    gpu_.fill(products, 0);
    enqueueCopies(denseA_, denseB_);
    std::vector<DeviceBuffer> copies;
    const PlacedOperand a = widened(denseA_, 0, 0, copies);
    for (std::int64_t part = 0; part < problem_.parts(); ++part) {
        PlacedOperand left = a, right = widened(densePart(part), 1, part * problem_.n, copies);
        DevicePointer result = products.address + part * bytes;
        right.layout.view.shape[0] = problem_.batch;
        for (const std::int64_t rows :
             problem_.groups ? problem_.groups->rows : Extents{problem_.m}) {
            left.layout.view.shape[1] = rows;
            if (rows > 0) {
                const CublasGemm gemm(gpu_, left, right, DType::Float32);
                gemm.enqueue(result);
                gpu_.synchronize();
            }
            const int each = infoOf(a.layout.view.dtype).bytes;
            left.address += rows * left.layout.pitch() * each;
            right.address += right.layout.batchStride() * each;
            result += rows * problem_.n * sizeof(float);
        }
    }
    return products;
}

PlacedOperand Workload::densePart(std::int64_t part) {
    return part == 0 ? denseB_ : place(problem_.b[part], true);
}

PlacedOperand Workload::widened(const PlacedOperand& operand, std::size_t side,
                                std::int64_t firstRow, std::vector<DeviceBuffer>& copies) {
    if (problem_.scales.empty()) return operand;
    const Scales& scales = problem_.scales[side];
    StridedView view = rowMajor(operand.layout.view.shape);
    copies.push_back(gpu_.allocate(sizeof(float) * view.elements()));
    launchSupport("widen", view.elements(), copies.back().address, view.shape[1], problem_.k,
                  problem_.k, planeOf(operand.layout.view, operand.address),
                  scales.inBlocks
                      ? planeOf(scales.view, addressOf(scales.view), scales.rows, kScaleBlock)
                      : kOnes,
                  firstRow);
    return {GemmOperand::of(std::move(view)), copies.back().address};
}

PlacedOperand Workload::withBlockScales(PlacedOperand operand, std::size_t side,
                                        std::int64_t firstRow) {
    if (!problem_.hasBlockScales()) return operand;
    const Scales& scales = problem_.scales[side];
    // A part of B may start inside a block. Then each of its rows gets a scale.
    operand.scaleRows = firstRow % scales.rows == 0 ? scales.rows : 1;
    const std::int64_t rows = ceilDiv(operand.layout.outer(), operand.scaleRows);
    const std::int64_t steps = ceilDiv(problem_.k, kScaleBlock), padded = ceilDiv(steps, 4) * 4;
    const auto copy = [&](std::int64_t height, std::int64_t width, std::int64_t pitch,
                          const Extents& from, std::int64_t first) {
        scratch_.push_back(gpu_.allocate(sizeof(float) * height * pitch));
        launchSupport("widen", height * width, scratch_.back().address, height, width, pitch, kOnes,
                      from, first);
        return scratch_.back().address;
    };
    operand.scales =
        copy(rows, steps, padded,
             planeOf(scales.view, addressOf(scales.view), scales.rows / operand.scaleRows),
             firstRow / operand.scaleRows);
    if (operand.scaleRows == 1)
        operand.scales =
            copy(steps, rows, rows, planeOf({.stride = {1, padded}}, operand.scales), 0);
    return operand;
}

}  // namespace fxlens
