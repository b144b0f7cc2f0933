#include "core/rewrite/passes/OpBuilder.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/ir/print/Annotation.h"
#include "core/ops/meta/Layouts.h"
#include "core/rewrite/pattern/Sort.h"

namespace fxlens {
namespace {

NodeId firstOutput(const Graph& graph, const Match& match) {
    return std::ranges::min(match.outputs,
                            [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
}

OpBuilder::Keywords factoryKeywords(const TensorMeta& like, bool withLayout) {
    OpBuilder::Keywords keywords{{"dtype", literal::dtype(like.dtype)}};
    if (withLayout) keywords.emplace_back("layout", Argument::verbatim("torch.strided"));
    keywords.emplace_back("device", literal::device(like.device));
    return keywords;
}

}  // namespace

OpBuilder::OpBuilder(Rewriter& rewriter, NodeId before) : rewriter_(rewriter), before_(before) {
    inheritFrom(before);
}

OpBuilder::OpBuilder(Rewriter& rewriter, const Match& match)
    : OpBuilder(rewriter, firstOutput(rewriter.graph(), match)) {
    inheritFrom(match.anchor);
}

NodeId OpBuilder::add(Name target, std::vector<Argument> args, const Keywords& keywords) {
    Call call{Op::CallFunction, target, std::move(args)};
    for (const auto& [name, value] : keywords)
        call.kwargs.push_back(Argument::keyword(name, value));
    NodeId before = before_;
    call.forEachNode([&](NodeId input) {
        if (!graph().precedes(input, before)) before = graph().next(input);
    });
    const NodeId id = insertCall(rewriter_, before, std::move(call), origin_);
    added_.push_back(id);
    if (graph()[id].stated.isKnown()) return id;
    const std::string error = deriveFromStated(graph(), graph()[id].call).error;
    if (error.empty()) return id;
    throw Declined(
        fmt::format("PyTorch would refuse the new {}: {}.", graph()[id].call.shortTarget(), error));
}

NodeId OpBuilder::item(NodeId tuple, std::int64_t index) {
    return add(target::kGetItem, {tuple, literal::integer(index)});
}

Argument OpBuilder::sizeAt(NodeId x, std::int64_t dimension) {
    const auto number = (*this)[x].shape.at(static_cast<std::size_t>(dimension)).constant();
    return number ? literal::integer(*number)
                  : add("torch.ops.aten.sym_size.int", {x, literal::integer(dimension)});
}

Argument OpBuilder::size(const Sym& value) {
    if (const auto number = value.constant()) return literal::integer(*number);
    const auto known = std::ranges::find(sizeNodes_, value, &std::pair<Sym, NodeId>::first);
    if (known != sizeNodes_.end()) return known->second;
    const auto remember = [&](NodeId id) { return sizeNodes_.emplace_back(value, id).second; };
    for (const NodeId source : sizeSources_) {
        const Sizes shape = (*this)[source].shape;
        if (const auto at = std::ranges::find(shape, value); at != shape.end())
            return remember(sizeAt(source, at - shape.begin()).node());
    }
    // What a view merges: some leading dimensions, and one more.
    for (const NodeId source : sizeSources_) {
        const Sizes shape = (*this)[source].shape;
        for (std::size_t count = 1; count < shape.size(); ++count) {
            const Sym front = meta::product(meta::slice(shape, 0, count));
            for (std::size_t last = count; last < shape.size(); ++last)
                if (front != value && front * shape[last] == value)
                    return remember(add("operator.mul", {size(front), size(shape[last])}));
        }
    }
    throw Declined(fmt::format("No operand has the size {}.", value.text()));
}

Argument OpBuilder::sizes(const Sizes& values) {
    std::vector<Argument> items;
    items.reserve(values.size());
    for (const Sym& value : values) items.push_back(size(value));
    return Argument::list(std::move(items));
}

NodeId OpBuilder::cast(NodeId x, DType dtype) {
    return (*this)[x].dtype == dtype ? x : add(target::kConvert, {x, literal::dtype(dtype)});
}

NodeId OpBuilder::view(NodeId x, const Sizes& shape) {
    return (*this)[x].shape == shape ? x : add(target::kView, {x, sizes(shape)});
}

NodeId OpBuilder::reshape(NodeId x, const Sizes& shape) {
    const TensorMeta tensor = (*this)[x];
    return view(!tensor.stride || meta::viewStrides(tensor, shape) ? x : contiguous(x), shape);
}

NodeId OpBuilder::contiguous(NodeId x) {
    const TensorMeta tensor = (*this)[x];
    if (tensor.stride && meta::isContiguous(tensor)) return x;
    return add("torch.ops.aten.clone.default", {x},
               {{"memory_format", Argument::verbatim("torch.contiguous_format")}});
}

NodeId OpBuilder::expand(NodeId x, const Sizes& shape) {
    return add(target::kExpand, {x, sizes(shape)});
}

NodeId OpBuilder::swapped(NodeId x, std::int64_t first, std::int64_t second) {
    std::vector<std::int64_t> order((*this)[x].shape.size());
    std::iota(order.begin(), order.end(), 0);
    const auto a = wrapDimension(first, order.size());
    const auto b = wrapDimension(second, order.size());
    if (!a || !b || order.empty()) throw Declined(graph()[x].name + " has too few dimensions.");
    std::swap(order[*a], order[*b]);
    return add(target::kPermute, {x, literal::integers(order)});
}

NodeId OpBuilder::full(const Sizes& shape, Argument value, const TensorMeta& like,
                       bool withLayout) {
    Keywords keywords = factoryKeywords(like, withLayout);
    keywords.emplace_back("pin_memory", Argument::boolean(false));
    return add(target::kFull, {sizes(shape), std::move(value)}, keywords);
}

NodeId OpBuilder::scalarTensor(Argument value, const TensorMeta& like, bool withLayout) {
    return add("torch.ops.aten.scalar_tensor.default", {std::move(value)},
               factoryKeywords(like, withLayout));
}

void OpBuilder::replace(const Match& match, const std::vector<NodeId>& results) {
    bool inOrder = true;
    for (std::size_t i = 0; i < results.size(); ++i) {
        const NodeId old = match.outputs.at(i);
        const auto was = tensorOf(graph(), old);
        const auto now = tensorOf(graph(), results[i]);
        if (was && now && (was->dtype != now->dtype || !alike(was->shape, now->shape)))
            throw Declined(fmt::format("{} would change from {} to {}.", graph()[old].name,
                                       summaryOf(*was), summaryOf(*now)));
        for (const NodeId user : graph().users(old))
            inOrder = inOrder && graph().precedes(results[i], user);
        rewriter_.replaceUses(old, results[i]);
    }
    rewriter_.eraseUnused(match.nodes);
    if (!inOrder && !sortStably(rewriter_, graph().subgraphOf(results[0])))
        throw Declined("The new nodes would depend on their own result.");
}

void OpBuilder::replaceAsTraced(const Match& match, const std::vector<NodeId>& results) {
    replace(match, results);
    rewriter_.eraseUnused(added_);
}

bool alike(const Sizes& a, const Sizes& b) { return std::ranges::equal(a, b, meta::alike); }

}  // namespace fxlens
