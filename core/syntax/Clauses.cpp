// What the parser reads in a source file only: statements, lambdas and comprehensions.

#include <algorithm>
#include <array>
#include <utility>

#include "core/syntax/Module.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

using Kind = Clause::Kind;

std::optional<Kind> headerKindOf(std::string_view word) {
    static constexpr std::array<std::pair<std::string_view, Kind>, 12> kinds{
        {{"@", Kind::Decorator},
         {"def", Kind::Def},
         {"class", Kind::Class},
         {"if", Kind::If},
         {"elif", Kind::Elif},
         {"else", Kind::Else},
         {"for", Kind::For},
         {"while", Kind::While},
         {"with", Kind::With},
         {"try", Kind::Try},
         {"except", Kind::Except},
         {"finally", Kind::Finally}}};
    for (const auto& [known, kind] : kinds)
        if (known == word) return kind;
    return std::nullopt;
}

/// `match` is a keyword only on a line that ends with a colon.
bool endsWithColon(Lexer lexer) {
    std::string_view last;
    for (Token token = lexer.next(); token.kind != Token::Kind::EndOfLine; token = lexer.next())
        last = token.text;
    return last == ":";
}

}  // namespace

std::vector<Clause> Parser::clauseLine(bool inMatch) {
    inModule_ = true;
    const auto simpleClauses = [&] {
        std::vector<Clause> clauses;
        while (token_.kind != Token::Kind::EndOfLine) {
            clauses.push_back(simpleClause());
            if (!accept(";")) expectLineEnd();
        }
        return clauses;
    };
    Clause clause{.line = token_.line, .word = token_.text};
    accept("async");
    std::optional<Kind> kind = headerKindOf(token_.text);
    if (inMatch && at("case")) kind = Kind::Case;
    if (at("match") && endsWithColon(lexer_)) kind = Kind::Match;
    if (!kind) return simpleClauses();
    clause.kind = *kind;
    header(clause);
    if (clause.kind == Kind::Decorator) {
        expectLineEnd();
    } else {
        expect(":");
        clause.body = simpleClauses();
    }
    std::vector<Clause> clauses;
    clauses.push_back(std::move(clause));
    return clauses;
}

void Parser::header(Clause& clause) {
    if (clause.kind == Kind::Def) {
        clause.signature = signature();
        return;
    }
    advance();
    switch (clause.kind) {
        case Kind::Else:
        case Kind::Try:
        case Kind::Finally: break;
        case Kind::Case: skipUntil(":"); break;
        case Kind::Class:
            clause.signature.name = name();
            skipTypeParameters();
            for (bool open = accept("("); open && !accept(")");) {
                clause.parts.push_back(argument());
                if (!at(")")) expect(",");
            }
            break;
        case Kind::For:
            clause.parts.push_back(loopTarget());
            clause.parts.push_back(expressionList());
            break;
        case Kind::With:
            do clause.parts.push_back(item());
            while (accept(","));
            if (clause.parts.size() == 1 && clause.parts[0].kind == Expr::Kind::Tuple)
                clause.parts = std::exchange(clause.parts[0].children, {});
            break;
        case Kind::Except:
            if (at(":")) break;
            do clause.parts.push_back(item());
            while (accept(","));
            break;
        default: clause.parts.push_back(expressionList());
    }
}

Clause Parser::simpleClause() {
    if (at("import") || at("from")) return importClause();
    Clause clause{.line = token_.line, .word = token_.text};
    if (accept("pass")) {
        clause.statement.value = {.line = clause.line, .text = "None"};
    } else if (accept("break") || accept("continue")) {
        clause.kind = clause.word == "break" ? Kind::Break : Kind::Continue;
    } else if (accept("del")) {
        clause.kind = Kind::Delete;
        clause.parts.push_back(expressionList());
    } else if (accept("global") || accept("nonlocal") || accept("assert")) {
        clause.kind = clause.word == "assert" ? Kind::Assert : Kind::Global;
        do clause.parts.push_back(expression());
        while (accept(","));
    } else if (accept("raise")) {
        clause.kind = Kind::Raise;
        if (!atStatementEnd()) clause.parts.push_back(expression());
        if (accept("from")) expression();
    } else if (at("type") && Lexer(lexer_).next().kind == Token::Kind::Name) {
        advance();
        clause.kind = Kind::Alias;
        clause.signature.name = name();
        skipUntil(";");
    } else {
        clause.statement = statement();
    }
    return clause;
}

