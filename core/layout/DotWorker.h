#pragma once

#include <iosfwd>
#include <string>

#include "core/layout/Level.h"

namespace fxlens {

/// The line that asks the layout process for dot's layout of some rows.
std::string dotRequest(const Rows& rows);
/// Its answer: the x of each vertex. Throws std::runtime_error.
PreferredX readDotAnswer(const std::string& line, const Rows& rows);

/// The main loop of the layout process. This is the only code that calls Graphviz. Throws
/// std::runtime_error.
void serveLayouts(std::istream& requests, std::ostream& answers);

}  // namespace fxlens
