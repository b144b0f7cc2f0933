#pragma once

#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/Files.h"
#include "core/rewrite/driver/FilePasses.h"
#include "core/rewrite/files/UnreadRules.h"

namespace fxlens {

inline OtherFileError errorInPatterns(const Options& options, int line, const std::string& cause) {
    return OtherFileError{Diagnostic{options.patterns, line, cause}.text()};
}

constexpr const char* kOfferOfPython =
    "To load such rules by running the file, use `fxlens match` with --python PYTHON.";

inline FilePasses openPatterns(const Options& options) {
    UnreadRules unread;
    try {
        FilePasses passes(
            readPatternFile(readFile(options.patterns, kMaxPatternFileBytes), unread));
        for (const auto* problems : {&unread.failed, &unread.unreached})
            for (const Diagnostic& problem : *problems)
                std::cerr << Diagnostic{options.patterns, problem.line, problem.cause}.text()
                          << '\n';
        if (unread.needsRunning) std::cerr << kOfferOfPython << '\n';
        return passes;
    } catch (const InputError& error) {
        throw errorInPatterns(
            options, error.line(),
            error.what() + (unread.needsRunning ? '\n' + std::string(kOfferOfPython) : ""));
    }
}

}  // namespace fxlens