Clause Parser::importClause() {
    Clause clause{.kind = Kind::Import, .line = token_.line};
    std::string from;
    if (accept("from")) {
        while (accept(".") || accept("..."))
            from = "torch._inductor.";  // as in Inductor's own files
        if (!at("import")) from += dottedName() + ".";
    }
    expect("import");
    if (accept("*")) {
        clause.imports.push_back({"*", from});
        return clause;
    }
    const bool bracketed = accept("(");
    do {
        if (bracketed && at(")")) break;
        const std::string path = dottedName();
        const std::string top = path.substr(0, path.find('.'));
        if (accept("as"))
            clause.imports.push_back({std::string(name()), from + path});
        else
            clause.imports.push_back({top, from + top});
    } while (accept(","));
    if (bracketed) expect(")");
    return clause;
}

std::string Parser::dottedName() {
    std::string path(name());
    while (accept(".")) path.append(".").append(name());
    return path;
}

void Parser::skipUntil(std::string_view end) {
    for (int depth = 0; token_.kind != Token::Kind::EndOfLine && (depth > 0 || !at(end)); advance())
        depth += (at("(") || at("[") || at("{")) - (at(")") || at("]") || at("}"));
}

void Parser::skipTypeParameters() {
    if (!inModule_ || !accept("[")) return;
    skipUntil("]");
    expect("]");
}

Expr Parser::lambda() {
    const Token start = advance();
    if (++nesting_ > kMaxNesting) fail("a shallower expression");
    std::vector<Expr> parts(1);
    while (!accept(":")) {
        const Token first = token_;
        if (!accept("/")) {
            const std::string_view stars = at("*") || at("**") ? advance().text : "";
            Expr parameter = finish(Expr::Kind::Name, stars == "*" && at(",") ? "" : name(), first);
            if (!stars.empty())
                parameter = finish(Expr::Kind::Unary, stars, first, listOf(std::move(parameter)));
            else if (accept("="))
                parameter =
                    finish(Expr::Kind::Keyword, parameter.text, first, listOf(expression()));
            parts.push_back(std::move(parameter));
        }
        if (!at(":")) expect(",");
    }
    parts[0] = expression();
    --nesting_;
    return finish(Expr::Kind::Lambda, {}, start, std::move(parts));
}

Expr Parser::yield() {
    const Token start = advance();
    if (++nesting_ > kMaxNesting) fail("a shallower expression");
    accept("from");
    Expr value =
        atStatementEnd() || at(")") ? Expr{.line = start.line, .text = "None"} : expressionList();
    --nesting_;
    return finish(Expr::Kind::Unary, start.text, start, listOf(std::move(value)));
}

/// Reads up to and including the `in`.
Expr Parser::loopTarget() {
    const Token start = token_;
    std::vector<Expr> names = listOf(binary(kComparison + 1));
    const bool several = at(",");
    while (accept(",") && !at("in")) names.push_back(binary(kComparison + 1));
    Expr target =
        several ? finish(Expr::Kind::Tuple, {}, start, std::move(names)) : std::move(names[0]);
    expect("in");
    return target;
}

bool Parser::atLoop() const { return inModule_ && (at("for") || at("async")); }

Expr Parser::comprehension(const Token& start, std::string_view bracket, Expr element) {
    if (++nesting_ > kMaxNesting) fail("a shallower expression");
    const bool awaits = accept("async");
    expect("for");
    std::vector<Expr> parts(1);
    parts.push_back(loopTarget());
    parts.push_back(binary(1));
    if (awaits) parts[2] = finish(Expr::Kind::Unary, "async", start, listOf(std::move(parts[2])));
    if (accept("if")) parts.push_back(binary(1));
    while (accept("if"))
        parts[3] = finish(Expr::Kind::Binary, "and", start, listOf(std::move(parts[3]), binary(1)));
    parts[0] = atLoop() ? comprehension(start, {}, std::move(element)) : std::move(element);
    --nesting_;
    return finish(Expr::Kind::Comprehension, bracket, start, std::move(parts));
}

}  // namespace fxlens
