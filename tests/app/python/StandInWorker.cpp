// `fxlens-gpu fuse` for a machine without a card. It makes the same plan, with times that are given
// and not measured, and stores each kernel as the program that stand_in.py evaluates with PyTorch.
//
// Every kernel is sure to win, unless its summary contains the value of FXLENS_STAND_IN_SLOW.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <iostream>

#include "core/base/Files.h"
#include "core/base/Strings.h"
#include "kernels/backend/BackendCall.h"
#include "kernels/worker/Commands.h"

namespace {

using namespace fxlens;

Json programJson(const GemmProblem& problem) {
    Json views = Json::array(), widths = Json::array(), steps = Json::array(),
         outputs = Json::array();
    for (const StridedView& view : problem.viewsRead())
        views.push_back(Json::array({view.shape, view.stride}));
    for (const Capture& capture : problem.captures) widths.push_back(capture.width);
    using Kind = ScalarProgram::Instruction::Kind;
    for (const ScalarProgram::Instruction& step : problem.epilogue.instructions()) {
        if (step.kind == Kind::Constant)
            steps.push_back({"constant", fmt::format("{}", step.constant)});
        if (step.kind == Kind::Apply) steps.push_back({step.primitive->name, step.operands});
        if (step.kind != Kind::Input) continue;
        const EpilogueInput& input = problem.inputs[step.input];
        constexpr std::array kNames{"product", "capture", "reduction", "column", "intrinsic"};
        Json operands{input.index, input.side, input.section};
        if (input.kind == EpilogueInput::Kind::Reduction) {
            const Reduction& reduction = problem.reductions[input.index];
            const auto [from, to] = std::pair(reduction.from, reduction.to);
            operands = {reduction.kind,
                        reduction.operand,
                        input.side,
                        {from.height, from.width},
                        {to.height, to.width}};
        } else if (input.kind == EpilogueInput::Kind::Intrinsic) {
            const Intrinsic& intrinsic = problem.intrinsics[input.index];
            operands = {intrinsic.function, intrinsic.operands, intrinsic.number};
        }
        steps.push_back(Json::array({kNames.at(static_cast<std::size_t>(input.kind)), operands}));
    }
    for (const GemmProblem::Output& output : problem.outputs)
        outputs.push_back({{"sides", output.value.sides},
                           {"width", output.value.width},
                           {"copies", output.copies},
                           {"period", output.period}});
    return {{"parts", problem.parts()},
            {"sections", problem.sections},
            {"section_width", problem.sections > 1 ? problem.sectionWidth : problem.n},
            {"views", views},
            {"widths", widths},
            {"steps", steps},
            {"outputs", outputs}};
}

std::map<std::string, KernelTimes> store(const std::string& folder,
                                         const KernelRequests& requests) {
    const char* slow = std::getenv("FXLENS_STAND_IN_SLOW");
    std::map<std::string, KernelTimes> times;
    for (const auto& [key, request] : requests) {
        const GemmProblem& problem = request.problem;
        const KernelConfig config = candidateConfigs(problem, {.splitsK = false}).at(0);
        const Json head{{"problem", problem.summary()},
                        {"launch", launchJson(problem, config, {})},
                        {"program", programJson(problem)},
                        {"image_bytes", 0}};
        writeFile(fmt::format("{}/{}", folder, key), jsonLine(head) + "\n");
        times[key] = {slow && contains(problem.summary(), slow) ? 1e18 : 0, 100};
    }
    return times;
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv, argv + argc);
    const auto after = [&](const char* flag) {
        const auto found = std::ranges::find(words, flag);
        return found + 1 < words.end() ? found[1] : "";
    };
    try {
        std::cout << fuseCommand({.path = after("fuse"),
                                  .sizes = after("--sizes"),
                                  .device = after("--device"),
                                  .skip = after("--skip")},
                                 std::bind_front(store, after("--store")));
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 2;
    }
}
