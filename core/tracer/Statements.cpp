// The interpreter's statements and function calls.

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "core/base/Strings.h"
#include "core/ops/OperatorTable.h"
#include "core/tracer/Classes.h"
#include "core/tracer/Iteration.h"
#include "core/tracer/PastLimit.h"
#include "core/tracer/PythonLibrary.h"
#include "core/tracer/Trace.h"

namespace fxlens::python {
namespace {

using Kind = Clause::Kind;

constexpr std::string_view kConfig = "torch._inductor.config.";

bool isStarred(const Expr& expr) { return expr.kind == Expr::Kind::Unary && expr.text == "*"; }
bool isNamed(const Expr& expr) { return expr.kind == Expr::Kind::Binary && expr.text == "as"; }

/// Printing, logging and Dynamo's counters change nothing that a rule can see.
bool onlyReports(const Statement& statement) {
    if (statement.kind == Statement::Kind::Augmented) {
        const Expr* root = statement.targets.data();
        while (root->kind == Expr::Kind::Subscript) root = root->children.data();
        return root->text == "counters" && root != statement.targets.data();
    }
    if (statement.kind != Statement::Kind::Expression || statement.value.kind != Expr::Kind::Call)
        return false;
    const Expr& callee = statement.value.children[0];
    if (callee.kind != Expr::Kind::Attribute) return callee.isName("print");
    const std::string_view owner = callee.children[0].text;
    return (contains(owner, "log") || contains(owner, "LOG") || owner == "warnings") &&
           isAmong(callee.text,
                   "debug info warning warn error exception debug_once info_once warning_once");
}

/// Whether `except TYPE` takes an exception that is of Python's own class `raised`.
bool catches(const Expr& type, std::string_view raised) {
    if (isNamed(type)) return catches(type.children[0], raised);
    if (type.kind == Expr::Kind::Tuple)
        return std::ranges::any_of(type.children,
                                   [&](const Expr& one) { return catches(one, raised); });
    return type.text == raised || isAmong(type.text, "Exception BaseException") ||
           (type.text == "LookupError" && isAmong(raised, "KeyError IndexError")) ||
           (type.text == "ArithmeticError" && raised == "ZeroDivisionError") ||
           (type.text == "RuntimeError" && raised == "NotImplementedError");
}

/// Counts what is under way for as long as it lives.
class Counted {
public:
    explicit Counted(int& count) : count_(++count) {}
    ~Counted() { --count_; }
    Counted(const Counted&) = delete;
    Counted& operator=(const Counted&) = delete;

private:
    int& count_;
};

}  // namespace

Object Function::call(Interpreter& python, Arguments arguments) {
    return python.invoke(*this, std::move(arguments));
}

Object Interpreter::invoke(const Function& function, Arguments arguments) {
    const auto scope = std::make_shared<Scope>(
        Scope{.parent = function.closure, .isOurs = function.closure->isOurs, .maker = this});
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
            value->claim(this);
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
    const Counted running(catchers_);
    Object result =
        function.result ? evaluate(*function.result, scope) : run(*function.body, scope).value;
    line_ = caller;
    return result;
}

Interpreter::Flow Interpreter::run(const std::vector<Clause>& block, const ScopePtr& scope) {
    for (const Clause& clause : block)
        if (Flow flow = maySkip(*scope) ? runOrSkip(clause, scope) : run(clause, scope);
            flow.kind != Flow::Kind::Next)
            return flow;
    return {};
}

Interpreter::Flow Interpreter::run(const Clause& clause, const ScopePtr& scope) {
    at(clause.line, *scope);
    const Descent descent(*this, 1);
    if (clause.word == "async") fail("'async' is not supported");
    try {
        return runKind(clause, scope);
    } catch (const std::length_error& error) {
        throw PastLimit(line_, error.what());
    } catch (const SymOverflow& error) {
        raise(error.what());
    }
}

Interpreter::Flow Interpreter::runKind(const Clause& clause, const ScopePtr& scope) {
    switch (clause.kind) {
        case Kind::Simple: return run(clause.statement, scope);
        case Kind::Import:
            for (const auto& [name, path] : clause.imports)
                scope->names[name] = resolve(*this, path);
            break;
        case Kind::Def:
        case Kind::Class: define(clause, scope); break;
        case Kind::Raise:
            if (clause.parts.empty()) raise("it raises");
            raise("it raises " + abbreviated(clause.parts[0].source, 120),
                  // Of a class of the file's own, the bases are not known here.
                  predefined(calledName(clause.parts[0])) ? calledName(clause.parts[0]) : "");
        case Kind::Assert:
            if (isTrue(evaluate(clause.parts[0], scope))) break;
            if (scope->isOurs) raise(evaluate(clause.parts.back(), scope).name());
            raise("the assertion fails", "AssertionError");
        case Kind::Delete: remove(clause.parts[0], scope); break;
        case Kind::Global:
            for (const Expr& name : clause.parts) share(name.text, clause.word == "global", *scope);
            break;
        case Kind::Break: return {Flow::Kind::Break};
        case Kind::Continue: return {Flow::Kind::Continue};
        case Kind::If:
            return run(isTrue(evaluate(clause.parts[0], scope)) ? clause.body : clause.otherwise,
                       scope);
        case Kind::For:
        case Kind::While: return runLoop(clause, scope);
        case Kind::With: return runWith(clause, scope);
        case Kind::Try: return runTry(clause, scope);
        default: fail(fmt::format("'{}' is not supported", clause.word));
    }
    return {};
}

Interpreter::Flow Interpreter::runLoop(const Clause& loop, const ScopePtr& scope) {
    const Pull pull =
        loop.kind == Kind::For ? pullFrom(*this, evaluate(loop.parts[1], scope)) : nullptr;
    const auto goesOn = [&] {
        if (!pull) return isTrue(evaluate(loop.parts[0], scope));
        const std::optional<Object> item = pull(*this);
        if (item) assign(loop.parts[0], *item, scope);
        return item.has_value();
    };
    while (goesOn()) {
        Flow flow = run(loop.body, scope);
        if (flow.kind == Flow::Kind::Return) return flow;
        if (flow.kind == Flow::Kind::Break) return {};
    }
    return run(loop.otherwise, scope);
}

Interpreter::Flow Interpreter::runWith(const Clause& clause, const ScopePtr& scope) {
    Object::Items managers;
    for (const Expr& item : clause.parts) {
        try {
            managers.push_back(evaluate(isNamed(item) ? item.children[0] : item, scope));
        } catch (const InputError&) {
            // Rules are often registered under a fake mode or a patch, and mean the same without.
            if (!maySkip(*scope)) throw;
            spend(100);
        }
        if (isNamed(item))
            assign(item.children[1],
                   lost({clause.line, "the value of `with ... as` is not supported"}), scope);
    }
    Flow flow = run(clause.body, scope);
    for (const Object& manager : managers)
        if (manager.native()) manager.native()->leave();
    return flow;
}

Interpreter::Flow Interpreter::runTry(const Clause& clause, const ScopePtr& scope) {
    const auto attempt = [&]() -> Flow {
        try {
            const Counted trying(catchers_);
            if (Flow flow = run(clause.body, scope); flow.kind != Flow::Kind::Next) return flow;
        } catch (const Raised& error) {
            spend(100);
            // Without its class, it is not known whether Python would catch it, or even raise it.
            if (error.type.empty()) throw InputError(error.line(), error.what());
            for (const Clause& handler : clause.handlers) {
                const auto takesIt = [&](const Expr& type) {
                    return catches(type, error.type.text());
                };
                if (handler.kind != Kind::Except ||
                    !(handler.parts.empty() || std::ranges::any_of(handler.parts, takesIt)))
                    continue;
                if (!handler.parts.empty() && isNamed(handler.parts.back()))
                    assign(handler.parts.back().children[1],
                           lost({handler.line, "the value of an exception is not supported"}),
                           scope);
                return run(handler.body, scope);
            }
            throw;
        }
        return run(clause.otherwise, scope);
    };
    if (clause.handlers.empty() || clause.handlers.back().kind != Kind::Finally) return attempt();
    Flow flow;
    std::exception_ptr raised;
    try {
        flow = attempt();
    } catch (const Raised&) {
        raised = std::current_exception();
    }
    if (Flow last = run(clause.handlers.back().body, scope); last.kind != Flow::Kind::Next)
        return last;
    if (raised) std::rethrow_exception(raised);
    return flow;
}

Interpreter::Flow Interpreter::run(const Statement& statement, const ScopePtr& scope) {
    if (scope->isOfClass && statement.annotation &&
        !contains(statement.annotation->source, "ClassVar"))
        scope->annotated.push_back(statement.targets[0].text);
    if (statement.kind == Statement::Kind::Declare || (!scope->isOurs && onlyReports(statement)))
        return {};
    Object value = statement.kind == Statement::Kind::Augmented
                       ? evaluateAugmented(statement, scope)
                       : evaluate(statement.value, scope);
    if (statement.kind == Statement::Kind::Return) return {Flow::Kind::Return, std::move(value)};
    for (const Expr& target : statement.targets) assign(target, value, scope);
    return {};
}

Object Interpreter::evaluateAugmented(const Statement& statement, const ScopePtr& scope) {
    Object old = evaluate(statement.targets[0], scope), operand = evaluate(statement.value, scope);
    // On a tensor it is an operator of its own, which works in place.
    const std::string_view op =
        old.isTensor() ? statement.op : statement.op.substr(0, statement.op.size() - 1);
    if (old.kind() == Object::Kind::List && op == "+") operand = Object::list(iterate(operand));
    Object result = binary(*this, op, old, operand);
    spend(result.weight());
    if (!old.isMutable()) return result;
    change(old, [&](Object::Items& items) { items = result.items(); });
    return old;
}

void Interpreter::define(const Clause& clause, const ScopePtr& scope) {
    const Object::Items decorators = evaluateAll(clause.decorators, scope);
    Object value;
    if (clause.kind == Kind::Class) {
        Object::Items bases;
        for (const Expr& base : clause.parts)
            if (!base.source.ends_with("ABCMeta")) bases.push_back(evaluate(base, scope));
        const auto members =
            std::make_shared<Scope>(Scope{.parent = scope, .isOfClass = true, .maker = this});
        if (run(clause.body, members).kind != Flow::Kind::Next)
            fail("'return' is outside a function");
        at(clause.line, *scope);
        value = makeClass(*this, clause.signature.name, bases, members);
    } else {
        auto function = std::make_shared<Function>();
        function->name = clause.signature.name;
        function->body = &clause.body;
        for (const Parameter& parameter : clause.signature.parameters)
            function->parameters.push_back(
                {parameter.name, parameter.stars,
                 parameter.defaultValue ? std::optional(evaluate(*parameter.defaultValue, scope))
                                        : std::nullopt});
        value = makeFunction(std::move(function), scope);
    }
    for (std::size_t i = std::min(decorators.size(), clause.decorators.size()); i-- > 0;) {
        at(clause.decorators[i].line, *scope);
        value = call(decorators[i], {{value}});
    }
    bind(clause.signature.name, std::move(value), *scope);
}

void Interpreter::share(std::string_view name, bool global, Scope& scope) const {
    for (Scope* outer = scope.parent.get(); outer; outer = outer->parent.get())
        if (global ? !outer->parent : !outer->isOfClass && outer->names.contains(name)) {
            scope.shared[name] = outer;
            return;
        }
}

void Interpreter::bind(std::string_view name, Object value, Scope& scope) const {
    const auto shared = scope.shared.find(name);
    // Rules run on several threads, and are tried and taken back.
    if (shared != scope.shared.end() && shared->second->maker != this)
        fail("a rule cannot change a variable of its file");
    (shared == scope.shared.end() ? scope : *shared->second).names[name] = std::move(value);
}

void Interpreter::assign(const Expr& target, const Object& value, const ScopePtr& scope) {
    switch (target.kind) {
        case Expr::Kind::Name: return bind(target.text, value, *scope);
        case Expr::Kind::List:
        case Expr::Kind::Tuple: return unpackInto(target, value, scope);
        case Expr::Kind::Subscript: {
            const Object object = evaluate(target.children[0], scope);
            if (!object.native() && !object.isContainer()) break;
            const Object key = evaluate(target.children[1], scope);
            return object.native() ? object.native()->setItem(*this, key, value)
                                   : setItem(*this, object, key, value);
        }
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

void Interpreter::remove(const Expr& target, const ScopePtr& scope) {
    if (target.kind == Expr::Kind::Tuple) {
        for (const Expr& part : target.children) remove(part, scope);
    } else if (target.kind == Expr::Kind::Subscript) {
        const Object container = evaluate(target.children[0], scope);
        deleteItem(*this, container, evaluate(target.children[1], scope));
    } else if (target.kind != Expr::Kind::Name || scope->names.erase(target.text) == 0) {
        fail(fmt::format("deleting '{}' is not supported", abbreviated(target.source, 60)));
    }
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
        rest.claim(this);
        items.insert(items.erase(from, to), std::move(rest));
    }
    if (items.size() != names.size())
        raise(fmt::format("cannot unpack {} into {}", counted(items.size(), "value"),
                          counted(names.size(), "name")),
              "ValueError");
    for (std::size_t i = 0; i < names.size(); ++i)
        assign(isStarred(names[i]) ? names[i].children[0] : names[i], items[i], scope);
}

}  // namespace fxlens::python
