#include "core/syntax/Module.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

using Kind = Clause::Kind;

/// Groups logical lines into blocks by their indentation.
class BlockReader {
public:
    explicit BlockReader(std::string_view source) : rest_(source) {}

    std::vector<Clause> module() {
        std::vector<Clause> clauses = block(0);
        if (nextIndent()) throw InputError(line_, "the line is indented less than the first one");
        return clauses;
    }

private:
    /// Skips blank lines and comments. Empty at the end of the file.
    std::optional<std::size_t> nextIndent() {
        for (; !rest_.empty(); ++line_) {
            const std::size_t indent = rest_.find_first_not_of(" \t\f");
            if (indent == std::string_view::npos) break;
            if (rest_[indent] != '\n' && rest_[indent] != '#') return indent;
            takeLine(rest_);
        }
        return std::nullopt;
    }

    std::vector<Clause> block(int depth) {
        requireShallow(depth);
        std::vector<Clause> clauses;
        std::vector<Expr> decorators;
        const auto indent = nextIndent();
        for (auto next = indent; next && *next >= *indent; next = nextIndent()) {
            if (*next > *indent) throw InputError(line_, "the indentation fits no open block");
            Parser parser(rest_, line_);
            std::vector<Clause> read = parser.clauseLine();
            requireFewTokens(tokens_ += parser.tokens(), line_);
            rest_ = parser.rest();
            line_ = parser.nextLine();
            for (Clause& clause : read) {
                if (clause.kind == Kind::Decorator) {
                    decorators.push_back(std::move(clause.parts[0]));
                    continue;
                }
                if (clause.kind == Kind::Def) clause.parts = std::exchange(decorators, {});
                if (!decorators.empty()) break;
                if (clause.kind >= Kind::Def && clause.body.empty()) {
                    if (nextIndent().value_or(0) <= *indent)
                        throw InputError(clause.line, "an indented block must follow this line");
                    clause.body = block(depth + 1);
                }
                append(clauses, std::move(clause), depth);
            }
            if (!decorators.empty() && (read.empty() || read[0].kind != Kind::Decorator)) break;
        }
        if (!decorators.empty())
            throw InputError(decorators.back().line, "only a function may follow a decorator");
        return clauses;
    }

    void append(std::vector<Clause>& clauses, Clause clause, int depth) const {
        if (clause.kind != Kind::Elif && clause.kind != Kind::Else)
            return clauses.push_back(std::move(clause));
        // An `elif` is kept as a marked `if` in the `otherwise` of the branch before it.
        Clause* open = clauses.empty() ? nullptr : &clauses.back();
        while (open && open->kind == Kind::If && !open->otherwise.empty()) {
            open = open->otherwise[0].statement.op == "elif" ? open->otherwise.data() : nullptr;
            requireShallow(++depth);
        }
        if (!open || open->kind != Kind::If)
            throw InputError(clause.line, "this branch has no 'if'");
        if (clause.kind == Kind::Else) {
            open->otherwise = std::move(clause.body);
            return;
        }
        clause.kind = Kind::If;
        clause.statement.op = "elif";
        open->otherwise.push_back(std::move(clause));
    }

    void requireShallow(int depth) const {
        if (depth > kMaxBlockDepth)
            throw InputError(line_,
                             fmt::format("blocks nest deeper than {} levels", kMaxBlockDepth));
    }

    std::string_view rest_;
    int line_ = 1;
    std::size_t tokens_ = 0;
};

}  // namespace

std::vector<Clause> parseModule(std::string_view source) { return BlockReader(source).module(); }

std::vector<Clause> Parser::clauseLine() {
    inModule_ = true;
    const auto atAny = [this](std::initializer_list<std::string_view> words) {
        return std::ranges::any_of(words, [this](std::string_view word) { return at(word); });
    };
    const auto simpleClauses = [&] {
        std::vector<Clause> clauses;
        while (token_.kind != Token::Kind::EndOfLine) {
            if (atAny({"while", "try", "del", "global", "nonlocal", "async", "yield", "break",
                       "continue"}))
                throw InputError(token_.line, fmt::format("'{}' is not supported in a pattern file",
                                                          token_.text));
            if (!accept("pass"))
                clauses.push_back(simpleClause());
            else
                clauses.push_back({.line = token_.line, .statement = {.value = {.text = "None"}}});
            if (!accept(";")) expectLineEnd();
        }
        return clauses;
    };
    if (!atAny({"@", "def", "class", "if", "elif", "else", "for", "with"})) return simpleClauses();
    std::vector<Clause> clauses;
    Clause& clause = clauses.emplace_back(header());
    if (clause.kind == Kind::Decorator) {
        expectLineEnd();
    } else {
        expect(":");
        clause.body = simpleClauses();
    }
    return clauses;
}

Clause Parser::header() {
    Clause clause{.line = token_.line};
    if (at("def")) {
        clause.kind = Kind::Def;
        clause.signature = signature();
        return clause;
    }
    const std::string_view word = advance().text;
    if (word == "else") {
        clause.kind = Kind::Else;
    } else if (word == "class") {
        clause.kind = Kind::Class;
        clause.signature.name = name();
        for (bool open = accept("("); open && !accept(")");) {
            clause.parts.push_back(expression());
            if (!at(")")) expect(",");
        }
    } else if (word == "for") {
        clause.kind = Kind::For;
        clause.parts.push_back(loopTarget());
        clause.parts.push_back(expressionList());
    } else {
        clause.kind = word == "@"      ? Kind::Decorator
                      : word == "if"   ? Kind::If
                      : word == "elif" ? Kind::Elif
                                       : Kind::With;
        do clause.parts.push_back(expression());
        while (clause.kind == Kind::With && accept(","));
    }
    return clause;
}

Clause Parser::simpleClause() {
    if (at("import") || at("from")) return importClause();
    Clause clause{.line = token_.line};
    if (accept("assert")) {
        clause.kind = Kind::Assert;
        clause.parts.push_back(expression());
        if (accept(",")) clause.parts.push_back(expression());
    } else if (accept("raise")) {
        clause.kind = Kind::Raise;
        if (token_.kind != Token::Kind::EndOfLine) clause.parts.push_back(expression());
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
    if (accept("*")) return clause;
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

Expr Parser::lambda() {
    const Token start = advance();
    if (++nesting_ > kMaxNesting) fail("a shallower expression");
    std::vector<Expr> parts(1);
    while (!accept(":")) {
        const Token parameter = token_;
        parts.push_back(finish(Expr::Kind::Name, name(), parameter));
        if (!at(":")) expect(",");
    }
    parts[0] = expression();
    --nesting_;
    return finish(Expr::Kind::Lambda, {}, start, std::move(parts));
}

/// Reads up to and including the `in`.
Expr Parser::loopTarget() {
    const Token start = token_;
    std::vector<Expr> names;
    do names.push_back(atom());
    while (accept(","));
    Expr target = names.size() == 1 ? std::move(names[0])
                                    : finish(Expr::Kind::Tuple, {}, start, std::move(names));
    expect("in");
    return target;
}

Expr Parser::comprehension(const Token& start, Expr element) {
    if (++nesting_ > kMaxNesting) fail("a shallower expression");
    expect("for");
    std::vector<Expr> parts;
    parts.push_back(std::move(element));
    parts.push_back(loopTarget());
    parts.push_back(binary(1));
    if (accept("if")) parts.push_back(binary(1));
    --nesting_;
    return finish(Expr::Kind::Comprehension, {}, start, std::move(parts));
}

}  // namespace fxlens
