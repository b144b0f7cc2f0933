#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/ir/Node.h"

namespace fxlens {

/// The model's line that a node was traced from. The views point into the comment.
struct SourceLine {
    std::string_view file, line, function, code;
    bool backward = false;  ///< The node computes a gradient of that line.
};

/// Reads "File: model.py:12 in forward, code: y = x + 1", after whatever FX put in front of it.
std::optional<SourceLine> sourceLineOf(std::string_view comment);

/// The frames that a node was traced in, outermost first: its stack, or else its comment's line.
std::vector<SourceLine> framesOf(const Origin& origin);
/// The frame to show. The innermost is often in a library's wrapper, so this one is in the folder
/// of the innermost `forward` that is not PyTorch's.
std::optional<SourceLine> ownFrameOf(const Origin& origin);

}  // namespace fxlens
