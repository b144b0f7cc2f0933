#include "core/rewrite/pattern/Matcher.h"

#include <algorithm>
#include <forward_list>
#include <functional>
#include <unordered_set>

#include "core/rewrite/pattern/Operands.h"

namespace fxlens {
namespace {

using Kind = PatternExpr::Kind;
using Move = MatchEvent::Result;

/// What each part has matched so far. ListOf and RepeatedExpr start contexts of their own.
struct Context {
    std::vector<Leaf> bound;
    std::vector<const Argument*> exclusive;
    bool countsUsersOfOutputs = false;

    const Argument* find(const PatternExpr& pattern) const {
        const auto found = std::ranges::find(bound, &pattern, &Leaf::first);
        return found == bound.end() ? nullptr : found->second;
    }

    Context sharedPartsOnly() const {
        Context shared{.countsUsersOfOutputs = countsUsersOfOutputs};
        std::ranges::copy_if(bound, std::back_inserter(shared.bound), [](const Leaf& leaf) {
            const int users = leaf.first->users;
            return leaf.first->isCall() && (users > 1 || users == PatternExpr::kAnyUsers);
        });
        return shared;
    }
};

/// Finds the nodes that could be a further output: users of what is matched already.
class AnchorSearch {
public:
    AnchorSearch(const Graph& graph, const Context& context) : graph_(graph), context_(context) {}

    std::vector<NodeId> candidatesFor(const PatternExpr& pattern, NodeId except = NodeId::None) {
        std::vector<NodeId> found;
        searched_.insert(except);
        search(pattern, [&](NodeId id) { found.push_back(id); });
        return found;
    }

private:
    /// Hands over each node at once, as the order of PyTorch's generators depends on that.
    void search(const PatternExpr& pattern, const std::function<void(NodeId)>& take) {
        if (const Argument* bound = context_.find(pattern)) {
            if (bound->node() != NodeId::None) take(bound->node());
        } else if (pattern.kind == Kind::Sequence) {
            for (const Pattern& item : pattern.args) search(*item, take);
        } else if (pattern.kind == Kind::Call && visited_.insert(&pattern).second) {
            const std::function<void(NodeId)> takeUsers = [&](NodeId input) {
                for (const NodeId user : graph_.users(input))
                    if (pattern.accepts(graph_[user].call) && searched_.insert(user).second)
                        take(user);
            };
            for (const PatternExpr* operand : pattern.operands()) search(*operand, takeUsers);
        }
    }

    const Graph& graph_;
    const Context& context_;
    std::unordered_set<NodeId> searched_;
    std::unordered_set<const PatternExpr*> visited_;
};

/// One attempt. Its functions return false on a failure, which they leave in `failure_`.
class Attempt {
public:
    Attempt(const Graph& graph, const PatternExpr& root, const MatchOptions& options)
        : graph_(graph), root_(root), options_(options) {}

    std::variant<Match, Mismatch> run(NodeId anchor) {
        constexpr std::size_t kUsualParts = 64;
        Context context;
        context.bound.reserve(kUsualParts);
        leaves_.reserve(kUsualParts);
        match_.nodes.reserve(kUsualParts);
        match_.anchor = anchor;
        const Argument start(anchor);
        if (!match(root_, start, anchor, context)) return std::move(*failure_);
        if (root_.kind != Kind::MultiOutput)
            match_.outputs = {anchor};
        else
            for (const Pattern& output : root_.args)
                match_.outputs.push_back(context.find(*output) ? context.find(*output)->node()
                                                               : NodeId::None);
        return std::move(match_);
    }

private:
    /// How far the match and the log had got.
    struct Mark {
        std::size_t nodes, args, kwargs, moves;
    };

    bool match(const PatternExpr& pattern, const Argument& found, NodeId user, Context& context) {
        if (pattern.kind == Kind::Constant)
            return equalInPython(pattern.value, found)
                       ? note(Move::Fits, pattern, found, user)
                       : fail({MissReason::ConstantArgs, &pattern, user, found});
        if (const Argument* earlier = context.find(pattern))
            return equalInPython(*earlier, found) ? note(Move::Same, pattern, found, user)
                                                  : fail({MissReason::RepeatedPatternDiffers,
                                                          &pattern, user, found, *earlier});
        if (!matchFirstTime(pattern, found, user, context)) return false;
        context.bound.emplace_back(&pattern, &found);
        return true;
    }

