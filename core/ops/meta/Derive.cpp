#include "core/ops/meta/Derive.h"

#include <algorithm>
#include <mutex>

#include <cctype>
#include "core/base/Strings.h"
#include "core/ir/Rewriter.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/meta/Overloads.h"

namespace fxlens {
namespace {

using namespace meta;
using Fit = Invocation::Fit;
using Variant = Overload::Variant;

/// An operator that writes returns what it wrote to, which `out=` first resizes.
Result written(const Invocation& op, const Overload& overload) {
    std::optional<Result> computed;
    try {
        if (overload.rule) computed = overload.rule(op);
    } catch (const Underivable&) {
        computed.reset();
    }
    const Tensor* single = computed ? std::get_if<Tensor>(&*computed) : nullptr;
    Results results;
    for (std::size_t i = 0; i < overload.parameterNames.size(); ++i) {
        const Schema::Parameter& parameter = overload.schema->parameters[i];
        if (!parameter.written || (i > 0 && !parameter.keywordOnly)) continue;
        Tensor target = op.tensor(static_cast<int>(i));
        if (parameter.keywordOnly && !single) throw Underivable();
        if (single && !mayEqual(single->shape, target.shape)) {
            require(parameter.keywordOnly, "a result of shape {} cannot be written in place to {}",
                    single->shape, target.shape);
            target.shape = single->shape;
            target.stride = single->stride;
        }
        require(!single || !isIntegral(target.dtype) || isIntegral(single->dtype),
                "a {} result cannot be written to {}", single ? single->dtype : target.dtype,
                target.dtype);
        results.emplace_back(std::move(target));
    }
    if (results.size() != 1 || !results[0]) throw Underivable();
    return *results[0];
}

Result copyOf(Result view) {
    if (const auto* tensor = std::get_if<Tensor>(&view)) return fresh(*tensor, tensor->shape);
    if (auto* items = std::get_if<Results>(&view))
        for (std::optional<Tensor>& item : *items)
            if (item) item = fresh(*item, item->shape);
    return view;
}

Result forEach(const Invocation& op, const Overload& overload, const Call& call,
               const ValueOf& valueOf, const Bindings& bindings) {
    std::size_t count = 0;
    for (const Argument& argument : call.args) count = std::max(count, argument.items().size());
    if (count == 0) throw Underivable();
    Results results;
    for (std::size_t i = 0; i < count; ++i) {
        Call each{call.op, call.target, {}, call.kwargs};
        for (const Argument& argument : call.args)
            each.args.push_back(argument.items().size() == count ? argument.items()[i] : argument);
        Invocation item(valueOf, NodeId::None, bindings);
        if (!item.bind(overload, each, Fit::Any)) throw Underivable();
        const Result result = overload.rule(item);
        if (!std::holds_alternative<Tensor>(result)) throw Underivable();
        results.emplace_back(std::get<Tensor>(result));
        // Tells `op` of inputs whose strides are unknown.
        each.forEachNode([&](NodeId input) { op.tensorIf(Argument(input)); });
    }
    return results;
}

/// It is pointwise, with the dtype that the call names.
Derived assembled(const Call& call, const ValueOf& valueOf, NodeId self) {
    const Argument* named = call.kwarg("dtype");
    const auto dtype = named ? dtypeNamed(named->name().text()) : std::nullopt;
    std::vector<const Tensor*> operands;
    Sizes shape;
    for (const Argument& argument : call.args) {
        const NodeId id = argument.node();
        if (id == NodeId::None || !valueOf(id).tensor()) return {};
        shape = broadcast(shape, operands.emplace_back(valueOf(id).tensor())->shape);
    }
    if (!dtype || operands.empty()) return {};
    Tensor result = withUnknownStrides(fresh(*operands[0], shape, *dtype));
    if (std::ranges::all_of(operands, [](const Tensor* each) { return each->stride.has_value(); }))
        result.stride = stridesInOrder(shape, dimensionOrder(operands, shape));
    if (self != NodeId::None) result.storage = storageOwnedBy(self);
    return {result};
}

}  // namespace

Derived derive(const Call& call, const ValueOf& valueOf, NodeId self, const Bindings& bindings) {
    if (call.op != Op::CallFunction && call.op != Op::CallMethod) return {};
    // Spares the exception in a graph that states nothing.
    const NodeId first = call.args.empty() ? NodeId::None : call.args[0].node();
    if (first != NodeId::None && !valueOf(first).isKnown()) return {};
    Invocation op(valueOf, self, bindings);
    const Overload* overload = chooseOverload(op, call);
    if (!overload)
        return isInlineAssembly(call) ? guarded([&] { return assembled(call, valueOf, self); })
                                      : Derived();
    return guarded([&] {
        switch (overload->variant) {
            case Variant::Writes: return op.finish(written(op, *overload));
            case Variant::ViewCopy: return op.finish(copyOf(overload->rule(op)));
            case Variant::ForEach:
                return op.finish(forEach(op, *overload, call, valueOf, bindings));
            case Variant::Plain: break;
        }
        return overload->rule ? op.finish(overload->rule(op)) : Derived();
    });
}

Derived deriveFromStated(const Graph& graph, const Call& call) {
    std::map<NodeId, Value> values;
    call.forEachNode(
        [&](NodeId id) { values[id] = substituted(graph[id].stated, graph.bindings()); });
    return derive(
        call, [&](NodeId id) -> const Value& { return values[id]; }, NodeId::None,
        graph.bindings());
}

Value statedOrDerived(const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    return node.stated.isKnown() ? substituted(node.stated, graph.bindings())
                                 : deriveFromStated(graph, node.call).value;
}

NodeId insertCall(Rewriter& rewriter, NodeId before, Call call, const Origin& origin) {
    const auto words = split(call.target.text(), '.');
    std::string name(words.back());
    if (words.size() == 5 && words[1] == "ops") name = std::string(words[3]) + "_" + name;
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    Value value = deriveFromStated(rewriter.graph(), call).value;
    return rewriter.insertBefore(before,
                                 {std::move(name), std::move(call), std::move(value), origin});
}

std::uint32_t storageOwnedBy(NodeId node, std::size_t index) {
    constexpr std::size_t perNode = 8;
    constexpr std::size_t firstListed = 1U << 31U;
    if (const std::size_t number = indexOf(node) * perNode + index;
        index < perNode && number < firstListed)
        return static_cast<std::uint32_t>(number);
    static std::mutex mutex;
    static std::map<std::pair<NodeId, std::size_t>, std::size_t> listed;
    const std::lock_guard lock(mutex);
    return static_cast<std::uint32_t>(
        listed.try_emplace({node, index}, firstListed + listed.size()).first->second);
}

Value substituted(const Value& value, const Bindings& bindings) {
    if (bindings.empty()) return value;
    const auto compute = [&]() -> Value {
        if (const Sym* scalar = value.scalar()) return scalar->substitute(bindings);
        if (const Value::List* items = value.list()) {
            Value::List result;
            for (const Value& item : *items) result.push_back(substituted(item, bindings));
            return result;
        }
        if (!value.tensor() || !value.annotation().empty()) return value;
        Tensor tensor = *value.tensor();
        const auto bind = [&](Sym& size) { size = size.substitute(bindings); };
        std::ranges::for_each(tensor.shape, bind);
        if (tensor.stride) std::ranges::for_each(*tensor.stride, bind);
        if (tensor.offset) bind(*tensor.offset);
        return tensor;
    };
    return guarded([&] { return Derived{compute()}; }).value;
}

bool canDerive(std::string_view overload) {
    const Candidates& found = candidatesFor(Op::CallFunction, "torch.ops." + std::string(overload));
    // Without a rule, only the in-place form is known.
    return std::ranges::any_of(found.overloads, [](const Overload& each) {
        return each.rule || each.schema->parameters.front().written;
    });
}

}  // namespace fxlens
