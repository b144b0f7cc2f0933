#include "core/passes/Passes.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/Strings.h"

namespace fxlens {

const std::vector<Pass>& allPasses() {
    static const std::vector<Pass> passes{
        pointlessView(), pointlessViewPair(), pointlessPermutePair(), removeRedundantTransposes(),
        fuseFlexGemm(),  eliminateDeadCode(), stableTopologicalSort()};
    return passes;
}

Pipeline parsePipeline(std::string_view names) {
    Pipeline pipeline;
    for (const std::string_view name : split(names, ',')) {
        const auto found = std::ranges::find(allPasses(), Name(trimmed(name)), &Pass::name);
        if (found == allPasses().end())
            throw std::invalid_argument(fmt::format(
                "there is no pass '{}'; the passes are {}", trimmed(name),
                joined(allPasses(), ", ", [](const Pass& pass) { return pass.name.text(); })));
        pipeline.push_back(&*found);
    }
    return pipeline;
}

std::string passesHelp() {
    return "Passes:\n" + joined(allPasses(), "\n", [](const Pass& pass) {
               return "  " + pass.name.text() + "\n      " + pass.summary;
           });
}

const Pass& repeatPass() {
    static const Pass pass{.name = "repeat",
                           .summary = "Runs the passes before it again until nothing changes.",
                           .repeats = true};
    return pass;
}

Pipeline cleanupPipeline() {
    return parsePipeline(
        "pointless_view,pointless_view_pair,pointless_permute_pair,remove_redundant_transposes");
}

}  // namespace fxlens
