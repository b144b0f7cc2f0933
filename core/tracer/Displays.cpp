// The expressions that spell out a value: strings, dicts, comprehensions and lambdas.

#include <utility>

#include "core/base/Strings.h"
#include "core/syntax/Literals.h"
#include "core/syntax/Parser.h"
#include "core/tracer/Iteration.h"
#include "core/tracer/PythonLibrary.h"

namespace fxlens::python {

using Kind = Expr::Kind;

Object Interpreter::evaluateString(const Expr& expr, const ScopePtr& scope) {
    const std::string_view prefix = expr.text.substr(0, expr.text.find_first_of("'\""));
    if (prefix.find_first_of("bB") != std::string_view::npos) fail("bytes are not supported");
    const std::string literal = stringValue(expr);
    spend(literal.size() / 64);
    if (prefix.find_first_of("fF") == std::string_view::npos) return Object::string(literal);
    std::string text;
    for (std::string_view rest = literal; !rest.empty();) {
        const bool doubled = rest.starts_with("{{") || rest.starts_with("}}");
        if (doubled || rest[0] != '{') {
            text += rest[0];
            rest.remove_prefix(doubled ? 2 : 1);
            continue;
        }
        std::string_view field = rest.substr(1, rest.find('}') - 1);
        rest.remove_prefix(std::min(field.size() + 2, rest.size()));
        const bool asRepr = field.ends_with("!r");
        if (asRepr || field.ends_with("!s")) field.remove_suffix(2);
        if (field.find_first_of(":!={\n") != std::string_view::npos)
            fail("only plain fields are supported in an f-string");
        const Expr value = Parser(field, expr.line).expressionLine();
        text += spelled(*this, evaluate(value, scope), asRepr);
    }
    return makeString(*this, text);
}

Object Interpreter::evaluateDict(const Expr& expr, const ScopePtr& scope) {
    Object::Items entries;
    for (std::size_t i = 0; i < expr.children.size(); i += 2) {
        const Expr& key = expr.children[i];
        if (key.kind != Kind::Unary || key.text != "**") {
            entries.push_back(evaluate(key, scope));
            entries.push_back(evaluate(expr.children[i + 1], scope));
            continue;
        }
        const Object other = evaluate(key.children[0], scope);
        if (other.kind() != Object::Kind::Dict)
            fail("** needs a dict, and this is " + other.repr());
        spend(other.items().size());
        entries.insert(entries.end(), other.items().begin(), other.items().end());
    }
    return dictOf(*this, entries);
}

Object Interpreter::evaluateComprehension(const Expr& expr, const ScopePtr& scope) {
    const auto inner =
        std::make_shared<Scope>(Scope{.parent = scope, .isOurs = scope->isOurs, .isOfLoop = true});
    using Loop = std::pair<const Expr*, Pull>;
    Pull pull =
        [inner,
         loops = std::vector<Loop>{{&expr, pullFrom(*this, evaluate(expr.children[2], scope))}}](
            Interpreter& python) mutable -> std::optional<Object> {
        while (!loops.empty()) {
            const std::vector<Expr>& parts = loops.back().first->children;
            const std::optional<Object> item = loops.back().second(python);
            if (!item) {
                loops.pop_back();
                continue;
            }
            python.assign(parts[1], *item, inner);
            if (parts.size() > 3 && !python.isTrue(python.evaluate(parts[3], inner))) continue;
            const Expr& element = parts[0];
            if (element.kind != Kind::Comprehension || !element.text.empty())
                return python.evaluate(element, inner);
            loops.emplace_back(&element,
                               pullFrom(python, python.evaluate(element.children[2], inner)));
        }
        return std::nullopt;
    };
    if (expr.text == "(") return makeIterator(*this, std::move(pull));
    Object::Items items;
    while (std::optional<Object> item = pull(*this)) {
        if (expr.text == ":")
            items.insert(items.end(), item->items().begin(), item->items().end());
        else
            items.push_back(std::move(*item));
    }
    return expr.text == ":"   ? dictOf(*this, items)
           : expr.text == "{" ? makeSet(*this, items)
                              : Object::list(std::move(items));
}

Object Interpreter::evaluateLambda(const Expr& expr, const ScopePtr& scope) {
    auto function = std::make_shared<Function>();
    function->name = "lambda";
    function->result = expr.children.data();
    for (std::size_t i = 1; i < expr.children.size(); ++i) {
        const Expr& given = expr.children[i];
        Function::Parameter& parameter =
            function->parameters.emplace_back(Function::Parameter{given.text});
        if (given.kind == Kind::Unary) parameter = {given.children[0].text, given.text};
        if (given.kind == Kind::Keyword)
            parameter.defaultValue = evaluate(given.children[0], scope);
    }
    return makeFunction(std::move(function), scope);
}

}  // namespace fxlens::python
