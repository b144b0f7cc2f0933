#include "core/tracer/Interpreter.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/ops/OperatorTable.h"
#include "core/syntax/Literals.h"
#include "core/tracer/Iteration.h"
#include "core/tracer/PastLimit.h"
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
    if (python.depth_ + cost > kMaxDepth)
        throw PastLimit(python.line_, "calls and expressions nest too deeply");
    python.spend(1);
    python.depth_ += cost;
}

Interpreter::Interpreter(Config config, int line) : config_(std::move(config)), line_(line) {}

Interpreter::~Interpreter() {
    for (const auto& release : releases_) release();
    for (const ScopePtr& scope : toEmpty_) {
        scope->names.clear();
        scope->parent.reset();  // which may hold the class or function that holds this scope
    }
}

std::shared_ptr<Scope> Interpreter::runModule(const std::vector<Clause>& module, bool isOurs) {
    auto scope = std::make_shared<Scope>(Scope{.isOurs = isOurs, .maker = this});
    if (run(module, scope).kind != Flow::Kind::Next)
        fail("'return' or 'break' has nothing to leave");
    return scope;
}

void Interpreter::emptyAtEnd(const ScopePtr& scope) {
    if (toEmpty_.empty() || toEmpty_.back() != scope) toEmpty_.push_back(scope);
}

void Interpreter::change(const Object& container, const std::function<void(Object::Items&)>& edit) {
    const std::shared_ptr<Object::Store>& store = container.store_;
    // Rules run on several threads, and are tried and taken back.
    if (store->owner != this)
        fail("a rule can change only the lists, dicts and sets that it makes");
    if (!std::exchange(store->changed, true)) {
        atEnd([store] { store->items.clear(); });
        // Lists that are filled one inside the other nest out of sight, so there may only be so
        // many.
        spend(kMaxSteps / 10'000);
    }
    edit(store->items);
    const std::uint32_t weight = container.weight();
    if (weight > Object::kMaxWeight) {
        store->items.clear();
        store->lost =
            InputError(line_, "a list may hold 100000 values, 50 levels deep, and not itself");
    }
    requireUsable(container);
}

void Interpreter::requireUsable(const Object& object) {
    if (const auto* unknown = object.as<Lost>()) throw InputError(unknown->why);
    if (!object.store_) return;
    if (object.store_->lost) throw InputError(*object.store_->lost);
    const std::uint32_t weight = object.weight();
    if (weight > Object::kMaxWeight) fail("a list may hold 100000 values, 50 levels deep");
    spend(weight / 16);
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
    if (const auto* unknown = callee.as<Lost>()) throw InputError(unknown->why);
    if (callee.native()) return callee.native()->call(*this, std::move(arguments));
    if (callee.kind() != Object::Kind::Symbol) raise(callee.repr() + " cannot be called");
    const std::string& name = callee.name();
    std::optional<Object> result = host_ ? host_(name, arguments) : std::nullopt;
    if (!result) result = callBuiltin(*this, name, arguments);
    if (!result) result = callTorch(*this, name, arguments);
    if (!result) fail(name + "() is not supported here");
    spend(result->weight());
    result->claim(this);
    return std::move(*result);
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
    Object::Items items;
    const Pull pull = pullFrom(*this, object);
    while (std::optional<Object> item = pull(*this)) {
        items.push_back(std::move(*item));
        if (items.size() > Object::kMaxWeight) fail("a list may hold 100000 values");
    }
    return items;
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
        Object value = evaluateKind(expr, scope);
        // A list that is an attribute of a match or a node is a copy, so a change would be lost.
        if (expr.kind != Kind::Attribute) value.claim(this);
        requireUsable(value);
        return value;
    } catch (const std::length_error& error) {
        throw PastLimit(line_, error.what());
    } catch (const SymOverflow& error) {
        raise(error.what());
    }
}

