#pragma once

#include "core/rewrite/files/PatternFile.h"

namespace fxlens {

/// Printed graphs as a pattern file, which is how a joint rule comes without autograd. Each is a
/// pattern, unless it follows the line `# replace with`: then it and the one before are a rule.
/// Throws InputError.
PatternFile readPrintedRules(std::string_view text);

}  // namespace fxlens
