#pragma once

#include "core/ir/Node.h"

/// The comment that FX prints above a run of nodes: their tags, then their source line.
namespace fxlens {

/// From the text after the "#".
Origin originOfComment(std::string_view text);
std::string commentOf(const Origin& origin);

}  // namespace fxlens
