#pragma once

#include <string>

#include "core/base/Progress.h"

namespace fxlens {

/// No input may be larger, on disk or after decompression.
constexpr std::size_t kMaxInputBytes = std::size_t{1} << 30;

/// Makes a file as people save it read like a clean one, and keeps its line numbers. Undoes gzip,
/// UTF-16, byte order marks, CRLF, terminal colours, no-break spaces and the prefixes that
/// TORCH_LOGS and torchrun put on each line. Throws InputError and Cancelled.
std::string cleanText(std::string bytes, const Progress& progress = {});

}  // namespace fxlens
