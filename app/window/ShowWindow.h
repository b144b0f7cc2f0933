#pragma once

#include <string>
#include <vector>

namespace fxlens {

/// Opens the files, and any pattern file, in a new window, and returns when that closes. Throws if
/// there is no display.
int showWindow(const std::vector<std::string>& paths, const std::string& rules,
               const std::string& lessons, const char* version);

}  // namespace fxlens
