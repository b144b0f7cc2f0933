#include "core/syntax/Parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

using Kind = Expr::Kind;

constexpr int kPower = 12;
constexpr std::size_t kMaxTokens = 1'000'000;

/// How tightly a binary operator binds; 0 for any other token.
int precedence(const Token& token) {
    static constexpr std::array<std::pair<std::string_view, int>, 23> table{{
        {"or", 1}, {"and", 2}, {"==", 4}, {"!=", 4}, {"<", 4},  {"<=", 4},  {">", 4},   {">=", 4},
        {"is", 4}, {"in", 4},  {"|", 5},  {"^", 6},  {"&", 7},  {"<<", 8},  {">>", 8},  {"+", 9},
        {"-", 9},  {"*", 10},  {"/", 10}, {"%", 10}, {"@", 10}, {"//", 10}, {"**", 12},
    }};
    if (token.text.empty() || token.text[0] == ',' || token.text[0] == ')') return 0;
    const auto* found = std::ranges::find(table, token.text, [](auto& row) { return row.first; });
    return found == table.end() ? 0 : found->second;
}

bool isAugmentedAssignment(const Token& token) {
    return token.kind == Token::Kind::Operator && token.text.size() > 1 &&
           token.text.ends_with('=') && precedence(token) == 0;
}

bool isReserved(std::string_view word) {
    static constexpr std::array<std::string_view, 17> words{
        "and", "class",  "def", "elif", "else",   "for", "from",  "if",  "import",
        "in",  "lambda", "or",  "is",   "return", "try", "while", "with"};
    return std::ranges::find(words, word) != words.end();
}

Expr none(int line) { return {.kind = Kind::Name, .line = line, .text = "None", .source = "None"}; }

}  // namespace

void requireFewTokens(std::size_t count, int line) {
    if (count > kMaxTokens)
        throw InputError(line, fmt::format("there are over {} tokens, the limit", kMaxTokens));
}

std::string Expr::dottedName() const {
    if (kind == Kind::Name) return std::string(text);
    if (kind != Kind::Attribute) return {};
    std::string name = children[0].dottedName();
    if (!name.empty()) name.append(".").append(text);
    return name;
}

Parser::Parser(std::string_view source, int line)
    : lexer_(source, line), token_(lexer_.next()), previousEnd_(source.data()) {}

Expr Parser::expressionLine() {
    Expr result = expressionList();
    expectLineEnd();
    return result;
}

std::vector<Statement> Parser::statementLine() {
    std::vector<Statement> statements;
    while (token_.kind != Token::Kind::EndOfLine) {
        statements.push_back(statement());
        if (!accept(";")) expectLineEnd();
    }
    return statements;
}

Signature Parser::signatureLine() {
    Signature result = signature();
    expect(":");
    expectLineEnd();
    return result;
}

Signature Parser::signature() {
    expect("def");
    Signature result{.name = name()};
    skipTypeParameters();
    const Token open = token_;
    expect("(");
    itemsUntil(")", open, [&] {
        if (!inModule_ || !accept("/")) result.parameters.push_back(parameter());
    });
    if (accept("->")) result.returns = expression();
    return result;
}

Parameter Parser::parameter() {
    Parameter result{.line = token_.line};
    if (at("*") || at("**")) result.stars = advance().text;
    if (inModule_ && result.stars == "*" && at(",")) return result;
    result.name = name();
    if (accept(":")) result.annotation = expression();
    if (accept("=")) result.defaultValue = expression();
    return result;
}

Statement Parser::statement() {
    Statement result{.line = token_.line};
    if (accept("return")) {
        result.kind = Statement::Kind::Return;
        result.value = atStatementEnd() ? none(result.line) : expressionList();
        return result;
    }
    const auto valueBecomesTarget = [&](Statement::Kind kind) {
        result.kind = kind;
        result.targets.push_back(std::exchange(result.value, none(result.line)));
    };
    result.value = expressionList();
    if (isAugmentedAssignment(token_)) {
        valueBecomesTarget(Statement::Kind::Augmented);
        result.op = advance().text;
        result.value = expressionList();
        return result;
    }
    if (accept(":")) {
        result.annotation = expression();
        if (!at("=")) valueBecomesTarget(Statement::Kind::Declare);
    }
    while (accept("=")) {
        valueBecomesTarget(Statement::Kind::Assign);
        result.value = expressionList();
    }
    return result;
}

Expr Parser::expressionList() {
    const Token start = token_;
    Expr first = expression();
    if (!at(",")) return first;
    std::vector<Expr> items = listOf(std::move(first));
    while (accept(",") && !atStatementEnd() && !at("=") && !at(":") && !at(")"))
        items.push_back(expression());
    return finish(Kind::Tuple, {}, start, std::move(items));
}

