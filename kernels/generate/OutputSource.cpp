#include "kernels/generate/OutputSource.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "kernels/generate/EpilogueSource.h"
#include "kernels/generate/KernelConfig.h"

namespace fxlens {
namespace {

using Output = GemmProblem::Output;

/// What each value that an element takes in stands for.
Block foldedBlock(const GemmProblem& problem, const Output& output) {
    return output.folds ? problem.foldOf(output).from : Block{output.height, output.value.width};
}

/// The threads for each element. Each takes in four values or more.
int teamFor(const GemmProblem& problem, const Output& output) {
    const Block from = foldedBlock(problem, output);
    const std::int64_t across = ceilDiv(output.value.width, from.width);
    // Along M, the threads of a block must also cover a run of columns.
    const std::int64_t most = across > 1 ? PassLaunch::kThreads : 16;
    const std::int64_t wanted = across * (output.height / from.height) / 4;
    return static_cast<int>(
        std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(wanted, 1, most))));
}

std::string reorderingOf(const GemmProblem& problem, const Output& output) {
    const bool isShort = problem.elementsOf(output) < std::int64_t{1} << 31;
    std::string text = fmt::format("        {} at = index;\n", isShort ? "unsigned" : "long long");
    for (const StridedView& step : output.reorderings) {
        const Extents inside = rowMajor(step.shape).stride;
        text += fmt::format("        at = {}", step.offset);
        for (std::size_t i = 0; i < step.shape.size(); ++i)
            if (step.shape[i] > 1)
                text +=
                    fmt::format(" + at / {} % {} * {}", inside[i], step.shape[i], step.stride[i]);
        text += ";\n";
    }
    return text + "        return at;\n";
}

}  // namespace

std::string outputLayoutsSource(const GemmProblem& problem) {
    std::string layouts, reorderings;
    for (std::size_t i = 0; i < problem.outputs.size(); ++i) {
        const Output& output = problem.outputs[i];
        const Block from = foldedBlock(problem, output);
        // A 32-bit integer passes through as the bits of a float32.
        const DType type = infoOf(output.storedAs).bytes == 4 ? DType::Float32 : output.storedAs;
        layouts += fmt::format(
            "    if (i == {}) return {{{}, {}, {}, {}, {}, {}, {{{}, {}, {}}}, {}, {}}};\n", i,
            cudaNameOf(type), output.value.width, output.height, output.copies,
            std::max<std::int64_t>(1, output.period),
            std::ssize(output.value.sides) / 2 <= problem.sections,
            cudaNameOf(output.folds ? problem.foldOf(output).kind : Reduction::Kind::Sum),
            from.width, from.height, output.late, output.reorderings.empty() ? 0 : i + 1);
        if (!output.reorderings.empty())
            reorderings += fmt::format("    if (reordering == {}) {{\n{}    }}\n", i + 1,
                                       reorderingOf(problem, output));
    }
    return fmt::format(R"(struct Fold {{
    Reduction kind;
    int width, height;  // of the values; if they are smaller than an element, the store combines them
}};

struct Result {{
    Type type;
    int width, height;   // an element stands for this many columns and rows
    int copies, period;  // each `period` columns are stored this many times, side by side
    bool alike;          // the copies have one value
    Fold fold;
    bool late;       // a pass stores it
    int reordering;  // 0 if it lies in the product's order
}};

DEVICE constexpr Result result_layout(int i) {{
{}    return {{BF16, 1, 1, 1, 1, true, {{SUM, 1, 1}}}};
}}

DEVICE long long reordered(int reordering, long long index) {{
{}    return index;
}}
)",
                       layouts, reorderings);
}

std::vector<PassLaunch> passLaunches(const GemmProblem& problem, std::string_view first) {
    constexpr std::int64_t kMostBlocks = 4096;
    std::vector<PassLaunch> launches;
    for (const GemmProblem::Pass& pass : problem.passes) {
        const Output& output = problem.outputs[pass.output];
        const std::int64_t threads = problem.elementsOf(output) * teamFor(problem, output);
        const std::int64_t blocks = ceilDiv(threads, PassLaunch::kThreads);
        launches.push_back(
            {fmt::format("{}_pass_{}", first, launches.size()),
             static_cast<int>(problem.runtimeM ? kMostBlocks / 4 : std::min(blocks, kMostBlocks))});
    }
    return launches;
}

std::string passKernelsSource(const GemmProblem& problem, std::string_view first, bool reference) {
    const std::vector<PassLaunch> launches = passLaunches(problem, first);
    std::string text;
    for (std::size_t i = 0; i < launches.size(); ++i) {
        const auto [index, clears] = problem.passes[i];
        const Output& output = problem.outputs[index];
        text += fmt::format(
            "\nextern \"C\" __global__ void {}(const void* products, const Tensors tensors) {{\n"
            "    {};\n}}\n",
            launches[i].kernel,
            clears ? fmt::format("clear<{}, {}>(tensors, {})", index, reference,
                                 problem.elementsOf(output))
                   : fmt::format("run_pass<{}, {}, {}, {}>(products, tensors)", index,
                                 teamFor(problem, output), reference ? "ExactMath" : "ChosenMath",
                                 reference));
    }
    return text;
}

}  // namespace fxlens
