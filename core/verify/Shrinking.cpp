#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ops/Operator.h"
#include "core/ops/OperatorTable.h"
#include "core/ops/eval/Evaluator.h"
#include "core/ops/meta/Overloads.h"
#include "core/verify/Shrinking.h"
#include "core/verify/Sizing.h"
#include "core/verify/Thresholds.h"

// Each size of a region gets one new value, wherever it appears. The real sizes are a solution to
// start from. Each round looks for a smaller one, trying about half of each size in turn and asking
// the metadata rules whether the operators accept it.
namespace fxlens::eval {
namespace {

using Size = std::int64_t;
using SizeMap = std::map<Size, Size>;

/// Sizes up to this are kept, and no size is halved to less.
constexpr Size kSmall = 4;
/// Stands for "to the end".
constexpr Size kUnbounded = std::numeric_limits<std::int32_t>::max();
constexpr std::size_t kMaxAttempts = 30'000;

bool isFixed(Size size) { return size <= kSmall || size >= kUnbounded; }

bool isAttention(const Call& call) {
    return hasTrait(call, "attention") || call.shortTarget() == "llama.custom_sdpa.default";
}

enum class Role : std::uint8_t { Number, Extent, Offset, Strides, Other };

Role roleOf(std::string_view op, const Schema::Parameter& parameter) {
    const std::string& name = parameter.name.text();
    if (op == "arange") return name == "end" ? Role::Extent : Role::Number;
    if (name == "stride" && contains(op, "stride")) return Role::Strides;
    if (name.starts_with("dim") || (op == "iota" && name != "length") ||
        isAmong(name,
                "axis source destination permutation ignore_index padding_idx quant_min "
                "quant_max zero_point low high"))
        return Role::Other;
    const bool whole = parameter.type.starts_with("SymInt") || parameter.type.starts_with("int") ||
                       (parameter.type == "Any" && isAmong(name, "index output_size"));
    if (!whole) return Role::Number;
    return isAmong(name, "start end index shifts offset diagonal storage_offset") ? Role::Offset
                                                                                  : Role::Extent;
}

Argument mapSizes(const Argument& argument, const std::function<Size(Size)>& map) {
    if (const auto size = argument.asInteger(); size && *size > -kUnbounded)
        return isFixed(std::abs(*size)) ? argument
                                        : Argument::integer(*size < 0 ? -map(-*size) : map(*size));
    std::vector<Argument> items = argument.items();
    for (Argument& item : items) item = mapSizes(item, map);
    return withItems(argument, std::move(items));
}

/// Strides without gaps, with the dimensions in the same order.
Sizes stridesLike(const TensorMeta& real, const Sizes& shape) {
    Shape order = range(0, shape.size());
    std::ranges::stable_sort(order, {},
                             [&](std::size_t d) { return real.stride->at(d).constant(); });
    Sizes strides(shape.size(), 0);
    Sym next = 1;
    for (const std::size_t d : order)
        if (real.stride->at(d) != 0) strides[d] = std::exchange(next, next * shape[d]);
    return strides;
}

/// A node of either program.
struct ProgramNode {
    std::size_t side, node;
    std::vector<Role> roles;  ///< Of its args, and then of its kwargs.
    std::vector<Size> sizes;  ///< The real sizes that it spells out.
    bool infers = false;      ///< It takes -1 for a size.
};

class Shrinker {
public:
    explicit Shrinker(const SizedRegion& real)
        : real_(real), trial_(real), least_(leastSizesOf(real)) {
        std::set<NodeId> placed;
        for (std::size_t side = 0; side < 2; ++side) {
            const Program& program = of(real_, side);
            for (std::size_t node = 0; node < program.nodes.size(); ++node) {
                if (program.nodes[node].call.op == Op::Placeholder) continue;
                // An input comes as late as it can, so that a bad choice for it is soon found out.
                program.nodes[node].call.forEachNode([&](NodeId id) {
                    if (program[id].call.op == Op::Placeholder && placed.insert(id).second)
                        turns_.push_back(turnOf(0, indexOf(id)));
                });
                turns_.push_back(turnOf(side, node));
            }
        }
        // Nothing may read some items of a tuple, and yet they are drawn.
        for (std::size_t node = 0; node < real_.before.nodes.size(); ++node)
            if (real_.before.nodes[node].call.op == Op::Placeholder &&
                !placed.contains(static_cast<NodeId>(node)))
                turns_.push_back(turnOf(0, node));
    }

