#include "core/rewrite/driver/FilePasses.h"

namespace fxlens {

FilePasses::FilePasses(PatternFile file) : hasRules_(!file.sets.empty()) {
    if (!file.patterns.empty()) file.sets.push_back({"patterns", std::move(file.patterns)});
    for (RuleSet& set : file.sets)
        passes_.push_back({.name = set.name, .sweeps = {{.rules = std::move(set.rules)}}});
}

Pipeline FilePasses::pipeline() const {
    Pipeline pipeline;
    for (const Pass& pass : passes_) pipeline.push_back(&pass);
    return pipeline;
}

}  // namespace fxlens
