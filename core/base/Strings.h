#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fxlens {

std::string_view trimmed(std::string_view text);
std::string_view withoutPrefix(std::string_view text, std::string_view prefix);
std::vector<std::string_view> split(std::string_view text, char separator);
bool contains(std::string_view text, std::string_view part);

/// Removes the first line from `text` and returns it, without its line break.
std::string_view takeLine(std::string_view& text);

/// The whole of `text` as a decimal integer.
std::optional<std::int64_t> toInteger(std::string_view text);

/// At most `limit` bytes of `text`, cut between UTF-8 characters and marked with "...".
std::string abbreviated(std::string_view text, std::size_t limit);

void appendUtf8(std::string& out, char32_t character);

/// "1 node", "2 nodes".
std::string counted(std::size_t count, std::string_view noun);

template <class Range, class Spell = std::identity>
std::string joined(const Range& items, std::string_view separator, Spell spell = {}) {
    std::string out;
    bool first = true;
    for (const auto& item : items) {
        if (!first) out += separator;
        out += std::invoke(spell, item);
        first = false;
    }
    return out;
}

}  // namespace fxlens
