#include "core/readers/text/Mending.h"

#include <algorithm>
#include <deque>
#include <unordered_set>
#include <utility>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ops/OperatorTable.h"
#include "core/readers/text/CallReader.h"
#include "core/readers/text/LineKinds.h"
#include "core/readers/text/ReadableReader.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

using Kind = Expr::Kind;

constexpr auto npos = std::string_view::npos;

/// `x: f32[2][1]cpu` is no Python until it has its quotes.
std::string withAnnotationsQuoted(std::string_view text) {
    std::string quoted;
    for (auto colon = text.find(": "); colon != npos; colon = text.find(": ")) {
        quoted += text.substr(0, colon + 2);
        text.remove_prefix(colon + 2);
        const std::size_t open = text.find_first_of("[(\"' ,");
        if (open == npos || open == 0 || (text[open] != '[' && text[open] != '(')) continue;
        std::size_t end = 0;
        for (int depth = 0;
             end < text.size() && (depth > 0 || !contains(" ,)", text.substr(end, 1))); ++end)
            depth += bracketBalance(text.substr(end, 1));
        quoted.append("\"").append(text.substr(0, end)).append("\"");
        text.remove_prefix(end);
    }
    return quoted.append(text);
}

/// Without the `...` that stands for items of a list.
std::string withoutEllipses(std::string_view text) {
    std::string rest;
    for (auto at = text.find("..."); at != npos; at = text.find("...")) {
        rest += text.substr(0, at);
        text = withoutPrefix(trimmed(text.substr(at + 3)), ",");
    }
    return rest.append(text);
}

/// The names that a function defines and uses, as far as it has been read.
class Names {
public:
    void define(std::string_view name) { defined_.insert(name); }
    bool hasNodes() const { return !nodes_.empty(); }

    bool occurIn(std::string_view text) const {
        for (std::size_t end = 0; !text.empty();
             text.remove_prefix(std::min(end + 1, text.size()))) {
            end = std::min(text.find_first_of(" ,.()[]="), text.size());
            if (defined_.contains(text.substr(0, end))) return true;
        }
        return false;
    }

    void note(const std::vector<Statement>& statements) {
        for (const Statement& statement : statements) {
            if (statement.kind == Statement::Kind::Declare) continue;
            const bool assigns = statement.kind == Statement::Kind::Assign;
            use(statement.value);
            for (const Expr& target : statement.targets) {
                if (!assigns || target.kind == Kind::Subscript || statement.value.isName("None")) {
                    use(target);
                } else if (target.kind == Kind::Name) {
                    define(target.text);
                    nodes_.push_back(target.text);
                } else {
                    for (const Expr& part : target.children) define(part.text);
                }
            }
        }
    }

    std::vector<std::string_view> undefined() const {
        std::vector<std::string_view> names = inOrderOfUse_;
        std::erase_if(names, [this](std::string_view name) { return defined_.contains(name); });
        return names;
    }

    /// Those that nothing uses or frees, or else the last.
    std::vector<std::string_view> results() const {
        std::vector<std::string_view> names = nodes_;
        std::erase_if(names, [this](std::string_view name) { return used_.contains(name); });
        if (names.empty() && hasNodes()) names.push_back(nodes_.back());
        return names;
    }

private:
    void use(const Expr& expr) {
        if (expr.kind == Kind::Name && !isSymbolName(expr.text) &&
            !isAmong(expr.text,
                     "None True False inf nan ... Ellipsis NoneType self torch operator math F "
                     "pytree fx_pytree") &&
            used_.insert(expr.text).second)
            inOrderOfUse_.push_back(expr.text);
        // In `a.b.c`, a is a module; in `f(x)`, f is no value either.
        if (expr.kind == Kind::Attribute && expr.children[0].kind == Kind::Attribute) return;
        const bool callsName = expr.kind == Kind::Call && expr.children[0].kind == Kind::Name;
        for (std::size_t i = callsName ? 1 : 0; i < expr.children.size(); ++i)
            use(expr.children[i]);
    }

    std::unordered_set<std::string_view> defined_, used_;
    std::vector<std::string_view> nodes_, inOrderOfUse_;
};

class Mender {
public:
    Mender(TextPosition position, Repairs& repairs) : position_(position), repairs_(repairs) {}

