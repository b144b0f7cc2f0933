#include "core/verify/Sizing.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ops/eval/Dispatch.h"
#include "core/ops/meta/HigherOrder.h"

namespace fxlens::eval {
namespace {

constexpr std::size_t kMaxNodes = 20'000;

void collectSymbols(const Program& program, std::set<std::string>& symbols) {
    for (const Node& node : program.nodes) {
        if (node.call.op != Op::Placeholder) {
            for (const Argument& argument : leavesOf(node.call.args))
                if (const auto size = expressionIn(argument)) size->collectSymbols(symbols);
        } else if (const TensorMeta* tensor = node.stated.tensor()) {
            for (const Sizes& sizes : {tensor->shape, tensor->stride.value_or(Sizes()),
                                       Sizes{tensor->offset.value_or(0)}})
                for (const Sym& size : sizes) size.collectSymbols(symbols);
        } else if (const Sym* scalar = node.stated.scalar()) {
            scalar->collectSymbols(symbols);
        }
    }
}

/// What is known of a symbol is only what the operators accept. Sizes that differ show the most.
std::vector<Bindings> candidatesFor(const std::set<std::string>& symbols, const Bindings& hints) {
    constexpr auto progressions = std::to_array<std::pair<std::int64_t, std::int64_t>>(
        {{6, 4}, {8, 0}, {16, 16}, {32, 0}, {48, 0}, {64, 32}, {128, 0}, {224, 0}, {2, 0}});
    std::vector<Bindings> candidates;
    for (auto [size, step] : progressions) {
        Bindings bindings;
        for (const std::string& symbol : symbols) {
            const auto hint = hints.find(symbol);
            bindings[symbol] =
                hint != hints.end() ? hint->second : std::exchange(size, size + step);
        }
        if (std::ranges::count(candidates, bindings) == 0)
            candidates.push_back(std::move(bindings));
    }
    return candidates;
}

std::optional<Argument> literalOf(const Value& value) {
    if (const Sym* scalar = value.scalar(); scalar && scalar->constant())
        return Argument::integer(*scalar->constant());
    if (!value.list() || value.list()->empty()) return std::nullopt;
    std::vector<Argument> items;
    for (const Value& item : *value.list()) {
        const auto literal = literalOf(item);
        if (!literal) return std::nullopt;
        items.push_back(*literal);
    }
    return Argument::tuple(std::move(items));
}

bool isView(const Value& value) {
    if (const Value::List* items = value.list()) return std::ranges::all_of(*items, isView);
    return value.scalar() || (value.tensor() && value.tensor()->storage == 0U);
}

/// Copies a program, putting numbers for sizes and the nodes of a body for a plain call of it.
class Flattener {
public:
    explicit Flattener(const Bindings& bindings) : bindings_(bindings) {}

    /// Throws meta::ShapeError where PyTorch would raise one.
    Program flatten(const Program& program) && {
        flat_.name = program.name;
        std::vector<Argument> inputs;
        for (const Node& node : program.nodes)
            if (node.call.op == Op::Placeholder) inputs.push_back(addInput(node));
        flat_.add({"output", {Op::Output, "output", {copy(program, inputs)}}});
        return std::move(flat_);
    }

private:
    NodeId add(Node node) {
        if (flat_.nodes.size() > kMaxNodes) throw NotEvaluable("its bodies have too many nodes");
        while (!names_.insert(node.name).second) node.name += '_';
        return flat_.add(std::move(node));
    }

    Argument addInput(Node node) {
        node.stated = settled(fxlens::substituted(node.stated, bindings_));
        if (auto literal = literalOf(node.stated)) return *literal;
        if (!node.stated.tensor())
            throw NotEvaluable("the value of " + node.name + " is not known");
        numbersOf(node.stated.tensor()->shape);
        return add(std::move(node));
    }

    Argument withNumbers(const Argument& argument) const {
        if (const auto size = expressionIn(argument))
            if (const auto number = size->substitute(bindings_).constant())
                return Argument::integer(*number);
        std::vector<Argument> items = argument.items();
        for (Argument& item : items) item = withNumbers(item);
        return withItems(argument, std::move(items));
    }

    Argument copy(const Program& program, const std::vector<Argument>& operands) {
        std::vector<Argument> values;
        values.reserve(program.nodes.size());
        std::size_t given = 0;
        for (const Node& node : program.nodes) {
            if (node.call.op == Op::Placeholder) {
                if (given == operands.size()) meta::refuse("a body gets too few operands");
                values.push_back(operands[given++]);
                continue;
            }
            Call call = substituted(node.call, [&](NodeId id) { return values.at(indexOf(id)); });
            if (call.op == Op::Output) return call.args.empty() ? Argument() : call.args[0];
            for (Argument& argument : call.args) argument = withNumbers(argument);
            values.push_back(copy(program, node, std::move(call)));
        }
        return {};
    }

