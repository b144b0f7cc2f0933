// The matcher's moves and failures, in words.

#include <fmt/format.h>

#include <array>

#include "core/base/Strings.h"
#include "core/ir/Origin.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/rewrite/pattern/MatchEvent.h"
#include "core/rewrite/pattern/Operands.h"

namespace fxlens {
namespace {

std::string spell(const Graph& graph, const Argument& argument) {
    return abbreviated(printArgument(graph, argument), 120);
}

std::string argumentsMessage(const Graph& graph, NodeId id, const PatternExpr& pattern) {
    const Call& call = graph[id].call;
    std::vector<Argument> all = call.args;
    all.insert(all.end(), call.kwargs.begin(), call.kwargs.end());
    const std::string list = joined(all, ", ", [&](const Argument& a) { return spell(graph, a); });
    return fmt::format("{} takes ({}), but the rule wants {}.", graph[id].name,
                       abbreviated(list, 200), describe(pattern, 1));
}

std::string functionMessage(const Graph& graph, const Mismatch& miss) {
    const auto& [name, call, stated, origin] = graph[miss.node];
    const std::string wanted = describe(*miss.pattern, 0);
    if (miss.found.node() == NodeId::None)
        return fmt::format("{} takes {} where the rule wants {}.", name, spell(graph, miss.found),
                           wanted);
    if (miss.pattern->accepts(call)) {
        if (acceptsClassOf(*miss.pattern, graph[miss.node]))
            return argumentsMessage(graph, miss.node, *miss.pattern);
        if (moduleClassOf(origin).empty())
            return fmt::format("The file does not say whether the module {} is a {}.",
                               call.shortTarget(), wanted);
        return fmt::format("The module {} is a {}, but the rule wants a {}.", call.shortTarget(),
                           moduleClassOf(origin), wanted);
    }
    const std::string_view kind = call.op == miss.pattern->op ? ""
                                  : call.op == Op::CallMethod ? "the method "
                                  : call.op == Op::CallModule ? "the module "
                                                              : "";
    return fmt::format("{} is {}{}, but the rule wants {}.", name, kind,
                       call.op == Op::Placeholder ? "an input" : call.shortTarget(), wanted);
}

}  // namespace

std::string_view nameOf(MissReason reason) {
    static constexpr auto names = std::to_array<std::string_view>(
        {"function_mismatch", "multiple_users", "args_structure", "constant_args", "kwarg_mismatch",
         "repeated_pattern_differs", "exclusive_arg_twice", "list_mismatch", "no_anchor",
         "mutation_region", "stream_boundary", "unsupported_type", "extra_check", "declined",
         "error", "loop"});
    static_assert(names.size() == indexOf(MissReason::Loop) + 1);
    return names.at(indexOf(reason));
}

std::string Mismatch::message(const Graph& graph) const {
    const std::string& name = graph[node].name;
    const std::string got = spell(graph, found);
    const auto nameOfNode = [&](NodeId id) { return graph[id].name; };
    switch (reason) {
        case MissReason::FunctionMismatch: return functionMessage(graph, *this);
        case MissReason::ArgsStructure: return argumentsMessage(graph, node, *pattern);
        case MissReason::MultipleUsers:
            return fmt::format("{} has {} ({}), but the rule wants {}.", name,
                               counted(graph.users(node).size(), "user"),
                               abbreviated(joined(graph.users(node), ", ", nameOfNode), 80),
                               pattern->users);
        case MissReason::ConstantArgs:
            return fmt::format("{} takes {} where the rule wants {}.", name, got,
                               describe(*pattern));
        case MissReason::KwargMismatch:
            return fmt::format("At {}, {} would be {}, but it is {} already.", name,
                               found.name().text(), spell(graph, found.items().front()),
                               spell(graph, earlier));
        case MissReason::RepeatedPatternDiffers:
            return fmt::format("{} takes {} for {}, which matched {} before.", name, got,
                               describe(*pattern, 0), spell(graph, earlier));
        case MissReason::ExclusiveArgTwice:
            return fmt::format("{} takes {} as {}, but another exclusive argument has it.", name,
                               got, pattern->name.text());
        case MissReason::ListMismatch:
            if (!item)
                return fmt::format("{} takes {} where the rule wants a list with items.", name,
                                   got);
            return fmt::format("{} item of {} {}: {}", pattern->partial ? "No" : "An", got,
                               pattern->partial ? "fits" : "does not fit", item->message(graph));
        default: break;
    }
    return fmt::format("No user of the nodes matched from {} can be the further output {}.", name,
                       describe(*pattern, 1));
}

std::string MatchEvent::message(const Graph& graph) const {
    using Kind = PatternExpr::Kind;
    const std::string got = spell(graph, found);
    const std::string part = describe(*pattern, 0);
    switch (result) {
        case Result::Failed: return mismatch->message(graph);
        case Result::Captured:
            return got + " is captured as " +
                   (pattern->kind == Kind::Positional ? "the next argument" : part) + ".";
        case Result::Same: return fmt::format("{} is what {} matched before.", got, part);
        case Result::Candidate:
            return fmt::format("Trying {} for the further output {}.", got, part);
        case Result::Backtrack: return fmt::format("Giving up {}, and all that it captured.", got);
        case Result::Fits: break;
    }
    if (pattern->kind == Kind::Ignored) return got + " is ignored.";
    return fmt::format("{} {} {}.", got, pattern->kind == Kind::Constant ? "equals" : "fits", part);
}

}  // namespace fxlens
