#include "core/text/FunctionReader.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/syntax/Literals.h"
#include "core/syntax/Parser.h"
#include "core/text/Annotation.h"
#include "core/text/CallReader.h"
#include "core/text/CleanText.h"
#include "core/text/GraphLimits.h"

namespace fxlens {
namespace {

using Kind = Statement::Kind;

std::string calleeOf(const Expr& expr) {
    return expr.kind == Expr::Kind::Call ? expr.children[0].dottedName() : std::string();
}

/// `a = b = None`, which only frees values.
bool isRelease(const Statement& statement) {
    return statement.kind == Kind::Assign && statement.value.isName("None") &&
           statement.targets[0].kind == Expr::Kind::Name;
}

bool isInPlace(const Statement& statement) {
    return statement.kind == Kind::Augmented ||
           (statement.kind == Kind::Assign && statement.targets[0].kind == Expr::Kind::Subscript);
}

/// Reads in two rounds, names first and then calls, so that a use may precede its definition.
class FunctionReader {
public:
    FunctionReader(TextPosition& position, const GraphBuilder& builder)
        : position_(position), builder_(builder) {}

    std::vector<Node> read(const Progress& progress) {
        const int firstLine = position_.line;
        readSignature();
        while (!returned_) {
            progress.throwIfCancelled();
            readLine(firstLine);
        }
        std::vector<Node> nodes = resolve(progress);
        if (unlifted_) putAttributesFirst(nodes);
        return nodes;
    }

private:
    /// A node whose call is still text.
    struct Draft {
        std::string_view name;
        Origin origin;
        Value stated;
        std::string target;  ///< Of a placeholder.
        std::optional<Statement> statement;
        std::optional<Expr> fallback;
    };

    Parser startLine() const {
        if (std::min(position_.rest.find('\n'), position_.rest.size()) > kMaxLineBytes)
            throw InputError(position_.line, "the line is over the limit of 16 MiB");
        return Parser(position_.rest, position_.line);
    }

    void readSignature() {
        Parser parser = startLine();
        Signature signature = parser.signatureLine();
        position_ = {parser.rest(), parser.nextLine()};
        for (Parameter& parameter : signature.parameters) {
            if (parameter.name == "self") continue;
            Draft& input = addInput(parameter.name, parameter.line);
            input.target.insert(0, parameter.stars);
            input.stated = statedBy(parameter.annotation);
            input.fallback = std::move(parameter.fallback);
        }
        returnType_ = statedBy(signature.returns);
    }

    void readLine(int firstLine) {
        std::string_view after = position_.rest;
        const std::string_view text = trimmed(takeLine(after));
        if (position_.rest.empty() || text.starts_with("class ") || text.starts_with("def ") ||
            text.starts_with("```"))
            throw cutOff(position_.line - (position_.rest.empty() ? 1 : 0), firstLine);
        if (text.empty() || text.starts_with('#')) {
            if (!text.empty()) comment_ = trimmed(text.substr(1));
            position_ = {after, position_.line + 1};
            return;
        }
        Parser parser = startLine();
        std::vector<Statement> statements = parser.statementLine();
        position_ = {parser.rest(), std::max(parser.nextLine(), position_.line + 1)};
        for (std::size_t i = 0; i < statements.size() && !returned_; ++i) {
            if (isInPlace(statements[i])) {
                // FX names the result in a second statement: `x += 1;  iadd = x`.
                if (i + 1 == statements.size() || statements[i + 1].kind != Kind::Assign ||
                    statements[i + 1].value.kind != Expr::Kind::Name)
                    throw InputError(statements[i].line,
                                     "an in-place statement needs a name, as in `x += 1;  y = x`");
                addNode(statements[i + 1]).statement = std::move(statements[i]);
                ++i;
            } else if (!isRelease(statements[i])) {
                readStatement(std::move(statements[i]));
            }
        }
    }

