#include "core/tracer/Trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "core/base/Strings.h"
#include "core/ir/GraphBuilder.h"
#include "core/ir/Targets.h"
#include "core/ops/Effects.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/Derive.h"

namespace fxlens::python {
namespace {

using Kind = Object::Kind;

/// How many tensors an operator returns, if that is several.
std::size_t resultCount(const Call& call, const Value& value) {
    if (value.list()) return value.list()->size();
    const Operator* op = operatorOf(call);
    return op && op->schema.results.starts_with('(') ? split(op->schema.results, ',').size() : 0;
}

Object::Items itemsOf(Trace& trace, Interpreter& python, const Object& list, std::size_t count) {
    Object::Items items;
    for (std::int64_t i = 0; std::cmp_less(i, count); ++i)
        items.push_back(trace.addCall(
            python, {Op::CallFunction, target::kGetItem, {list.argument(), Argument::integer(i)}}));
    return items;
}

bool sameLayout(const TensorMeta& a, const TensorMeta& b) {
    if (a.dtype != b.dtype || a.shape != b.shape || a.device != b.device || !a.stride || !b.stride)
        return false;
    return a.stride == b.stride && a.offset == b.offset;
}

/// The node that a call would return unchanged, if its result also has the same layout.
NodeId sourceIfIdentity(const Call& call) {
    const Operator* op = operatorOf(call);
    if (!op || call.args.empty()) return NodeId::None;
    static const std::set<std::string_view> identities{"aten.clone",  "aten.alias",
                                                       "aten.view",   "aten.slice",
                                                       "aten.repeat", "prims.convert_element_type"};
    if (op->packet == "aten.cat" && call.args[0].items().size() == 1)
        return call.args[0].items()[0].node();
    const bool firstPower = op->packet == "aten.pow" && call.args.back().asInteger() == 1;
    return firstPower || identities.contains(op->packet) ? call.args[0].node() : NodeId::None;
}

void appendLeaves(const Object& object, Object::Items& into) {
    if (!object.isSequence())
        into.push_back(object);
    else
        for (const Object& item : object.items()) appendLeaves(item, into);
}

Object withLeaves(const Object& object, Object::Items::const_iterator& leaf) {
    if (!object.isSequence()) return *leaf++;
    Object::Items items;
    for (const Object& item : object.items()) items.push_back(withLeaves(item, leaf));
    return Object::container(object.kind(), std::move(items));
}

}  // namespace

Trace::Trace(Purpose purpose) : purpose_(purpose) {
    static std::atomic<std::uint64_t> count = 0;
    number_ = ++count;
}

Object Trace::input(std::string name, const Value& value) {
    Node node{std::move(name), {Op::Placeholder}, value};
    node.call.target = node.name;
    if (value.tensor()) {
        TensorMeta tensor = *value.tensor();
        if (!tensor.stride) tensor.stride = contiguousStrides(tensor.shape);
        tensor.offset = 0;
        tensor.storage = storageOwnedBy(static_cast<NodeId>(nodes_.size()));
        node.stated = std::move(tensor);
    }
    return add(std::move(node));
}

Object Trace::addCall(Interpreter& python, Call call) {
    if (nodes_.size() >= kMaxNodes)
        python.fail(fmt::format("the trace has more than {} nodes", kMaxNodes));
    const auto valueOf = [this](NodeId id) -> const Value& { return nodes_[indexOf(id)].stated; };
    const Derived derived = derive(call, valueOf, static_cast<NodeId>(nodes_.size()));
    if (!derived.error.empty())
        python.raise(fmt::format("{}: {}", call.shortTarget(), derived.error));
    const std::size_t count = resultCount(call, derived.value);
    Object result = add({"%" + std::to_string(nodes_.size()), std::move(call), derived.value});
    return count == 0 ? result : Object::tuple(itemsOf(*this, python, result, count));
}

Argument Trace::argumentOf(Interpreter& python, const Object& object) {
    if (object.trace() == number_ || object.kind() == Kind::Constant) return object.argument();
    if (object.kind() == Kind::Size) return Argument::verbatim(object.repr());
    if (object.kind() == Kind::Symbol && object.name().starts_with("torch.ops."))
        return Argument::verbatim(object.name());
    if (object.isTensor() && purpose_ == Purpose::Scratch)
        return input({}, object.value()).argument();
    if (object.isTensor())
        python.fail("a traced function can only use tensors that it is given or makes");
    if (!object.isSequence()) python.fail(object.repr() + " cannot be the argument of an operator");
    std::vector<Argument> items;
    for (const Object& item : python.iterate(object)) items.push_back(argumentOf(python, item));
    return Argument::list(std::move(items));
}

bool Trace::isOpaque(const Object& tensor) const {
    if (tensor.trace() != number_ || tensor.value().isKnown()) return false;
    const Call& call = nodes_[indexOf(tensor.argument().node())].call;
    const Operator* op = operatorOf(call);
    return op ? op->schema.results.ends_with("[]") : call.target.text().starts_with("torch.ops.");
}

Object::Items Trace::resultsOf(Interpreter& python, const Object& opaque, std::size_t count) {
    if (!isOpaque(opaque)) python.fail("unpacking a tensor is not supported; use unbind()");
    return itemsOf(*this, python, opaque, count);
}

Object Trace::add(Node node) {
    nodes_.push_back(std::move(node));
    return Object::traced(nodes_.back().stated, static_cast<NodeId>(nodes_.size() - 1), number_);
}

bool Trace::isNoOp(NodeId id, NodeId source, const Argument& result) const {
    const TensorMeta* to = nodes_[indexOf(id)].stated.tensor();
    const TensorMeta* from = nodes_[indexOf(source)].stated.tensor();
    if (!to || !from || !sameLayout(*to, *from)) return false;
    // No result may come to alias an input or another result.
    if (to->storage == from->storage)
        return result.node() != id || nodes_[indexOf(source)].call.op != Op::Placeholder;
    const auto stores = [](const Node& node, const TensorMeta* tensor) {
        return node.stated.tensor() && node.stated.tensor()->storage == tensor->storage;
    };
    bool returned = false;
    bool visible = std::ranges::any_of(nodes_, [&](const Node& node) {
        return node.call.op == Op::Placeholder && stores(node, from);
    });
    result.forEachNode([&](NodeId output) {
        returned = returned || stores(nodes_[indexOf(output)], to);
        visible = visible || stores(nodes_[indexOf(output)], from);
    });
    return !returned || !visible;
}

Graph Trace::finish(Argument result, bool tidy) && {
    std::vector<NodeId> standIn(nodes_.size());
    const auto map = [&](NodeId id) { return standIn[indexOf(id)]; };
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
        const auto id = static_cast<NodeId>(i);
        nodes_[i].call.mapNodes(map);
        const NodeId source = tidy ? sourceIfIdentity(nodes_[i].call) : NodeId::None;
        standIn[i] = source != NodeId::None && isNoOp(id, source, result) ? source : id;
    }
    result.mapNodes(map);
    nodes_.push_back({"%output", {Op::Output, "output", {std::move(result)}}});

