#pragma once

#include "core/recording/Decoder.h"
#include "core/recording/Recording.h"

namespace fxlens::records {

/// Whether it is one of `check`, `values`, `kernel` and `times`.
bool isFinding(std::string_view type);

/// Throws as the Decoder does, and then has taken nothing of the record.
void addFinding(std::string_view type, const Record& record, const Decoder& decoder,
                RecordedGraph& graph);

}  // namespace fxlens::records