    bool matchFirstTime(const PatternExpr& pattern, const Argument& found, NodeId user,
                        Context& context) {
        switch (pattern.kind) {
            case Kind::Call:
            case Kind::VarArgs: return matchCall(pattern, found, user, context);
            case Kind::ListOf: return matchList(pattern, found, user, context);
            case Kind::MultiOutput: return matchOutputs(pattern, found, user, context);
            case Kind::Repeated: return matchRepeated(*pattern.args[0], found, user, context);
            case Kind::Positional: match_.args.push_back(found); break;
            case Kind::Exclusive:
                for (const Argument* taken : context.exclusive)
                    if (equalInPython(*taken, found))
                        return fail({MissReason::ExclusiveArgTwice, &pattern, user, found});
                context.exclusive.push_back(&found);
                [[fallthrough]];
            case Kind::Named: match_.kwargs.emplace_back(pattern.name, found); break;
            case Kind::AnyNode: match_.nodes.push_back(found.node()); [[fallthrough]];
            default: return note(Move::Fits, pattern, found, user);
        }
        return note(Move::Captured, pattern, found, user);
    }

    bool matchCall(const PatternExpr& pattern, const Argument& found, NodeId user,
                   Context& context) {
        const NodeId id = found.node();
        if (id == NodeId::None) return fail({MissReason::FunctionMismatch, &pattern, user, found});
        const Call& call = graph_[id].call;
        const bool anyArguments = pattern.kind == Kind::VarArgs;
        if (!pattern.accepts(call) || !acceptsClassOf(pattern, graph_[id]) ||
            (!anyArguments && call.args.size() != pattern.args.size()))
            return fail({MissReason::FunctionMismatch, &pattern, id, found}, user);
        if (pattern.users != PatternExpr::kAnyUsers &&
            std::ssize(graph_.users(id)) != pattern.users && !options_.anyUsers &&
            (context.countsUsersOfOutputs || !isOutput(pattern)))
            return fail({MissReason::MultipleUsers, &pattern, id, found}, user);

        const std::size_t first = leaves_.size();
        if (anyArguments) {
            std::ranges::copy(call.args, std::back_inserter(match_.args));
            for (const Argument& keyword : call.kwargs)
                match_.kwargs.emplace_back(keyword.name(), keyword.items().front());
        } else if (const auto reason = pairOperands(pattern, call, leaves_)) {
            return fail({*reason, &pattern, id, found}, user);
        }
        note(Move::Fits, pattern, found, user);
        const std::size_t ownKwargs = match_.kwargs.size();
        for (std::size_t i = first, end = leaves_.size(); i < end; ++i) {
            const auto [part, argument] = leaves_[i];
            const std::size_t newKwargs = match_.kwargs.size();
            ++depth_;
            const bool fits = match(*part, *argument, id, context) &&
                              mergeKwargs(ownKwargs, newKwargs, *part, id);
            --depth_;
            if (fits) continue;
            if (!failure_->parent) failure_->parent = &pattern;
            return false;
        }
        leaves_.resize(first);
        match_.nodes.push_back(id);
        return true;
    }

    bool matchList(const PatternExpr& pattern, const Argument& found, NodeId user,
                   const Context& context) {
        Mismatch failure{MissReason::ListMismatch, &pattern, user, found};
        if (!found.isSequence()) return fail(std::move(failure));
        const Mark start = mark();
        Context shared = context.sharedPartsOnly();
        bool matched = false;
        for (const Argument& item : found.items()) {
            const Mark before = mark();
            const bool fits = match(*pattern.args[0], item, user, shared);
            shared = shared.sharedPartsOnly();
            if (fits) {
                matched = true;
                bundleArgs(before.args);
                if (!mergeKwargs(start.kwargs, before.kwargs, *pattern.args[0], user)) return false;
                continue;
            }
            if (isFatal()) return false;
            failure.node = failure_->node;
            failure.item = std::make_shared<const Mismatch>(*failure_);
            if (!pattern.partial) return fail(std::move(failure));
            backtrack(before, *pattern.args[0], item);
        }
        bundleArgs(start.args);
        return matched ? note(Move::Fits, pattern, found, user) : fail(std::move(failure));
    }

    bool matchOutputs(const PatternExpr& pattern, const Argument& found, NodeId user,
                      Context& context) {
        const std::size_t ownKwargs = match_.kwargs.size();
        if (!match(*pattern.args[0], found, user, context)) return false;
        for (std::size_t i = 1; i < pattern.args.size(); ++i) {
            const PatternExpr& output = *pattern.args[i];
            const std::size_t newKwargs = match_.kwargs.size();
            if (output.kind == Kind::Constant) continue;
            if (!matchAnyCandidate(output, context) ||
                !mergeKwargs(ownKwargs, newKwargs, output, user))
                return false;
        }
        return true;
    }

    bool matchAnyCandidate(const PatternExpr& output, Context& context) {
        const std::vector<NodeId> candidates = AnchorSearch(graph_, context).candidatesFor(output);
        const std::size_t bound = context.bound.size();
        for (std::size_t i = 0; i < candidates.size(); ++i) {
            const Mark before = mark();
            const Argument& candidate = candidates_.emplace_front(candidates[i]);
            note(Move::Candidate, output, candidate, NodeId::None);
            if (match(output, candidate, candidates[i], context)) return true;
            if (isFatal() || i + 1 == candidates.size()) return false;
            // As in PyTorch, the exclusive arguments of a failed candidate stay taken.
            context.bound.resize(bound);
            backtrack(before, output, candidate);
        }
        return fail({MissReason::NoAnchor, &output, match_.anchor});
    }

