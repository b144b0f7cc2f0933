#pragma once

#include "app/commands/Subcommand.h"
#include "core/ir/History.h"

namespace fxlens {

Flag passesFlag();
Flag rulesFlag();
Flag repeatFlag();

/// The graph after the passes and rules that those flags name.
History applied(const Options& options);

}  // namespace fxlens
