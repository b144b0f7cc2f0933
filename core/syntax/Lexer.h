#pragma once

#include <cstdint>
#include <string_view>

namespace fxlens {

struct Token {
    enum class Kind : std::uint8_t { Name, Number, String, Operator, EndOfLine };
    Kind kind = Kind::EndOfLine;
    std::string_view text;  ///< A view of the source, so also the token's span.
    int line = 1;
};

/// Splits one logical line of Python into tokens. Inside brackets and after a backslash the line
/// goes on; comments are dropped. Never looks past the line, so prose may follow it.
/// Throws InputError.
class Lexer {
public:
    Lexer(std::string_view source, int line) : rest_(source), line_(line) {}

    Token next();

    /// Having just returned `open`, a "<", reads on to the end of a repr like <class 'int'>.
    std::string_view finishRepr(const Token& open);

    /// After EndOfLine: the source from the next physical line on, and that line's number.
    std::string_view rest() const { return rest_; }
    int line() const { return line_; }

private:
    void skipBlanks();
    Token take(Token::Kind kind, std::size_t length);
    Token takeNumber();
    Token takeString(std::size_t prefixLength);
    Token takeOperator();

    std::string_view rest_;
    int line_;
    int depth_ = 0;
};

bool isIdentifier(std::string_view text);

}  // namespace fxlens
