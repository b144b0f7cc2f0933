#include "core/syntax/Literals.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

template <class Number, class... Format>
std::errc parseWhole(std::string_view text, Number& value, Format... format) {
    const char* end = text.end();
    const auto result = std::from_chars(text.begin(), end, value, format...);
    return result.ptr == end ? result.ec : std::errc::invalid_argument;
}

/// Appends the escape that follows a backslash and returns its length.
std::size_t unescape(std::string_view escape, std::string& out) {
    constexpr std::string_view letters = "ntrabfv0\\'\"";
    constexpr std::string_view meanings{"\n\t\r\a\b\f\v\0\\'\"", letters.size()};
    const char letter = escape[0];
    const std::size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    std::uint32_t code = 0;
    if (digits > 0 && escape.size() > digits &&
        parseWhole(escape.substr(1, digits), code, 16) == std::errc{}) {
        appendUtf8(out, code);
        return 1 + digits;
    }
    if (const auto index = letters.find(letter); index != std::string_view::npos)
        out += meanings[index];
    else if (letter != '\n')
        out.append({'\\', letter});
    return 1;
}

}  // namespace

std::variant<std::monostate, std::int64_t, double> numberValue(const Expr& number, bool negative) {
    std::string digits(number.text);
    std::erase(digits, '_');
    const bool imaginary = digits.ends_with('j');
    if (imaginary) digits.pop_back();
    const char radix = digits.size() > 2 && digits[0] == '0' ? digits[1] : ' ';
    const int base = radix == 'x' ? 16 : radix == 'o' ? 8 : radix == 'b' ? 2 : 10;
    if (base != 10) digits.erase(0, 2);
    if (negative) digits.insert(digits.begin(), '-');

    std::int64_t integer = 0;
    double real = 0;
    std::errc status = parseWhole(digits, integer, base);
    const bool whole = status != std::errc::invalid_argument;
    if (!whole && base == 10) status = parseWhole(digits, real);
    if (status == std::errc::invalid_argument)
        throw InputError(number.line,
                         fmt::format("'{}' is not a number", abbreviated(number.text, 40)));
    if (imaginary || status != std::errc{}) return {};
    if (whole) return integer;
    return real;
}

std::string stringValue(const Expr& string) {
    std::string_view text = string.text;
    const std::size_t prefix = text.find_first_of("'\"");
    const bool raw = text.substr(0, prefix).find_first_of("rR") != std::string_view::npos;
    text.remove_prefix(prefix);
    const std::size_t quotes = text.size() >= 6 && text[1] == text[0] ? 3 : 1;
    text = text.substr(quotes, text.size() - 2 * quotes);
    if (raw || !contains(text, "\\")) return std::string(text);

    std::string value;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '\\' && i + 1 < text.size())
            i += unescape(text.substr(i + 1), value);
        else
            value += text[i];
    }
    return value;
}

std::string pythonRepr(double value) {
    if (std::isnan(value)) return "nan";
    std::string text = fmt::format("{}", value);
    if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
    return text;
}

std::string pythonRepr(std::string_view text) {
    const char quote = contains(text, "'") && !contains(text, "\"") ? '"' : '\'';
    std::string out(1, quote);
    for (const char c : text) {
        if (c == quote || c == '\\')
            out.append({'\\', c});
        else if (c == '\n' || c == '\r' || c == '\t')
            out.append({'\\', c == '\n' ? 'n' : c == '\r' ? 'r' : 't'});
        else if (static_cast<unsigned char>(c) < ' ' || c == 127)
            out += fmt::format("\\x{:02x}", static_cast<int>(c));
        else
            out += c;
    }
    return out + quote;
}

}  // namespace fxlens
