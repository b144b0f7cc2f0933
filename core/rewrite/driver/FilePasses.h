#pragma once

#include "core/rewrite/driver/Pass.h"
#include "core/rewrite/files/PatternFile.h"

namespace fxlens {

/// A pattern file as passes: one for each PatternMatcherPass, then one of its bare patterns, which
/// never fire.
class FilePasses {
public:
    explicit FilePasses(PatternFile file);

    const Pipeline& pipeline() const { return passes_; }
    bool hasRules() const { return hasRules_; }

private:
    Pipeline passes_;
    bool hasRules_;
};

}  // namespace fxlens