    Argument copy(const Program& program, const Node& node, Call call) {
        if (call.op == Op::GetAttr || call.op == Op::CallModule) {
            const Program* body = program.bodyNamed(call.target);
            if (!body) throw NotEvaluable("the file does not hold " + call.target.text());
            if (call.op == Op::CallModule) return copy(*body, call.args);
            bodies_.push_back(body);
            return Argument::construct(kBody, {Argument::integer(std::ssize(bodies_) - 1)});
        }
        if (const auto plain = plainCallOf(call)) return copy(bodyOf(plain->body), plain->operands);
        if (call.calls(target::kGetItem) && call.args.size() == 2 && call.args[0].isSequence()) {
            const auto& items = call.args[0].items();
            if (auto index = call.args[1].asInteger()) {
                if (*index < 0) *index += std::ssize(items);
                meta::require(*index >= 0 && *index < std::ssize(items), "there is no item {}",
                              *index);
                return items[static_cast<std::size_t>(*index)];
            }
        }
        if (isControlFlow(call))
            for (Argument& argument : call.args)
                if (argument.name() == kBody) argument = keep(bodyOf(argument));
        const Derived derived =
            deriveLeniently(call, [&](NodeId id) -> const Value& { return flat_[id].stated; });
        if (!derived.error.empty()) meta::refuse("{}: {}", {node.name, derived.error});
        if (auto literal = literalOf(derived.value)) return *literal;
        if (!hasKernel(call) && !isView(derived.value))
            throw NotEvaluable("there is no reference for " + std::string(call.shortTarget()));
        const Value value =
            derived.value.isKnown() ? derived.value : fxlens::substituted(node.stated, bindings_);
        return add({node.name, std::move(call), settled(value)});
    }

    const Program& bodyOf(const Argument& argument) const {
        if (argument.name() != kBody)
            throw NotEvaluable("the body of a higher-order operator is missing");
        return *bodies_.at(
            static_cast<std::size_t>(argument.items().at(0).asInteger().value_or(0)));
    }

    NodeId keep(const Program& body) {
        Program& kept = flat_.bodies.emplace_back(body);
        kept.name = fmt::format("body_{}", flat_.bodies.size());
        return add({kept.name, {Op::GetAttr, kept.name}});
    }

    /// Stands for a body until it is called. No file can spell it.
    inline static const Name kBody = "<body>";

    const Bindings& bindings_;
    Program flat_;
    std::vector<const Program*> bodies_;
    std::set<std::string> names_;
};

double elementsIn(const Value& value) {
    double count = 0;
    if (const Value::List* items = value.list())
        for (const Value& item : *items) count += elementsIn(item);
    if (!value.tensor()) return count;
    count = 1;
    for (const Sym& size : value.tensor()->shape)
        count *= static_cast<double>(size.constant().value_or(1));
    return count;
}

double workOf(const Program& program) {
    double work = 0;
    for (const Node& node : program.nodes) {
        const TensorMeta* tensor = node.stated.tensor();
        if (node.call.op == Op::Placeholder && tensor) {
            const auto number = [](const Sym& size) {
                return static_cast<double>(size.constant().value_or(0));
            };
            double extent = number(*tensor->offset);
            for (std::size_t d = 0; d < tensor->shape.size(); ++d)
                extent += (number(tensor->shape[d]) - 1) * number(tensor->stride->at(d));
            work += std::max(extent, elementsIn(node.stated));
            continue;
        }
        const Derived derived = deriveLeniently(
            node.call, [&](NodeId id) -> const Value& { return program[id].stated; });
        // A view is free until it is read.
        work += elementsIn(node.stated) / (isView(derived.value) ? 4 : 1);
        if (derived.flops) work += static_cast<double>(derived.flops->constant().value_or(0)) / 16;
    }
    return work;
}

}  // namespace

Value settled(const Value& value) {
    if (const Value::List* items = value.list()) {
        Value::List result(items->size());
        std::ranges::transform(*items, result.begin(), settled);
        return result;
    }
    if (!value.tensor()) return value;
    TensorMeta tensor = *value.tensor();
    if (!tensor.stride || tensor.stride->size() != tensor.shape.size())
        tensor.stride = contiguousStrides(tensor.shape);
    if (!tensor.offset) tensor.offset = 0;
    tensor.storage = 0;
    return tensor;
}

double SizedRegion::work() const { return workOf(before) + workOf(after); }

std::string bindingsText(const Bindings& bindings) {
    return joined(bindings, ", ", [](const auto& binding) {
        return fmt::format("{} = {}", binding.first, binding.second);
    });
}

std::string SizedRegion::sizesText() const {
    std::vector<std::string> parts;
    if (!bindings.empty()) parts.push_back(bindingsText(bindings));
    if (!shrunk.empty())
        parts.push_back("the sizes shrunk: " + joined(shrunk, ", ", [](const auto& change) {
                            return fmt::format("{} to {}", change.first, change.second);
                        }));
    return parts.empty() ? "" : "Evaluated with " + joined(parts, ", and with ") + ".";
}

SizedRegion sized(const Region& region, const Bindings& hints) {
    std::set<std::string> symbols;
    collectSymbols(region.before, symbols);
    collectSymbols(region.after, symbols);
    const std::vector<Bindings> candidates = candidatesFor(symbols, hints);
    std::string obstacle;
    for (const Bindings& bindings : candidates) {
        SizedRegion result{.inputs = region.inputs, .bindings = bindings};
        try {
            result.before = Flattener(bindings).flatten(region.before);
            result.after = Flattener(bindings).flatten(region.after);
            return result;
        } catch (const meta::ShapeError& error) {
            if (candidates.size() == 1 && !result.before.nodes.empty()) throw Refused(error.what());
            if (obstacle.empty()) obstacle = error.what();
        } catch (const SymOverflow& error) {
            obstacle = error.what();
        }
    }
    throw NotEvaluable((candidates.size() == 1 ? "PyTorch would refuse the graph before it, at "
                                               : "no sizes were found that suit ") +
                       obstacle);
}

}  // namespace fxlens::eval
