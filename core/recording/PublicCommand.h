#pragma once

#include <string>
#include <string_view>

#include "core/base/ChildProcess.h"

namespace fxlens {

/// The names of the program and of a Python's script. Any other word may hold a secret. The
/// recorder's `public_command` does the same.
Command publicCommand(const Command& command);

/// A header's line with only that much of its command, as the first release stored all of it.
std::string withPublicCommand(std::string_view header);

}  // namespace fxlens
