#include "core/readers/text/Escapes.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <utility>

#include "core/base/Strings.h"
#include "core/readers/stream/CleanText.h"
#include "core/syntax/Literals.h"

namespace fxlens {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t kLongestTag = 200;
constexpr std::string_view kBreak = "\\n";

/// From what stands between `&` and `;`. 0 if that is no entity of a character that FX prints.
char characterNamed(std::string_view name) {
    static constexpr std::array<std::pair<std::string_view, char>, 10> named{{{"quot", '"'},
                                                                              {"apos", '\''},
                                                                              {"lt", '<'},
                                                                              {"gt", '>'},
                                                                              {"amp", '&'},
                                                                              {"nbsp", ' '},
                                                                              {"ldquo", '"'},
                                                                              {"rdquo", '"'},
                                                                              {"lsquo", '\''},
                                                                              {"rsquo", '\''}}};
    for (const auto& [known, character] : named)
        if (name == known) return character;
    if (!name.starts_with('#')) return 0;
    const std::string_view digits = withoutPrefix(name.substr(1), "x");
    int code = 0;
    std::from_chars(digits.begin(), digits.end(), code, name.starts_with("#x") ? 16 : 10);
    if (code == 0xA0) return ' ';
    return code == '\n' || (code >= ' ' && code < 127) ? static_cast<char>(code) : '\0';
}

bool mayStartGraph(std::string_view line) {
    static constexpr std::array<std::string_view, 7> words{
        "forward(", "Module):", "graph():", "users=", "opcode ", "===== ", " = None\\"};
    return !contains(line, "digraph") &&
           std::ranges::any_of(words, [&](std::string_view word) { return contains(line, word); });
}

std::string unescaped(std::string_view inside) {
    std::string literal = "\"";
    // The blank keeps a quote or a backslash at either end from being taken for the literal's own.
    literal.append(" ").append(inside).append(" \"");
    const std::string value = stringValue({.kind = Expr::Kind::String, .text = literal});
    return value.substr(1, value.size() - 2);
}

/// Removes the next literal and returns what is inside. One that was cut off runs to the end.
std::optional<std::string_view> takeLiteral(std::string_view& line) {
    std::size_t open = line.find_first_of("'\"");
    const auto isApostrophe = [&] {
        return open > 0 && line[open] == '\'' && line[open - 1] != 'b' &&
               std::isalpha(static_cast<unsigned char>(line[open - 1]));
    };
    while (open != npos && isApostrophe()) open = line.find_first_of("'\"", open + 1);
    if (open == npos) return std::nullopt;
    std::size_t close = open + 1;
    while (close < line.size() && line[close] != line[open]) close += line[close] == '\\' ? 2 : 1;
    const std::string_view inside = line.substr(open + 1, close - open - 1);
    line.remove_prefix(std::min(close + 1, line.size()));
    return inside;
}

/// As a debugger shows a string, or as it is copied from between its quotes.
bool lacksQuotes(std::string_view line) {
    const std::string_view first = line.substr(0, line.find(kBreak));
    const std::size_t quote = first.find_first_of("'\"");
    return first.size() < line.size() && mayStartGraph(first.substr(0, quote));
}

std::optional<std::string> withoutEntities(std::string_view line) {
    constexpr std::size_t kLongestEntity = 8;
    std::optional<std::string> plain;
    std::size_t copied = 0;
    for (auto at = line.find('&'); at != npos; at = line.find('&', at + 1)) {
        const std::size_t length = line.substr(at + 1, kLongestEntity).find(';');
        const char character = length == npos ? '\0' : characterNamed(line.substr(at + 1, length));
        if (character == 0) continue;
        if (!plain) plain.emplace();
        plain->append(line.substr(copied, at - copied)).push_back(character);
        copied = at + length + 2;
    }
    if (plain) plain->append(line.substr(copied));
    return plain;
}

/// As a highlighter, or a CI server's page, colours the words.
std::string withoutSpans(std::string_view line) {
    std::string plain;
    for (auto at = line.find('<'); at != npos; at = line.find('<')) {
        const std::string_view tag = line.substr(at, kLongestTag);
        const bool isSpan =
            (tag.starts_with("<span") || tag.starts_with("</span")) && contains(tag, ">");
        plain += line.substr(0, isSpan ? at : at + 1);
        line.remove_prefix(at + 1 + (isSpan ? tag.find('>') : 0));
    }
    return plain.append(line);
}

bool startsWithLiteral(std::string_view line) {
    const std::size_t first = line.find_first_not_of(" ([");
    return first != npos && (line[first] == '\'' || line[first] == '"');
}

}  // namespace

