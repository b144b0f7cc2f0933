#pragma once

#include <iosfwd>

namespace fxlens {

/// The main loop of the layout process: reads bands and answers each with dot's layout.
/// This is the only code that calls Graphviz. Throws std::runtime_error.
void serveLayouts(std::istream& requests, std::ostream& answers);

}  // namespace fxlens
