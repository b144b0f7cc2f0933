#include "core/tracer/Interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/syntax/Literals.h"
#include "core/tracer/PythonLibrary.h"
#include "core/tracer/Trace.h"

namespace fxlens::python {
namespace {

using Kind = Expr::Kind;

constexpr int kMaxDepth = 1200;
constexpr int kDepthOfCall = 10;

/// Python chains `a < b < c`, but not `(a < b) < c`.
bool continuesComparison(const Expr& expr) {
    const Expr& left = expr.children[0];
    return left.kind == Kind::Binary && isComparison(left.text) &&
           left.source.data() == expr.source.data();
}

/// Such as isinstance() or x.is_contiguous(). What only hands on other tests, as all() does, is
/// none.
bool isPredicate(const Object& callee) {
    return callee.native() ? !callee.as<Function>()
                           : callee.name() == "isinstance" || callee.name() == "hasattr";
}

}  // namespace

Interpreter::Descent::Descent(Interpreter& python, int cost) : python_(python), cost_(cost) {
    if (python.depth_ + cost > kMaxDepth) python.fail("calls and expressions nest too deeply");
    python.spend(1);
    python.depth_ += cost;
}

Interpreter::Interpreter(Config config, int line) : config_(std::move(config)), line_(line) {}

Interpreter::~Interpreter() {
    for (const ScopePtr& scope : toEmpty_) {
        scope->names.clear();
        scope->parent.reset();  // which may hold the class or function that holds this scope
    }
}

std::shared_ptr<Scope> Interpreter::runModule(const std::vector<Clause>& module, bool isOurs) {
    auto scope = std::make_shared<Scope>(Scope{.isOurs = isOurs});
    if (run(module, scope)) fail("'return' is outside a function");
    return scope;
}

void Interpreter::emptyAtEnd(const ScopePtr& scope) {
    if (toEmpty_.empty() || toEmpty_.back() != scope) toEmpty_.push_back(scope);
}

void Interpreter::spend(std::size_t steps) {
    steps_ += steps;
    if (steps_ > kMaxSteps)
        fail(fmt::format("this takes more than {} steps to work out", kMaxSteps));
}

Trace& Interpreter::trace() {
    if (!trace_ && !scratch_) scratch_ = std::make_unique<Trace>(Trace::Purpose::Scratch);
    return trace_ ? *trace_ : *scratch_;
}

Trace* Interpreter::setTrace(Trace* trace) { return std::exchange(trace_, trace); }

Object Interpreter::call(const Object& callee, Arguments arguments) {
    const Descent descent(*this, kDepthOfCall);
    if (callee.native()) return callee.native()->call(*this, std::move(arguments));
    if (callee.kind() != Object::Kind::Symbol) raise(callee.repr() + " cannot be called");
    const std::string& name = callee.name();
    std::optional<Object> result = host_ ? host_(name, arguments) : std::nullopt;
    if (!result) result = callBuiltin(*this, name, arguments);
    if (!result) result = callTorch(*this, name, arguments);
    if (!result) fail(name + "() is not supported here");
    spend(result->weight());
    return *result;
}

std::optional<Object> Interpreter::attribute(const Object& object, std::string_view name) {
    if (object.native()) return object.native()->attribute(*this, name);
    return object.isTensor() ? tensorAttribute(*this, object, name)
                             : plainAttribute(*this, object, name);
}

bool Interpreter::isTrue(const Object& object) {
    switch (object.kind()) {
        case Object::Kind::Constant:
            return object.isString() ? !object.name().empty()
                                     : !object.isNone() && object.argument().asNumber() != 0.0;
        case Object::Kind::Tensor: fail("a branch cannot depend on the values in a tensor");
        case Object::Kind::Symbol:
            if (!object.name().starts_with("torch.ops."))
                fail("the value of " + object.name() + " is not known");
            return true;
        case Object::Kind::Size:
        case Object::Kind::Native: return true;
        default: return !object.items().empty();
    }
}

Object::Items Interpreter::iterate(const Object& object) {
    spend(object.items().size());
    if (object.isSequence()) return object.items();
    if (object.kind() != Object::Kind::Dict) fail("cannot loop over " + object.repr());
    Object::Items keys;
    for (std::size_t i = 0; i < object.items().size(); i += 2) keys.push_back(object.items()[i]);
    return keys;
}

Object::Items Interpreter::unpack(std::string_view function, Arguments arguments,
                                  std::initializer_list<std::string_view> names,
                                  std::size_t required) {
    Object::Items values = std::move(arguments.positional);
    if (values.size() > names.size())
        raise(fmt::format("{}() takes at most {}", function, counted(names.size(), "argument")));
    while (values.size() < names.size()) {
        const std::string_view name = names.begin()[values.size()];
        const auto value = arguments.take(name);
        if (!value && values.size() < required)
            raise(fmt::format("{}() needs the argument '{}'", function, name));
        values.push_back(value.value_or(Object()));
    }
    if (!arguments.keywords.empty())
        fail(fmt::format("{}() takes no further argument '{}'", function,
                         arguments.keywords[0].first.text()));
    return values;
}

Object Interpreter::evaluate(const Expr& expr, const ScopePtr& scope) {
    at(expr.line, *scope);
    const Descent descent(*this, 1);
    try {
        return evaluateKind(expr, scope);
    } catch (const std::length_error& error) {
        fail(error.what());
    } catch (const SymOverflow& error) {
        raise(error.what());
    }
}

Object Interpreter::evaluateKind(const Expr& expr, const ScopePtr& scope) {
    const auto& parts = expr.children;
    switch (expr.kind) {
        case Kind::Name: return lookUp(expr.text, *scope);
        case Kind::Number: {
            const auto number = numberValue(expr);
            if (const auto* integer = std::get_if<std::int64_t>(&number))
                return Object::integer(*integer);
            if (const auto* real = std::get_if<double>(&number)) return Object::real(*real);
            fail("only real numbers of up to 64 bits are supported");
        }
        case Kind::String:
            if ((expr.text[0] | 0x20) == 'f') fail("f-strings are not supported");
            return Object::string(stringValue(expr));
        case Kind::Attribute: {
            const Object object = evaluate(parts[0], scope);
            if (auto found = attribute(object, expr.text)) return std::move(*found);
            fail(fmt::format("'{}' of {} is not supported", expr.text, object.repr()));
        }
        case Kind::Call: return evaluateCall(expr, scope);
        case Kind::Subscript: {
            const Object object = evaluate(parts[0], scope);
            return subscript(*this, object, evaluate(parts[1], scope));
        }
        case Kind::Unary: return unary(*this, expr.text, evaluate(parts[0], scope));
        case Kind::Binary: return evaluateBinary(expr, scope);
        case Kind::Conditional:
            return evaluate(parts[isTrue(evaluate(parts[1], scope)) ? 0 : 2], scope);
        case Kind::Slice: return Object::container(Object::Kind::Slice, evaluateAll(parts, scope));
        case Kind::List: return Object::list(evaluateAll(parts, scope));
        case Kind::Tuple: return Object::tuple(evaluateAll(parts, scope));
        case Kind::Dict: return Object::container(Object::Kind::Dict, evaluateAll(parts, scope));
        case Kind::Comprehension: return evaluateComprehension(expr, scope);
        case Kind::Lambda: {
            auto function = std::make_shared<Function>();
            function->name = "lambda";
            function->result = parts.data();
            for (std::size_t i = 1; i < parts.size(); ++i)
                function->parameters.push_back({parts[i].text});
            return makeFunction(std::move(function), scope);
        }
        default: fail(fmt::format("'{}' is not a value", abbreviated(expr.source, 40)));
    }
}

Object::Items Interpreter::evaluateAll(const std::vector<Expr>& exprs, const ScopePtr& scope) {
    Object::Items items;
    for (const Expr& expr : exprs) {
        if (expr.kind == Kind::Unary && expr.text == "*")
            std::ranges::move(iterate(evaluate(expr.children[0], scope)),
                              std::back_inserter(items));
        else
            items.push_back(evaluate(expr, scope));
    }
    return items;
}

Object Interpreter::evaluateCall(const Expr& expr, const ScopePtr& scope) {
    const Object callee = evaluate(expr.children[0], scope);
    Arguments arguments;
    for (std::size_t i = 1; i < expr.children.size(); ++i) {
        const Expr& given = expr.children[i];
        const std::string_view stars =
            given.kind == Kind::Unary && given.text[0] == '*' ? given.text : "";
        const Object value = evaluate(
            given.kind == Kind::Keyword || !stars.empty() ? given.children[0] : given, scope);
        if (given.kind == Kind::Keyword) {
            arguments.keywords.emplace_back(given.text, value);
        } else if (stars == "**") {
            if (value.kind() != Object::Kind::Dict) raise("** needs a dict");
            spend(value.items().size());
            for (std::size_t k = 0; k < value.items().size(); k += 2)
                arguments.keywords.emplace_back(value.items()[k].name(), value.items()[k + 1]);
        } else if (stars == "*") {
            std::ranges::move(iterate(value), std::back_inserter(arguments.positional));
        } else {
            arguments.positional.push_back(value);
        }
    }
    at(expr.line, *scope);
    Object result = call(callee, std::move(arguments));

    if (!scope->isOurs && result.argument().kind() == Argument::Kind::Bool && isPredicate(callee))
        lastTest_ = {expr.line,
                     fmt::format("{} is {}", abbreviated(expr.source, 120), result.repr())};
    return result;
}

Object Interpreter::evaluateBinary(const Expr& expr, const ScopePtr& scope) {
    if (Object last; isComparison(expr.text)) return evaluateComparison(expr, scope, last);
    Object left = evaluate(expr.children[0], scope);
    if (expr.text == "and" || expr.text == "or")
        return isTrue(left) == (expr.text == "or") ? left : evaluate(expr.children[1], scope);
    Object result = binary(*this, expr.text, left, evaluate(expr.children[1], scope));
    spend(result.weight());
    return result;
}

Object Interpreter::evaluateComparison(const Expr& expr, const ScopePtr& scope, Object& right) {
    const Descent descent(*this, 1);
    Object left;
    if (!continuesComparison(expr))
        left = evaluate(expr.children[0], scope);
    else if (Object earlier = evaluateComparison(expr.children[0], scope, left); !isTrue(earlier))
        return earlier;
    right = evaluate(expr.children[1], scope);
    spend(left.weight() + right.weight());
    Object result = binary(*this, expr.text, left, right);
    if (!scope->isOurs && !result.isTensor())
        lastTest_ = {expr.line, fmt::format("{} is {} ({} {} {})", abbreviated(expr.source, 120),
                                            result.repr(), left.repr(), expr.text, right.repr())};
    return result;
}

Object Interpreter::evaluateComprehension(const Expr& expr, const ScopePtr& scope) {
    const auto& parts = expr.children;
    const auto inner = std::make_shared<Scope>(Scope{.parent = scope, .isOurs = scope->isOurs});
    Object::Items items;
    for (const Object& item : iterate(evaluate(parts[2], scope))) {
        assign(parts[1], item, inner);
        if (parts.size() < 4 || isTrue(evaluate(parts[3], inner)))
            items.push_back(evaluate(parts[0], inner));
    }
    return Object::list(std::move(items));
}

Object Interpreter::lookUp(std::string_view name, const Scope& scope) const {
    for (const Scope* in = &scope; in; in = in->parent.get()) {
        if (in->isOfClass && in != &scope) continue;
        if (const auto found = in->names.find(name); found != in->names.end()) return found->second;
    }
    if (auto value = predefined(name)) return std::move(*value);
    fail(fmt::format("'{}' is not defined", abbreviated(name, 60)));
}

Object Interpreter::makeFunction(std::shared_ptr<Function> function, const ScopePtr& scope) {
    function->closure = scope;
    emptyAtEnd(scope);
    return {std::move(function)};
}

}  // namespace fxlens::python
