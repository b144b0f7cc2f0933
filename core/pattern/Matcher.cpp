#include "core/pattern/Matcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "core/base/Strings.h"
#include "core/ops/Operator.h"
#include "core/text/ReadablePrinter.h"

namespace fxlens {
namespace {

using Kind = PatternExpr::Kind;
using Reason = Mismatch::Reason;
using Result = std::optional<Mismatch>;  ///< Empty on success.
using Leaves = std::vector<std::pair<const PatternExpr*, const Argument*>>;

/// Pairs the leaves of a pattern with those of an argument. False if their nesting differs.
bool pairLeaves(const PatternExpr& pattern, const Argument& argument, Leaves& leaves) {
    if (pattern.kind != Kind::Sequence) {
        leaves.emplace_back(&pattern, &argument);
        return true;
    }
    if (!argument.isSequence() || argument.items().size() != pattern.args.size()) return false;
    for (std::size_t i = 0; i < pattern.args.size(); ++i)
        if (!pairLeaves(*pattern.args[i], argument.items()[i], leaves)) return false;
    return true;
}

using Keywords = std::vector<std::pair<Name, const Argument*>>;

/// A call with fewer keywords than the pattern is completed from its schema.
std::optional<Keywords> keywordsFor(const PatternExpr& pattern, const Call& call) {
    Keywords keywords;
    if (call.kwargs.size() >= pattern.kwargs.size()) {
        for (const Argument& keyword : call.kwargs)
            keywords.emplace_back(keyword.name(), &keyword.items().front());
        return keywords;
    }
    const Operator* op = operatorOf(call);
    const auto bound = op ? BoundArguments::bind(op->schema, call) : std::nullopt;
    if (!bound) return std::nullopt;
    for (std::size_t i = call.args.size(); i < op->schema.parameters.size(); ++i) {
        const Name name = op->schema.parameters[i].name;
        keywords.emplace_back(name, bound->find(name.text()));
    }
    if (keywords.size() < pattern.kwargs.size()) return std::nullopt;
    return keywords;
}

bool pairArguments(const PatternExpr& pattern, const Call& call, Keywords keywords,
                   Leaves& leaves) {
    const auto nameOf = [](const auto& entry) { return entry.first; };
    std::erase_if(keywords, [&](const auto& keyword) {
        return std::ranges::count(pattern.kwargs, keyword.first, nameOf) == 0;
    });
    if (!std::ranges::equal(keywords, pattern.kwargs, {}, nameOf, nameOf)) return false;

    Leaves top;
    for (std::size_t i = 0; i < call.args.size(); ++i)
        top.emplace_back(pattern.args[i].get(), &call.args[i]);
    for (std::size_t i = 0; i < keywords.size(); ++i)
        top.emplace_back(pattern.kwargs[i].second.get(), keywords[i].second);
    for (const auto& [part, argument] : top)
        if (!pairLeaves(*part, *argument, leaves)) return false;
    // One list in the pattern makes PyTorch flatten every argument, so no leaf may be a list.
    const bool flattened = std::ranges::any_of(
        top, [](const auto& pair) { return pair.first->kind == Kind::Sequence; });
    return !flattened ||
           std::ranges::none_of(leaves, [](const auto& leaf) { return leaf.second->isSequence(); });
}

class Attempt {
public:
    Attempt(const Graph& graph, const PatternExpr& root) : graph_(graph), root_(root) {}

    /// `user` is the node whose argument this is.
    Result match(const PatternExpr& pattern, const Argument& found, NodeId user, Match& into) {
        if (pattern.kind == Kind::Constant)
            return require(equalInPython(pattern.value, found),
                           {Reason::ConstantArgs, &pattern, user, found});
        for (const auto& [earlier, matched] : seen_)
            if (earlier == &pattern)
                return require(equalInPython(matched, found),
                               {Reason::RepeatedPatternDiffers, &pattern, user, found});
        seen_.emplace_back(&pattern, found);
        switch (pattern.kind) {
            case Kind::Call: return matchCall(pattern, found, user, into);
            case Kind::AnyNode: into.nodes.push_back(found.node()); break;
            case Kind::Positional: into.args.push_back(found); break;
            case Kind::Exclusive:
                for (const Argument& taken : exclusive_)
                    if (equalInPython(taken, found))
                        return Mismatch{Reason::ExclusiveArgTwice, &pattern, user, found};
                exclusive_.push_back(found);
                [[fallthrough]];
            case Kind::Named: into.kwargs.emplace_back(pattern.name, found); break;
            default: break;
        }
        return std::nullopt;
    }

private:
    static Result require(bool condition, Mismatch otherwise) {
        return condition ? std::nullopt : Result(std::move(otherwise));
    }

