#pragma once

#include "core/ops/eval/Program.h"
#include "core/verify/Sites.h"

namespace fxlens::eval {

/// How much of what feeds a site is evaluated. Beyond it, values are drawn at random.
struct Reach {
    std::size_t nodes = 0;
    std::size_t products = 0;  ///< Matrix products and the like, which may give any value.
};

/// What is known of a region's inputs besides their own metadata, by their names.
struct InputTies {
    /// For each of those that share a storage, the first one that lies in it.
    std::map<std::string, std::string> owners;
    /// Those that an unknown operator returned.
    std::set<std::string> ofUnknown;
};

/// A site as two programs. They start with the same inputs and return the values to compare.
struct Region {
    Program before, after;
    InputTies inputs;
    std::vector<std::string> resultNames;
    /// If not empty, a clause on why a difference would prove nothing.
    std::string doubt;
    /// Whether a longer reach might evaluate more.
    bool isCut = false;

    /// The same for regions that differ only in names.
    std::string structure() const;
};

/// Throws NotEvaluable.
Region regionOf(const Sides& sides, const Site& site, Reach reach);

}  // namespace fxlens::eval
