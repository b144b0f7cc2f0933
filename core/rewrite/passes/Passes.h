#pragma once

#include "core/rewrite/driver/Pass.h"

namespace fxlens {

/// Every built-in pass with its default options, but without its sweeps.
const std::vector<Pass>& passCatalog();

/// The runnable form of a pass of the catalog, whose options may have been changed. It is built on
/// first use, and equal descriptions then give the same one. Thread-safe.
std::shared_ptr<const Pass> builtInPass(const Pass& described);

/// The pass `repeat`; see Pass::repeats.
std::shared_ptr<const Pass> repeatPass();

/// From "a,b:option,c:option=off". Throws std::invalid_argument, listing the names that exist.
Pipeline parsePipeline(std::string_view text);
/// What `parsePipeline` reads. It names only the options that differ from their defaults.
std::string pipelineText(const Pipeline& pipeline);

/// Each pass and option with what it does, for `--help`.
std::string passesHelp();

/// The passes that remove views, permutes and transposes which undo each other.
Pipeline cleanupPipeline();

}  // namespace fxlens