    /// With `keepsApart`, sizes that a reshape names stay unlike each other.
    SizedRegion shrink(const std::set<Size>& kept, double budget, bool keepsApart = false) {
        SizedRegion best = real_;
        apart_.clear();
        for (const ProgramNode& turn : turns_) {
            if (keepsApart && turn.infers) apart_.insert(turn.sizes.begin(), turn.sizes.end());
            keepPast(kept, turn);
        }
        current_.clear();
        attempts_ = 0;
        for (double work = best.work(); work > budget;) {
            chosen_.clear();
            for (const Size size : kept) chosen_[size] = size;
            const double less = solve(0) ? trial_.work() : work;
            if (less >= work) break;
            work = less;
            best = trial_;
            best.shrunk = current_ = chosen_;
        }
        std::erase_if(best.shrunk,
                      [](const auto& change) { return change.first == change.second; });
        return best;
    }

    bool readsByStrides() const {
        return !real_.inputs.owners.empty() ||
               std::ranges::any_of(turns_, [&](const ProgramNode& turn) {
                   return hasTrait(nodeOf(turn).call, "takes_strides");
               });
    }

    /// The sizes that a constant on one side alone may stand for.
    std::set<Size> meaningfulSizes() const {
        std::array<std::set<double>, 2> numbers, offsets;
        std::set<std::vector<Size>> shapes;
        bool attends = false, fills = false;
        for (const ProgramNode& turn : turns_) {
            attends = attends || isAttention(nodeOf(turn).call);
            fills = fills || familyOf(nodeOf(turn).call) == Family::Factory ||
                    hasTrait(nodeOf(turn).call, "factory") ||
                    packetOf(nodeOf(turn).call) == "aten.full";
        }
        for (const ProgramNode& turn : turns_) {
            shapes.insert(countedBy(turn, fills));
            collectConstants(turn, numbers.at(turn.side), offsets.at(turn.side));
        }
        std::set<Size> sizes;
        for (std::size_t side = 0; side < 2; ++side) {
            for (const double offset : offsets.at(side))
                if (!offsets.at(1 - side).contains(offset)) sizes.insert(static_cast<Size>(offset));
            for (const double number : numbers.at(side))
                if (!numbers.at(1 - side).contains(number))
                    for (const auto& shape : shapes) addFactors(number, shape, attends, sizes);
        }
        return sizes;
    }

private:
    template <class Region>
    static auto of(Region& region, std::size_t side) -> decltype((region.before)) {
        return side == 0 ? region.before : region.after;
    }

    const Node& nodeOf(const ProgramNode& turn) const {
        return of(real_, turn.side).nodes[turn.node];
    }

    template <class AnyCall>
    static auto& argumentAt(AnyCall& call, std::size_t i) {
        return i < call.args.size() ? call.args[i] : call.kwargs[i - call.args.size()];
    }

    static std::vector<Size> largeSizesOf(const TensorMeta& tensor) {
        std::vector<Size> sizes;
        for (const Sym& size : tensor.shape)
            if (size.constant() > 1) sizes.push_back(*size.constant());
        return sizes;
    }

    const TensorMeta* firstOperandOf(const ProgramNode& turn) const {
        const Call& call = nodeOf(turn).call;
        const NodeId first = call.args.empty() ? NodeId::None : call.args[0].node();
        return first == NodeId::None ? nullptr : of(real_, turn.side)[first].stated.tensor();
    }

    /// The sizes on which the values of a node depend. A product counts only over constants.
    std::vector<Size> countedBy(const ProgramNode& turn, bool fills) const {
        const Node& node = nodeOf(turn);
        const Family family = familyOf(node.call);
        const Value::List* items = node.stated.list();
        const TensorMeta* result =
            (items && !items->empty() ? items->front() : node.stated).tensor();
        const TensorMeta* self = firstOperandOf(turn);
        if (!result || node.call.op == Op::Placeholder || family == Family::Pointwise ||
            family == Family::View)
            return {};
        std::vector<Size> sizes = largeSizesOf(self ? *self : *result);
        if (isAttention(node.call) && !sizes.empty()) return {sizes.back()};
        if (family == Family::Matmul) return fills ? sizes : std::vector<Size>();
        std::vector<Size> reduced = sizes;
        for (const Size size : largeSizesOf(*result))
            if (const auto kept = std::ranges::find(reduced, size); kept != reduced.end())
                reduced.erase(kept);
        return reduced.empty() ? sizes : reduced;
    }

    static void addFactors(double number, const std::vector<Size>& shape, bool attends,
                           std::set<Size>& sizes) {
        const std::size_t rank = std::min<std::size_t>(shape.size(), 8);
        for (std::size_t subset = 1; subset < std::size_t{1} << rank; ++subset) {
            std::vector<Size> factors;
            double n = 1;
            for (std::size_t d = 0; d < rank; ++d)
                if ((subset >> d & 1U) != 0)
                    n *= static_cast<double>(factors.emplace_back(shape[d]));
            const std::array forms{n,           n - 1,        n / 2,
                                   n / (n - 1), std::sqrt(n), attends ? std::pow(n, 0.25) : n};
            if (std::ranges::any_of(forms, [&](double form) {
                    return std::fabs(number / form - 1) < 1e-5 ||
                           std::fabs(number * form - 1) < 1e-5;
                }))
                sizes.insert(factors.begin(), factors.end());
        }
    }