    bool matchRepeated(const PatternExpr& inner, const Argument& found, NodeId user,
                       Context& context) {
        const std::size_t ownKwargs = match_.kwargs.size();
        if (!match(inner, found, user, context)) return false;
        std::erase_if(context.bound, [&](const Leaf& leaf) { return leaf.first == &inner; });
        for (const NodeId id : AnchorSearch(graph_, context).candidatesFor(inner, found.node())) {
            const std::size_t newKwargs = match_.kwargs.size();
            const Argument& candidate = candidates_.emplace_front(id);
            Context fresh{.countsUsersOfOutputs = true};
            note(Move::Candidate, inner, candidate, NodeId::None);
            if (!match(inner, candidate, id, fresh) ||
                !mergeKwargs(ownKwargs, newKwargs, inner, id))
                return false;
        }
        return true;
    }

    bool isOutput(const PatternExpr& pattern) const {
        if (root_.kind != Kind::MultiOutput) return &pattern == &root_;
        return std::ranges::count(root_.args, &pattern, &Pattern::get) > 0;
    }

    /// PyTorch raises this one as an exception, so nothing backtracks over it.
    bool isFatal() const { return failure_->reason == MissReason::KwargMismatch; }

    /// Merges the captures from `added` on into those from `own` on, which must agree with them.
    bool mergeKwargs(std::size_t own, std::size_t added, const PatternExpr& part, NodeId user) {
        auto& kwargs = match_.kwargs;
        for (std::size_t i = added; i < kwargs.size(); ++i) {
            for (std::size_t j = own; j < added; ++j) {
                if (kwargs[j].first != kwargs[i].first) continue;
                if (!equalInPython(kwargs[j].second, kwargs[i].second))
                    return fail({MissReason::KwargMismatch, &part, user,
                                 Argument::keyword(kwargs[i].first, kwargs[i].second),
                                 kwargs[j].second});
                kwargs[j].second = std::move(kwargs[i].second);
                kwargs.erase(kwargs.begin() + static_cast<std::ptrdiff_t>(i--));
                break;
            }
        }
        return true;
    }

    void bundleArgs(std::size_t from) {
        auto& args = match_.args;
        if (args.size() == from) return;
        Argument bundle =
            Argument::tuple({args.begin() + static_cast<std::ptrdiff_t>(from), args.end()});
        args.resize(from);
        args.push_back(std::move(bundle));
    }

    Mark mark() const {
        return {match_.nodes.size(), match_.args.size(), match_.kwargs.size(),
                options_.log ? options_.log->size() : 0};
    }

    void backtrack(const Mark& to, const PatternExpr& pattern, const Argument& found) {
        match_.nodes.resize(to.nodes);
        match_.args.resize(to.args);
        match_.kwargs.resize(to.kwargs);
        if (options_.log)
            options_.log->push_back(
                {Move::Backtrack, &pattern, found, NodeId::None, depth_, to.moves});
    }

    bool note(Move move, const PatternExpr& pattern, const Argument& found, NodeId user) const {
        if (options_.log) options_.log->push_back({move, &pattern, found, user, depth_});
        return true;
    }

    bool fail(Mismatch mismatch, NodeId user = NodeId::None) {
        if (options_.log)
            options_.log->push_back({Move::Failed, mismatch.pattern, mismatch.found,
                                     user == NodeId::None ? mismatch.node : user, depth_, 0,
                                     mismatch});
        failure_ = std::move(mismatch);
        return false;
    }

    const Graph& graph_;
    const PatternExpr& root_;
    const MatchOptions& options_;
    Match match_;
    int depth_ = 0;
    std::optional<Mismatch> failure_;
    std::vector<Leaf> leaves_;  ///< A stack: those of each call that is being matched.
    std::forward_list<Argument> candidates_;  ///< Contexts point at these.
};

}  // namespace

const Argument* Match::find(Name name) const {
    const auto found = std::ranges::find(kwargs, name, &std::pair<Name, Argument>::first);
    return found == kwargs.end() ? nullptr : &found->second;
}

const Argument& Match::operator[](Name name) const {
    if (const Argument* value = find(name)) return *value;
    throw std::logic_error("the pattern has no capture named " + name.text());
}

std::variant<Match, Mismatch> matchAt(const Graph& graph, const Pattern& pattern, NodeId anchor,
                                      const MatchOptions& options) {
    return Attempt(graph, *pattern, options).run(anchor);
}

}  // namespace fxlens
