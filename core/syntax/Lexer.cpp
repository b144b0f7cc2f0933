#include "core/syntax/Lexer.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "core/base/Diagnostic.h"

namespace fxlens {
namespace {

constexpr auto npos = std::string_view::npos;

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isQuote(char c) { return c == '"' || c == '\''; }
bool startsName(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0;
}
bool continuesName(char c) { return startsName(c) || isDigit(c); }

std::size_t operatorLength(std::string_view text) {
    const char first = text[0];
    if (text.starts_with("...")) return 3;
    if ((first == '-' && text.starts_with("->")) || (first == ':' && text.starts_with(":=")))
        return 2;
    if (std::string_view("()[]{},:;.~").find(first) != npos) return 1;
    if (std::string_view("+-*/%@&|^<>=!").find(first) == npos) return 0;
    const bool doubled =
        text.size() > 1 && text[1] == first && std::string_view("*/<>").find(first) != npos;
    const std::size_t length = doubled ? 2 : 1;
    return length + (text.substr(length).starts_with('=') ? 1 : 0);
}

/// How much of `text`, from a `{` on, is a field of an f-string. Since Python 3.12 the strings in
/// it may have the same quotes. 1 if it is never closed.
std::size_t fieldLength(std::string_view text) {
    constexpr std::size_t kLongestField = 1000;
    if (text.starts_with("{{")) return 2;
    text = text.substr(0, kLongestField);
    int depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (isQuote(text[i])) {
            i = text.find_first_of(std::string{text[i], '\n'}, i + 1);
            if (i == npos || text[i] == '\n') break;
        }
        depth += (text[i] == '{') - (text[i] == '}');
        if (depth == 0) return i + 1;
    }
    return 1;
}

}  // namespace

bool isIdentifier(std::string_view text) {
    return !text.empty() && startsName(text[0]) && std::ranges::all_of(text, continuesName);
}

Token Lexer::next() {
    skipBlanks();
    if (rest_.empty()) return take(Token::Kind::EndOfLine, 0);
    const char first = rest_[0];
    if (first == '\n') return take(Token::Kind::EndOfLine, 1);
    if (isDigit(first) || (first == '.' && rest_.size() > 1 && isDigit(rest_[1])))
        return takeNumber();
    if (isQuote(first)) return takeString(0);
    if (!startsName(first)) return takeOperator();

    std::size_t length = 1;
    while (length < rest_.size() && continuesName(rest_[length])) ++length;
    if (length <= 2 && length < rest_.size() && isQuote(rest_[length]) &&
        rest_.substr(0, length).find_first_not_of("rRbBuUfF") == npos)
        return takeString(length);
    return take(Token::Kind::Name, length);
}

std::string_view Lexer::finishRepr(const Token& open) {
    int depth = 0;
    const std::string_view text(open.text.data(), open.text.size() + rest_.size());
    for (std::size_t i = 0; i < text.size() && text[i] != '\n'; ++i) {
        if (text[i] == '<') ++depth;
        if (text[i] == '>' && --depth == 0) {
            rest_ = text.substr(i + 1);
            return text.substr(0, i + 1);
        }
    }
    throw InputError(open.line, "expected a value, found '<'");
}

void Lexer::skipBlanks() {
    while (!rest_.empty()) {
        const char c = rest_[0];
        if (c == ' ' || c == '\t' || c == '\f') {
            rest_.remove_prefix(1);
        } else if (c == '#') {
            rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
        } else if ((c == '\n' && depth_ > 0) || rest_.starts_with("\\\n")) {
            rest_.remove_prefix(c == '\n' ? 1 : 2);
            ++line_;
        } else {
            return;
        }
    }
}

Token Lexer::take(Token::Kind kind, std::size_t length) {
    const Token token{kind, rest_.substr(0, length), line_};
    rest_.remove_prefix(length);
    if (kind == Token::Kind::String || kind == Token::Kind::EndOfLine)
        line_ += static_cast<int>(std::ranges::count(token.text, '\n'));
    return token;
}

Token Lexer::takeNumber() {
    const bool hexadecimal = rest_.starts_with("0x") || rest_.starts_with("0X");
    std::size_t length = 1;
    for (; length < rest_.size(); ++length) {
        const char c = rest_[length];
        const bool exponentSign =
            !hexadecimal && (c == '+' || c == '-') && (rest_[length - 1] | 0x20) == 'e';
        if (!continuesName(c) && c != '.' && !exponentSign) break;
    }
    return take(Token::Kind::Number, length);
}

Token Lexer::takeString(std::size_t prefixLength) {
    const std::string triple(3, rest_[prefixLength]);
    const bool multiline = rest_.substr(prefixLength).starts_with(triple);
    const std::string_view quote = rest_.substr(prefixLength, multiline ? 3 : 1);
    const bool formatted = rest_.substr(0, prefixLength).find_first_of("fF") != npos;
    for (std::size_t i = prefixLength + quote.size(); i < rest_.size(); ++i) {
        if (rest_[i] == '\\')
            ++i;
        else if (formatted && rest_[i] == '{')
            i += fieldLength(rest_.substr(i)) - 1;
        else if (rest_[i] == '\n' && !multiline)
            break;
        else if (rest_[i] == quote[0] && rest_.substr(i).starts_with(quote))
            return take(Token::Kind::String, i + quote.size());
    }
    throw InputError(line_, "a string is never closed");
}

Token Lexer::takeOperator() {
    const char first = rest_[0];
    const std::size_t length = operatorLength(rest_);
    if (length == 0)
        throw InputError(line_, first > ' ' && first < 127
                                    ? fmt::format("unexpected character '{}'", first)
                                    : fmt::format("unexpected byte 0x{:02x}", first & 0xFF));
    if (first == '(' || first == '[' || first == '{') ++depth_;
    if (first == ')' || first == ']' || first == '}') --depth_;
    return take(Token::Kind::Operator, length);
}

}  // namespace fxlens
