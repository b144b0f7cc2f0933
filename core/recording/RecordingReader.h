#pragma once

#include "core/readers/files/Catalog.h"
#include "core/readers/stream/ByteStream.h"
#include "core/recording/Recording.h"

namespace fxlens {

/// Reads a recording or a workspace. A damaged record becomes a problem, and costs only what
/// depends on it. Throws InputError for a newer version and past a limit, and Cancelled.
void readRecording(const InputFile& input, ByteStream& text, Catalog& catalog,
                   const Progress& progress);

/// What the Python server says that a pass did to `graph`. The result is at the state after the
/// pass, and has all the errors and notes. Throws InputError.
RecordedGraph readAnswer(Graph graph, const std::vector<std::string>& lines);

}  // namespace fxlens
