#include "core/syntax/Module.h"

#include <fmt/format.h>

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

    std::vector<Clause> block(int depth, bool inMatch = false) {
        requireShallow(depth);
        std::vector<Clause> clauses;
        std::vector<Expr> decorators;
        const auto indent = nextIndent();
        for (auto next = indent; next && *next >= *indent; next = nextIndent()) {
            if (*next > *indent) throw InputError(line_, "the indentation fits no open block");
            Parser parser(rest_, line_);
            std::vector<Clause> read = parser.clauseLine(inMatch);
            requireFewTokens(tokens_ += parser.tokens(), line_);
            rest_ = parser.rest();
            line_ = parser.nextLine();
            for (Clause& clause : read) {
                if (clause.kind == Kind::Decorator) {
                    decorators.push_back(std::move(clause.parts[0]));
                    continue;
                }
                if (clause.kind == Kind::Def || clause.kind == Kind::Class)
                    clause.decorators = std::exchange(decorators, {});
                if (!decorators.empty()) break;
                if (clause.kind >= Kind::Def && clause.body.empty()) {
                    if (nextIndent().value_or(0) <= *indent)
                        throw InputError(clause.line, "an indented block must follow this line");
                    clause.body = block(depth + 1, clause.kind == Kind::Match);
                }
                append(clauses, std::move(clause), depth);
            }
            if (!decorators.empty() && (read.empty() || read[0].kind != Kind::Decorator)) break;
        }
        if (!decorators.empty())
            throw InputError(decorators.back().line,
                             "only a function or a class may follow a decorator");
        return clauses;
    }

    void append(std::vector<Clause>& clauses, Clause clause, int depth) const {
        Clause* open = clauses.empty() ? nullptr : &clauses.back();
        if (clause.kind == Kind::Except || clause.kind == Kind::Finally) {
            if (!open || open->kind != Kind::Try)
                throw InputError(clause.line, "this branch has no 'try'");
            return open->handlers.push_back(std::move(clause));
        }
        if (clause.kind != Kind::Elif && clause.kind != Kind::Else)
            return clauses.push_back(std::move(clause));
        // An `elif` is kept as an `if` in the `otherwise` of the branch before it.
        while (open && open->kind == Kind::If && !open->otherwise.empty()) {
            open = open->otherwise[0].word == "elif" ? open->otherwise.data() : nullptr;
            requireShallow(++depth);
        }
        const bool hasElse =
            open && clause.kind == Kind::Else && open->otherwise.empty() &&
            (open->kind == Kind::For || open->kind == Kind::While || open->kind == Kind::Try);
        if (!open || (open->kind != Kind::If && !hasElse))
            throw InputError(clause.line, "this branch has no 'if'");
        if (clause.kind == Kind::Else) {
            open->otherwise = std::move(clause.body);
            return;
        }
        clause.kind = Kind::If;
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

}  // namespace fxlens
