#include "core/rewrite/pattern/PatternPrinter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "core/base/Strings.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/syntax/Lexer.h"
#include "core/syntax/Literals.h"

namespace fxlens {
namespace {

using Kind = PatternExpr::Kind;

std::string constantText(const Argument& value) {
    if (value.kind() == Argument::Kind::Float && !std::isfinite(*value.asNumber()))
        return "float('" + pythonRepr(*value.asNumber()) + "')";
    return (value.kind() == Argument::Kind::Construct && value.name().text() == "device" ? "torch."
                                                                                         : "") +
           printArgument(Graph(), value);
}

std::string targetText(Op op, std::string_view target) {
    if (op == Op::CallMethod || !std::ranges::all_of(split(target, '.'), isIdentifier))
        return pythonRepr(target);
    const bool aliased =
        target.starts_with("torch.ops.aten.") || target.starts_with("torch.ops.prims.");
    return std::string(aliased ? withoutPrefix(target, "torch.ops.") : target);
}

class Printer {
public:
    std::string print(const PatternExpr& root, std::string_view name) {
        const auto parts = partsOf(root);
        std::unordered_map<const PatternExpr*, int> uses;
        for (const PatternExpr* part : parts)
            for (const PatternExpr* operand : part->operands()) ++uses[operand];
        std::string body;
        for (const PatternExpr* part : parts) {
            std::string text = expression(*part);
            const bool plain = part->kind == Kind::Constant || part->kind == Kind::Sequence;
            if (part == &root) {
                body += fmt::format("{} = {}\n", isIdentifier(name) ? name : "pattern", text);
            } else if (part->isCall() || (uses[part] > 1 && !plain)) {
                const std::string variable = variableFor(*part);
                body += fmt::format("{} = {}\n", variable, text);
                text = variable;
            }
            texts_[part] = std::move(text);
        }
        return fmt::format(
            "{}import torch\nfrom torch._inductor.pattern_matcher import {}\n\naten = "
            "torch.ops.aten\n{}\n{}",
            contains(body, "operator.") ? "import operator\n\n" : "", joined(classes_, ", "),
            contains(body, "prims.") ? "prims = torch.ops.prims\n" : "", body);
    }

private:
    /// Always numbered, so that it hides no builtin and is no keyword.
    std::string variableFor(const PatternExpr& part) {
        std::string stem = part.name.text();
        if (part.isCall()) {
            const auto words = split(part.targets[0].text(), '.');
            stem = words.size() > 3 && words[1] == "ops" ? words[3] : words.back();
        }
        if (!isIdentifier(stem)) stem = "part";
        return fmt::format("{}_p{}", stem, ++variables_);
    }

    std::string make(const std::string& type, const std::string& arguments = {}) {
        classes_.insert(type);
        return type + "(" + arguments + ")";
    }

    std::string expression(const PatternExpr& part) {
        const std::string items =
            joined(part.args, ", ", [&](const Pattern& item) { return texts_[item.get()]; });
        switch (part.kind) {
            case Kind::Positional: return make("Arg");
            case Kind::Named: return make("KeywordArg", pythonRepr(part.name.text()));
            case Kind::Exclusive: return make("ExclusiveKeywordArg", pythonRepr(part.name.text()));
            case Kind::Constant: return constantText(part.value);
            case Kind::Sequence: return part.value.isNone() ? "[" + items + "]" : dict(part);
            case Kind::ListOf:
                return make("ListOf", items + (part.partial ? ", partial=True" : ""));
            case Kind::MultiOutput: return make("MultiOutputPattern", "[" + items + "]");
            case Kind::Repeated: return make("RepeatedExpr", items);
            case Kind::Call:
            case Kind::VarArgs: return call(part, items);
            default: return make("Ignored");
        }
    }

    std::string dict(const PatternExpr& part) {
        std::vector<std::string> entries;
        entries.reserve(part.args.size());
        for (std::size_t i = 0; i < part.args.size(); ++i)
            entries.push_back(constantText(part.value.items()[i]) + ": " +
                              texts_[part.args[i].get()]);
        return "{" + joined(entries, ", ") + "}";
    }

    std::string call(const PatternExpr& part, const std::string& items) {
        std::string text = joined(part.targets, ", ",
                                  [&](Name target) { return targetText(part.op, target.text()); });
        if (part.targets.size() > 1) text = "[" + text + "]";
        if (!items.empty()) text += ", " + items;
        for (const auto& [name, value] : part.kwargs) {
            const bool spellable = isIdentifier(name.text()) && name.text() != "from";
            text += spellable ? fmt::format(", {}={}", name.text(), texts_[value.get()])
                              : fmt::format(", **{{{}: {}}}", pythonRepr(name.text()),
                                            texts_[value.get()]);
        }
        const bool anyArguments = part.kind == Kind::VarArgs;
        if (part.users == PatternExpr::kAnyUsers) classes_.insert("MULTIPLE");
        if (part.users != 1)
            text += (anyArguments ? ", users=" : ", _users=") +
                    (part.users < 0 ? "MULTIPLE" : std::to_string(part.users));
        const std::string type = part.op == Op::CallMethod   ? "CallMethod"
                                 : part.op == Op::CallModule ? "CallModule"
                                                             : "CallFunction";
        return make(type + (anyArguments ? "VarArgs" : ""), text);
    }

    std::unordered_map<const PatternExpr*, std::string> texts_;
    std::set<std::string> classes_;
    int variables_ = 0;
};

}  // namespace

std::string patternAsPython(const PatternExpr& pattern, std::string_view name) {
    return Printer().print(pattern, name);
}

}  // namespace fxlens
