#include "core/gemm/problem/GemmProblem.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include <fmt/format.h>

namespace fxlens {
namespace {

constexpr std::array kKernelTypes{
    DType::BFloat16,   DType::Float16, DType::Float32, DType::Bool,          DType::Float8E4M3Fn,
    DType::Float8E5M2, DType::Int8,    DType::UInt8,   DType::Float8E8M0FnU, DType::Int16,
    DType::UInt16,     DType::Int32,   DType::UInt32,  DType::Int64};

}  // namespace

int kernelTypeCode(DType dtype) {
    if (dtype == DType::Float4E2M1FnX2) dtype = DType::UInt8;
    return static_cast<int>(std::ranges::find(kKernelTypes, dtype) - kKernelTypes.begin());
}

bool isFloatType(DType dtype) { return kernelTypeCode(dtype) <= kernelTypeCode(DType::Float32); }

bool isKernelType(DType dtype) { return kernelTypeCode(dtype) < std::ssize(kKernelTypes); }

bool isWideInteger(DType dtype) {
    return infoOf(dtype).category == DTypeInfo::Category::Integer && infoOf(dtype).bytes > 1;
}

std::int64_t spanOf(std::int64_t width) {
    return std::has_single_bit(static_cast<std::uint64_t>(width)) ? width
                                                                  : std::lcm(width, kChunkColumns);
}

std::optional<Capture> Capture::of(const StridedView& spread, const GemmProblem& problem,
                                   std::int64_t width) {
    const std::int64_t length = problem.n / width;
    Extents rowPeriods{problem.m}, columnPeriods{length};
    for (const std::int64_t period : rowMajor(spread.shape).stride) {
        if (length % period == 0) columnPeriods.push_back(period);
        if (period % length == 0 && problem.m % (period / length) == 0)
            rowPeriods.push_back(period / length);
    }
    for (const std::int64_t rows : rowPeriods) {
        for (const std::int64_t columns : columnPeriods) {
            auto view = reshaped(
                spread, {problem.batch, problem.m / rows, rows, length / columns, columns});
            if (view) view = broadcastTo(*view, view->shape);  // a size of 1 gets the stride 0
            if (view) return Capture{*view, width};
        }
    }
    return std::nullopt;
}

std::int64_t Capture::accessWidth() const {
    const Extents& stride = view.stride;
    const std::int64_t bits =
        8 | view.shape[4] | view.offset | stride[0] | stride[1] | stride[2] | stride[3];
    return stride[4] == 1 ? bits & -bits : 1;
}

GemmOperand GemmOperand::of(StridedView view) {
    const bool rowsAreDense = view.stride[1] == 1 && view.shape[1] > 1;
    const bool kIsDense = view.stride[2] == 1 && view.shape[2] > 1;
    GemmOperand operand{std::move(view), kIsDense || !rowsAreDense};
    Extents& stride = operand.view.stride;
    if (operand.view.shape[0] == 1) stride[0] = 0;
    if (operand.inner() == 1) stride[operand.kMajor ? 2 : 1] = 1;
    if (operand.outer() == 1) stride[operand.kMajor ? 1 : 2] = operand.packed().pitch();
    return operand;
}

bool GemmOperand::isDense() const { return view.stride[kMajor ? 2 : 1] == 1 && pitch() >= inner(); }

bool GemmOperand::isAligned() const {
    return isDense() &&
           (view.offset | pitch() | batchStride()) * infoOf(view.dtype).bytes % 16 == 0;
}

GemmOperand GemmOperand::packed() const {
    constexpr std::int64_t kElementsIn128Bytes = 64;
    const std::int64_t padded =
        (inner() + kElementsIn128Bytes - 1) / kElementsIn128Bytes * kElementsIn128Bytes;
    GemmOperand copy = *this;
    copy.view.offset = 0;
    copy.view.stride = {batchStride() == 0 ? 0 : padded * outer(), kMajor ? padded : 1,
                        kMajor ? 1 : padded};
    return copy;
}

double GemmProblem::flops() const {
    const std::int64_t rows = groups ? std::reduce(groups->rows.begin(), groups->rows.end()) : m;
    return 2.0 * static_cast<double>(batch * rows * n * parts()) * static_cast<double>(k);
}

std::string GemmProblem::summary() const {
    return fmt::format("{} {} {}{}x{}x{}{}", infoOf(operandType()).abbreviation, op,
                       batch > 1 ? fmt::format("{} x ", batch) : "", m, n * parts(), k,
                       groups ? fmt::format(" in {} groups", groups->rows.size()) : "");
}

bool GemmProblem::combinesRows() const {
    return std::ranges::any_of(reductions, [](const Reduction& r) { return r.to.height > 1; }) ||
           std::ranges::any_of(captures, [](const Capture& c) { return c.view.shape[1] > 1; });
}

std::span<const GemmProblem::Output> GemmProblem::results() const {
    return {outputs.begin(), std::ranges::find(outputs, false, &Output::isResult)};
}

ScalarProgram::Id GemmProblem::addInput(EpilogueInput input) {
    inputs.push_back(input);
    return epilogue.input(inputs.size() - 1);
}

const EpilogueInput* GemmProblem::inputAt(ScalarProgram::Id id, EpilogueInput::Kind kind) const {
    const ScalarProgram::Instruction& step = epilogue.instructions()[id];
    const bool isInput = step.kind == ScalarProgram::Instruction::Kind::Input;
    return isInput && inputs[step.input].kind == kind ? &inputs[step.input] : nullptr;
}

std::vector<ScalarProgram::Id> GemmProblem::operandsOf(ScalarProgram::Id id) const {
    if (const EpilogueInput* input = inputAt(id, EpilogueInput::Kind::Intrinsic))
        return intrinsics[input->index].operands;
    const EpilogueInput* input = inputAt(id, EpilogueInput::Kind::Reduction);
    if (!input) return epilogue.instructions()[id].operands;
    const ColumnPair& operand = reductions[input->index].operand;
    return {operand.begin(), operand.end()};
}

std::optional<DType> GemmProblem::integerTypeOf(ScalarProgram::Id id) const {
    if (inputAt(id, EpilogueInput::Kind::Column)) return DType::Int32;
    if (const EpilogueInput* input = inputAt(id, EpilogueInput::Kind::Intrinsic);
        input && intrinsics[input->index].givesInteger())
        return intrinsics[input->index].dtype;
    if (const EpilogueInput* input = inputAt(id, EpilogueInput::Kind::Capture);
        input && isWideInteger(captures[input->index].view.dtype))
        return captures[input->index].view.dtype;
    return std::nullopt;
}

std::vector<ScalarProgram::Id> GemmProblem::computedFor(const Output& output) const {
    std::vector<ScalarProgram::Id> sides = output.value.sides;
    for (std::size_t i = 0; output.folds && i < sides.size(); ++i)
        sides[i] = operandsOf(sides[i])[i % 2];
    return sides;
}

const Reduction& GemmProblem::foldOf(const Output& output) const {
    return reductions[inputs[epilogue.instructions()[output.value.sides[0]].input].index];
}

std::int64_t GemmProblem::tallestGroup() const {
    std::int64_t tallest = 1;
    for (const Reduction& reduction : reductions)
        if (reduction.inTile) tallest = std::max(tallest, reduction.to.height);
    return tallest;
}

std::vector<bool> GemmProblem::neededInstructions() const {
    const auto& instructions = epilogue.instructions();
    std::vector<bool> needed(instructions.size());
    for (const Output& output : outputs)
        for (const ScalarProgram::Id side : output.value.sides) needed[side] = true;
    for (std::size_t id = instructions.size(); id-- > 0;) {
        if (!needed[id]) continue;
        for (const ScalarProgram::Id operand : operandsOf(id)) needed[operand] = true;
    }
    return needed;
}

bool GemmProblem::isSmooth() const {
    const std::vector<bool> needed = neededInstructions();
    for (std::size_t i = 0; i < needed.size(); ++i) {
        const Primitive* primitive = epilogue.instructions()[i].primitive;
        if (needed[i] && (primitive ? !primitive->smooth
                                    : inputAt(i, EpilogueInput::Kind::Intrinsic) != nullptr))
            return false;
    }
    return true;
}

std::int64_t GemmProblem::widestGroup() const {
    std::int64_t widest = sections > 1 ? std::lcm(sections * sectionWidth, kChunkColumns) : 2;
    const auto include = [&](std::int64_t width) { widest = std::lcm(widest, width); };
    for (const Reduction& reduction : reductions)
        if (reduction.inTile) include(spanOf(reduction.to.width));
    for (const Output& output : outputs) {
        if (output.late) continue;
        include(output.value.width);
        if (output.folds || (output.copies > 1 && storesThroughTma(output))) include(kChunkColumns);
    }
    for (const Capture& capture : captures) {
        if (capture.view.shape[3] > 1 && isStageable(capture)) include(kChunkColumns);
        if (isTable(capture)) include(std::lcm(capture.view.shape[4], kChunkColumns));
    }
    return widest;
}

bool GemmProblem::isTable(const Capture& capture) const {
    const StridedView& view = capture.view;
    const std::int64_t period = view.shape[4];
    const bool fitsHeads = sections > 1 ? sections * sectionWidth % period == 0
                                        : parts() == 1 && 2 * kChunkColumns % period == 0;
    return capture.width == 1 && capture.isFull() && infoOf(view.dtype).bytes == 2 &&
           isFloatType(view.dtype) && view.shape[3] > 1 && view.stride[3] == 0 &&
           capture.accessWidth() >= 2 && period % 8 == 0 && fitsHeads;
}

bool GemmProblem::isStageable(const Capture& capture) const {
    const StridedView& view = capture.view;
    // A chunk must not cross the end of a period.
    const bool rowsFit =
        view.shape[1] == 1 || (view.stride[1] == 0 && view.shape[2] % kWarpRows == 0 && !runtimeM);
    const bool columnsFit =
        view.shape[3] == 1 || (view.stride[3] == 0 && view.shape[4] % kChunkColumns == 0);
    return capture.width == 1 && isFloatType(view.dtype) &&
           capture.accessWidth() * infoOf(view.dtype).bytes >= 16 && rowsFit && columnsFit &&
           view.stride[2] >= view.shape[4];
}

int GemmProblem::stageableBytes() const {
    int bytes = 0;
    for (const Capture& capture : captures)
        if (isStageable(capture)) bytes += infoOf(capture.view.dtype).bytes;
    return bytes;
}

bool GemmProblem::storesThroughTma(const Output& output) const {
    const int bytes = infoOf(output.dtype).bytes;
    return output.value.width == 1 && output.height == 1 && bytes >= 2 && n * bytes % 16 == 0 &&
           (output.copies == 1 || output.period % kChunkColumns == 0) && !output.late &&
           output.reorderings.empty();
}

std::vector<StridedView> GemmProblem::auxiliaries() const {
    if (groups) return {groups->offsets};
    if (hasBlockScales()) return {scales[0].view, scales[1].view};
    return {};
}

std::vector<StridedView> GemmProblem::viewsRead() const {
    std::vector<StridedView> views{a.view};
    std::ranges::transform(b, std::back_inserter(views), &GemmOperand::view);
    std::ranges::transform(captures, std::back_inserter(views), &Capture::view);
    std::ranges::copy(auxiliaries(), std::back_inserter(views));
    return views;
}

double GemmProblem::bytesMoved() const {
    std::int64_t bytes = 0;
    for (const StridedView& view : viewsRead()) {
        std::int64_t distinct = infoOf(view.dtype).bytes;
        for (std::size_t i = 0; i < view.shape.size(); ++i)
            if (view.stride[i] != 0) distinct *= view.shape[i];
        bytes += distinct;
    }
    for (const Output& output : results()) bytes += elementsOf(output) * infoOf(output.dtype).bytes;
    if (groups && b[0].batchStride() != 0)  // the matrix of an empty group is not read
        bytes -=
            std::ranges::count(groups->rows, 0) * n * parts() * k * infoOf(operandType()).bytes;
    return static_cast<double>(bytes);
}

}  // namespace fxlens
