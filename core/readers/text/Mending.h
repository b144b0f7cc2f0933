#pragma once

#include "core/readers/text/FunctionReader.h"
#include "core/readers/text/Repairs.h"

namespace fxlens {

/// Makes whole functions of Python code that is a fragment, is cut off or shortened, or has other
/// output between its lines. It is slow, and meant for text that the reader has refused. A line
/// that is simply wrong stays, for the reader to name. The lines keep their numbers; if the code
/// `lacksStart`, one goes before them. Throws Cancelled.
std::string mended(TextPosition position, Repairs& repairs, const Progress& progress);

}  // namespace fxlens
