#pragma once

#include <string>
#include <string_view>

#include "core/base/Progress.h"

namespace fxlens {

/// The bytes of a file or pipe; "-" is standard input. Throws InputError, also past `limit` bytes.
std::string readFile(const std::string& path, std::size_t limit, const Progress& progress = {});

/// Replaces the file in one step, so that a failure keeps the old one. Throws std::system_error.
void writeFile(const std::string& path, std::string_view bytes);

}  // namespace fxlens