Object Interpreter::evaluateKind(const Expr& expr, const ScopePtr& scope) {
    const auto& parts = expr.children;
    switch (expr.kind) {
        case Kind::Name:
            if (auto value = lookUp(expr.text, *scope)) return std::move(*value);
            // `from x import *` may have brought it.
            raise(fmt::format("'{}' is not defined", abbreviated(expr.text, 60)),
                  lookUp("*", *scope) ? "" : "NameError");
        case Kind::Number: {
            const auto number = numberValue(expr);
            if (const auto* integer = std::get_if<std::int64_t>(&number))
                return Object::integer(*integer);
            if (const auto* real = std::get_if<double>(&number)) return Object::real(*real);
            fail("only real numbers of up to 64 bits are supported");
        }
        case Kind::String: return evaluateString(expr, scope);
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
        case Kind::Unary:
            if (isAmong(expr.text, "await yield async"))
                fail(fmt::format("'{}' is not supported", expr.text));
            return unary(*this, expr.text, evaluate(parts[0], scope));
        case Kind::Binary: return evaluateBinary(expr, scope);
        case Kind::Conditional:
            return evaluate(parts[isTrue(evaluate(parts[1], scope)) ? 0 : 2], scope);
        case Kind::Slice: return Object::container(Object::Kind::Slice, evaluateAll(parts, scope));
        case Kind::List: return Object::list(evaluateAll(parts, scope));
        case Kind::Tuple:
            return expr.text.empty() ? Object::tuple(evaluateAll(parts, scope))
                                     : makeSet(*this, evaluateAll(parts, scope));
        case Kind::Dict: return evaluateDict(expr, scope);
        case Kind::Comprehension: return evaluateComprehension(expr, scope);
        case Kind::Lambda: return evaluateLambda(expr, scope);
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
        const Object value = stars.empty() ? evaluateArgument(given, callee, scope)
                                           : evaluate(given.children[0], scope);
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

Object Interpreter::evaluateArgument(const Expr& given, const Object& callee,
                                     const ScopePtr& scope) {
    const Expr& value = given.kind == Kind::Keyword ? given.children[0] : given;
    // PatternPrettyPrinter writes an operator without `torch.ops.`.
    if (value.kind == Kind::Attribute && contains(callee.name(), "pattern_matcher.Call")) {
        const std::string path = value.dottedName();
        if (std::ranges::count(path, '.') == 2 && !lookUp(path.substr(0, path.find('.')), *scope))
            return Object::symbol("torch.ops." + path);
    }
    if (given.kind != Kind::Keyword || !given.text.starts_with("pass_dict") || !maySkip(*scope))
        return evaluate(value, scope);
    try {
        return evaluate(value, scope);
    } catch (const Raised&) {
        throw;
    } catch (const InputError&) {
        // Of a rule's pass, only a name is needed.
        spend(100);
        const bool byName = value.kind == Kind::Call && value.children.size() == 2 &&
                            value.children[1].kind == Kind::String;
        return Object::symbol(byName ? stringValue(value.children[1])
                                     : abbreviated(value.source, 80));
    }
}

Object Interpreter::evaluateBinary(const Expr& expr, const ScopePtr& scope) {
    if (expr.text == ":=") {
        Object value = evaluate(expr.children[1], scope);
        Scope* outer = scope.get();
        while (outer->isOfLoop) outer = outer->parent.get();
        if (outer->maker != this) fail("a rule cannot change a variable of its file");
        bind(expr.children[0].text, value, *outer);
        return value;
    }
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

std::optional<Object> Interpreter::lookUp(std::string_view name, const Scope& scope) const {
    const auto shared = scope.shared.find(name);
    for (const Scope* in = shared == scope.shared.end() ? &scope : shared->second; in;
         in = in->parent.get()) {
        if (in->isOfClass && in != &scope) continue;
        if (const auto found = in->names.find(name); found != in->names.end()) return found->second;
    }
    return predefined(name);
}

Object Interpreter::makeFunction(std::shared_ptr<Function> function, const ScopePtr& scope) {
    function->closure = scope;
    emptyAtEnd(scope);
    return {std::move(function)};
}

}  // namespace fxlens::python
