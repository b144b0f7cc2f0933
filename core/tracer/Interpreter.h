#pragma once

#include <unordered_map>

#include "core/base/Diagnostic.h"
#include "core/syntax/Module.h"
#include "core/tracer/Object.h"

namespace fxlens::python {

class Trace;

/// Python itself would raise an error here. A plain InputError is for what we do not support.
struct Raised : InputError {
    using InputError::InputError;
};

struct Scope {
    std::unordered_map<std::string_view, Object> names;
    std::shared_ptr<Scope> parent;
    bool isOurs = false;     ///< Of the decompositions, whose lines mean nothing to the user.
    bool isOfClass = false;  ///< Its names are hidden from the functions in it.
};

/// A `def` or a `lambda`.
class Function : public Native {
public:
    struct Parameter {
        std::string_view name, stars;
        std::optional<Object> defaultValue;
    };

    std::string_view name;
    std::vector<Parameter> parameters;
    const std::vector<Clause>* body = nullptr;
    const Expr* result = nullptr;  ///< Of a lambda.
    std::shared_ptr<Scope> closure;

    std::string repr() const override { return "the function " + std::string(name); }
    Object call(Interpreter& python, Arguments arguments) override;
};

/// The values that a file gave to torch._inductor.config.
using Config = std::map<std::string, Object, std::less<>>;

/// Works out what the Python of a pattern file means. Nothing of the file is executed: an import
/// only names things, a call of torch adds a node to a trace, and there is no way to reach files,
/// processes or the network. Work is bounded. Every function may throw InputError.
///
/// The functions that it defines are valid for as long as it lives. They may be called through
/// other Interpreters, on any thread.
class Interpreter {
public:
    /// How many expressions one Interpreter evaluates, at most.
    static constexpr std::size_t kMaxSteps = 2'000'000;

    /// Handles calls of further symbols. Returns nothing for those that it does not know.
    using Host = std::function<std::optional<Object>(std::string_view symbol, Arguments&)>;

    explicit Interpreter(Config config = {}, int line = 1);
    ~Interpreter();
    Interpreter(const Interpreter&) = delete;
    Interpreter& operator=(const Interpreter&) = delete;

    /// Returns the module's variables. The clauses must outlive this.
    std::shared_ptr<Scope> runModule(const std::vector<Clause>& module, bool isOurs = false);
    void setHost(Host host) { host_ = std::move(host); }

    Object call(const Object& callee, Arguments arguments);
    Object invoke(const Function& function, Arguments arguments);
    std::optional<Object> attribute(const Object& object, std::string_view name);
    bool isTrue(const Object& object);
    Object::Items iterate(const Object& object);
    /// One value for each of `names`, by position or by keyword. The first `required` must be
    /// given; the rest may be None.
    Object::Items unpack(std::string_view function, Arguments arguments,
                         std::initializer_list<std::string_view> names, std::size_t required);

    /// Where operations on tensors go. Outside a traced function that is a trace nobody reads.
    Trace& trace();
    /// Returns the one before.
    Trace* setTrace(Trace* trace);

    /// For a scope that may come to hold itself, as a function's does.
    void emptyAtEnd(const std::shared_ptr<Scope>& scope);

    const Config& config() const { return config_; }
    int line() const { return line_; }
    void spend(std::size_t steps);
    [[noreturn]] void fail(const std::string& cause) const { throw InputError(line_, cause); }
    [[noreturn]] void raise(const std::string& cause) const { throw Raised(line_, cause); }

    /// The test in the user's code that was evaluated last, which says why a check refused.
    struct Test {
        int line = 0;
        std::string text;
    };
    const Test& lastTest() const { return lastTest_; }

private:
    using ScopePtr = std::shared_ptr<Scope>;
    class Descent;

    // Statements.cpp
    std::optional<Object> run(const std::vector<Clause>& block, const ScopePtr& scope);
    std::optional<Object> run(const Clause& clause, const ScopePtr& scope);
    std::optional<Object> run(const Statement& statement, const ScopePtr& scope);
    void define(const Clause& clause, const ScopePtr& scope);
    void assign(const Expr& target, const Object& value, const ScopePtr& scope);
    void unpackInto(const Expr& targets, const Object& value, const ScopePtr& scope);

    // Interpreter.cpp
    Object evaluate(const Expr& expr, const ScopePtr& scope);
    Object evaluateKind(const Expr& expr, const ScopePtr& scope);
    Object::Items evaluateAll(const std::vector<Expr>& exprs, const ScopePtr& scope);
    Object evaluateCall(const Expr& expr, const ScopePtr& scope);
    Object evaluateBinary(const Expr& expr, const ScopePtr& scope);
    Object evaluateComparison(const Expr& expr, const ScopePtr& scope, Object& right);
    Object evaluateComprehension(const Expr& expr, const ScopePtr& scope);
    Object lookUp(std::string_view name, const Scope& scope) const;
    Object makeFunction(std::shared_ptr<Function> function, const ScopePtr& scope);
    void at(int line, const Scope& scope) { line_ = scope.isOurs ? line_ : line; }

    Config config_;
    Host host_;
    int line_;
    int depth_ = 0;
    std::size_t steps_ = 0;
    Test lastTest_;
    Trace* trace_ = nullptr;
    std::unique_ptr<Trace> scratch_;
    std::vector<ScopePtr> toEmpty_;
};

/// Bounds the recursion.
class Interpreter::Descent {
public:
    Descent(Interpreter& python, int cost);
    ~Descent() { python_.depth_ -= cost_; }
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;

private:
    Interpreter& python_;
    int cost_;
};

}  // namespace fxlens::python
