#pragma once

#include "core/ir/Node.h"

/// Reading and changing the lines that an Origin keeps.
namespace fxlens {

/// Keys with their values. An entry of `meta["custom"]` has the key "custom.KEY".
std::vector<std::pair<std::string_view, std::string_view>> tagsOf(const Origin& origin);
/// Empty if the node has no such tag.
std::string_view tagOf(const Origin& origin, std::string_view key);
void setTag(Origin& origin, std::string_view key, std::string_view value);

/// The CUDA stream and memory pool that the user put the node on: "stream 0" for nearly all.
std::string placementOf(const Origin& origin);

/// The class of the innermost module, without its package. Empty if that is not known.
std::string_view moduleClassOf(const Origin& origin);

}  // namespace fxlens
