#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/ChildProcess.h"

namespace fxlens {

namespace embedded {
/// The name and the text of each file in app/python/fxlens.
std::vector<std::pair<std::string_view, std::string_view>> pythonPackage();
}  // namespace embedded

/// Writes the package to the user's cache, unless it is there, and returns its folder. Throws
/// std::system_error.
std::string unpackedPackage();

/// Spells out a leading `~/`, as a shell would.
std::string withHome(const std::string& path);

/// Whether a program's name is `python`, `python3.12` or the like.
bool isPython(std::string_view name);

/// The Python that starts the recorder: the command's own if it is one, or else python3.
std::string pythonFor(const Command& command);

}  // namespace fxlens