    void readStatement(Statement statement) {
        switch (statement.kind) {
            case Kind::Return:
                returned_ = true;
                drafts_.push_back({.name = "output", .origin = {{}, statement.line}});
                drafts_.back().stated = returnType_;
                drafts_.back().statement = std::move(statement);
                return;
            case Kind::Declare:
                declared_[statement.targets[0].text] = statedBy(statement.annotation);
                return;
            case Kind::Expression:
                // Docstrings, bare declarations and the end of a boxed prologue do nothing.
                if (statement.value.kind == Expr::Kind::String ||
                    statement.value.kind == Expr::Kind::Name ||
                    calleeOf(statement.value) == "args_list.clear")
                    return;
                throw InputError(statement.line, "expected `name = call`, as FX prints a node");
            default:
                if (readsInputs(statement)) return;
                if (statement.value.kind == Expr::Kind::Name) return rename(statement);
                if (statement.value.kind == Expr::Kind::List ||
                    statement.value.kind == Expr::Kind::Tuple)
                    return boxes_.push_back(std::move(statement));
                Draft& draft = addNode(statement);
                draft.statement = std::move(statement);
        }
    }

    /// Prologues that unpack the real inputs from the function's parameters.
    bool readsInputs(const Statement& statement) {
        const Expr& left = statement.targets[0];
        if (left.kind == Expr::Kind::Tuple) {
            const std::string callee = calleeOf(statement.value);
            if (!callee.ends_with("tree_flatten_spec") && !callee.ends_with("tree_leaves") &&
                callee != "self._in_shuffle_graph")
                return false;
            if (callee.ends_with("tree_leaves")) leafCount_ = left.children.size();
            const auto& call = statement.value.children;
            unlifted_ = call.size() > 1 && call[1].kind == Expr::Kind::Tuple;
            forgetInputs(statement.line);
            for (const Expr& name : left.children)
                addInput(name.text, name.line).stated = declared_[name.text];
            return true;
        }
        if (statement.value.source == "iter(args_list)") {
            forgetInputs(statement.line);
            return true;
        }
        if (statement.value.source != "next(args_iter)") return false;
        addInput(left.text, left.line);
        return true;
    }

    void forgetInputs(int line) {
        if (!drafts_.empty() && drafts_.back().statement)
            throw InputError(line, "the inputs are unpacked after the first node");
        drafts_.clear();
        scope_.clear();
    }

    /// `l_x_ = L_x_` gives an input its node name.
    void rename(const Statement& statement) {
        const auto input = scope_.find(statement.value.text);
        if (input == scope_.end() || statement.targets[0].kind != Expr::Kind::Name)
            throw InputError(statement.line,
                             fmt::format("'{}' is not defined", statement.value.text));
        const Argument node = input->second;
        Draft& draft = drafts_[indexOf(node.node()) - indexOf(builder_.upcomingId(0))];
        // A node may take the name of a parameter that has been renamed.
        if (!draft.statement) {
            scope_.erase(input);
            draft.name = statement.targets[0].text;
        }
        define(statement.targets[0].text, node, statement.line);
    }

    Draft& addInput(std::string_view name, int line) {
        Draft& draft = addDraft(name, {{}, line});
        draft.target = name;
        return draft;
    }

    Draft& addNode(const Statement& assignment) {
        const Expr& left = assignment.targets[0];
        if (assignment.targets.size() != 1 || left.kind != Expr::Kind::Name)
            throw InputError(assignment.line, "expected one name on the left of '='");
        Draft& draft = addDraft(left.text, {comment_, assignment.line});
        draft.stated = statedBy(assignment.annotation);
        return draft;
    }

    Draft& addDraft(std::string_view name, Origin origin) {
        requireFewNodes(drafts_.size() + 1, origin.line);
        define(name, builder_.upcomingId(drafts_.size()), origin.line);
        return drafts_.emplace_back(Draft{.name = name, .origin = origin});
    }

    void define(std::string_view name, Argument value, int line) {
        if (!scope_.emplace(name, std::move(value)).second)
            throw InputError(line, fmt::format("'{}' is defined twice", name));
    }