std::optional<std::string> withoutHtml(std::string_view line) {
    if (!contains(line, "<")) return withoutEntities(line);
    std::optional<std::string> plain;
    std::string uncoloured;
    if (contains(line, "<span ")) {
        line = uncoloured = withoutSpans(line);
        plain.emplace();
    }
    for (auto at = line.find("<br"); at != npos; at = line.find("<br")) {
        const std::size_t end = line.substr(at, 6).find('>');
        if (end == npos) break;
        if (!plain) plain.emplace();
        plain->append(line.substr(0, at)).push_back('\n');
        line.remove_prefix(at + end + 1);
    }
    if (!plain) return withoutEntities(line);
    return withoutEntities(plain->append(line)).value_or(*plain);
}

bool QuotedText::mayStartAt(std::string_view line) {
    const std::size_t escape = line.find(kBreak);
    // FX's comments quote the user's source.
    if (escape != npos) return !contains(line.substr(0, escape), ", code: ");
    return line.starts_with("{\"") || startsWithLiteral(line);
}

std::optional<std::string> QuotedText::readField(std::string_view object) {
    std::string_view last;
    while (const auto inside = takeLiteral(object)) {
        const std::string_view key = std::exchange(last, *inside);
        if (object.starts_with(':') || !(mayStartGraph(*inside) || (open_ && key == key_)))
            continue;
        open_ = true;
        key_ = key;
        return unescaped(*inside);
    }
    open_ = false;
    return std::nullopt;
}

std::optional<std::string> QuotedText::read(std::string_view line) {
    const bool goesOn = open_ && trimmed(line).find_first_of("'\"") == 0;
    const bool hasBreak = contains(line, kBreak);
    if (!hasBreak && line.starts_with("{\"")) return readField(line);
    // Lines may also be the items of a list, and pprint may break the first one before its end.
    const bool isLiteral = !hasBreak && startsWithLiteral(line) &&
                           (line.ends_with(" '") || line.ends_with("',") || line.ends_with("']") ||
                            line.ends_with("\",") || line.ends_with("\"]"));
    open_ = goesOn || (open_ && hasBreak && line.starts_with('{')) ||
            ((hasBreak || isLiteral) && mayStartGraph(line));
    if (!open_) {
        unfinished_.clear();
        return std::nullopt;
    }
    if (!goesOn && lacksQuotes(line)) return unescaped(line);
    std::string text;
    bool continues = goesOn || !hasBreak;
    while (const auto inside = takeLiteral(line)) {
        const bool isKey = line.starts_with(':');
        continues = !isKey && (continues || contains(*inside, kBreak));
        if (!continues) continue;
        unfinished_ += unescaped(*inside);
        const bool adjacent = line.find_first_not_of(' ') == npos && !unfinished_.ends_with('\n') &&
                              inside->ends_with(' ') && unfinished_.size() < kMaxLineBytes;
        if (adjacent && !contains(*inside, kBreak)) break;
        const bool ended = unfinished_.ends_with('\n');
        continues = ended || !hasBreak;
        text.append(std::exchange(unfinished_, {})).append(ended ? "" : "\n");
    }
    return text;
}

}  // namespace fxlens
