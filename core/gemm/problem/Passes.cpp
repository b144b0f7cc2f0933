#include "core/gemm/problem/Passes.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/gemm/problem/FusionRefused.h"

namespace fxlens {
namespace {

using Id = ScalarProgram::Id;
using Output = GemmProblem::Output;

bool isPowerOfTwo(std::int64_t number) {
    return std::has_single_bit(static_cast<std::uint64_t>(number));
}

class PassPlanner {
public:
    PassPlanner(GemmProblem& problem, FirstKernel first)
        : problem_(problem), isFused_(first == FirstKernel::Fused) {}

    void plan() && {
        std::erase_if(problem_.outputs, [](const Output& output) { return !output.isResult; });
        problem_.productKeptIn.reset();
        problem_.passes.clear();
        findWhatIsLate();
        const std::size_t results = problem_.outputs.size();
        for (Output& output : problem_.outputs) decide(output);
        for (Id id = read_.size(); id-- > 0;)
            if (read_[id]) supply(id);

        for (const Reduction& reduction : problem_.reductions)
            if (reduction.keptIn && !reduction.inTile)
                problem_.passes.push_back({*reduction.keptIn});
        for (std::size_t i = 0; i < results; ++i) {
            if (problem_.outputs[i].padded) problem_.passes.push_back({i, true});
            if (problem_.outputs[i].late) problem_.passes.push_back({i});
        }
    }

private:
    void findWhatIsLate() {
        for (Id id = 0; id < problem_.epilogue.instructions().size(); ++id) {
            bool late = std::ranges::any_of(problem_.operandsOf(id),
                                            [this](Id operand) { return late_[operand]; });
            if (const EpilogueInput* input = problem_.inputAt(id, EpilogueInput::Kind::Reduction)) {
                Reduction& reduction = problem_.reductions[input->index];
                const bool byHalves = reduction.to.height == 1 && isPowerOfTwo(reduction.to.width);
                reduction.inTile = reduction.inTile && !late && (isFused_ || byHalves);
                reduction.keptIn.reset();
                late = !reduction.inTile;
            }
            late_.push_back(late);
        }
        read_.resize(late_.size());
    }

    /// The reduction that the output stores as it is, in each of its sections alike.
    const Reduction* storedReduction(const Output& output) const {
        const Reduction* first = nullptr;
        for (std::size_t i = 0; i < output.value.sides.size(); ++i) {
            const EpilogueInput* input =
                problem_.inputAt(output.value.sides[i], EpilogueInput::Kind::Reduction);
            if (!input || (output.value.width == 1 && std::cmp_not_equal(input->side, i % 2)))
                return nullptr;
            const Reduction& reduction = problem_.reductions[input->index];
            if (!first) first = &reduction;
            if (reduction.kind != first->kind || reduction.from != first->from ||
                reduction.inTile != first->inTile ||
                reduction.to != Block{output.height, output.value.width})
                return nullptr;
        }
        return first;
    }

    bool fitsTiles(std::int64_t width) const {
        return (isPowerOfTwo(width) && width * problem_.parts() <= kWidestGroup) ||
               width == problem_.sections * problem_.sectionWidth ||
               std::ranges::any_of(problem_.reductions, [&](const Reduction& reduction) {
                   return reduction.inTile && reduction.to.width == width;
               });
    }

    /// Whether it is late, and whether it is reduced on its way out.
    void decide(Output& output) {
        output.late = output.padded || !fitsTiles(output.value.width) ||
                      std::ranges::any_of(output.value.sides, [this](Id id) { return late_[id]; });
        const Reduction* reduction = storedReduction(output);
        output.folds = reduction && (output.late ? !reduction->inTile
                                                 : reduction->from == Block{} &&
                                                       reduction->to == Block{kWarpRows, 1});
        if (!output.late) return;
        for (const Id side : problem_.computedFor(output)) read_[side] = true;
    }

    /// Adds an output that has a float32 for each block.
    std::size_t keep(EpilogueInput source, Block block) {
        Output output{{{}, block.width}, DType::Float32};
        output.height = block.height;
        output.isResult = false;
        output.shape = {problem_.batch * problem_.m / block.height, problem_.columnsOf(output)};
        output.stride = {output.shape[1], 1};
        for (std::int64_t i = 0; i < 2 * problem_.sections; ++i) {
            source.side = static_cast<int>(i % 2 * (block.width % 2));
            if (source.kind == EpilogueInput::Kind::Product)
                source.section = static_cast<std::size_t>(i / 2);
            output.value.sides.push_back(problem_.addInput(source));
            late_.push_back(source.kind == EpilogueInput::Kind::Reduction &&
                            !problem_.reductions[source.index].inTile);
        }
        decide(output);
        problem_.outputs.push_back(std::move(output));
        return problem_.outputs.size() - 1;
    }

    /// Makes a value available to the passes. They repeat whatever is pointwise.
    void supply(Id id) {
        using enum EpilogueInput::Kind;
        if (const EpilogueInput* input = problem_.inputAt(id, Reduction)) {
            fxlens::Reduction& reduction = problem_.reductions[input->index];
            if (!reduction.keptIn) reduction.keptIn = keep(*input, reduction.to);
        } else if (problem_.inputAt(id, Product) && isFused_ && !problem_.productKeptIn) {
            problem_.productKeptIn = problem_.outputs.size();
            for (std::size_t part = 0; part < problem_.b.size(); ++part) keep({Product, part}, {});
        } else {
            for (const Id operand : problem_.operandsOf(id)) read_[operand] = true;
        }
    }

    GemmProblem& problem_;
    bool isFused_;
    std::vector<bool> late_;  ///< For each instruction, whether only a pass can compute it.
    std::vector<bool> read_;  ///< Whether a pass needs it.
};

}  // namespace

GemmProblem withPasses(GemmProblem problem, FirstKernel first) {
    PassPlanner(problem, first).plan();
    return problem;
}

void requireWorthFusing(const Graph& graph, const GemmProblem& problem) {
    const auto isLarge = [](const Output& output) {
        return output.height * output.value.width < kWarpRows;
    };
    const bool passesAreLarge = std::ranges::any_of(problem.outputs, [&](const Output& output) {
        return (output.late || !output.isResult) && isLarge(output);
    });
    for (const Output& output : problem.results())
        if (output.padded || (!output.reorderings.empty() && isLarge(output)))
            refuseToFuse(graph, output.node, "it copies the product into another order");
    for (const Reduction& reduction : problem.reductions) {
        if (reduction.inTile) continue;
        if (reduction.to.height > 1)
            refuseToFuse(graph, reduction.node,
                         fmt::format("no tile holds its {} rows", reduction.to.height));
        if (passesAreLarge)
            refuseToFuse(graph, reduction.node,
                         fmt::format("no tile holds its {} columns, so a second kernel would read "
                                     "the product again",
                                     reduction.to.width));
    }
}

}  // namespace fxlens
