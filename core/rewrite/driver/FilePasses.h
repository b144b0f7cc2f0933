#pragma once

#include "core/rewrite/driver/Pass.h"
#include "core/rewrite/files/PatternFile.h"

namespace fxlens {

/// A pattern file as passes: one for each PatternMatcherPass, then one of its bare patterns, which
/// never fire.
class FilePasses {
public:
    explicit FilePasses(PatternFile file);

    /// Valid for as long as this lives.
    Pipeline pipeline() const;
    bool hasRules() const { return hasRules_; }

private:
    std::vector<Pass> passes_;
    bool hasRules_;
};

}  // namespace fxlens
