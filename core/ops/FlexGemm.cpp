#include "core/ops/FlexGemm.h"

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ops/Operator.h"
#include "core/ops/Sizes.h"

namespace fxlens {

const std::vector<Name>& plainGemmTargets() {
    static const std::vector<Name> targets{
        "torch.ops.aten.mm.default", "torch.ops.aten.addmm.default", "torch.ops.aten.bmm.default",
        "torch.ops.aten.baddbmm.default"};
    return targets;
}

bool isPlainGemm(const Call& call) {
    return call.op == Op::CallFunction && std::ranges::count(plainGemmTargets(), call.target) > 0;
}

const std::vector<Name>& gemmTargets() {
    static const std::vector<Name> targets = [] {
        std::vector<Name> all = plainGemmTargets();
        for (const char* overload :
             {"mm.dtype", "addmm.dtype", "bmm.dtype", "baddbmm.dtype", "_scaled_mm.default",
              "_scaled_mm_v2.default", "_grouped_mm.default"})
            all.emplace_back(std::string("torch.ops.aten.") + overload);
        return all;
    }();
    return targets;
}

bool isGemm(const Call& call) {
    return call.op == Op::CallFunction && std::ranges::count(gemmTargets(), call.target) > 0;
}

GemmOperands::GemmOperands(const Call& gemm) {
    const std::size_t first = contains(gemm.target.text(), "add") ? 1 : 0;
    if (gemm.args.size() < first + 2) return;
    if (first == 1) bias = gemm.args[0].node();
    a = gemm.args[first].node();
    b = gemm.args[first + 1].node();
}

bool isInlineAssembly(const Call& call) {
    return higherOrderName(call) == "inline_asm_elementwise";
}

bool hasInlineAssembly(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    if (!call.calls(target::kFlexGemm) || call.args.size() < 2 ||
        call.args[1].node() == NodeId::None)
        return false;
    const SubgraphId body = graph.subgraphNamedBy(call.args[1].node());
    return body != SubgraphId::None && std::ranges::any_of(graph.nodes(body), [&](NodeId inner) {
               return isInlineAssembly(graph[inner].call) && !isFloat4Pack(graph[inner].call);
           });
}

bool isFloat4Pack(const Call& call) {
    if (!isInlineAssembly(call)) return false;
    const Argument* given = call.kwarg("asm_str");
    if (!given) return false;
    std::string assembly = given->name().text();
    std::erase(assembly, ' ');
    return call.args.size() == 2 &&
           assembly ==
               "{.reg.b8packed;cvt.rn.satfinite.e2m1x2.f32packed,$1,$2;cvt.u32.u8$0,packed;}";
}

std::vector<NodeId> flexGemmNodes(const Graph& graph) {
    std::vector<NodeId> found;
    for (const SubgraphId subgraph : graph.subgraphs())
        for (const NodeId id : graph.nodes(subgraph))
            if (graph[id].call.calls(target::kFlexGemm)) found.push_back(id);
    return found;
}

std::set<std::string> freeSymbolsOf(const Graph& graph, NodeId flexGemm) {
    std::set<std::string> symbols;
    std::set<NodeId> seen;
    for (std::vector<NodeId> pending = graph.inputs(flexGemm); !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        if (!seen.insert(id).second) continue;
        if (const auto size = sizeOf(graph, id)) size->collectSymbols(symbols);
        if (const auto tensor = tensorOf(graph, id)) {
            for (const Sym& size : tensor->shape) size.collectSymbols(symbols);
            for (const Sym& size : tensor->stride.value_or(Sizes())) size.collectSymbols(symbols);
        }
        if (familyOf(graph[id].call) == Family::View)
            std::ranges::copy(graph.inputs(id), std::back_inserter(pending));
    }
    return symbols;
}

}  // namespace fxlens