    void collectConstants(const ProgramNode& turn, std::set<double>& numbers,
                          std::set<double>& offsets) const {
        const Call& call = nodeOf(turn).call;
        const TensorMeta* self = firstOperandOf(turn);
        for (std::size_t i = 0; i < turn.roles.size(); ++i) {
            if (turn.roles[i] == Role::Number) {
                for (const Argument& leaf : leavesOf(std::vector{argumentAt(call, i)}))
                    if (const double number = std::fabs(leaf.asNumber().value_or(1));
                        std::isnormal(number) && number != 1)
                        numbers.insert(number);
            } else if (turn.roles[i] == Role::Offset) {
                mapSizes(argumentAt(call, i), [&](Size size) {
                    if (!self || std::ranges::count(self->shape, Sym(size)) == 0)
                        offsets.insert(static_cast<double>(size));
                    return size;
                });
            }
        }
    }

    ProgramNode turnOf(std::size_t side, std::size_t index) const {
        const Program& program = of(real_, side);
        const Node& node = program.nodes[index];
        const Call& call = node.call;
        ProgramNode turn{side, index,
                         std::vector(call.args.size() + call.kwargs.size(), Role::Number)};
        const auto note = [&](Size size) { return turn.sizes.emplace_back(size); };
        if (call.op == Op::Placeholder)
            std::ranges::for_each(largeSizesOf(*node.stated.tensor()), note);
        const ValueOf valueOf = [&](NodeId id) -> const Value& { return program[id].stated; };
        meta::Invocation op(valueOf, NodeId::None, real_.bindings);
        const bool calls = call.op == Op::CallFunction || call.op == Op::CallMethod;
        const meta::Overload* overload = calls ? meta::chooseOverload(op, call) : nullptr;
        for (std::size_t i = 0; overload && i < turn.roles.size(); ++i) {
            const auto& parameters = overload->schema->parameters;
            const auto parameter = i < call.args.size()
                                       ? parameters.begin() + static_cast<std::ptrdiff_t>(std::min(
                                                                  i, overload->positionalCount - 1))
                                       : std::ranges::find(parameters, argumentAt(call, i).name(),
                                                           &Schema::Parameter::name);
            if (parameter != parameters.end()) turn.roles[i] = roleOf(overload->name, *parameter);
            if (turn.roles[i] == Role::Extent || turn.roles[i] == Role::Offset)
                mapSizes(argumentAt(call, i), note);
        }
        turn.infers = overload && isAmong(overload->name, "view reshape _unsafe_view view_copy");
        return turn;
    }

    /// A slice that ends at a size that is kept must go on leaving something out.
    void keepPast(const std::set<Size>& kept, const ProgramNode& turn) {
        const Call& call = nodeOf(turn).call;
        const TensorMeta* self = firstOperandOf(turn);
        if (!self || familyOf(call) != Family::View || turn.infers) return;
        const TensorMeta* result = nodeOf(turn).stated.tensor();
        for (std::size_t d = 0; result && d < self->shape.size() && d < result->shape.size(); ++d) {
            const Size was = self->shape[d].constant().value_or(0);
            const Size is = result->shape[d].constant().value_or(0);
            if (is < was && kept.contains(is) && self->shape.size() == result->shape.size())
                least_[was] = std::max(least_[was], std::min(was, is + is / 4 + 1));
        }
    }

    bool areApart() const {
        std::set<Size> taken;
        return std::ranges::all_of(apart_, [&](Size size) {
            const auto choice = chosen_.find(size);
            return choice == chosen_.end() || choice->second < 0 ||
                   taken.insert(choice->second).second;
        });
    }

    bool isOpen(Size size) const { return !isFixed(size) && !chosen_.contains(size); }

    std::vector<Size> candidatesFor(Size real, const ProgramNode& turn) const {
        const Size now = current_.contains(real) ? current_.at(real) : real;
        std::vector<Size> candidates;
        if (turn.infers &&
            std::ranges::count_if(turn.sizes, [&](Size size) { return isOpen(size); }) == 1)
            candidates.push_back(-1);
        for (const Size divisor : {2, 4, 3, 5, 7})
            if (now % divisor == 0 && now / divisor >= kSmall) candidates.push_back(now / divisor);
        if (now % 2 != 0 && now > 2 * kSmall) candidates.push_back((now + 1) / 2);
        if (const auto least = least_.find(real); least != least_.end()) {
            std::erase_if(candidates, [&](Size size) { return size > 0 && size < least->second; });
            if (least->second > kSmall && least->second < now) candidates.push_back(least->second);
        }
        candidates.push_back(now);
        return candidates;
    }

