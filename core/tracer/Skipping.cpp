// How the interpreter passes over a statement that it cannot run. Whatever the statement might have
// set or changed is lost: using it is the statement's error again.

#include "core/ops/OperatorTable.h"
#include "core/tracer/Interpreter.h"

namespace fxlens::python {
namespace {

/// An exception takes as long as this many steps.
constexpr std::size_t kStepsOfSkip = 100;

bool changesItsObject(std::string_view method) {
    return isAmong(
        method,
        "append extend insert pop popitem remove reverse sort clear update setdefault add discard");
}

}  // namespace

Object Interpreter::lost(const InputError& error) { return {std::make_shared<Lost>(error)}; }

bool Interpreter::maySkip(const Scope& scope) const {
    // In a traced function, every statement may add a node.
    return lenience_ && !trace_ && !scope.isOurs && steps_ <= kMaxSteps;
}

Interpreter::Flow Interpreter::runOrSkip(const Clause& clause, const ScopePtr& scope) {
    try {
        return run(clause, scope);
    } catch (const InputError& error) {
        // What Python raises too ends the function, or goes to a handler.
        const bool unwinds = dynamic_cast<const Raised*>(&error) && catchers_ > 0;
        if (!maySkip(*scope) || unwinds || mayJump(clause)) throw;
        const Reach reach = lenience_->definitions.reachOf(clause);
        spend(kStepsOfSkip + reach.expressions / 4);
        loseEffects(reach, lenience_->skipped(clause, reach, error), scope, error);
        return {};
    }
}

void Interpreter::loseEffects(const Reach& reach, bool keepsArguments, const ScopePtr& scope,
                              const InputError& error) {
    Scope* module = scope.get();
    while (module->parent) module = module->parent.get();
    for (const Expr* call : reach.calls)
        if (call->kind == Expr::Kind::Call && call->children[0].kind == Expr::Kind::Attribute &&
            changesItsObject(calledName(*call)))
            loseContents(call->children[0].children[0], scope, error);
    for (std::size_t i = 0; i < reach.clauses.size(); ++i) {
        const Clause& clause = *reach.clauses[i];
        const bool own = i < reach.ownClauses;
        const Statement& statement = clause.statement;
        if (statement.kind == Statement::Kind::Augmented)
            loseContents(statement.targets[0], scope, error);
        if (statement.kind != Statement::Kind::Declare)
            for (const Expr& target : statement.targets) loseTarget(target, own, scope, error);
        if (clause.kind == Clause::Kind::For || clause.kind == Clause::Kind::Delete)
            loseTarget(clause.parts[0], own, scope, error);
        if (clause.word == "global" && !own)
            for (const Expr& name : clause.parts) module->names[name.text] = lost(error);
        if (!own) continue;
        // A call whose result is dropped is made for what it does to its arguments.
        if (!keepsArguments && statement.kind == Statement::Kind::Expression &&
            statement.value.kind == Expr::Kind::Call)
            for (const Expr& argument : statement.value.children)
                loseContents(argument, scope, error);
        if (!clause.signature.name.empty()) scope->names[clause.signature.name] = lost(error);
        for (const Clause::Import& imported : clause.imports)
            scope->names[imported.name] = Object::symbol(imported.path);
        for (const Expr& part : clause.parts)
            if (part.kind == Expr::Kind::Binary && (part.text == "as" || part.text == ":="))
                loseTarget(part.children[part.text == "as" ? 1 : 0], true, scope, error);
    }
}

void Interpreter::loseTarget(const Expr& target, bool own, const ScopePtr& scope,
                             const InputError& error) {
    if (target.kind == Expr::Kind::Subscript) return loseContents(target.children[0], scope, error);
    if (target.kind != Expr::Kind::Name && target.kind != Expr::Kind::Attribute) {
        for (const Expr& part : target.children) loseTarget(part, own, scope, error);
        return;
    }
    if (target.dottedName().empty() || (!own && target.kind == Expr::Kind::Name)) return;
    try {
        assign(target, lost(error), scope);
    } catch (const InputError&) {
        spend(kStepsOfSkip);  // It is an attribute of something unknown.
    }
}

void Interpreter::loseContents(const Expr& holder, const ScopePtr& scope, const InputError& error) {
    if (holder.kind == Expr::Kind::Subscript) return loseContents(holder.children[0], scope, error);
    if (holder.dottedName().empty()) return;
    try {
        evaluate(holder, scope).loseItems(this, error);
    } catch (const InputError&) {
        spend(kStepsOfSkip);  // It is lost already, or a name of another function.
    }
}

}  // namespace fxlens::python
