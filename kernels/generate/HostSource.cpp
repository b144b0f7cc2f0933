#include "kernels/generate/HostSource.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "kernels/generate/Launch.h"
#include "kernels/generate/OutputSource.h"

namespace fxlens {

namespace embedded {
std::string_view packingCuda();
std::string_view hostCuda();
}  // namespace embedded

namespace {

/// TMA needs it, and no other access is wider.
constexpr std::int64_t kWidestAlignment = 16;

/// A tensor that the caller passes.
struct TensorParameter {
    std::string name;
    StridedView view;
    std::int64_t alignment;
    std::string_view dimensions;
};

std::vector<TensorParameter> parametersOf(const GemmProblem& problem) {
    const auto alignmentOf = [](const GemmOperand& operand) -> std::int64_t {
        return operand.isAligned() ? kWidestAlignment : infoOf(operand.view.dtype).bytes;
    };
    std::vector<TensorParameter> all{
        {"a", problem.a.view, alignmentOf(problem.a), ", as batch, M, K"},
        {"b", problem.b[0].view, alignmentOf(problem.b[0]), ", as batch, N, K"}};
    for (std::size_t i = 0; i < problem.captures.size(); ++i) {
        const Capture& capture = problem.captures[i];
        all.push_back(
            {fmt::format("captures[{}]", i), capture.view,
             std::min(kWidestAlignment, capture.accessWidth() * infoOf(capture.view.dtype).bytes),
             ", as batch, two that make up M, two that make up N"});
    }
    for (std::size_t i = 1; i < problem.b.size(); ++i)
        all.push_back({fmt::format("captures[{}]", problem.captures.size() + i - 1),
                       problem.b[i].view, kWidestAlignment, ", the next columns of B"});
    const std::vector<StridedView> auxiliaries = problem.auxiliaries();
    for (std::size_t i = 0; i < auxiliaries.size(); ++i)
        all.push_back({fmt::format("captures[{}]", all.size() - 2), auxiliaries[i],
                       infoOf(auxiliaries[i].dtype).bytes,
                       problem.groups ? ", the row on which each group ends"
                       : i == 0       ? ", the scales of A, as M, K"
                                      : ", the scales of B, as N, K"});
    for (std::size_t i = 0; i < problem.results().size(); ++i) {
        const GemmProblem::Output& output = problem.outputs[i];
        const StridedView view{
            .dtype = output.dtype, .shape = output.shape, .stride = output.stride};
        all.push_back({fmt::format("results[{}]", i), view, kWidestAlignment, ""});
    }
    return all;
}

std::string numbers(const auto& values) {
    return joined(values, ", ", [](std::int64_t value) { return std::to_string(value); });
}

std::string commentLine(const TensorParameter& parameter) {
    const StridedView& view = parameter.view;
    return fmt::format("//   {}: {}[{}] with strides [{}]{}; on a multiple of {} bytes\n",
                       parameter.name, infoOf(view.dtype).abbreviation, numbers(view.shape),
                       numbers(view.stride), parameter.dimensions, parameter.alignment);
}

std::string extentOf(const TensorParameter& parameter) {
    const StridedView& view = parameter.view;
    return fmt::format("{{{}, {}}}", (view.span() - view.offset) * infoOf(view.dtype).bytes,
                       parameter.alignment);
}

std::string boxesLine(const std::optional<TensorBoxes>& boxes) {
    if (!boxes) return "    {},\n";
    constexpr std::array kArrays{"OPERANDS", "RESULTS", "CAPTURES"};
    return fmt::format("    {{{}, {}, {{{}}}, {{{}, {}}}, {}, {}}},\n",
                       kArrays.at(static_cast<std::size_t>(boxes->of)), boxes->index,
                       numbers(boxes->sizes), 2 * boxes->strides[0], 2 * boxes->strides[1],
                       boxes->lines, boxes->widePieces);
}

std::string operandsSection(const GemmProblem& problem, const KernelConfig& config) {
    if (config.isHopper())
        return "constexpr Boxes BOXES[] = {\n" +
               joined(tensorBoxes(problem, config), "", boxesLine) + "};\n";
    const GemmOperand a = asRead(problem.a), b = asRead(problem.b[0]);
    return fmt::format(
        "constexpr long long A_PITCH = {}, A_BATCH_STRIDE = {};\n"
        "constexpr long long B_PITCH = {}, B_BATCH_STRIDE = {};\n",
        a.pitch(), a.batchStride(), b.pitch(), b.batchStride());
}

/// The workspace holds what split K needs, the operands' copies, and the outputs for passes.
std::string workspaceSection(const GemmProblem& problem, const KernelConfig& config) {
    constexpr std::int64_t kLineBytes = 128;
    const SplitMemory split = splitMemoryOf(problem, config);
    auto bytes = static_cast<std::int64_t>(split.sumBytes + split.counterBytes);
    Extents offsets;
    std::string packings;
    for (const GemmOperand* operand : {&problem.a, &problem.b.front()}) {
        const Packing packing = operand->isAligned() ? Packing() : packingOf(*operand);
        packings += fmt::format("    {{nullptr, nullptr, {}}},\n", numbers(packing));
        offsets.push_back(ceilDiv(bytes, kLineBytes) * kLineBytes);
        bytes = offsets.back() + packing[0] * 8 * infoOf(problem.operandType()).bytes;
    }
    for (const GemmProblem::Output& output : problem.outputs) {
        if (output.isResult) continue;
        offsets.push_back(ceilDiv(bytes, kLineBytes) * kLineBytes);
        bytes = offsets.back() + problem.elementsOf(output) * infoOf(output.dtype).bytes;
    }
    return fmt::format(
        "constexpr Packing PACKINGS[] = {{\n{}}};\n"
        "constexpr unsigned long SUM_BYTES = {}, OFFSETS[] = {{{}}};\n"
        "constexpr Extent WORKSPACE = {{{}, {}}};\n",
        packings, split.sumBytes, numbers(offsets), bytes, kWidestAlignment);
}

std::string passLine(const PassLaunch& pass) {
    return fmt::format("    {}<<<{}, {}, 0, stream>>>(nullptr, tensors);\n", pass.kernel,
                       pass.blocks, PassLaunch::kThreads);
}

}  // namespace

std::string hostSource(const GemmProblem& problem, const KernelConfig& config) {
    const std::vector<TensorParameter> parameters = parametersOf(problem);
    return fmt::format(
        R"(
{packing}
// ---- The host's side. Build it with
//   nvcc -std=c++17 -shared -Xcompiler -fPIC {architecture} FILE.cu
// launch_fused_gemm takes the first element of each of these, where the graph has it:
{parameters}//   workspace: fused_gemm_workspace_bytes() bytes, which may be none; on a multiple of 16 bytes.
//     Fill it with zeros once. Each call leaves it ready for the next.
// A result or the workspace must not overlap any other of them. A call that breaks these rules does
// nothing, and returns cudaErrorMisalignedAddress or cudaErrorInvalidValue.
//
// Streams: a call only enqueues on `stream`, of the current device, so a CUDA graph can capture it.
// {streams}

enum Among {{ NONE, OPERANDS, RESULTS, CAPTURES }};
struct Boxes {{
    Among among;
    int index;
    unsigned long sizes[3], byte_strides[2];
    unsigned lines;
    bool wide_pieces;
}};
struct Extent {{
    unsigned long bytes, alignment;
}};

{operands}{workspace}constexpr Extent TENSORS[] = {{{extents}}};
constexpr int SHARED_BYTES = {shared}, AUXILIARIES = {auxiliaries};
constexpr int RESULT_COUNT = {results};

static void launch_passes(const Tensors& tensors, cudaStream_t stream) {{
{passes}}}

{host})",
        fmt::arg("results", problem.results().size()),
        fmt::arg("passes", joined(passLaunches(problem, "fused_gemm"), "", passLine)),
        fmt::arg("packing", embedded::packingCuda()),
        fmt::arg("architecture", config.isHopper() ? "-gencode arch=compute_90a,code=sm_90a -lcuda"
                                                   : "-arch=native"),
        fmt::arg("parameters", joined(parameters, "", commentLine)),
        fmt::arg("streams",
                 config.splits > 1
                     ? "This kernel splits K, so its blocks wait for each other. Keep all such "
                       "kernels in one stream,\n// or order them by events: two at once can "
                       "deadlock, even with a workspace each."
                     : "Calls that may run at once, in different streams, need a workspace each."),
        fmt::arg("operands", operandsSection(problem, config)),
        fmt::arg("workspace", workspaceSection(problem, config)),
        fmt::arg("extents", joined(parameters, ", ", extentOf)),
        fmt::arg("auxiliaries", problem.auxiliaries().size()),
        fmt::arg("shared", config.sharedBytes()), fmt::arg("host", embedded::hostCuda()));
}

}  // namespace fxlens
