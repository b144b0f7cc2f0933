#include "core/tracer/Reach.h"

#include <algorithm>
#include <unordered_set>

namespace fxlens::python {
namespace {

using Kind = Clause::Kind;

void gather(const Expr& expr, Reach& reach) {
    ++reach.expressions;
    if (expr.kind == Expr::Kind::Call) reach.calls.push_back(&expr);
    for (const Expr& child : expr.children) gather(child, reach);
}

void gather(const Clause& clause, bool intoFunctions, Reach& reach) {
    reach.clauses.push_back(&clause);
    for (const Expr& decorator : clause.decorators)
        if (decorator.kind != Expr::Kind::Call) reach.calls.push_back(&decorator);
    for (const auto* exprs : {&clause.decorators, &clause.parts, &clause.statement.targets})
        for (const Expr& expr : *exprs) gather(expr, reach);
    gather(clause.statement.value, reach);
    if (clause.kind == Kind::Def && !intoFunctions) return;
    for (const auto* block : {&clause.body, &clause.handlers, &clause.otherwise})
        for (const Clause& inner : *block) gather(inner, intoFunctions, reach);
}

}  // namespace

Definitions::Definitions(const std::vector<Clause>& module) {
    for (const Clause& clause : module) gather(clause, true, whole_);
    for (const Clause* clause : whole_.clauses) {
        if (clause->kind == Kind::Def) byName_.emplace(clause->signature.name, clause);
        if (clause->kind != Kind::Class) continue;
        for (const Clause& method : clause->body)
            if (method.signature.name.ends_with("init__"))
                byName_.emplace(clause->signature.name, &method);
    }
}

Reach Definitions::reachOf(const Clause& clause) const {
    Reach reach;
    gather(clause, false, reach);
    reach.ownClauses = reach.clauses.size();
    std::unordered_set<std::string_view> followed;
    for (std::size_t i = 0; i < reach.calls.size(); ++i) {
        const std::string_view name = calledName(*reach.calls[i]);
        if (!followed.insert(name).second) continue;
        for (auto [at, end] = byName_.equal_range(name); at != end; ++at)
            for (const Clause& inner : at->second->body) gather(inner, false, reach);
    }
    return reach;
}

std::string_view calledName(const Expr& call) {
    return call.kind == Expr::Kind::Call ? call.children[0].text : call.text;
}

bool mayJump(const Clause& clause, bool inOwnLoop) {
    if (clause.kind == Kind::Def) return false;
    if (clause.kind == Kind::Break || clause.kind == Kind::Continue) return !inOwnLoop;
    const auto anyOf = [](const std::vector<Clause>& block, bool looping) {
        return std::ranges::any_of(block,
                                   [&](const Clause& inner) { return mayJump(inner, looping); });
    };
    return clause.statement.kind == Statement::Kind::Return ||
           anyOf(clause.body,
                 inOwnLoop || clause.kind == Kind::For || clause.kind == Kind::While) ||
           anyOf(clause.otherwise, inOwnLoop) || anyOf(clause.handlers, inOwnLoop);
}

}  // namespace fxlens::python