    Value statedBy(const std::optional<Expr>& annotation) {
        if (!annotation) return {};
        const auto [known, isNew] = annotations_.try_emplace(annotation->source);
        if (isNew)
            known->second = annotation->kind == Expr::Kind::String
                                ? parseAnnotation(stringValue(*annotation))
                                : Value().annotatedAs(std::string(annotation->source));
        return known->second;
    }

    std::vector<Node> resolve(const Progress& progress) {
        const CallReader calls(scope_);
        for (const Statement& box : boxes_)
            define(box.targets[0].text, calls.argument(box.value), box.line);
        std::vector<Node> nodes;
        nodes.reserve(drafts_.size());
        for (; !drafts_.empty(); drafts_.pop_front()) {
            progress.throwIfCancelled();
            Draft& draft = drafts_.front();
            nodes.push_back({std::string(draft.name), callOf(draft, calls), std::move(draft.stated),
                             draft.origin});
        }
        // The text does not name the output, and a node of the user's may be called "output".
        for (int suffix = 1; scope_.contains(nodes.back().name); ++suffix)
            nodes.back().name = fmt::format("output_{}", suffix);
        return nodes;
    }

    /// ExportedProgram.module() has the parameters where the inputs for them were: in front. Its
    /// code cannot show that, since it has to unpack the inputs first.
    void putAttributesFirst(std::vector<Node>& nodes) const {
        const auto attributes = std::ranges::find_if(
            nodes, [](const Node& node) { return node.call.op != Op::Placeholder; });
        const auto rest = std::find_if(
            attributes, nodes.end(), [](const Node& node) { return node.call.op != Op::GetAttr; });
        const auto inputCount = static_cast<std::size_t>(attributes - nodes.begin());
        const auto movedCount = static_cast<std::size_t>(rest - nodes.begin());
        std::rotate(nodes.begin(), attributes, rest);
        for (Node& node : nodes)
            node.call.mapNodes([&](NodeId id) {
                const std::size_t at = indexOf(id) - indexOf(builder_.upcomingId(0));
                if (at >= movedCount) return id;
                return builder_.upcomingId((at + movedCount - inputCount) % movedCount);
            });
    }

    Call callOf(const Draft& draft, const CallReader& calls) const {
        if (!draft.statement) {
            Call input{Op::Placeholder, draft.target};
            if (draft.fallback) input.args.push_back(calls.argument(*draft.fallback));
            return input;
        }
        const Statement& statement = *draft.statement;
        if (statement.kind == Kind::Return)
            return {Op::Output, "output", {results(statement.value, calls)}};
        return isInPlace(statement) ? calls.inPlaceCall(statement) : calls.call(statement.value);
    }

    /// What is returned, without the pytree wrapping.
    Argument results(const Expr& value, const CallReader& calls) const {
        if (!calleeOf(value).ends_with("tree_unflatten") || value.children.size() < 2)
            return calls.argument(value);
        const Expr& leaves = value.children[1];
        if (calleeOf(leaves) != "self._out_shuffle_graph") return calls.argument(leaves);
        // That call takes the leaves of the inputs first.
        std::vector<Argument> items;
        for (std::size_t i = 1 + leafCount_; i < leaves.children.size(); ++i)
            items.push_back(calls.argument(leaves.children[i]));
        return Argument::tuple(std::move(items));
    }

    TextPosition& position_;
    const GraphBuilder& builder_;
    std::deque<Draft> drafts_;
    std::vector<Statement> boxes_;  ///< Lists that FX built on a line of their own.
    CallReader::Scope scope_;
    std::unordered_map<std::string_view, Value> declared_, annotations_;
    Value returnType_;
    Name comment_;
    std::size_t leafCount_ = 0;
    bool returned_ = false;
    bool unlifted_ = false;  ///< The inputs are unpacked from `(args, kwargs)`.
};

}  // namespace

std::vector<Node> readFunction(TextPosition& position, const GraphBuilder& builder,
                               const Progress& progress) {
    return FunctionReader(position, builder).read(progress);
}

}  // namespace fxlens
