#pragma once

#include <string_view>

#include "core/syntax/Lexer.h"

namespace fxlens {

/// "lm_head" of a comment with "logits = self.lm_head(x)"; or else empty.
inline std::string_view moduleCalledIn(std::string_view comment) {
    constexpr std::string_view mark = " self.";
    const std::size_t at = comment.find(mark);
    if (at == std::string_view::npos) return {};
    comment.remove_prefix(at + mark.size());
    const std::string_view name = comment.substr(0, comment.find('('));
    return name.size() < comment.size() && isIdentifier(name) && !name.starts_with('_') ? name : "";
}

}  // namespace fxlens
