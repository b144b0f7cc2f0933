#include "core/ir/print/SourceLine.h"

#include "core/base/Strings.h"

namespace fxlens {

std::optional<SourceLine> sourceLineOf(std::string_view comment) {
    constexpr auto npos = std::string_view::npos;
    constexpr std::string_view fileMark = "File: ", functionMark = " in ", codeMark = ", code:";
    const auto file = comment.find(fileMark);
    const auto code = comment.find(codeMark, file);
    if (code == npos) return std::nullopt;
    const std::string_view place = comment.substr(0, code).substr(file + fileMark.size());
    const auto function = place.rfind(functionMark);
    const auto colon = place.rfind(':', function);
    if (function == npos || colon == npos) return std::nullopt;
    return SourceLine{.file = place.substr(0, colon),
                      .line = place.substr(colon + 1, function - colon - 1),
                      .function = place.substr(function + functionMark.size()),
                      .code = trimmed(comment.substr(code + codeMark.size())),
                      .backward = contains(comment.substr(0, file), "Backward of forward node")};
}

}  // namespace fxlens
