#include "core/readers/text/Repairs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/base/Strings.h"
#include "core/readers/text/LineKinds.h"
#include "core/readers/text/ReadableReader.h"

namespace fxlens {
namespace {

constexpr std::size_t kNarrowestWrap = 30, kWidestWrap = 400;
/// Copying from a terminal drops the blanks at a line's end, and FX writes at most two in a row.
constexpr std::size_t kLostBlanks = 2;

template <class Item>
std::string someOf(const std::vector<Item>& items) {
    const std::span first(items.data(), std::min<std::size_t>(items.size(), 5));
    const std::string text = joined(
        first, ", ", [](const Item& item) { return abbreviated(fmt::format("{}", item), 60); });
    return first.size() == items.size()
               ? text
               : fmt::format("{} and {} more", text, items.size() - first.size());
}

std::string linesNamed(const std::vector<int>& lines) {
    return (lines.size() == 1 ? "line " : "lines ") + someOf(lines);
}

std::size_t widthOf(std::string_view line) {
    return static_cast<std::size_t>(
        std::ranges::count_if(line, [](char c) { return (c & 0xC0) != 0x80; }));
}

std::string_view firstWord(std::string_view line) {
    const std::string_view text = trimmed(line);
    return text.substr(0, text.find(' '));
}

/// Tells, of each line in turn, whether it is the rest of the one before.
class Continuations {
public:
    explicit Continuations(std::size_t width) : width_(width) {}

    bool next(std::string_view line) {
        before = std::exchange(current_, line);
        const std::string_view text = trimmed(line);
        const bool continues = !text.empty() && !before.empty() && indentOf(line) <= kLostBlanks &&
                               widthOf(before) + kLostBlanks + firstWord(line).size() > width_ &&
                               !isStart(text);
        if (!continues) inComment = text.starts_with('#');
        return continues;
    }

    std::string_view before;
    bool inComment = false;

private:
    bool isStart(std::string_view text) const {
        const bool isOfDiff = text.find_first_of("-+?") == 0 && text.substr(1).starts_with("  ");
        text = unmarked(text);
        return isOfDiff || text.starts_with("# ") || text.starts_with("class ") ||
               isForward(text) || isListedNode(text) || (isReturn(text) && !inComment) ||
               (isPrintedNode(text) && contains(text, "\" = "));
    }

    std::size_t width_;
    std::string_view current_;
};

}  // namespace

void Repairs::endAfter(int line) {
    cutOffAfter = line;
    for (std::vector<int>* lines : {&strays, &removed})
        while (!lines->empty() && lines->back() > line) lines->pop_back();
}

std::string Repairs::text() const {
    std::vector<std::string> sentences;
    if (lacksStart) sentences.emplace_back("This is a fragment: the graph's start is missing.");
    if (!gaps.empty())
        sentences.push_back(fmt::format("The graph is shortened at {}.", linesNamed(gaps)));
    if (!inputs.empty())
        sentences.push_back(
            fmt::format("What is never defined is taken as an input: {}.", someOf(inputs)));
    if (cutOffAfter > 0)
        sentences.push_back(
            fmt::format("The graph is cut off after line {}, so the values that nothing uses stand "
                        "as its results.",
                        cutOffAfter));
    if (!strays.empty())
        sentences.push_back(fmt::format("Other output is passed over at {}.", linesNamed(strays)));
    if (!removed.empty())
        sentences.push_back(
            fmt::format("This is the new side of a diff, without {}.", linesNamed(removed)));
    if (wrappedAt > 0)
        sentences.push_back(fmt::format("Lines wrapped at column {} are joined.", wrappedAt));
    return joined(sentences, " ");
}

std::optional<std::string> unwrapped(std::string_view text, Repairs& repairs) {
    std::size_t width = 0;
    for (std::string_view rest = text; !rest.empty();)
        // A word that is too long for any line may be left whole.
        if (const std::string_view line = takeLine(rest);
            line.size() > width && contains(trimmed(line), " "))
            width = std::max(width, widthOf(line));
    if (width < kNarrowestWrap || width > kWidestWrap) return std::nullopt;

    // Other output may follow a long line by chance, but then that line is whole.
    std::size_t evidence = 0;
    bool atAnyCharacter = true;
    Continuations survey(width);
    for (std::string_view rest = text; !rest.empty();) {
        if (!survey.next(takeLine(rest))) continue;
        const bool isOpen = bracketBalance(survey.before) > 0 || survey.before.ends_with('=');
        evidence += isOpen && !survey.inComment ? 3 : 1;
        atAnyCharacter = atAnyCharacter && widthOf(survey.before) + kLostBlanks >= width;
    }
    if (evidence < 3) return std::nullopt;

    std::string whole;
    std::size_t breaks = 0;
    Continuations lines(width);
    for (std::string_view rest = text; !rest.empty(); ++breaks) {
        const std::string_view line = takeLine(rest);
        if (lines.next(line)) {
            const std::size_t spare = width - std::min(widthOf(lines.before), width);
            const std::string_view lastWord = lines.before.substr(lines.before.rfind(' ') + 1);
            const bool inLongWord = spare == 0 && firstWord(line) != "=" &&
                                    lastWord.size() + firstWord(line).size() > width;
            // FX writes a blank after each comma, which settles a break that could be of either
            // kind.
            const bool lostBlank = spare == 0 && lastWord.ends_with(',') && line[0] != ' ';
            whole.append(lostBlank ? 1 : atAnyCharacter ? spare : inLongWord ? 0 : 1, ' ');
        } else {
            whole.append(std::exchange(breaks, 0), '\n');
        }
        whole += line;
    }
    repairs.wrappedAt = width;
    return whole + '\n';
}

std::string inPlainPunctuation(std::string_view text) {
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 8> marks{
        {{"\u201C", "\""},
         {"\u201D", "\""},
         {"\u201E", "\""},
         {"\u2018", "'"},
         {"\u2019", "'"},
         {"\u2013", "-"},
         {"\u2212", "-"},
         {"\u2026", "..."}}};
    std::string plain;
    for (bool inComment = false; !text.empty();) {
        // A comment's backslashes are those of a path.
        inComment = text.starts_with("# ") || (inComment && text[0] != '\n');
        if (!inComment && text[0] == '\\' && text.substr(0, 2).find_first_of("_*[]") == 1)
            text.remove_prefix(1);
        const auto* mark =
            text[0] != '\xE2' ? marks.end() : std::ranges::find_if(marks, [&](const auto& each) {
                return text.starts_with(each.first);
            });
        plain += mark == marks.end() ? text.substr(0, 1) : mark->second;
        text.remove_prefix(mark == marks.end() ? 1 : mark->first.size());
    }
    return plain;
}

}  // namespace fxlens
