#pragma once

#include <optional>
#include <string_view>

namespace fxlens {

/// The model's line that a node was traced from. The views point into the comment.
struct SourceLine {
    std::string_view file, line, function, code;
    bool backward = false;  ///< The node computes a gradient of that line.
};

/// Reads "File: model.py:12 in forward, code: y = x + 1", after whatever FX put in front of it.
std::optional<SourceLine> sourceLineOf(std::string_view comment);

}  // namespace fxlens
