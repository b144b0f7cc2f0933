#pragma once

#include <string>

#include "app/commands/GraphInOut.h"
#include "core/base/Json.h"

/// What the subcommands that list a recording share.
namespace fxlens {

Flag recordingFlag();
/// Throws InputError for any other kind of file.
GraphFile openRecording(const Options& options);
/// Says on standard error what went wrong in the run, and returns the same as JSON.
Json remarksOf(const GraphFile& file);

inline Json nullIfEmpty(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace fxlens
