#include <fmt/format.h>

#include <limits>

#include "core/ops/Operator.h"
#include "core/ops/meta/Tensors.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/OpBuilder.h"

namespace fxlens {
namespace {

using literal::integer;

/// Between [batch, heads, length, size] and the kernel's [batch, length, heads, size].
NodeId swapHeads(OpBuilder& builder, const Argument& x) {
    return builder.add("torch.ops.aten.contiguous.default",
                       {builder.add(target::kTranspose, {x, integer(1), integer(2)})});
}

/// The kernel takes one matrix of floats for all batches and heads.
NodeId asAdditiveMatrix(OpBuilder& builder, NodeId mask) {
    const TensorMeta tensor = builder[mask];
    std::vector<Argument> leading;
    for (std::size_t i = 0; i + 2 < tensor.shape.size(); ++i) {
        if (!meta::is(tensor.shape[i], 1))
            throw Declined(
                fmt::format("The mask is {}, and the kernel takes one matrix for all "
                            "batches and heads.",
                            sizesText(tensor.shape)));
        leading.push_back(integer(static_cast<std::int64_t>(i)));
    }
    if (!leading.empty())
        mask = builder.add("torch.ops.aten.squeeze.dims", {mask, Argument::tuple(leading)});
    if (tensor.dtype != DType::Bool) return mask;
    return builder.add(
        "torch.ops.aten.where.Scalar",
        {mask, Argument::real(0), Argument::real(-std::numeric_limits<double>::infinity())});
}

Outcome callCustomKernel(bool assumeCausal, const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const Call call = graph[match.anchor].call;
    const auto bound = BoundArguments::bind(operatorOf(call)->schema, call);
    if (!bound) return declined("Its arguments do not fit its operator.");
    const BoundArguments& arguments = *bound;

    OpBuilder builder(rewriter, match);
    std::vector<Argument> args;
    for (const std::string_view name : {"query", "key", "value"}) {
        if (const Sizes shape = tensorAt(graph, arguments[name]).shape; shape.size() != 4)
            return declined(fmt::format("The {} is {}, and the kernel takes four dimensions.", name,
                                        sizesText(shape)));
        args.emplace_back(swapHeads(builder, arguments[name]));
    }
    const NodeId mask = arguments["attn_mask"].node();
    const bool keepsMask = mask != NodeId::None && !assumeCausal;
    args.insert(
        args.end(),
        {integer(0), keepsMask ? Argument(asAdditiveMatrix(builder, mask)) : Argument(),
         arguments["dropout_p"], assumeCausal ? Argument::boolean(true) : arguments["is_causal"],
         arguments["scale"]});
    const TensorMeta query = builder[args[0].node()];
    const Sym width = builder[args[2].node()].shape[3];
    const NodeId kernel = builder.add("torch.ops.llama.custom_sdpa.default", std::move(args));
    TensorMeta result{query.dtype, meta::replaced(query.shape, 3, width)};
    result.stride = contiguousStrides(result.shape);
    result.device = query.device;
    rewriter.setStated(kernel, std::move(result));
    builder.replace(match, {swapHeads(builder, kernel)});

    const char* const reason = "ExecuTorch's kernel takes the heads after the positions.";
    if (assumeCausal && mask != NodeId::None)
        return fired(reason, fmt::format("The mask {} is taken to be causal.", graph[mask].name));
    if (assumeCausal && arguments["is_causal"].asNumber() != 1.0)
        return fired(reason, "The attention is made causal.");
    return fired(reason);
}

}  // namespace

Sweeps replaceSdpaWithCustomSdpa(bool assumeCausal) {
    return {{Sweep::Order::Forward,
             {builtInRule(assumeCausal ? "custom_sdpa_causal" : "custom_sdpa",
                          anyCallOf({target::kSdpa}),
                          std::bind_front(callCustomKernel, assumeCausal))}}};
}

}  // namespace fxlens
