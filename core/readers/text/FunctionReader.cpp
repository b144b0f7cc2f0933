#include "core/readers/text/FunctionReader.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/Comment.h"
#include "core/ir/print/GraphLimits.h"
#include "core/readers/stream/CleanText.h"
#include "core/readers/text/CallReader.h"
#include "core/syntax/Literals.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

using Kind = Statement::Kind;

constexpr std::size_t kEntryBytes = 100;
/// A subgraph with its tables and its output node.
constexpr std::size_t kFunctionBytes = 1500;

/// Of the tree, and of the arguments that it will become.
std::size_t bytesToKeep(const Expr& expr) {
    std::size_t bytes = 2 * sizeof(Expr) + sizeof(Argument);
    for (const Expr& child : expr.children) bytes += bytesToKeep(child);
    return bytes;
}

std::size_t bytesToKeep(const Statement& statement) {
    std::size_t bytes = 2 * sizeof(Statement) + bytesToKeep(statement.value);
    for (const Expr& target : statement.targets) bytes += bytesToKeep(target);
    return statement.annotation ? bytes + bytesToKeep(*statement.annotation) : bytes;
}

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

/// The line without the `;  a = b = None` at its end, which is a third of all tokens and says
/// nothing. Empty if it has none.
std::string_view beforeReleases(std::string_view line) {
    const auto start = line.ends_with(" = None") ? line.rfind(';') : std::string_view::npos;
    if (start == std::string_view::npos) return {};
    const bool onlyNames = std::ranges::all_of(line.substr(start + 1), [](char c) {
        return c == ' ' || c == '=' || c == '_' || (c >= '0' && c <= '9') ||
               (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    });
    return onlyNames ? line.substr(0, start) : std::string_view();
}

/// A call that mentions a name from further down waits for the end, so that a use may precede its
/// definition.
class FunctionReader {
public:
    FunctionReader(TextPosition& position, const GraphBuilder& builder, MemoryBudget& memory)
        : position_(position), builder_(builder), memory_(memory) {}

    std::vector<Node> read(const Progress& progress) {
        const int firstLine = position_.line;
        memory_.at(firstLine).take(kFunctionBytes);
        readSignature();
        while (!returned_) {
            progress.throwIfCancelled();
            readLine(firstLine);
        }
        if (!hiddenParameters_.empty())
            throw InputError(
                firstLine, fmt::format("'{}' is defined twice", hiddenParameters_.begin()->first));
        readWaiting(progress);
        // The text does not name the output, and a node of the user's may be called "output".
        for (int suffix = 1; scope_.contains(nodes_.back().name); ++suffix)
            nodes_.back().name = fmt::format("output_{}", suffix);
        if (unlifted_) putAttributesFirst(nodes_);
        return std::move(nodes_);
    }

private:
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
            Node& input = addInput(parameter.name, parameter.line);
            if (!parameter.stars.empty())
                input.call.target = std::string(parameter.stars) + input.name;
            input.stated = statedBy(parameter.annotation);
            if (!parameter.defaultValue) continue;
            input.call.args.push_back(CallReader(scope_).argument(*parameter.defaultValue));
            memory_.take(memoryOf(input.call));
        }
        returnType_ = statedBy(signature.returns);
    }

    void readLine(int firstLine) {
        std::string_view after = position_.rest;
        const std::string_view text = trimmed(takeLine(after));
        if (position_.rest.empty() || text.starts_with("class ") || text.starts_with("def ") ||
            text.starts_with("```"))
            throw cutOff(position_.line - (position_.rest.empty() ? 1 : 0), firstLine);
        memory_.at(position_.line);
        if (text.empty() || text.starts_with('#')) {
            memory_.take(text.empty() ? 0 : text.size() + 64);
            if (!text.empty()) commented_ = originOfComment(trimmed(text.substr(1)));
            position_ = {after, position_.line + 1};
            return;
        }
        const std::string_view whole = text.size() <= kMaxLineBytes ? beforeReleases(text) : "";
        Parser parser = whole.empty() ? startLine() : Parser(whole, position_.line);
        std::vector<Statement> statements = parser.statementLine();
        position_ = {whole.empty() ? parser.rest() : after,
                     std::max(parser.nextLine(), position_.line + 1)};
        for (std::size_t i = 0; i < statements.size() && !returned_; ++i) {
            if (isInPlace(statements[i])) {
                // FX names the result in a second statement: `x += 1;  iadd = x`.
                if (i + 1 == statements.size() || statements[i + 1].kind != Kind::Assign ||
                    statements[i + 1].value.kind != Expr::Kind::Name)
                    throw InputError(statements[i].line,
                                     "an in-place statement needs a name, as in `x += 1;  y = x`");
                addNode(statements[i + 1]);
                readCall(std::move(statements[i]));
                ++i;
            } else if (!isRelease(statements[i])) {
                readStatement(std::move(statements[i]));
            }
        }
    }

    void readStatement(Statement statement) {
        switch (statement.kind) {
            case Kind::Return:
                if (std::ranges::count(statement.value.children, "...", &Expr::text) > 0 ||
                    statement.value.isName("..."))
                    throw InputError(statement.line, "the results are shortened");
                returned_ = true;
                nodes_.push_back({"output", {}, returnType_, {{}, statement.line}});
                return readCall(std::move(statement));
            case Kind::Declare:
                if (hasCalls()) throw notANode(statement);
                memory_.take(kEntryBytes);
                declared_[statement.targets[0].text] = statedBy(statement.annotation);
                return;
            case Kind::Expression:
                // Docstrings, bare declarations and the end of a boxed prologue do nothing.
                if (statement.value.kind == Expr::Kind::String ||
                    (statement.value.kind == Expr::Kind::Name && !statement.value.isName("...") &&
                     !hasCalls()) ||
                    calleeOf(statement.value) == "args_list.clear")
                    return;
                throw notANode(statement);
            default:
                if (readsInputs(statement) || statement.targets[0].isName("_fn_args")) return;
                if (statement.value.kind == Expr::Kind::Name) return rename(statement);
                if (statement.value.kind == Expr::Kind::List ||
                    statement.value.kind == Expr::Kind::Tuple) {
                    memory_.take(bytesToKeep(statement));
                    return boxes_.push_back(std::move(statement));
                }
                addNode(statement);
                readCall(std::move(statement));
        }
    }

    bool hasCalls() const { return !nodes_.empty() && nodes_.back().call.op != Op::Placeholder; }

    static InputError notANode(const Statement& statement) {
        return {statement.line, "expected `name = call`, as FX prints a node"};
    }

    /// Prologues that unpack the real inputs from the function's parameters.
    bool readsInputs(const Statement& statement) {
        const Expr& left = statement.targets[0];
        if (left.kind == Expr::Kind::Tuple) {
            const std::string callee = calleeOf(statement.value);
            if (!callee.ends_with("tree_flatten_spec") && !callee.ends_with("tree_leaves") &&
                callee != "self._in_shuffle_graph" && callee != "self._dynamo_bytecode_flatten")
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
        if (hasCalls()) throw InputError(line, "the inputs are unpacked after the first node");
        nodes_.clear();
        scope_.clear();
    }

    /// `l_x_ = L_x_` gives an input its node name. The new name may be that of a later parameter,
    /// as in `primals_2 = primals_1` and then `primals_4 = primals_2`.
    void rename(const Statement& statement) {
        const std::string_view from = statement.value.text, to = statement.targets[0].text;
        const auto hidden = hiddenParameters_.find(from);
        const auto visible = scope_.find(from);
        if ((hidden == hiddenParameters_.end() && visible == scope_.end()) ||
            statement.targets[0].kind != Expr::Kind::Name)
            throw InputError(statement.line, fmt::format("'{}' is not defined", from));
        const bool isHidden = hidden != hiddenParameters_.end();
        const Argument node = isHidden ? hidden->second : visible->second;
        if (Node* input = inputAt(node)) {
            input->name = to;
            isHidden ? hiddenParameters_.erase(hidden) : scope_.erase(visible);
            const auto taken = scope_.find(to);
            if (const Node* other = taken == scope_.end() ? nullptr : inputAt(taken->second);
                other && other->call.target.text() == to)
                hiddenParameters_.insert(scope_.extract(taken));
        }
        memory_.take(kEntryBytes);
        define(to, node, statement.line);
    }

    Node* inputAt(const Argument& mention) {
        if (mention.node() == NodeId::None) return nullptr;
        Node& node = nodes_[indexOf(mention.node()) - indexOf(builder_.upcomingId(0))];
        return node.call.op == Op::Placeholder ? &node : nullptr;
    }

    Node& addInput(std::string_view name, int line) {
        return add(name, {Op::Placeholder, name}, {{}, line});
    }

    void addNode(const Statement& assignment) {
        const Expr& left = assignment.targets[0];
        if (assignment.targets.size() != 1 || left.kind != Expr::Kind::Name)
            throw InputError(assignment.line, "expected one name on the left of '='");
        commented_.line = assignment.line;
        add(left.text, {}, commented_).stated = statedBy(assignment.annotation);
    }

    Node& add(std::string_view name, Call call, Origin origin) {
        memory_.at(origin.line).take(kNodeBytes + name.size());
        define(name, builder_.upcomingId(nodes_.size()), origin.line);
        return nodes_.emplace_back(Node{std::string(name), std::move(call), {}, origin});
    }

    /// For the node added last.
    void readCall(Statement statement) {
        try {
            nodes_.back().call = callOf(statement);
        } catch (const InputError&) {
            memory_.take(bytesToKeep(statement));
            waiting_.emplace_back(nodes_.size() - 1, std::move(statement));
        }
        memory_.take(memoryOf(nodes_.back().call));
    }

    void define(std::string_view name, Argument value, int line) {
        if (!scope_.emplace(name, std::move(value)).second)
            throw InputError(line, fmt::format("'{}' is defined twice", name));
    }

    Value statedBy(const std::optional<Expr>& annotation) {
        if (!annotation) return {};
        const auto [known, isNew] = annotations_.try_emplace(annotation->source);
        if (!isNew) return known->second;
        const bool quoted = annotation->kind == Expr::Kind::String;
        known->second = quoted ? parseAnnotation(stringValue(*annotation))
                               : parseAnnotation(annotation->source);
        if (!quoted && !known->second.isKnown())
            known->second = Value().annotatedAs(std::string(annotation->source));
        memory_.take(kEntryBytes + memoryOf(known->second));
        return known->second;
    }

    void readWaiting(const Progress& progress) {
        // No box holds another, or each line could double the last.
        std::vector<Argument> contents;
        contents.reserve(boxes_.size());
        for (const Statement& box : boxes_)
            contents.push_back(CallReader(scope_).argument(box.value));
        for (std::size_t i = 0; i < boxes_.size(); ++i)
            define(boxes_[i].targets[0].text, std::move(contents[i]), boxes_[i].line);
        for (const auto& [at, statement] : waiting_) {
            progress.throwIfCancelled();
            memory_.at(statement.line);
            takeRoomForBoxesIn(statement.value);
            for (const Expr& target : statement.targets) takeRoomForBoxesIn(target);
            nodes_[at].call = callOf(statement);
        }
    }

    void takeRoomForBoxesIn(const Expr& expr) {
        const auto named = expr.kind == Expr::Kind::Name ? scope_.find(expr.text) : scope_.end();
        if (named != scope_.end() && named->second.isSequence())
            memory_.take(memoryOf(named->second));
        for (const Expr& child : expr.children) takeRoomForBoxesIn(child);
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

    Call callOf(const Statement& statement) const {
        const CallReader calls(scope_);
        if (statement.kind == Kind::Return)
            return {Op::Output, "output", {results(statement.value, calls)}};
        return isInPlace(statement) ? calls.inPlaceCall(statement) : calls.call(statement.value);
    }

    /// What is returned, without the pytree wrapping.
    Argument results(const Expr& value, const CallReader& calls) const {
        const auto unflattens = [](const Expr& call) {
            return calleeOf(call) == "self._dynamo_bytecode_unflatten" && call.children.size() > 1;
        };
        if (value.kind == Expr::Kind::Tuple && value.children.size() == 1 &&
            unflattens(value.children[0]))
            return results(value.children[0], calls);
        if (unflattens(value)) return calls.argument(value.children[1]);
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
    MemoryBudget& memory_;
    std::vector<Node> nodes_;
    std::vector<std::pair<std::size_t, Statement>> waiting_;
    std::vector<Statement> boxes_;  ///< Lists that FX built on a line of their own.
    CallReader::Scope scope_, hiddenParameters_;
    std::unordered_map<std::string_view, Value> declared_, annotations_;
    Value returnType_;
    Origin commented_;  ///< What the last comment said.
    std::size_t leafCount_ = 0;
    bool returned_ = false;
    bool unlifted_ = false;  ///< The inputs are unpacked from `(args, kwargs)`.
};

}  // namespace

std::vector<Node> readFunction(TextPosition& position, const GraphBuilder& builder,
                               MemoryBudget& memory, const Progress& progress) {
    return FunctionReader(position, builder, memory).read(progress);
}

}  // namespace fxlens
