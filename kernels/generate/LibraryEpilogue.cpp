#include "kernels/generate/LibraryEpilogue.h"

#include <algorithm>
#include <cmath>

namespace fxlens {
namespace {

using enum LibraryEpilogue::Activation;

double activated(LibraryEpilogue::Activation activation, double x) {
    if (activation != Gelu) return activation == Relu ? std::max(x, 0.0) : x;
    return x / 2 * (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x)));
}

bool agrees(const GemmProblem& problem, const LibraryEpilogue& candidate) {
    for (const double product : {-3e4, -40.0, -2.5, -1.0, -0.25, 0.5, 1.75, 9.0, 3e4}) {
        for (const double bias : {-0.75, 0.0, 2.0}) {
            const auto values = problem.epilogue.evaluate([&](std::size_t input) {
                return problem.inputs[input].kind == EpilogueInput::Kind::Product ? product : bias;
            });
            const double got = values[problem.outputs[0].value.sides[0]];
            const double want =
                activated(candidate.activation, product + (candidate.bias ? bias : 0));
            if (!(std::fabs(got - want) <= std::fabs(want) / 128 + 1e-3)) return false;
        }
    }
    return true;
}

}  // namespace

std::string LibraryEpilogue::text() const {
    const std::string function = activation == Relu ? "ReLU" : "tanh GELU";
    return activation == None ? "bias" : bias ? "bias + " + function : function;
}

std::optional<LibraryEpilogue> libraryEpilogueOf(const GemmProblem& problem) {
    if (!problem.scales.empty() || problem.groups) return std::nullopt;
    if (problem.outputs.size() != 1 || problem.outputs[0].dtype != problem.dtype ||
        problem.outputs[0].value.width != 1 || problem.captures.size() > 1 ||
        !problem.reductions.empty() || !problem.intrinsics.empty() ||
        !problem.outputs[0].reorderings.empty() || problem.parts() > 1 || problem.sections > 1 ||
        problem.elementsOf(problem.outputs[0]) != problem.elements())
        return std::nullopt;
    const bool bias = !problem.captures.empty();
    if (bias &&
        (problem.captures[0].view.dtype != problem.dtype || problem.captures[0].width != 1 ||
         problem.captures[0].view.stride != Extents{0, 0, 0, 0, 1} ||
         problem.captures[0].view.shape[3] != 1))
        return std::nullopt;
    for (const auto activation : {None, Relu, Gelu})
        if ((bias || activation != None) && agrees(problem, {bias, activation}))
            return LibraryEpilogue{bias, activation};
    return std::nullopt;
}

}  // namespace fxlens
