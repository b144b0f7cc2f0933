#include "kernels/generate/Launch.h"

#include <fmt/core.h>

#include "core/base/Strings.h"

namespace fxlens {

namespace embedded {
std::string_view hostCuda();
}

namespace {

/// The layout that the kernel reads: the operand's own, or that of its copy.
GemmOperand asRead(const GemmOperand& operand) {
    return operand.isAligned() ? operand : operand.packed();
}

std::string numbers(const Extents& extents) {
    return joined(extents, ", ", [](std::int64_t extent) { return std::to_string(extent); });
}

std::string viewLine(const std::string& name, const StridedView& view, std::string_view note) {
    return fmt::format("//   {}: {}[{}] with strides [{}]{}\n", name,
                       infoOf(view.dtype).abbreviation, numbers(view.shape), numbers(view.stride),
                       note);
}

std::string argumentLines(const GemmProblem& problem) {
    std::string lines = viewLine("a", asRead(problem.a).view, ", as batch, M, K") +
                        viewLine("b", asRead(problem.b).view, ", as batch, N, K");
    for (std::size_t i = 0; i < problem.captures.size(); ++i)
        lines += viewLine(fmt::format("captures[{}]", i), problem.captures[i].view,
                          ", as batch, two that make up M, two that make up N");
    for (std::size_t i = 0; i < problem.outputs.size(); ++i)
        lines += fmt::format("//   results[{}]: {}[{}], contiguous\n", i,
                             infoOf(problem.outputs[i].dtype).abbreviation,
                             numbers(problem.outputs[i].shape));
    return lines;
}

std::string boxesLine(const std::optional<TensorBoxes>& boxes) {
    if (!boxes) return "    {},\n";
    constexpr std::array kArrays{"OPERANDS", "RESULTS", "CAPTURES"};
    return fmt::format("    {{{}, {}, {{{}, {}, {}}}, {{{}, {}}}, {}, {}}},\n",
                       kArrays.at(static_cast<std::size_t>(boxes->of)), boxes->index,
                       boxes->sizes[0], boxes->sizes[1], boxes->sizes[2], 2 * boxes->strides[0],
                       2 * boxes->strides[1], boxes->lines, boxes->widePieces);
}

}  // namespace

std::vector<std::optional<TensorBoxes>> tensorBoxes(const GemmProblem& problem,
                                                    const KernelConfig& config) {
    using enum TensorBoxes::Of;
    const auto boxes = [&](TensorBoxes::Of of, std::size_t index, std::int64_t inner,
                           std::int64_t outer, std::int64_t pitch, std::int64_t batchStride,
                           int lines) {
        const bool batched = batchStride != 0;
        return TensorBoxes{of,
                           index,
                           {inner, outer, batched ? problem.batch : 1},
                           {pitch, batched ? batchStride : pitch},
                           lines,
                           pitch % 64 == 0};
    };
    const auto operand = [&](bool isB, int lines, int sharers, std::int64_t readers) {
        const GemmOperand layout = asRead(isB ? problem.b : problem.a);
        TensorBoxes cut =
            boxes(Operand, isB ? 1 : 0, layout.inner(), layout.outer(), layout.pitch(),
                  layout.batchStride(), shareOf(layout, lines, sharers));
        // A few clusters that miss the same lines at once do better with narrow pieces.
        if (readers > 1 && readers <= 8) cut.widePieces = false;
        return cut;
    };
    // A float32 passes as two 16-bit elements.
    const auto chunks = [&](TensorBoxes::Of of, std::size_t index, DType dtype, std::int64_t pitch,
                            std::int64_t batchStride) {
        const int halves = infoOf(dtype).bytes / 2;
        return boxes(of, index, problem.n * halves, problem.m, pitch * halves, batchStride * halves,
                     config.boxLines());
    };
    std::vector<std::optional<TensorBoxes>> all{
        operand(config.swapped, config.linesA, config.clusterN, config.clustersAlongN(problem)),
        operand(!config.swapped, config.linesB, config.clusterM, config.clustersAlongM(problem))};
    for (std::size_t i = 0; i < problem.outputs.size(); ++i) {
        all.emplace_back();
        if (problem.storesThroughTma(problem.outputs[i]))
            all.back() =
                chunks(Output, i, problem.outputs[i].dtype, problem.n, problem.m * problem.n);
    }
    for (std::size_t i = 0; i < problem.captures.size(); ++i) {
        all.emplace_back();
        if (const StridedView& view = problem.captures[i].view;
            config.ahead > 0 && problem.captures[i].isStageable())
            all.back() = chunks(Capture, i, view.dtype, view.stride[2], view.stride[0]);
    }
    all.emplace_back();
    return all;
}

SplitMemory splitMemoryOf(const GemmProblem& problem, const KernelConfig& config) {
    if (config.splits == 1) return {};
    constexpr std::size_t kCounterBytes = 32;
    const auto blocks = static_cast<std::size_t>(config.jobs(problem) * config.cluster());
    return {blocks * sizeof(float) * config.tileM * config.tileN,
            blocks / config.splits * config.consumers() * 4 * kCounterBytes};
}

std::string hostSource(const GemmProblem& problem, const KernelConfig& config) {
    const SplitMemory split = splitMemoryOf(problem, config);
    const GemmOperand a = asRead(problem.a), b = asRead(problem.b);
    const std::string operands =
        config.isHopper() ? "constexpr Boxes BOXES[] = {\n" +
                                joined(tensorBoxes(problem, config), "", boxesLine) + "};\n"
                          : fmt::format(
                                "constexpr long long A_PITCH = {}, A_BATCH_STRIDE = {};\n"
                                "constexpr long long B_PITCH = {}, B_BATCH_STRIDE = {};\n",
                                a.pitch(), a.batchStride(), b.pitch(), b.batchStride());
    return fmt::format(
        R"(
// ---- The host's side. Build it with
//   nvcc -std=c++17 -shared -Xcompiler -fPIC {architecture} FILE.cu
// launch_fused_gemm takes the first element of each of these, where the graph has it:
{arguments}
enum Among {{ NONE, OPERANDS, RESULTS, CAPTURES }};
struct Boxes {{
    Among among;
    int index;
    unsigned long sizes[3], byte_strides[2];
    unsigned lines;
    bool wide_pieces;
}};

{operands}constexpr int SHARED_BYTES = {shared};
constexpr unsigned long SUM_BYTES = {sums}, COUNTER_BYTES = {counters};

{host})",
        fmt::arg("architecture", config.isHopper() ? "-gencode arch=compute_90a,code=sm_90a -lcuda"
                                                   : "-arch=native"),
        fmt::arg("arguments", argumentLines(problem)), fmt::arg("operands", operands),
        fmt::arg("shared", config.sharedBytes()), fmt::arg("sums", split.sumBytes),
        fmt::arg("counters", split.counterBytes), fmt::arg("host", embedded::hostCuda()));
}

}  // namespace fxlens