Expr Parser::expression() {
    const Token start = token_;
    if (inModule_ && at("lambda")) return lambda();
    if (inModule_ && at("yield")) return yield();
    Expr value = binary(1);
    const bool names = inModule_ && accept(":=");
    if (!names && !accept("if")) return value;
    std::vector<Expr> parts = listOf(std::move(value));
    if (!names) {
        parts.push_back(binary(1));
        expect("else");
    }
    ++nesting_;
    parts.push_back(expression());
    --nesting_;
    return finish(names ? Kind::Binary : Kind::Conditional, names ? ":=" : "", start,
                  std::move(parts));
}

Expr Parser::item(std::string_view bracket) {
    const Token start = token_;
    Expr value = expression();
    if (!inModule_) return value;
    if (accept("as"))
        return finish(Kind::Binary, "as", start, listOf(std::move(value), binary(kComparison + 1)));
    return atLoop() ? comprehension(start, bracket, std::move(value)) : std::move(value);
}

Expr Parser::binary(int weakest) {
    if (++nesting_ > kMaxNesting)
        throw InputError(token_.line,
                         fmt::format("the expression nests deeper than {} levels", kMaxNesting));
    const Token start = token_;
    Expr left = prefixed();
    const auto ahead = [this] { return inModule_ && at("not") ? kComparison : precedence(token_); };
    for (int strength = ahead(); strength >= weakest; strength = ahead()) {
        std::string_view op = advance().text;
        if (op == "not") {
            expect("in");
            op = "not in";
        }
        if (op == "is" && accept("not")) op = "is not";
        Expr right = binary(strength == kPower ? kPower : strength + 1);
        left = finish(Kind::Binary, op, start, listOf(std::move(left), std::move(right)));
    }
    --nesting_;
    return left;
}

Expr Parser::prefixed() {
    const bool negation = at("not");
    if (!negation && !at("-") && !at("+") && !at("~") && !at("*") && !at("**") &&
        !(inModule_ && at("await")))
        return postfixed();
    const Token start = advance();
    const bool unpacks = start.text[0] == '*';
    const int weakest = negation ? kComparison : unpacks ? kComparison + 1 : kPower;
    return finish(Kind::Unary, start.text, start, listOf(binary(weakest)));
}

Expr Parser::postfixed() {
    const Token start = token_;
    Expr value = atom();
    while (true) {
        const Token open = token_;
        if (accept(".")) {
            const std::string_view attribute = name();
            value = finish(Kind::Attribute, attribute, start, listOf(std::move(value)));
        } else if (accept("(")) {
            std::vector<Expr> parts = listOf(std::move(value));
            itemsUntil(")", open, [&] { parts.push_back(argument()); });
            value = finish(Kind::Call, {}, start, std::move(parts));
        } else if (accept("[")) {
            std::vector<Expr> items;
            const bool comma = itemsUntil("]", open, [&] { items.push_back(subscript()); });
            Expr index = comma || items.empty() ? finish(Kind::Tuple, {}, open, std::move(items))
                                                : std::move(items[0]);
            value = finish(Kind::Subscript, {}, start, listOf(std::move(value), std::move(index)));
        } else {
            return value;
        }
    }
}

Expr Parser::atom() {
    const Token start = token_;
    if (start.kind == Token::Kind::Number) return finish(Kind::Number, advance().text, start);
    if (start.kind == Token::Kind::String) {
        Expr text = finish(Kind::String, advance().text, start);
        while (inModule_ && token_.kind == Token::Kind::String) {
            const Token next = token_;
            Expr more = finish(Kind::String, advance().text, next);
            text = finish(Kind::Binary, "+", start, listOf(std::move(text), std::move(more)));
        }
        return text;
    }
    if ((start.kind == Token::Kind::Name && !isReserved(start.text)) || at("..."))
        return finish(Kind::Name, advance().text, start);
    if (at("<")) {
        token_.text = lexer_.finishRepr(start);
        return finish(Kind::Repr, advance().text, start);
    }
    if (accept("(")) return parenthesized(start);
    std::vector<Expr> items;
    if (accept("[")) {
        bool loops = false;
        itemsUntil("]", start, [&] {
            items.push_back(item({}));
            loops = items.back().kind == Kind::Comprehension && items.back().text.empty();
        });
        if (!loops) return finish(Kind::List, {}, start, std::move(items));
        if (items.size() > 1)
            throw InputError(start.line, "a comprehension needs brackets of its own");
        items[0].text = start.text;
        return std::move(items[0]);
    }
    if (!accept("{")) fail("a value");
    return braced(start);
}

