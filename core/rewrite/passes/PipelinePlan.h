#pragma once

#include "core/rewrite/driver/Pass.h"

namespace fxlens {

/// A pipeline as the user edits it: every pass has a place and options, also while it is off.
struct PipelinePlan {
    struct Entry {
        Pass pass;  ///< Without its sweeps.
        bool on = false;
        bool isRules = false;  ///< It stands for all passes that are not built in.
    };

    /// The pipeline's passes, then all others, which are off.
    explicit PipelinePlan(const Pipeline& pipeline = {});

    bool usesRules() const;
    /// The built-in passes that run before the rules; all, if those are off.
    Pipeline beforeRules() const;
    Pipeline afterRules() const;
    Pipeline builtInPasses() const;

    void move(std::size_t from, std::size_t to);

    std::vector<Entry> entries;
    bool repeats = false;
};

}  // namespace fxlens
