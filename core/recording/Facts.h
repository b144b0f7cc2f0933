#pragma once

#include "core/ir/History.h"
#include "core/recording/Decoder.h"

namespace fxlens::records {

/// Declares the operators, constants and guards of a `facts` record. Throws std::invalid_argument.
void declareFacts(const Record& record, Graph& facts);

/// The same history, whose graph has the declarations of `facts` in every state. A step may bring
/// in a new operator, so these are known only when the whole file is read.
History withFacts(const History& history, const Graph& facts);

}  // namespace fxlens::records
