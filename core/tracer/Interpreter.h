#pragma once

#include <unordered_map>

#include "core/base/Diagnostic.h"
#include "core/syntax/Module.h"
#include "core/tracer/Object.h"
#include "core/tracer/Reach.h"

namespace fxlens::python {

class Trace;

/// Python itself would raise an error here. A plain InputError is for what we do not support.
struct Raised : InputError {
    // NOLINTNEXTLINE(bugprone-throw-keyword-missing): this initialises the base
    Raised(int at, const std::string& cause, Name ofType) : InputError(at, cause), type(ofType) {}
    Name type;  ///< Python's class of it, such as "KeyError". Empty if that is not known.
};

/// Stands for what a statement would have made, had it been run. Using it is an error.
struct Lost : Native {
    // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it is kept, to be thrown at a use
    explicit Lost(InputError cause) : why(std::move(cause)) {}
    std::string repr() const override { return "an unknown value"; }
    InputError why;
};

struct Scope {
    std::unordered_map<std::string_view, Object> names;
    std::shared_ptr<Scope> parent;
    bool isOurs = false;     ///< Of the decompositions, whose lines mean nothing to the user.
    bool isOfClass = false;  ///< Its names are hidden from the functions in it.
    bool isOfLoop = false;   ///< Of a comprehension.
    const Interpreter* maker = nullptr;
    std::unordered_map<std::string_view, Scope*> shared;  ///< By `global` and `nonlocal`.
    std::vector<std::string_view> annotated;              ///< A dataclass's fields.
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

    /// Lets a module go on after a statement that cannot be run. Only what that statement might
    /// have set or changed is lost.
    struct Lenience {
        const Definitions& definitions;
        /// Returns whether the statement is known to leave the arguments of its call as they are.
        std::function<bool(const Clause&, const Reach&, const InputError&)> skipped;
    };
    class Descent;

    explicit Interpreter(Config config = {}, int line = 1);
    ~Interpreter();
    Interpreter(const Interpreter&) = delete;
    Interpreter& operator=(const Interpreter&) = delete;

    /// Returns the module's variables. The clauses must outlive this.
    std::shared_ptr<Scope> runModule(const std::vector<Clause>& module, bool isOurs = false);
    /// Null for none. It must outlive its use.
    void setLenience(const Lenience* lenience) { lenience_ = lenience; }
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

    /// Runs when the interpreter ends, to cut cycles and long chains of objects.
    void atEnd(std::function<void()> release) { releases_.push_back(std::move(release)); }
    /// Lets `edit` change the items of a list, dict or set that this interpreter has made.
    void change(const Object& container, const std::function<void(Object::Items&)>& edit);

    const Config& config() const { return config_; }
    int line() const { return line_; }
    void spend(std::size_t steps);
    [[noreturn]] void fail(const std::string& cause) const { throw InputError(line_, cause); }
    [[noreturn]] void raise(const std::string& cause, Name type = {}) const {
        throw Raised(line_, cause, type);
    }

    /// The test in the user's code that was evaluated last, which says why a check refused.
    struct Test {
        int line = 0;
        std::string text;
    };
    const Test& lastTest() const { return lastTest_; }

private:
    using ScopePtr = std::shared_ptr<Scope>;

    /// How a statement ends.
    struct Flow {
        enum class Kind : std::uint8_t { Next, Break, Continue, Return };
        Kind kind = Kind::Next;
        Object value;
    };

    // Skipping.cpp
    static Object lost(const InputError& error);
    bool maySkip(const Scope& scope) const;
    Flow runOrSkip(const Clause& clause, const ScopePtr& scope);
    void loseEffects(const Reach& reach, bool keepsArguments, const ScopePtr& scope,
                     const InputError& error);
    void loseTarget(const Expr& target, bool own, const ScopePtr& scope, const InputError& error);
    void loseContents(const Expr& holder, const ScopePtr& scope, const InputError& error);

    // Statements.cpp
    Flow run(const std::vector<Clause>& block, const ScopePtr& scope);
    Flow run(const Clause& clause, const ScopePtr& scope);
    Flow runKind(const Clause& clause, const ScopePtr& scope);
    Flow run(const Statement& statement, const ScopePtr& scope);
    Flow runLoop(const Clause& loop, const ScopePtr& scope);
    Flow runWith(const Clause& clause, const ScopePtr& scope);
    Flow runTry(const Clause& clause, const ScopePtr& scope);
    Object evaluateAugmented(const Statement& statement, const ScopePtr& scope);
    void define(const Clause& clause, const ScopePtr& scope);
    void share(std::string_view name, bool global, Scope& scope) const;
    void bind(std::string_view name, Object value, Scope& scope) const;
    void remove(const Expr& target, const ScopePtr& scope);
    void assign(const Expr& target, const Object& value, const ScopePtr& scope);
    void unpackInto(const Expr& targets, const Object& value, const ScopePtr& scope);

    // Interpreter.cpp
    Object evaluate(const Expr& expr, const ScopePtr& scope);
    Object evaluateKind(const Expr& expr, const ScopePtr& scope);
    Object::Items evaluateAll(const std::vector<Expr>& exprs, const ScopePtr& scope);
    Object evaluateCall(const Expr& expr, const ScopePtr& scope);
    Object evaluateArgument(const Expr& given, const Object& callee, const ScopePtr& scope);
    Object evaluateBinary(const Expr& expr, const ScopePtr& scope);
    Object evaluateComparison(const Expr& expr, const ScopePtr& scope, Object& right);
    std::optional<Object> lookUp(std::string_view name, const Scope& scope) const;
    void requireUsable(const Object& object);

    // Displays.cpp
    Object evaluateString(const Expr& expr, const ScopePtr& scope);
    Object evaluateDict(const Expr& expr, const ScopePtr& scope);
    Object evaluateComprehension(const Expr& expr, const ScopePtr& scope);
    Object evaluateLambda(const Expr& expr, const ScopePtr& scope);
    Object makeFunction(std::shared_ptr<Function> function, const ScopePtr& scope);
    void at(int line, const Scope& scope) { line_ = scope.isOurs ? line_ : line; }

    Config config_;
    Host host_;
    int line_;
    int depth_ = 0;
    int catchers_ = 0;  ///< The calls and `try` blocks that are under way.
    const Lenience* lenience_ = nullptr;
    std::size_t steps_ = 0;
    Test lastTest_;
    Trace* trace_ = nullptr;
    std::unique_ptr<Trace> scratch_;
    std::vector<ScopePtr> toEmpty_;
    std::vector<std::function<void()>> releases_;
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
