#pragma once

#include "app/commands/GraphInOut.h"
#include "core/base/Files.h"
#include "core/rewrite/driver/FilePasses.h"

namespace fxlens {

inline OtherFileError errorInPatterns(const Options& options, int line, const std::string& cause) {
    return OtherFileError{Diagnostic{options.patterns, line, cause}.text()};
}

inline FilePasses openPatterns(const Options& options) {
    return blaming(options.patterns, [&] {
        return FilePasses(readPatternFile(readFile(options.patterns, kMaxPatternFileBytes)));
    });
}

}  // namespace fxlens
