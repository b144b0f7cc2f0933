#include "core/rewrite/files/RuleCensus.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ops/OperatorTable.h"
#include "core/tracer/Interpreter.h"
#include "core/tracer/PastLimit.h"

namespace fxlens::python {
namespace {

/// Inductor's functions, and the wrappers that are named after them.
bool registers(const Expr* call) {
    const std::string_view name = calledName(*call);
    return contains(name, "register_") &&
           (name.ends_with("_pattern") || name.ends_with("_replacement"));
}

bool makesPattern(const Expr* call) {
    return isAmong(calledName(*call),
                   "CallFunction CallMethod CallModule CallFunctionVarArgs CallMethodVarArgs "
                   "CallModuleVarArgs MultiOutputPattern RepeatedExpr");
}

}  // namespace

bool RuleCensus::noteSkipped(const Clause& clause, const Reach& reach, const InputError& error) {
    const bool isRule = std::ranges::any_of(reach.calls, registers);
    if (!reported_.emplace(clause.line, error.line()).second) return isRule;
    for (const Expr* call : reach.calls)
        if (registers(call)) accountedFor_.insert(call->line);
    const auto* raised = dynamic_cast<const Raised*>(&error);
    if (isRule) {
        const std::string what =
            clause.kind == Clause::Kind::Def
                ? fmt::format("the rule {} of line {}", clause.signature.name, clause.line)
                : fmt::format("what line {} registers", clause.line);
        rules_.push_back(
            {{}, error.line(), fmt::format("{} ({} is left out)", error.what(), what)});
        causesOfRules_.insert(error.line());
    } else if (std::ranges::any_of(reach.calls, makesPattern) ||
               (raised && !raised->type.empty()) || dynamic_cast<const PastLimit*>(&error)) {
        others_.push_back(error.in({}));
    }
    return isRule;
}

UnreadRules RuleCensus::unread() const {
    UnreadRules unread{rules_, {}};
    std::set<int> causes = causesOfRules_;
    for (const Diagnostic& other : others_)
        if (causes.insert(other.line).second) unread.failed.push_back(other);
    std::ranges::stable_sort(unread.failed, {}, &Diagnostic::line);
    for (const Expr* call : definitions_.whole().calls) {
        const bool isOwn =
            call->kind != Expr::Kind::Call ||
            (call->children[0].kind == Expr::Kind::Name && definitions_.has(calledName(*call)));
        if (registers(call) && !isOwn && !accountedFor_.contains(call->line))
            unread.unreached.push_back(
                {{},
                 call->line,
                 "this rule is left out, as importing the file never comes to this line"});
    }
    return unread;
}

}  // namespace fxlens::python
