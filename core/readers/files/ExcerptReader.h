#pragma once

#include "core/base/Progress.h"
#include "core/ir/Graph.h"
#include "core/readers/text/Excerpt.h"

namespace fxlens {

/// Reads any form but DOT. `caveat` gets what the text lacks, and what in it was passed over.
/// Throws InputError and Cancelled.
Graph graphOf(const Excerpt& excerpt, const Progress& progress, std::string* caveat = nullptr);

/// Whether it is nodes without their graph's start, as messages and generated code quote them.
bool isFragment(const Excerpt& excerpt);

/// False for a `def forward` that a person may have written, and for a drawing of something else.
bool hasMarkOfFx(const Excerpt& excerpt);

struct PackedGraph {
    std::function<Graph(const Progress&)> unpack;
    std::size_t bytes = 0;
};

/// Keeps the text in a fraction of its size, and reads it at each call. The file is not needed
/// again, so it may be a pipe, or change meanwhile.
PackedGraph packed(const Excerpt& excerpt);

}  // namespace fxlens
