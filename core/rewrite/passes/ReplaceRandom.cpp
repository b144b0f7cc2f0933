#include <fmt/format.h>

#include "core/base/Strings.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/DTypes.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/OpBuilder.h"

namespace fxlens {
namespace {

using namespace pattern;

const Name kSeed = "torch.ops.prims.inductor_seed.default";
const Name kOtherNumbers = "Inductor's generator draws other random numbers.";

Outcome drawFromSeed(const Match& match, Rewriter& rewriter) {
    const Call call = rewriter.graph()[match.anchor].call;
    const Operator* op = operatorOf(call);
    const auto bound = op ? BoundArguments::bind(op->schema, call) : std::nullopt;
    if (!bound) return declined("Its arguments do not fit its operator.");
    const BoundArguments& arguments = *bound;
    if (!arguments["generator"].isNone()) return declined("It has a generator of its own.");
    if (arguments["pin_memory"].asNumber() == 1.0) return declined("It draws into pinned memory.");

    OpBuilder builder(rewriter, match);
    const NodeId seed = builder.add(
        kSeed, {arguments["device"].isNone() ? literal::device("cpu") : arguments["device"]});
    const std::string_view kind = withoutPrefix(op->packet, "aten.");
    NodeId drawn = kind == "randint"
                       ? builder.add("torch.ops.prims.inductor_randint.default",
                                     {arguments["low"], arguments["high"], arguments["size"], seed})
                       : builder.add("torch.ops.prims.inductor_random.default",
                                     {arguments["size"], seed, Argument::string(kind)});
    const DType made = kind == "randint" ? DType::Int64 : DType::Float32;
    if (const DType wanted = meta::dtypeIn(arguments["dtype"]).value_or(made); wanted != made)
        drawn = builder.add(target::kConvert, {drawn, literal::dtype(wanted)});
    builder.replaceAsTraced(match, {drawn});
    return fired(fmt::format("Inductor computes {} from a seed, so that it can be fused.", kind),
                 kOtherNumbers);
}

/// Fires at the first seed of a device, as that takes the later ones along.
Outcome shareSeeds(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const Call first = graph[match.anchor].call;
    std::vector<NodeId> seeds;
    for (NodeId id = match.anchor; id != NodeId::None; id = graph.next(id))
        if (graph[id].call == first) seeds.push_back(id);
    const NodeId all = OpBuilder(rewriter, match)
                           .add("torch.ops.prims.inductor_seeds.default",
                                {literal::integer(std::ssize(seeds)), match["device"]});
    std::int64_t number = 0;
    for (const NodeId seed : seeds) {
        rewriter.replaceUses(seed, OpBuilder(rewriter, seed)
                                       .add("torch.ops.prims.inductor_lookup_seed.default",
                                            {all, literal::integer(number++)}));
        rewriter.erase(seed);
    }
    return fired("One launch makes the " + counted(seeds.size(), "seed") + " of this device.",
                 kOtherNumbers);
}

}  // namespace

Sweeps replaceRandom() {
    const Pattern floats =
        anyCallOf({target::kRand, "torch.ops.aten.rand.generator", "torch.ops.aten.randn.default",
                   "torch.ops.aten.randn.generator"});
    const Pattern integers = anyCallOf({"torch.ops.aten.randint.low"});
    return {{.rules = {builtInRule("replace_random", floats, drawFromSeed),
                       builtInRule("replace_randint", integers, drawFromSeed)}},
            {Sweep::Order::Forward,
             {builtInRule("fuse_seed_creation", call(kSeed, {capture("device")}), shareSeeds)}}};
}

}  // namespace fxlens
