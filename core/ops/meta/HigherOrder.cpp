#include "core/ops/meta/HigherOrder.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/Layouts.h"
#include "core/ops/meta/NodeValue.h"

namespace fxlens {
namespace {

using namespace meta;
using List = Value::List;

/// How an operator calls its bodies. `calls` has a "BODY:OPERANDS" for each, where a number is the
/// position of an argument. "2" spreads that list, "2+" passes it and all later arguments, "2r"
/// passes the first row of each item, and "?" is an input that the operator makes up.
struct Convention {
    std::string_view name, calls;
    bool plain = false;  ///< It does nothing but run its body once.
};

constexpr auto kConventions = std::to_array<Convention>({
    {"associative_scan", "0:1r,1r,2"},
    {"cond", "1:3 2:3"},
    {"control_deps", "1:2+", true},
    {"flex_attention", "3:?,?,?,?,?,7 4:?,?,?,?,8"},
    {"flex_attention_backward", "7:?,?,?,?,?,12 8:?,?,?,?,?,?,12 9:?,?,?,?,13"},
    {"flex_gemm", "1:2", true},
    {"foreach_map", "0:1+", true},
    {"hints_wrapper", "0:1", true},
    {"invoke_quant", "0:1+", true},
    {"invoke_quant_packed", "0:1+", true},
    {"invoke_subgraph", "0:2+", true},
    {"map_impl", "0:1r,2"},
    {"scan", "0:1,2r,3"},
    {"strict_mode", "0:1", true},
    {"tag_activation_checkpoint", "0:1+", true},
    {"while_loop", "1:2,3 0:2,3"},
    {"while_loop_stack_output", "1:2,3 0:2,3"},
    {"wrap", "0:1+", true},
    {"wrap_activation_checkpoint", "0:1+", true},
    {"wrap_with_autocast", "4:5+"},
    {"wrap_with_set_grad_enabled", "1:2+", true},
});

List argumentsOf(const Call& call, const ValueOf& valueOf) {
    List values;
    for (const Argument& argument : call.args) values.push_back(valueOfArgument(argument, valueOf));
    return values;
}

Value itemOf(const List& values, std::size_t index) {
    return index < values.size() ? values[index] : Value();
}

List spread(const Value& value) { return value.list() ? *value.list() : List(); }

Value firstRow(const Value& value) {
    if (!value.tensor() || value.tensor()->shape.empty()) return {};
    Tensor row = *value.tensor();
    row.shape.erase(row.shape.begin());
    if (row.stride) row.stride->erase(row.stride->begin());
    return row;
}

void appendOperands(std::string_view word, const List& arguments, List& operands) {
    if (word == "?") return operands.push_back({});
    const std::size_t position = std::stoul(std::string(word));
    if (word.ends_with('+')) {
        for (std::size_t i = position; i < arguments.size(); ++i) operands.push_back(arguments[i]);
        return;
    }
    for (const Value& item : spread(itemOf(arguments, position)))
        operands.push_back(word.ends_with('r') ? firstRow(item) : item);
}

/// A number that a loop carries changes from round to round, so its first value says nothing.
List withoutNumbers(List values) {
    for (Value& value : values)
        if (value.scalar()) value = {};
    return values;
}

template <class Map>
Value mapTensors(const Value& value, const Map& map) {
    if (value.tensor()) return map(*value.tensor());
    if (!value.list()) return value;
    List items;
    for (const Value& item : *value.list()) items.push_back(mapTensors(item, map));
    return items;
}

Value copied(const Value& value) {
    return mapTensors(value, [](Tensor tensor) {
        tensor.offset = 0;
        tensor.storage = kNewStorage;
        return tensor;
    });
}

Value contiguousCopy(const Tensor& like, const Sizes& shape, DType dtype) {
    return withStrides(fresh(like, shape, dtype), contiguousStrides(shape));
}

Value stacked(const Value& value, const Sym& count) {
    return mapTensors(value, [&](const Tensor& row) {
        return contiguousCopy(row, inserted(row.shape, 0, count), row.dtype);
    });
}

const Tensor& tensorIn(const Value& value, std::size_t leastRank) {
    if (!value.tensor() || value.tensor()->shape.size() < leastRank) throw Underivable();
    return *value.tensor();
}

/// A new tensor of `shape` with the dimensions in memory in the order of `like`.
Value orderedLike(const Tensor& like, const Sizes& shape) {
    Tensor result = fresh(like, shape);
    if (like.stride) result.stride = stridesInOrder(shape, dimensionOrder(like));
    return result;
}

Derived flexAttention(const List& arguments, bool backward) {
    const Value q = itemOf(arguments, 0), k = itemOf(arguments, 1), v = itemOf(arguments, 2);
    const Tensor &query = tensorIn(q, 4), &key = tensorIn(k, 4), &value = tensorIn(v, 4);
    const Sizes rows = slice(query.shape, 0, 3);
    const Sym scores = product(rows) * key.shape[2] * 2;
    if (backward) {
        const Value captured = mapTensors(itemOf(arguments, 12), [](const Tensor& buffer) {
            return contiguousCopy(buffer, buffer.shape, buffer.dtype);
        });
        return {List{orderedLike(query, query.shape), orderedLike(key, key.shape),
                     orderedLike(value, value.shape), captured},
                scores * (query.shape[3] * 3 + value.shape[3] * 2)};
    }
    const Value perRow = contiguousCopy(query, rows, DType::Float32);
    return {List{orderedLike(query, inserted(rows, 3, value.shape[3])), perRow, perRow},
            scores * (query.shape[3] + value.shape[3])};
}

/// The operator's own results, which need its schema, and then the new values of what it writes.
Value functionalized(const Call& call, const ValueOf& valueOf) {
    const Argument* bases = call.kwarg("_all_bases");
    const Operator* op = operatorOf({Op::CallFunction, call.args.at(0).name()});
    // An unknown operator returns an unknown number of results, which shifts the rest.
    if (!bases || !op || !op->schema.returnsNothing()) return {};
    List results(1);
    for (const Value& base : spread(valueOfArgument(*bases, valueOf)))
        results.push_back(copied(base));
    return results;
}

/// One branch's value where the other's agrees with it. Sizes that differ depend on the data.
Value merged(const Value& left, const Value& right) {
    if (left.list() && right.list()) {
        require(left.list()->size() == right.list()->size(),
                "the branches return different numbers of results");
        List items;
        for (std::size_t i = 0; i < left.list()->size(); ++i)
            items.push_back(merged((*left.list())[i], (*right.list())[i]));
        return items;
    }
    const Tensor *a = left.tensor(), *b = right.tensor();
    if (!a || !b) return left == right ? left : Value();
    require(a->dtype == b->dtype, "the branches return {} and {}", a->dtype, b->dtype);
    return a->shape == b->shape ? copied(left) : Value();
}

Derived resultOf(std::string_view name, const List& arguments, const std::vector<BodyCall>& calls,
                 const std::function<Value(const BodyCall&)>& run) {
    const auto length = [&](std::size_t position) {
        return tensorIn(itemOf(spread(itemOf(arguments, position)), 0), 1).shape[0];
    };
    if (name.starts_with("flex_attention"))
        return flexAttention(arguments, name.ends_with("backward"));
    if (calls.empty() || name == "while_loop_stack_output") return {};
    if (name == "cond") return {merged(run(calls.front()), run(calls.back()))};
    if (name == "while_loop") return {copied(withoutNumbers(spread(itemOf(arguments, 2))))};
    if (name == "associative_scan") return {copied(itemOf(arguments, 1))};
    if (name == "map_impl") return {stacked(run(calls[0]), length(1))};
    if (name != "scan") return {run(calls[0])};
    List results = spread(run(calls[0]));
    const std::size_t carried = spread(itemOf(arguments, 1)).size();
    for (std::size_t i = 0; i < results.size(); ++i)
        results[i] = i < carried ? copied(results[i]) : stacked(results[i], length(2));
    return {results.empty() ? Value() : results};
}

/// Each call of a body makes new storages, so those that are not an operand's become the caller's.
Value ownedBy(NodeId caller, const Value& result, const Value& arguments) {
    std::map<std::uint32_t, std::uint32_t> renamed;
    mapTensors(arguments, [&](const Tensor& tensor) {
        if (tensor.storage) renamed[*tensor.storage] = *tensor.storage;
        return Value();
    });
    std::size_t made = 0;
    return mapTensors(result, [&](Tensor tensor) {
        if (!tensor.storage) return tensor;
        if (tensor.storage == kNewStorage || !renamed.contains(*tensor.storage))
            renamed[*tensor.storage] = storageOwnedBy(caller, made++);
        tensor.storage = renamed[*tensor.storage];
        return tensor;
    });
}

}  // namespace

std::optional<PlainCall> plainCallOf(const Call& call) {
    const auto* found = std::ranges::find(kConventions, higherOrderName(call), &Convention::name);
    if (found == kConventions.end() || !found->plain) return std::nullopt;
    const auto body = static_cast<std::size_t>(found->calls[0] - '0');
    const std::ptrdiff_t first = found->calls[2] - '0';
    const bool packed = !found->calls.ends_with('+');
    if (std::ssize(call.args) < first + (packed ? 1 : 0)) return std::nullopt;
    const auto rest = call.args.begin() + first;
    return PlainCall{call.args[body], packed ? rest->items() : std::vector(rest, call.args.end())};
}

bool isHigherOrder(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    return call.op == Op::CallModule ? graph.subgraphNamedBy(id) != SubgraphId::None
                                     : !higherOrderName(call).empty();
}

std::vector<BodyCall> bodyCallsOf(const Graph& graph, NodeId id, const ValueOf& valueOf) {
    const Call& call = graph[id].call;
    List arguments = argumentsOf(call, valueOf);
    if (call.op == Op::CallModule) return {{graph.subgraphNamedBy(id), arguments}};
    if (higherOrderName(call).starts_with("while_loop") && arguments.size() > 2)
        arguments[2] = withoutNumbers(spread(arguments[2]));
    const auto* found = std::ranges::find(kConventions, higherOrderName(call), &Convention::name);
    if (found == kConventions.end()) return {};
    std::vector<BodyCall> calls;
    for (const std::string_view text : split(found->calls, ' ')) {
        const auto sides = split(text, ':');
        Value body = itemOf(arguments, std::stoul(std::string(sides[0])));
        // A block mask ends with its body.
        if (const List items = spread(body); !items.empty()) body = items.back();
        BodyCall& added = calls.emplace_back(BodyCall{bodyIn(body)});
        for (const std::string_view word : split(sides[1], ','))
            appendOperands(word, arguments, added.operands);
    }
    return calls;
}

Derived deriveHigherOrder(const Graph& graph, NodeId id, const ValueOf& valueOf,
                          const std::function<Value(const BodyCall&)>& run) {
    const Call& call = graph[id].call;
    // The body's nodes do not show which dtypes autocast gives them.
    if (higherOrderName(call) == "wrap_with_autocast" &&
        (call.args.size() < 3 || call.args[2].asNumber() != 0.0))
        return {};
    const List arguments = argumentsOf(call, valueOf);
    return guarded([&] {
        Derived result =
            wrappedOperator(call).empty()
                ? resultOf(higherOrderName(call), arguments, bodyCallsOf(graph, id, valueOf), run)
                : Derived{functionalized(call, valueOf)};
        result.value = ownedBy(id, result.value, arguments);
        return result;
    });
}

Value valueOfArgument(const Argument& argument, const ValueOf& valueOf) {
    if (argument.node() != NodeId::None) return valueOf(argument.node());
    if (const auto integer = argument.asInteger()) return Sym(*integer);
    if (!argument.isSequence()) return {};
    List items;
    for (const Argument& item : argument.items()) items.push_back(valueOfArgument(item, valueOf));
    return items;
}

}  // namespace fxlens
