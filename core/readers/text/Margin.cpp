#include "core/readers/text/Margin.h"

#include <algorithm>
#include <ranges>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

/// No line of code looks like a margin of this many names, so they may vary, as levels and hashes
/// do.
constexpr std::size_t kUnmistakable = 3;

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isOfName(char c) {
    return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/// Empty at the end of the text.
std::string_view takeWord(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    if (text.empty()) return text;
    const bool name = isOfName(text[0]);
    std::size_t length = 1;
    while (length < text.size() && (name ? isOfName(text[length]) : (text[length] & 0xC0) == 0x80))
        ++length;
    const std::string_view word = text.substr(0, length);
    text.remove_prefix(length);
    return word;
}

bool differInDigitsOnly(std::string_view a, std::string_view b) {
    const auto letters = std::views::filter([](char c) { return !isDigit(c); });
    return std::ranges::equal(a | letters, b | letters);
}

bool isLevel(std::string_view word) {
    return word.size() > 3 &&
           std::ranges::all_of(word, [](char c) { return c >= 'A' && c <= 'Z'; });
}

}  // namespace

Margin::Margin(std::string_view sample) {
    for (auto word = takeWord(sample); !word.empty(); word = takeWord(sample)) {
        words_.emplace_back(word);
        if (isOfName(word[0])) ++names_;
    }
}

std::size_t Margin::lengthIn(std::string_view line) const {
    std::string_view rest = line;
    std::size_t names = 0, ofItsStart = 0;
    for (const std::string& wanted : words_) {
        const std::string_view word = takeWord(rest);
        if (word.empty()) return ofItsStart;
        const bool areNames = isOfName(wanted[0]) && isOfName(word[0]);
        names += areNames ? 1 : 0;
        const bool mayVary =
            (names_ >= kUnmistakable && names < names_) || (isLevel(word) && isLevel(wanted));
        // grep writes `12:` before a hit and `13-` before its context.
        const bool areSeparators = names > 0 && contains(":-", wanted) && contains(":-", word);
        if (word != wanted && !areSeparators &&
            !(areNames && (mayVary || differInDigitsOnly(word, wanted))))
            return ofItsStart;
        // The sample may have ended with the words of a message, which the next lines lack.
        if (names >= kUnmistakable && contains("])|", word)) ofItsStart = line.size() - rest.size();
    }
    return line.size() - rest.size();
}

std::string_view Margin::withoutEdge(std::string_view text) const {
    for (const std::string_view edge : {"|", "\u2502"})
        if (!empty() && words_[0] == edge && text.ends_with(edge)) text.remove_suffix(edge.size());
    return text;
}

std::string signatureOf(std::string_view margin) {
    std::string signature;
    while (!margin.empty()) {
        const std::size_t length =
            isDigit(margin[0]) ? std::min(margin.find_first_not_of("0123456789:.,"), margin.size())
                               : 1;
        const std::string_view part = margin.substr(0, length);
        if (part != " " && part.substr(0, length - 1).find_first_of(":.") == std::string_view::npos)
            signature += part;
        margin.remove_prefix(length);
    }
    return signature;
}

}  // namespace fxlens