    std::vector<bool> live(nodes_.size(), !tidy);
    for (std::size_t i = nodes_.size(); i-- > 0;) {
        const Call& call = nodes_[i].call;
        live[i] = live[i] || call.op != Op::CallFunction || effectsOf(call).doesWrite();
        if (live[i]) call.forEachNode([&](NodeId input) { live[indexOf(input)] = true; });
    }
    std::vector<Node> kept;
    standIn.resize(nodes_.size());
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
        if (!live[i]) continue;
        standIn[i] = static_cast<NodeId>(kept.size());
        nodes_[i].call.mapNodes(map);
        kept.push_back(std::move(nodes_[i]));
    }
    GraphBuilder builder("Traced");
    builder.fill(SubgraphId::Root, std::move(kept));
    return std::move(builder).finish();
}

std::vector<Example> leavesOf(const Example& example) {
    Object::Items values;
    appendLeaves(example.second, values);
    std::vector<Example> leaves;
    for (const Object& value : values)
        leaves.emplace_back(values.size() == 1
                                ? example.first
                                : example.first + "_" + std::to_string(leaves.size()),
                            value);
    return leaves;
}

Graph traceFunction(Interpreter& python, const Object& function,
                    const std::vector<Example>& examples, Trace::Purpose purpose, bool tidy) {
    Trace trace(purpose);
    Arguments arguments;
    std::set<std::string> names;
    for (const Example& example : examples) {
        Object::Items inputs;
        for (const auto& [name, leaf] : leavesOf(example)) {
            if (!names.insert(name).second) python.fail("two inputs would be named " + name);
            inputs.push_back(leaf.isTensor() || leaf.kind() == Kind::Size
                                 ? trace.input(name, leaf.value())
                                 : leaf);
        }
        auto next = inputs.cbegin();
        arguments.positional.push_back(withLeaves(example.second, next));
    }
    Trace* const before = python.setTrace(&trace);
    try {
        Argument result = trace.argumentOf(python, python.call(function, std::move(arguments)));
        python.setTrace(before);
        return std::move(trace).finish(std::move(result), tidy);
    } catch (...) {
        python.setTrace(before);
        throw;
    }
}

}  // namespace fxlens::python