    bool solve(std::size_t index) {
        if (index == turns_.size()) return true;
        if (++attempts_ > kMaxAttempts) return false;
        const ProgramNode& turn = turns_[index];
        const auto open = std::ranges::find_if(turn.sizes, [&](Size size) { return isOpen(size); });
        if (open != turn.sizes.end()) {
            for (const Size candidate : candidatesFor(*open, turn)) {
                chosen_[*open] = candidate;
                const bool solved = solve(index);
                if (solved) return true;
                chosen_.erase(*open);
            }
            return false;
        }
        std::vector<Size> learnt;
        if (accepts(turn, learnt) && areApart() && solve(index + 1)) return true;
        for (const Size size : learnt) chosen_.erase(size);
        return false;
    }

    Sizes mapped(const Sizes& sizes) const {
        Sizes result = sizes;
        for (Sym& size : result)
            if (const auto found = chosen_.find(size.constant().value_or(0));
                found != chosen_.end())
                size = found->second;
        return result;
    }

    bool accepts(const ProgramNode& turn, std::vector<Size>& learnt) {
        const Node& real = nodeOf(turn);
        Program& program = of(trial_, turn.side);
        Node& node = program.nodes[turn.node];
        if (real.call.op == Op::Output) return true;
        if (real.call.op == Op::Placeholder) {
            TensorMeta tensor = *real.stated.tensor();
            tensor.shape = mapped(tensor.shape);
            tensor.stride = stridesLike(*real.stated.tensor(), tensor.shape);
            tensor.offset = 0;
            node.stated = trial_.after.nodes[turn.node].stated = std::move(tensor);
            return true;
        }
        node.call = real.call;
        for (std::size_t i = 0; i < turn.roles.size(); ++i) {
            Argument& argument = argumentAt(node.call, i);
            if (turn.roles[i] == Role::Extent || turn.roles[i] == Role::Offset)
                argument = mapSizes(argument, [&](Size size) { return chosen_.at(size); });
            if (const TensorMeta* tensor = real.stated.tensor();
                turn.roles[i] == Role::Strides && tensor && argument.isSequence()) {
                std::vector<Argument> strides;
                for (const Sym& stride : stridesLike(*tensor, mapped(tensor->shape)))
                    strides.push_back(Argument::integer(stride.constant().value_or(0)));
                argument = Argument::list(std::move(strides));
            }
        }
        const Derived derived = deriveLeniently(
            node.call, [&](NodeId id) -> const Value& { return program[id].stated; });
        if (!derived.error.empty()) return false;
        node.stated = settled(derived.value);
        std::erase_if(chosen_, [](const auto& choice) { return choice.second == -1; });
        return agrees(real.stated, node.stated, learnt);
    }

    /// Whether a result has the sizes that were chosen; those that were not yet are now.
    bool agrees(const Value& real, const Value& value, std::vector<Size>& learnt) {
        if (const Value::List* items = real.list()) {
            if (!value.list() || value.list()->size() != items->size()) return false;
            for (std::size_t i = 0; i < items->size(); ++i)
                if (!agrees((*items)[i], (*value.list())[i], learnt)) return false;
        }
        if (!real.tensor()) return true;
        const Sizes& shape = real.tensor()->shape;
        if (!value.tensor() || value.tensor()->shape.size() != shape.size()) return false;
        for (std::size_t d = 0; d < shape.size(); ++d) {
            const auto was = shape[d].constant(), is = value.tensor()->shape[d].constant();
            if (!was || !is) continue;
            if (isOpen(*was) && *is >= kSmall) chosen_[learnt.emplace_back(*was)] = *is;
            if (*is != (chosen_.contains(*was) ? chosen_[*was] : *was)) return false;
        }
        return true;
    }

    const SizedRegion& real_;
    SizedRegion trial_;
    std::vector<ProgramNode> turns_;
    SizeMap least_, current_, chosen_;
    std::set<Size> apart_;
    std::size_t attempts_ = 0;
};

}  // namespace

SizedRegion shrunk(const SizedRegion& region, double budget, double limit) {
    if (region.work() <= budget || !region.before.bodies.empty() || !region.after.bodies.empty())
        return region;
    Shrinker shrinker(region);
    if (shrinker.readsByStrides() && region.work() <= limit) return region;
    const std::set<Size> kept = shrinker.meaningfulSizes();
    // With equal sizes, a view that swaps two of them would change nothing.
    SizedRegion result = shrinker.shrink(kept, budget, true);
    if (result.work() > 4 * budget) result = shrinker.shrink(kept, budget);
    if (shrinker.readsByStrides() || (result.work() > limit && !kept.empty())) {
        result = shrinker.shrink({}, budget);
        result.doubt =
            "it differs at smaller sizes, but has constants that may suit only the real ones";
    }
    return result;
}

}  // namespace fxlens::eval