    std::string run(const Progress& progress) && {
        while (!position_.rest.empty()) {
            progress.throwIfCancelled();
            std::string_view after = position_.rest;
            const std::string_view line = takeLine(after), text = trimmed(line);
            if (isForward(text) || (text.starts_with("class ") && text.ends_with(':')))
                endFunction();
            if (isForward(text)) {
                readSignature(line);
            } else if (!function_ && functions_ == 0 && isPrintedNode(text)) {
                startFragment(line);
            } else if (function_ && !text.empty()) {
                readLine(line, after);
            } else {
                replaceLine(line);
            }
        }
        endFunction();
        return std::move(out_);
    }

private:
    struct Function {
        std::size_t indent = 0, bodyIndent = 0;
        std::size_t parametersEnd = 0, end = 0;  ///< In `out_`.
        int lastLine = 0;
        bool incomplete = false, afterStray = false, afterFrame = false;
        Names names;
    };

    void startFragment(std::string_view line) {
        constexpr std::string_view kHeader = "def forward(self):\n";
        out_.insert(0, kHeader);
        function_ = Function{.indent = indentOf(line),
                             .bodyIndent = indentOf(line),
                             .parametersEnd = kHeader.find(')'),
                             .incomplete = true};
        repairs_.lacksStart = true;
        ++functions_;
    }

    void readSignature(std::string_view line) {
        function_ = Function{.indent = indentOf(line), .bodyIndent = indentOf(line) + 4};
        ++functions_;
        const std::size_t start = out_.size();
        const int number = position_.line;
        const std::string blanks(function_->indent, ' ');
        Signature signature;
        const auto read = [&](Parser& parser) { signature = parser.signatureLine(); };
        const char* source = position_.rest.data();
        const auto retry = [&](const std::string& text) {
            source = kept_.emplace_back(blanks + text).data();
            return takeAs(kept_.back(), read);
        };
        if (!take(read) && !retry(withAnnotationsQuoted(withoutCloser(line)))) {
            if (!contains(line, "...") ||
                !(retry(withoutEllipses(trimmed(line))) || retry("def forward(self):")))
                return replaceLine(line);
            noteGap(number);
        }
        const char* end = signature.name.end() + 1;
        for (const Parameter& parameter : signature.parameters) {
            function_->names.define(parameter.name);
            end = parameter.defaultValue ? parameter.defaultValue->source.end()
                  : parameter.annotation ? parameter.annotation->source.end()
                                         : parameter.name.end();
        }
        function_->parametersEnd = start + static_cast<std::size_t>(end - source);
        function_->end = out_.size();
        function_->lastLine = position_.line - 1;
    }

    void readLine(std::string_view line, std::string_view after) {
        const std::string_view marked = unmarked(trimmed(line));
        const std::string_view text = isAssignment(marked) ? withoutRemark(marked) : marked;
        const int number = position_.line;
        if (isGap(text)) {
            noteGap(number);
            return replaceLine({});
        }
        if (text.empty() || text.starts_with('#')) return replaceLine(text);
        if (text.starts_with("- ") || text == "-") {
            repairs_.removed.push_back(number);
            return replaceLine({});
        }
        const bool hasMarker = text.size() < trimmed(line).size();
        function_->afterStray =
            !isCode(text, indentOf(line) + trimmed(line).size() - marked.size());
        if (function_->afterStray) {
            repairs_.strays.push_back(number);
            return replaceLine({});
        }

        std::vector<Statement> statements;
        const auto read = [&](Parser& parser) { statements = parser.statementLine(); };
        const auto retry = [&](std::string_view other) {
            return takeAs(kept_.emplace_back(other), read);
        };
        const std::string_view bare = withoutCloser(isReturn(text) ? upToEndOfValue(text) : text);
        bool isRead = false;
        if (isReturn(text) && contains(bare, "...")) {
            noteGap(number);
            if (!contains(withoutEllipses(bare), "(") || !retry(withoutEllipses(bare)))
                return replaceLine({});
            isRead = true;
        } else if (!isReturn(text) && !bare.ends_with(" = None") && isLast(after)) {
            // The cut may go through this line: through the values that it frees, or its target.
            if (bare.ends_with("...") || (contains(bare, " = torch.") && !contains(bare, "(")))
                return replaceLine({});
            const std::size_t frees = bare.find(");");
            isRead = frees != npos && retry(bare.substr(0, frees + 1));
        }
        isRead = isRead || (!bare.ends_with("...") && ((!hasMarker && take(read)) || retry(bare) ||
                                                       retry(withAnnotationsQuoted(bare))));
        if (!isRead) return leaveUnread(text, after);
        function_->names.note(statements);
        function_->end = out_.size();
        function_->lastLine = position_.line - 1;
        if (isReturn(text)) endFunction(true);
    }

