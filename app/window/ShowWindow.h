#pragma once

#include <string>
#include <vector>

namespace fxlens {

/// Opens the files in a new window, and returns when that closes. Throws if there is no display.
int showWindow(const std::vector<std::string>& paths, const char* version);

}  // namespace fxlens
