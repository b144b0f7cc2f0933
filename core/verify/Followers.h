#pragma once

#include "core/verify/Sites.h"

/// Where to look again when the values at a site differ.
namespace fxlens::eval {

/// `some` of the sites, and those that lie within `distance` nodes after them.
std::vector<const Site*> withFollowers(const Sides& sides, const std::vector<Site>& all,
                                       std::vector<const Site*> some, std::size_t distance);

/// The same sites one step further on, where a difference may have been made up for or be of no
/// consequence: the results of their users. Empty if the graph returns the values themselves.
std::optional<Site> siteAfter(const Sides& sides, const std::vector<const Site*>& failed);

}  // namespace fxlens::eval
