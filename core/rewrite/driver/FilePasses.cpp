#include "core/rewrite/driver/FilePasses.h"

namespace fxlens {

FilePasses::FilePasses(PatternFile file) : hasRules_(!file.sets.empty()) {
    if (!file.patterns.empty()) file.sets.push_back({"patterns", std::move(file.patterns)});
    for (RuleSet& set : file.sets)
        passes_.push_back(std::make_shared<const Pass>(
            Pass{.name = set.name, .sweeps = {{.rules = std::move(set.rules)}}}));
}

}  // namespace fxlens