    Result matchCall(const PatternExpr& pattern, const Argument& found, NodeId user, Match& into) {
        const NodeId id = found.node();
        if (id == NodeId::None) return Mismatch{Reason::FunctionMismatch, &pattern, user, found};
        const auto fail = [&](Reason reason) { return Mismatch{reason, &pattern, id, found}; };
        const Call& call = graph_[id].call;
        if (!pattern.accepts(call) || call.args.size() != pattern.args.size())
            return fail(Reason::FunctionMismatch);
        if (&pattern != &root_ && pattern.users != PatternExpr::kAnyUsers &&
            std::ssize(graph_.users(id)) != pattern.users)
            return fail(Reason::MultipleUsers);
        auto keywords = keywordsFor(pattern, call);
        if (!keywords) return fail(Reason::FunctionMismatch);
        Leaves leaves;
        if (!pairArguments(pattern, call, std::move(*keywords), leaves))
            return fail(Reason::ArgsStructure);

        for (const auto& [part, argument] : leaves) {
            Match operand;
            if (auto mismatch = match(*part, *argument, id, operand)) return mismatch;
            if (auto clash = merge(std::move(operand), into))
                return Mismatch{Reason::KwargMismatch, part, id, std::move(*clash)};
        }
        into.nodes.push_back(id);
        return std::nullopt;
    }

    /// Returns the capture that disagrees with an earlier one of its name, if any.
    static std::optional<Argument> merge(Match operand, Match& into) {
        for (auto& capture : operand.kwargs) {
            const auto earlier =
                std::ranges::find(into.kwargs, capture.first, &std::pair<Name, Argument>::first);
            if (earlier == into.kwargs.end())
                into.kwargs.push_back(std::move(capture));
            else if (!equalInPython(earlier->second, capture.second))
                return Argument::keyword(capture.first, capture.second);
        }
        std::ranges::move(operand.args, std::back_inserter(into.args));
        std::ranges::copy(operand.nodes, std::back_inserter(into.nodes));
        return std::nullopt;
    }

    const Graph& graph_;
    const PatternExpr& root_;
    std::vector<std::pair<const PatternExpr*, Argument>> seen_;
    std::vector<Argument> exclusive_;
};

}  // namespace

const Argument& Match::operator[](Name name) const {
    for (const auto& [captured, value] : kwargs)
        if (captured == name) return value;
    throw std::logic_error("the pattern has no capture named " + name.text());
}

std::string Mismatch::message(const Graph& graph) const {
    const std::string& name = graph[node].name;
    const std::string got = printArgument(graph, found);
    switch (reason) {
        case Reason::FunctionMismatch:
            if (found.node() == NodeId::None)
                return fmt::format("{} takes {} where the rule wants a node.", name, got);
            if (pattern->accepts(graph[node].call)) break;
            return fmt::format("{} is {}, but the rule wants {}.", name,
                               graph[node].call.op == Op::Placeholder
                                   ? "an input"
                                   : graph[node].call.shortTarget(),
                               describe(*pattern));
        case Reason::MultipleUsers:
            return fmt::format(
                "{} has {} ({}), but the rule wants {}.", name,
                counted(graph.users(node).size(), "user"),
                abbreviated(
                    joined(graph.users(node), ", ", [&](NodeId id) { return graph[id].name; }), 80),
                pattern->users);
        case Reason::ConstantArgs:
            return fmt::format("{} takes {} where the rule wants {}.", name, got,
                               describe(*pattern));
        case Reason::KwargMismatch:
        case Reason::RepeatedPatternDiffers:
            return fmt::format("{} takes {}, but the rule matched something else for it earlier.",
                               name, got);
        case Reason::ExclusiveArgTwice:
            return fmt::format("{} takes {} as {}, but another exclusive argument has it.", name,
                               got, pattern->name.text());
        case Reason::ArgsStructure: break;
    }
    return fmt::format("The arguments of {} do not have the form {}.", name, describe(*pattern));
}

std::variant<Match, Mismatch> matchAt(const Graph& graph, const Pattern& pattern, NodeId anchor) {
    Match match{.anchor = anchor};
    if (auto mismatch = Attempt(graph, *pattern).match(*pattern, anchor, anchor, match))
        return std::move(*mismatch);
    return match;
}

}  // namespace fxlens
