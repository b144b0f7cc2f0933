#include "core/document/profile/GemmLayers.h"

#include <re2/re2.h>

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/ir/print/SourceLine.h"

namespace fxlens {
namespace {

/// The modules that a line calls and that may multiply, in the order in which they run.
std::vector<std::string> layersCalledIn(std::string_view code) {
    static const RE2 callOfModule(R"(\bself\.([A-Za-z][\w.]*)$)");
    static const RE2 withoutProduct(R"((^|[_.])(act|activation|ln)([_\d]|$)|drop|norm|[ei]lu)");
    std::vector<std::string> open, called;
    for (std::size_t at = 0; at < code.size(); ++at) {
        if (code[at] == '(') {
            const std::string_view before = code.substr(0, at);
            RE2::PartialMatch({before.data(), before.size()}, callOfModule, &open.emplace_back());
        } else if (code[at] == ')' && !open.empty()) {
            called.push_back(std::move(open.back()));
            open.pop_back();
        }
    }
    called.insert(called.end(), open.rbegin(), open.rend());  // they go on in the next line
    std::erase_if(called, [](const std::string& name) {
        return name.empty() || RE2::PartialMatch(name, withoutProduct);
    });
    return called;
}

}  // namespace

void nameLayersBySource(ModelGemms& model) {
    constexpr std::size_t kLongestLine = 500;
    std::unordered_map<Name, std::vector<ModelGemm*>> byLine;
    for (ModelGemm& gemm : model.gemms)
        if (gemm.module.empty()) byLine[model.graph[gemm.node].origin.comment].push_back(&gemm);
    for (const auto& [comment, gemms] : byLine) {
        const auto source = sourceLineOf(comment.text());
        if (!source || source->code.size() > kLongestLine) continue;
        const std::vector<std::string> layers = layersCalledIn(source->code);
        // A line with several calls has a product for each in turn, but not in its backward.
        const bool isBackward = std::ranges::any_of(gemms, [&](const ModelGemm* gemm) {
            return model.graph[gemm->node].origin.phase == Phase::Backward;
        });
        if (layers.empty() || gemms.size() % layers.size() != 0) continue;
        if (layers.size() > 1 && isBackward) continue;
        for (std::size_t at = 0; at < gemms.size(); ++at)
            gemms[at]->module = layers[at % layers.size()];
    }
}

}  // namespace fxlens
