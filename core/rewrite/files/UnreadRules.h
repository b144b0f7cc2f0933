#pragma once

#include "core/base/Diagnostic.h"
#include "core/rewrite/files/PatternFile.h"

namespace fxlens {

/// The rules that a file has and fxlens does not. The caller fills in each `file`.
struct UnreadRules {
    std::vector<Diagnostic> failed;  ///< At the line of the cause, and naming that of the rule.
    std::vector<Diagnostic>
        unreached;  ///< Registered by code that importing the file does not run.
    /// Whether running the file may give more: some are unread, or it has none but imports.
    bool needsRunning = false;
};

/// Reads the rules and patterns that can be read. Throws InputError for a file that is no Python,
/// and for one that has only such as cannot.
PatternFile readPatternFile(std::string text, UnreadRules& unread);

}  // namespace fxlens
