// The interpreter's statements and function calls.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/tracer/Classes.h"
#include "core/tracer/PythonLibrary.h"
#include "core/tracer/Trace.h"

namespace fxlens::python {
namespace {

constexpr std::string_view kConfig = "torch._inductor.config.";

bool isStarred(const Expr& expr) { return expr.kind == Expr::Kind::Unary && expr.text == "*"; }

}  // namespace

Object Function::call(Interpreter& python, Arguments arguments) {
    return python.invoke(*this, std::move(arguments));
}

Object Interpreter::invoke(const Function& function, Arguments arguments) {
    const auto scope = std::make_shared<Scope>(
        Scope{.parent = function.closure, .isOurs = function.closure->isOurs});
    const std::string_view name =
        scope->isOurs ? function.name.substr(function.name.find('_') + 1) : function.name;
    auto next = arguments.positional.begin();
    const auto end = arguments.positional.end();
    for (const Function::Parameter& parameter : function.parameters) {
        std::optional<Object> value;
        if (parameter.stars == "*") {
            if (parameter.name.empty() && next != end) break;
            value = Object::tuple({std::exchange(next, end), end});
        } else if (parameter.stars == "**") {
            Object::Items entries;
            for (const auto& [key, entry] : std::exchange(arguments.keywords, {}))
                entries.insert(entries.end(), {Object::string(key), entry});
            value = Object::container(Object::Kind::Dict, std::move(entries));
        } else {
            value = next != end ? *next++ : arguments.take(parameter.name);
        }
        if (!value && !parameter.defaultValue)
            fail(fmt::format("{}() needs the argument '{}'", name, parameter.name));
        scope->names[parameter.name] = value ? *value : *parameter.defaultValue;
    }
    if (next != end) fail(fmt::format("{}() is given too many arguments", name));
    if (!arguments.keywords.empty())
        fail(fmt::format("{}() takes no further argument '{}'", name,
                         arguments.keywords[0].first.text()));

    const int caller = line_;
    Object result = function.result ? evaluate(*function.result, scope)
                                    : run(*function.body, scope).value_or(Object());
    line_ = caller;
    return result;
}

std::optional<Object> Interpreter::run(const std::vector<Clause>& block, const ScopePtr& scope) {
    for (const Clause& clause : block)
        if (auto returned = run(clause, scope)) return returned;
    return std::nullopt;
}

std::optional<Object> Interpreter::run(const Clause& clause, const ScopePtr& scope) {
    at(clause.line, *scope);
    const Descent descent(*this, 1);
    switch (clause.kind) {
        case Clause::Kind::Import:
            for (const auto& [name, path] : clause.imports)
                scope->names[name] = resolve(*this, path);
            break;
        case Clause::Kind::Def: define(clause, scope); break;
        case Clause::Kind::Class: {
            const Object::Items bases = evaluateAll(clause.parts, scope);
            const auto members = std::make_shared<Scope>(Scope{.parent = scope, .isOfClass = true});
            if (run(clause.body, members)) fail("'return' is outside a function");
            at(clause.line, *scope);
            scope->names[clause.signature.name] =
                makeClass(*this, clause.signature.name, bases, members);
            break;
        }
        case Clause::Kind::Raise:
            raise(clause.parts.empty() ? "it raises"
                                       : "it raises " + abbreviated(clause.parts[0].source, 120));
        case Clause::Kind::Assert:
            if (!isTrue(evaluate(clause.parts[0], scope)))
                raise(scope->isOurs ? evaluate(clause.parts.back(), scope).name()
                                    : "the assertion fails");
            break;
        case Clause::Kind::If:
            return run(isTrue(evaluate(clause.parts[0], scope)) ? clause.body : clause.otherwise,
                       scope);
        case Clause::Kind::For:
            for (const Object& item : iterate(evaluate(clause.parts[1], scope))) {
                assign(clause.parts[0], item, scope);
                if (auto returned = run(clause.body, scope)) return returned;
            }
            break;
        case Clause::Kind::With: {
            const Object::Items managers = evaluateAll(clause.parts, scope);
            auto returned = run(clause.body, scope);
            for (const Object& manager : managers)
                if (manager.native()) manager.native()->leave();
            return returned;
        }
        default: return run(clause.statement, scope);
    }
    return std::nullopt;
}

std::optional<Object> Interpreter::run(const Statement& statement, const ScopePtr& scope) {
    if (statement.kind == Statement::Kind::Declare) return std::nullopt;
    Object value = evaluate(statement.value, scope);
    if (statement.kind == Statement::Kind::Return) return value;
    if (statement.kind == Statement::Kind::Augmented) {
        const Object old = evaluate(statement.targets[0], scope);
        // On a tensor it is an operator of its own, which works in place.
        value = binary(
            *this, old.isTensor() ? statement.op : statement.op.substr(0, statement.op.size() - 1),
            old, value);
        spend(value.weight());
    }
    for (const Expr& target : statement.targets) assign(target, value, scope);
    return std::nullopt;
}

void Interpreter::define(const Clause& clause, const ScopePtr& scope) {
    const Object::Items decorators = evaluateAll(clause.parts, scope);
    auto function = std::make_shared<Function>();
    function->name = clause.signature.name;
    function->body = &clause.body;
    for (const Parameter& parameter : clause.signature.parameters)
        function->parameters.push_back(
            {parameter.name, parameter.stars,
             parameter.defaultValue ? std::optional(evaluate(*parameter.defaultValue, scope))
                                    : std::nullopt});
    Object value = makeFunction(std::move(function), scope);
    for (std::size_t i = decorators.size(); i-- > 0;) {
        at(clause.parts[std::min(i, clause.parts.size() - 1)].line, *scope);
        value = call(decorators[i], {{value}});
    }
    scope->names[clause.signature.name] = std::move(value);
}

void Interpreter::assign(const Expr& target, const Object& value, const ScopePtr& scope) {
    switch (target.kind) {
        case Expr::Kind::Name: scope->names[target.text] = value; return;
        case Expr::Kind::List:
        case Expr::Kind::Tuple: return unpackInto(target, value, scope);
        case Expr::Kind::Subscript:
            if (const Object object = evaluate(target.children[0], scope); object.native())
                return object.native()->setItem(*this, evaluate(target.children[1], scope), value);
            break;
        case Expr::Kind::Attribute: {
            const Object object = evaluate(target.children[0], scope);
            if (object.native() && object.native()->setAttribute(*this, target.text, value)) return;
            const std::string name = object.name() + "." + std::string(target.text);
            if (object.kind() != Object::Kind::Symbol || !name.starts_with(kConfig)) break;
            config_[name.substr(kConfig.size())] = value;
            return;
        }
        default: break;
    }
    fail(fmt::format("assigning to '{}' is not supported", abbreviated(target.source, 60)));
}

void Interpreter::unpackInto(const Expr& targets, const Object& value, const ScopePtr& scope) {
    const auto& names = targets.children;
    Object::Items items =
        value.isTensor() ? trace().resultsOf(*this, value, names.size()) : iterate(value);
    if (const auto star = std::ranges::find_if(names, isStarred);
        star != names.end() && items.size() + 1 >= names.size()) {
        const auto from = items.begin() + (star - names.begin());
        const auto to = items.end() - (names.end() - star - 1);
        Object rest = Object::list({from, to});
        items.insert(items.erase(from, to), std::move(rest));
    }
    if (items.size() != names.size())
        raise(fmt::format("cannot unpack {} into {}", counted(items.size(), "value"),
                          counted(names.size(), "name")));
    for (std::size_t i = 0; i < names.size(); ++i)
        assign(isStarred(names[i]) ? names[i].children[0] : names[i], items[i], scope);
}

}  // namespace fxlens::python
