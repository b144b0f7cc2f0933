#include "core/ir/print/SourceLine.h"

#include <algorithm>
#include <ranges>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

/// Reads `File "model.py", line 12, in forward`.
std::optional<SourceLine> frameOf(std::string_view line) {
    constexpr std::string_view fileMark = "File \"", lineMark = "\", line ", functionMark = ", in ";
    const auto number = line.rfind(lineMark);
    const auto function = line.find(functionMark, number);
    if (!line.starts_with(fileMark) || function == std::string_view::npos ||
        number < fileMark.size())
        return std::nullopt;
    return SourceLine{.file = line.substr(0, number).substr(fileMark.size()),
                      .line = line.substr(0, function).substr(number + lineMark.size()),
                      .function = line.substr(function + functionMark.size())};
}

std::string_view folderOf(const SourceLine& frame) {
    return frame.file.substr(0, frame.file.rfind('/') + 1);
}

bool isInstalled(const SourceLine& frame) { return contains(frame.file, "-packages/"); }

bool isPyTorchs(const SourceLine& frame) {
    return contains(frame.file, "-packages/torch/") || contains(frame.file, "torch/nn/modules/") ||
           frame.file.starts_with('<');
}

}  // namespace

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

std::vector<SourceLine> framesOf(const Origin& origin) {
    const std::optional<SourceLine> innermost = sourceLineOf(origin.comment.text());
    std::vector<SourceLine> frames;
    for (std::string_view rest = origin.stack.text(); !rest.empty();) {
        const std::string_view line = trimmed(takeLine(rest));
        if (const std::optional<SourceLine> frame = frameOf(line))
            frames.emplace_back(*frame).backward = innermost && innermost->backward;
        else if (!frames.empty() && frames.back().code.empty())
            frames.back().code = line;
    }
    if (frames.empty() && innermost) frames.push_back(*innermost);
    return frames;
}

std::optional<SourceLine> ownFrameOf(const Origin& origin) {
    const std::vector<SourceLine> frames = framesOf(origin);
    if (frames.empty()) return std::nullopt;
    const auto outward = std::views::reverse(frames);
    auto own = std::ranges::find_if(outward, [](const SourceLine& frame) {
        return frame.function == "forward" && !isPyTorchs(frame);
    });
    if (own == outward.end()) own = std::ranges::find_if_not(outward, isInstalled);
    if (own == outward.end()) return frames.back();
    return *std::ranges::find(outward, folderOf(*own), folderOf);
}

}  // namespace fxlens
