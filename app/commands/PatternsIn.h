#pragma once

#include "app/commands/Subcommand.h"
#include "core/base/Diagnostic.h"
#include "core/base/Files.h"
#include "core/rewrite/driver/FilePasses.h"

namespace fxlens {

inline OtherFileError errorInPatterns(const Options& options, int line, const std::string& cause) {
    return OtherFileError{Diagnostic{options.patterns, line, cause}.text()};
}

inline FilePasses openPatterns(const Options& options) {
    try {
        return FilePasses(readPatternFile(readFile(options.patterns, kMaxPatternFileBytes)));
    } catch (const InputError& error) {
        throw errorInPatterns(options, error.line(), error.what());
    }
}

}  // namespace fxlens
