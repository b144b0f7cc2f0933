#include "kernels/generate/Orientation.h"

#include <algorithm>
#include <bit>
#include <map>

namespace fxlens {
namespace {

/// A value of the epilogue, apart from which column of the pair it is computed for.
struct Form {
    std::size_t number = 0;  ///< Equal for equal arithmetic.
    unsigned sides = 0;      ///< A bit for each column of the pair that it depends on.
};

std::vector<Form> formsOf(const GemmProblem& problem) {
    using Kind = ScalarProgram::Instruction::Kind;
    std::map<std::pair<const Primitive*, std::vector<std::uint64_t>>, std::size_t> numbers;
    std::vector<Form> forms;
    for (const ScalarProgram::Instruction& step : problem.epilogue.instructions()) {
        std::vector<std::uint64_t> parts;
        unsigned sides = 0;
        if (step.kind == Kind::Constant) parts = {std::bit_cast<std::uint64_t>(step.constant)};
        if (step.kind == Kind::Input) {
            const EpilogueInput& input = problem.inputs[step.input];
            const bool ofOneColumn = input.kind == EpilogueInput::Kind::Product ||
                                     (input.kind == EpilogueInput::Kind::Capture &&
                                      problem.captures[input.index].width == 1);
            parts = {static_cast<std::uint64_t>(input.kind), input.index};
            sides = ofOneColumn ? 1U << input.side : 3;
        }
        for (const ScalarProgram::Id operand : step.operands) {
            parts.push_back(forms[operand].number);
            sides |= forms[operand].sides;
        }
        const auto known = numbers.try_emplace({step.primitive, std::move(parts)}, numbers.size());
        forms.push_back({known.first->second, sides});
    }
    return forms;
}

}  // namespace

Orientation::Orientation(const GemmProblem& problem, bool swapped)
    : a(swapped ? problem.b[0] : problem.a),
      b(swapped ? problem.a : problem.b[0]),
      m(swapped ? problem.n : problem.m),
      n(swapped ? problem.m : problem.n) {}

Capture transposed(Capture capture) {
    for (Extents* extents : {&capture.view.shape, &capture.view.stride})
        std::rotate(extents->begin() + 1, extents->begin() + 3, extents->end());
    return capture;
}

bool canSwapOperands(const GemmProblem& problem) {
    if (problem.parts() > 1 || problem.sections > 1 || problem.runtimeM || problem.groups)
        return false;
    const std::vector<Form> forms = formsOf(problem);
    const auto resultTurns = [&](const GemmProblem::Output& output) {
        const Form left = forms[output.value.sides[0]], right = forms[output.value.sides[1]];
        return left.number == right.number && left.sides <= 1 && right.sides % 2 == 0 &&
               output.copies == 1 && problem.storesThroughTma(output) &&
               infoOf(output.dtype).bytes == 2;
    };
    const auto captureTurns = [&](const Capture& capture) {
        return capture.width == 1 &&
               (!capture.isFull() || (problem.isStageable(capture) && !capture.repeats() &&
                                      infoOf(capture.view.dtype).bytes == 2));
    };
    return problem.reductions.empty() && std::ranges::all_of(problem.outputs, resultTurns) &&
           std::ranges::all_of(problem.captures, captureTurns);
}

}  // namespace fxlens
