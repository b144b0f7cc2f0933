#pragma once

#include "core/syntax/Ast.h"
#include "core/syntax/Lexer.h"

namespace fxlens {

struct Clause;

/// Brackets and prefix operators may nest this deep.
constexpr int kMaxNesting = 100;
/// A chain such as a + b + c may be this long. Both limits keep recursion off the stack's end.
constexpr int kMaxExpressionHeight = 1000;

/// Throws InputError past what a statement, or a whole source file, may have.
void requireFewTokens(std::size_t count, int line);

/// Parses the logical line at the start of `source`. Call one of the four readers, once.
/// Nothing is ever evaluated. Throws InputError.
class Parser {
public:
    explicit Parser(std::string_view source, int line = 1);

    Expr expressionLine();
    std::vector<Statement> statementLine();
    Signature signatureLine();
    /// A line of a source file, which may hold more of Python than a printed graph. See Module.h.
    std::vector<Clause> clauseLine(bool inMatch);

    /// What follows the line that was read, and the number of its first line.
    std::string_view rest() const { return lexer_.rest(); }
    int nextLine() const { return lexer_.line(); }
    std::size_t tokens() const { return tokens_; }

private:
    /// How tightly comparisons bind.
    static constexpr int kComparison = 4;

    // In Clauses.cpp.
    void header(Clause& clause);
    Clause simpleClause();
    Clause importClause();
    std::string dottedName();
    /// Up to a token that no bracket encloses, or to the end of the line.
    void skipUntil(std::string_view end);
    void skipTypeParameters();
    Expr lambda();
    Expr yield();
    Expr loopTarget();
    bool atLoop() const;
    Expr comprehension(const Token& start, std::string_view bracket, Expr element);

    Signature signature();
    Statement statement();
    Parameter parameter();
    Expr expressionList();
    Expr expression();
    /// An expression, with the `as` or the loops that may follow it inside brackets.
    Expr item(std::string_view bracket = "(");
    Expr binary(int weakest);
    Expr prefixed();
    Expr postfixed();
    Expr atom();
    Expr parenthesized(const Token& open);
    Expr argument();
    Expr subscript();
    Expr braced(const Token& open);

    /// Reads items separated by commas up to `close`. Returns whether there was a comma.
    template <class ReadItem>
    bool itemsUntil(std::string_view close, const Token& open, ReadItem readItem);

    template <class... Parts>
    static std::vector<Expr> listOf(Parts... parts) {
        std::vector<Expr> list;
        list.reserve(sizeof...(parts));
        (list.push_back(std::move(parts)), ...);
        return list;
    }

    Expr finish(Expr::Kind kind, std::string_view text, const Token& start,
                std::vector<Expr> children = {}) const;
    bool at(std::string_view text) const;
    bool accept(std::string_view text);
    void expect(std::string_view text);
    Token advance();
    std::string_view name();
    bool atStatementEnd() const;
    void expectLineEnd() const;
    [[noreturn]] void fail(std::string_view expected) const;

    Lexer lexer_;
    Token token_;
    const char* previousEnd_;
    std::size_t tokens_ = 1;
    int nesting_ = 0;
    bool inModule_ = false;
};

}  // namespace fxlens
