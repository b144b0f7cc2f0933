#include "kernels/generate/Launch.h"

#include <algorithm>

namespace fxlens {

GemmOperand asRead(const GemmOperand& operand) {
    if (infoOf(operand.view.dtype).bytes > 1)
        return operand.isAligned() ? operand : operand.packed();
    GemmOperand pairs = operand;
    pairs.view.shape[2] /= 2;
    pairs.view.stride[1] /= 2;
    return pairs;
}

Packing packingOf(const GemmOperand& operand) {
    const GemmOperand copy = operand.packed();
    const std::int64_t lines = (copy.batchStride() == 0 ? 1 : copy.view.shape[0]) * copy.outer();
    return {lines * copy.pitch() / 8,
            copy.outer(),
            copy.inner(),
            copy.pitch(),
            operand.batchStride(),
            operand.pitch(),
            operand.view.stride[operand.kMajor ? 2 : 1]};
}

std::vector<Word> matricesParameter(const GemmProblem& problem) {
    std::vector<Word> words;
    for (std::size_t i = 0; i <= problem.b.size(); ++i) {
        const GemmOperand layout = asRead(i == 0 ? problem.a : problem.b[i - 1]);
        words.insert(words.end(), {TensorName{TensorName::Of::Operand, i}, layout.pitch(),
                                   layout.batchStride()});
    }
    return words;
}

std::vector<Word> tensorsParameter(const GemmProblem& problem) {
    std::vector<Word> words;
    words.reserve(2 * problem.captures.size() + problem.outputs.size() + 7);
    for (std::size_t i = 0; i < problem.captures.size(); ++i)
        words.emplace_back(TensorName{TensorName::Of::Capture, i});
    words.emplace_back();
    for (std::size_t i = 0; i < problem.outputs.size(); ++i)
        words.emplace_back(TensorName{TensorName::Of::Output, i});
    for (const Capture& capture : problem.captures) words.emplace_back(capture.view.shape[2]);
    words.emplace_back(problem.m);
    const std::size_t auxiliaries = problem.auxiliaries().size();
    for (std::size_t i = 0; i < auxiliaries; ++i)
        words.emplace_back(TensorName{TensorName::Of::Auxiliary, i});
    words.resize(words.size() + 2 - auxiliaries + 3);
    return words;
}

std::int64_t mostJobsOf(const GemmProblem& problem, const KernelConfig& config) {
    if (!problem.groups) return config.jobs(problem);
    // Whatever the offsets, each group adds at most one row of tiles.
    return (ceilDiv(problem.m, std::int64_t{config.tileM} * config.clusterM) +
            std::ssize(problem.groups->rows)) *
           config.clustersAlongN(problem);
}

std::int64_t blocksOf(const GemmProblem& problem, const KernelConfig& config,
                      const Target& target) {
    const std::int64_t jobs = mostJobsOf(problem, config);
    if (!config.isHopper()) return jobs;
    const std::int64_t resident = target.resident(config.cluster());
    return (problem.runtimeM ? resident : std::min(resident, jobs)) * config.cluster();
}

std::vector<std::optional<TensorBoxes>> tensorBoxes(const GemmProblem& problem,
                                                    const KernelConfig& config) {
    using enum TensorBoxes::Of;
    const auto boxes = [&](TensorBoxes::Of of, std::size_t index, std::int64_t inner,
                           std::int64_t outer, std::int64_t pitch, std::int64_t batchStride,
                           int lines) {
        const bool batched = batchStride != 0;
        return TensorBoxes{{of, index},
                           {inner, outer, batched ? problem.batch : 1},
                           {pitch, batched ? batchStride : pitch},
                           lines,
                           pitch % 64 == 0};
    };
    const auto operand = [&](std::size_t index, int lines, int sharers, std::int64_t readers) {
        const GemmOperand layout = asRead(index == 0 ? problem.a : problem.b[index - 1]);
        TensorBoxes cut = boxes(Operand, index, layout.inner(), layout.outer(), layout.pitch(),
                                layout.batchStride(), shareOf(layout, lines, sharers));
        if (layout.batchStride() != 0) cut.sizes[2] = layout.view.shape[0];
        if (index > 0 && problem.groups) readers = ceilDiv(readers, layout.view.shape[0]);
        // A few clusters that miss the same lines at once do better with narrow pieces.
        if (readers > 1 && readers <= 8) cut.widePieces = false;
        return cut;
    };
    // A float32 passes as two 16-bit elements.
    const auto chunks = [&](TensorBoxes::Of of, std::size_t index, DType dtype, std::int64_t rows,
                            std::int64_t columns, std::int64_t pitch, std::int64_t batchStride) {
        const int halves = infoOf(dtype).bytes / 2;
        return boxes(of, index, columns * halves, rows, pitch * halves, batchStride * halves,
                     config.boxLines());
    };
    std::vector<std::optional<TensorBoxes>> all{operand(
        config.swapped ? 1 : 0, config.linesA, config.clusterN, config.clustersAlongN(problem))};
    for (std::size_t i = 1; i <= problem.b.size(); ++i)
        all.emplace_back(operand(config.swapped ? 0 : i, config.linesB / config.parts,
                                 config.clusterM, config.clustersAlongM(problem)));
    for (std::size_t i = 0; i < problem.outputs.size(); ++i) {
        const std::int64_t columns = problem.columnsOf(problem.outputs[i]);
        all.emplace_back();
        if (problem.storesThroughTma(problem.outputs[i]))
            all.back() = chunks(Output, i, problem.outputs[i].dtype, problem.m, columns, columns,
                                problem.batch > 1 ? problem.m * columns : 0);
    }
    for (std::size_t i = 0; i < problem.captures.size(); ++i) {
        all.emplace_back();
        if (const StridedView& view = problem.captures[i].view;
            config.ahead > 0 && problem.isStageable(problem.captures[i]))
            all.back() = chunks(Capture, i, view.dtype, view.shape[2], view.shape[4],
                                view.stride[2], view.stride[0]);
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

}  // namespace fxlens