    void leaveUnread(std::string_view text, std::string_view after) {
        if (contains(text, "...")) noteGap(position_.line);
        if (contains(text, "...") || isLast(after)) return replaceLine({});
        const std::string_view next = takeLine(after);
        repairs_.seemsWrapped |= !trimmed(next).empty() && !trimmed(next).starts_with('#') &&
                                 !isPrintedNode(trimmed(next)) && !isReturn(trimmed(next));
        // The reader stops here, so the rest needs no mending.
        out_ += std::exchange(position_.rest, {});
        function_.reset();
    }

    /// As against other output, such as a warning with the source line that Python quotes after it.
    bool isCode(std::string_view text, std::size_t indent) {
        Function& function = *function_;
        const bool isFirst = !function.names.hasNodes() && !function.afterStray;
        if (std::exchange(function.afterFrame, text.starts_with("File \"")) && !isPrintedNode(text))
            return false;
        if (isPrintedNode(text) || (isFirst && isAssignment(text))) {
            function.bodyIndent = std::min(function.bodyIndent, indent);
            return true;
        }
        if (indent + 1 < function.bodyIndent && (function.afterStray || !isReturn(text)))
            return false;
        const bool indentTells = function.bodyIndent > function.indent;
        if (isReturn(text)) return true;
        if (isAssignment(text)) return indentTells || !function.afterStray;
        const bool bearsOnGraph =
            contains(text, " = ") || text.ends_with(':') || function.names.occurIn(text);
        return indentTells && !function.afterStray && bearsOnGraph;
    }

    /// Whether no code follows in this function.
    static bool isLast(std::string_view after) {
        while (!after.empty()) {
            const std::string_view text = unmarked(trimmed(takeLine(after)));
            if (isForward(text)) break;
            if (isAssignment(text) || isReturn(text)) return false;
        }
        return true;
    }

    void noteGap(int line) {
        repairs_.gaps.push_back(line);
        function_->incomplete = true;
    }

    void endFunction(bool returned = false) {
        const std::optional<Function> function = std::exchange(function_, std::nullopt);
        if (!function || function->parametersEnd == 0) return;
        // A `def` alone is no graph.
        if (!returned && (function->names.hasNodes() || functions_ > 1)) {
            repairs_.endAfter(function->lastLine);
            const auto results = function->names.results();
            // It takes the place of the next line, if that is blank.
            out_.replace(function->end, out_.compare(function->end, 1, "\n") == 0 ? 1 : 0,
                         "return (" + joined(results, ", ") + (results.empty() ? ")\n" : ",)\n"));
        }
        if (!function->incomplete) return;
        std::string parameters = out_[function->parametersEnd - 1] == '(' ? "self" : "";
        for (const std::string_view name : function->names.undefined()) {
            parameters.append(", ").append(name);
            repairs_.inputs.emplace_back(name);
        }
        out_.insert(function->parametersEnd, parameters);
    }

    /// Copies the next logical line, if `read` accepts it.
    template <class Read>
    bool take(const Read& read) {
        try {
            Parser parser(position_.rest, position_.line);
            read(parser);
            out_.append(position_.rest.begin(), parser.rest().begin());
            if (!out_.ends_with('\n')) out_ += '\n';
            position_ = {parser.rest(), parser.nextLine()};
            return true;
        } catch (const InputError&) {
            return false;
        }
    }

    /// Puts `text` in the place of the next line, if `read` accepts it.
    template <class Read>
    bool takeAs(std::string_view text, const Read& read) {
        try {
            Parser parser(text, position_.line);
            read(parser);
        } catch (const InputError&) {
            return false;
        }
        replaceLine(text);
        return true;
    }

    void replaceLine(std::string_view text) {
        out_.append(text).push_back('\n');
        takeLine(position_.rest);
        ++position_.line;
    }

    TextPosition position_;
    Repairs& repairs_;
    std::string out_;
    std::deque<std::string> kept_;  ///< Lines as they were changed, which names point into.
    std::optional<Function> function_;
    std::size_t functions_ = 0;
};

}  // namespace

std::string mended(TextPosition position, Repairs& repairs, const Progress& progress) {
    return Mender(position, repairs).run(progress);
}

}  // namespace fxlens