Expr Parser::braced(const Token& open) {
    std::vector<Expr> items;
    std::size_t entries = 0;
    std::optional<Expr> looped;
    itemsUntil("}", open, [&] {
        ++entries;
        const bool unpacks = inModule_ && at("**");
        items.push_back(expression());
        if (unpacks) return items.push_back(none(open.line));
        const bool paired = !inModule_ || at(":");
        if (paired) {
            expect(":");
            items.push_back(expression());
        }
        if (entries > 1 || !atLoop()) return;
        Expr element =
            paired ? finish(Kind::Tuple, {}, open, std::exchange(items, {})) : std::move(items[0]);
        looped = comprehension(open, paired ? ":" : "{", std::move(element));
        if (!at("}")) fail("'}'");
    });
    if (looped) return std::move(*looped);
    const bool isSet = entries > 0 && items.size() == entries;
    if (!isSet && items.size() != 2 * entries) throw InputError(open.line, "a key lacks its value");
    return finish(isSet ? Kind::Tuple : Kind::Dict, isSet ? "{" : "", open, std::move(items));
}

Expr Parser::parenthesized(const Token& open) {
    std::vector<Expr> items;
    const bool comma = itemsUntil(")", open, [&] { items.push_back(item()); });
    if (!comma && items.size() == 1) return std::move(items[0]);
    return finish(Kind::Tuple, {}, open, std::move(items));
}

Expr Parser::argument() {
    const Token start = token_;
    // FX writes schema names as they are, so `from = 0` occurs.
    Expr value = at("from") ? finish(Kind::Name, advance().text, start) : item();
    if (value.kind != Kind::Name || !accept("=")) return value;
    return finish(Kind::Keyword, value.text, start, listOf(expression()));
}

Expr Parser::subscript() {
    const Token start = token_;
    const auto part = [&] {
        return at(":") || at("]") || at(",") ? none(start.line) : expression();
    };
    Expr first = at(":") ? none(start.line) : expression();
    if (!accept(":")) return first;
    Expr stop = part();
    Expr step = accept(":") ? part() : none(start.line);
    return finish(Kind::Slice, {}, start,
                  listOf(std::move(first), std::move(stop), std::move(step)));
}

template <class ReadItem>
bool Parser::itemsUntil(std::string_view close, const Token& open, ReadItem readItem) {
    bool comma = false;
    while (!accept(close)) {
        if (!atStatementEnd()) readItem();
        if (atStatementEnd())
            throw InputError(open.line, fmt::format("'{}' is never closed", open.text));
        if (accept(","))
            comma = true;
        else if (!at(close))
            fail(fmt::format("',' or the '{}' that closes the '{}' of line {}", close, open.text,
                             open.line));
    }
    return comma;
}

Expr Parser::finish(Kind kind, std::string_view text, const Token& start,
                    std::vector<Expr> children) const {
    int height = 1;
    for (const Expr& child : children) height = std::max(height, child.height + 1);
    if (height > kMaxExpressionHeight)
        throw InputError(start.line, fmt::format("the expression chains more than {} operations",
                                                 kMaxExpressionHeight));
    return {kind,
            static_cast<std::uint16_t>(height),
            start.line,
            text,
            std::string_view(start.text.begin(), previousEnd_),
            std::move(children)};
}

bool Parser::at(std::string_view text) const { return token_.text == text; }

bool Parser::accept(std::string_view text) {
    if (!at(text)) return false;
    advance();
    return true;
}

void Parser::expect(std::string_view text) {
    if (!accept(text)) fail(fmt::format("'{}'", text));
}

Token Parser::advance() {
    requireFewTokens(++tokens_, token_.line);
    previousEnd_ = token_.text.data() + token_.text.size();
    return std::exchange(token_, lexer_.next());
}

std::string_view Parser::name() {
    if (token_.kind != Token::Kind::Name) fail("a name");
    return advance().text;
}

bool Parser::atStatementEnd() const { return token_.kind == Token::Kind::EndOfLine || at(";"); }

void Parser::expectLineEnd() const {
    if (at(")") || at("]") || at("}"))
        throw InputError(token_.line, fmt::format("'{}' closes nothing", token_.text));
    if (token_.kind != Token::Kind::EndOfLine) fail("the end of the statement");
}

void Parser::fail(std::string_view expected) const {
    const std::string found = token_.kind == Token::Kind::EndOfLine
                                  ? "the end of the line"
                                  : fmt::format("'{}'", abbreviated(token_.text, 40));
    throw InputError(token_.line, fmt::format("expected {}, found {}", expected, found));
}

}  // namespace fxlens
