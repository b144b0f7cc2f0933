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

inline FilePasses openPatterns(const Options& options) {
    return blaming(options.patterns, [&] {
        UnreadRules unread;
        FilePasses passes(
            readPatternFile(readFile(options.patterns, kMaxPatternFileBytes), unread));
        for (const auto* problems : {&unread.failed, &unread.unreached})
            for (const Diagnostic& problem : *problems)
                std::cerr << Diagnostic{options.patterns, problem.line, problem.cause}.text()
                          << '\n';
        return passes;
    });
}

}  // namespace fxlens
