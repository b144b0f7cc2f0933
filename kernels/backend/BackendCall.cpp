#include "kernels/backend/BackendCall.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/Strings.h"
#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/problem/FlexGemmReader.h"
#include "core/ops/Effects.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Registry.h"
#include "kernels/generate/Candidates.h"
#include "kernels/generate/KernelSource.h"
#include "kernels/generate/Launch.h"
#include "kernels/generate/OutputSource.h"

namespace fxlens {
namespace {

[[noreturn]] void refuse(const std::string& why) { throw InputError(1, why); }

std::size_t itemIndexOf(const Graph& graph, NodeId item) {
    return static_cast<std::size_t>(graph[item].call.args.at(1).asInteger().value_or(0));
}

/// In the operator's list of tensors, which the results follow.
std::size_t indexOf(const TensorName& name, const GemmProblem& problem) {
    const std::size_t operands = 1 + problem.b.size();
    if (name.of == TensorName::Of::Operand) return name.index;
    if (name.of == TensorName::Of::Output) return problem.viewsRead().size() + name.index;
    return operands + name.index +
           (name.of == TensorName::Of::Auxiliary ? problem.captures.size() : 0);
}

Json wordsJson(const std::vector<Word>& words, const GemmProblem& problem) {
    Json json = Json::array();
    for (const Word& word : words) {
        const auto* name = std::get_if<TensorName>(&word);
        json.push_back(name ? Json{{"tensor", indexOf(*name, problem)}}
                            : Json(std::get<std::int64_t>(word)));
    }
    return json;
}

Json mapJson(const std::optional<TensorBoxes>& boxes, const GemmProblem& problem) {
    if (!boxes) return {{"map", nullptr}};
    Json sizes = boxes->sizes;
    if (problem.runtimeM && (boxes->of != TensorName::Of::Operand || boxes->index == 0))
        sizes[1] = nullptr;
    return {{"map",
             {{"tensor", indexOf(*boxes, problem)},
              {"sizes", std::move(sizes)},
              {"byte_strides", {2 * boxes->strides[0], 2 * boxes->strides[1]}},
              {"lines", boxes->lines},
              {"wide", boxes->widePieces}}}};
}

/// Equal for two problems just if one kernel and one launch serve both.
std::string identityOf(const GemmProblem& problem) {
    const std::vector<KernelConfig> configs = candidateConfigs(problem, {.splitsK = false});
    if (configs.empty()) refuse("no tile fits its groups");
    return fusedSource(problem, configs[0], mathModeFor(problem)) +
           jsonLine(launchJson(problem, configs[0], {}));
}

Extents byteOffsetsOf(const GemmProblem& problem) {
    Extents offsets;
    for (const StridedView& view : problem.viewsRead())
        offsets.push_back(view.offset * infoOf(view.dtype).bytes);
    return offsets;
}

/// The problem with other values for all symbols. They are odd, so that nothing divides by chance.
std::pair<GemmProblem, Bindings> probe(Rewriter& rewriter, NodeId flexGemm) {
    const Bindings given = rewriter.graph().bindings();
    Bindings other;
    for (const auto& [symbol, value] : given) {
        const std::int64_t next = 2 * (value + std::ssize(other)) + 1;
        rewriter.bindSymbol(symbol, other[symbol] = next);
    }
    GemmProblem problem = readFlexGemm(rewriter.graph(), flexGemm);
    for (const auto& [symbol, value] : given) rewriter.bindSymbol(symbol, value);
    return {std::move(problem), std::move(other)};
}

/// Each capture's period along M, and then M: `sizes` of `Tensors`.
Extents sizesOf(const GemmProblem& problem) {
    Extents sizes;
    for (const Capture& capture : problem.captures) sizes.push_back(capture.view.shape[2]);
    sizes.push_back(problem.m);
    return sizes;
}

/// The sizes that a launch takes, as they depend on the symbols. Sets `runtimeM` if they do.
Sizes symbolicSizes(Rewriter& rewriter, NodeId flexGemm, GemmProblem& problem) {
    const Graph& graph = rewriter.graph();
    const Extents now = sizesOf(problem);
    Sizes sizes(now.begin(), now.end());
    if (graph.bindings().empty()) return sizes;
    auto [other, bindings] = probe(rewriter, flexGemm);
    const Extents then = sizesOf(other);
    problem.runtimeM = other.runtimeM = now != then;
    for (std::size_t i = 0; now.size() == then.size() && i < problem.captures.size(); ++i) {
        Extents &shape = other.captures[i].view.shape, &own = problem.captures[i].view.shape;
        if ((shape[1] == 1) == (own[1] == 1)) std::copy_n(own.begin() + 1, 2, shape.begin() + 1);
    }
    other.m = other.a.view.shape[1] = problem.m;
    if (other.groups && problem.groups && other.b[0].view.shape == problem.b[0].view.shape)
        other.groups->rows = problem.groups->rows;
    if (now.size() != then.size() || byteOffsetsOf(problem) != byteOffsetsOf(other) ||
        identityOf(problem) != identityOf(other) ||
        (problem.runtimeM && (problem.batch > 1 || !problem.a.kMajor)))
        refuse("a size other than its number of rows is dynamic");

    Sizes candidates;
    for (const NodeId id : graph.nodes(graph.subgraphNamedBy(graph[flexGemm].call.args[1].node())))
        if (const TensorMeta* tensor = graph[id].stated.tensor())
            candidates.insert(candidates.end(), tensor->shape.begin(), tensor->shape.end());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (now[i] == then[i]) continue;
        const auto found = std::ranges::find_if(candidates, [&, &at = bindings](const Sym& size) {
            return size.substitute(graph.bindings()) == now[i] && size.substitute(at) == then[i];
        });
        if (found == candidates.end()) refuse("a capture repeats with a period that is no size");
        sizes[i] = *found;
    }
    return sizes;
}

/// The matrix that a kernel stores, as the tensor that the graph had.
NodeId shaped(CallInserter& inserter, NodeId matrix, const Sizes& shape,
              const GemmProblem::Output& output) {
    std::vector<std::size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) {
        return std::pair(output.stride[i], output.shape[i] > 1);
    });
    Sizes stored;
    Extents back(shape.size());
    for (const std::size_t dimension : order) {
        back[dimension] = std::ssize(stored);
        stored.push_back(shape[dimension]);
    }
    const NodeId reshaped = inserter.reshape(matrix, stored);
    return std::ranges::is_sorted(order)
               ? reshaped
               : inserter.aten("permute.default", {reshaped, integers(back)});
}

/// A result lies in the product's order. Inductor adapts to that, but `as_strided` cannot.
bool needsStatedStrides(const Graph& graph, NodeId flexGemm, const GemmProblem& problem) {
    const auto differs = [&](NodeId item) {
        const StridedView stated = wholeOf(graph, item);
        const Extents& stride = problem.outputs.at(itemIndexOf(graph, item)).stride;
        for (std::size_t i = 0; i < stride.size(); ++i)
            if (stated.shape[i] > 1 && stated.stride[i] != stride[i]) return true;
        return false;
    };
    return std::ranges::any_of(graph.users(flexGemm), differs) &&
           std::ranges::any_of(graph.nodes(), [&](NodeId id) {
               return contains(graph[id].call.target.text(), "as_strided");
           });
}

void eraseIfUnused(Rewriter& rewriter, NodeId id) {
    const Graph& graph = rewriter.graph();
    if (!graph.contains(id) || !graph.users(id).empty() || hasSideEffects(graph, id) ||
        graph[id].call.op == Op::Placeholder)
        return;
    const std::vector<NodeId> inputs = graph.inputs(id);
    rewriter.erase(id);
    for (const NodeId input : inputs) eraseIfUnused(rewriter, input);
}

}  // namespace

void declareBackendOperator(Graph& graph) {
    declareOperator(graph, "fxlens.gemm.default",
                    "(str kernel, Tensor[] tensors, int[] offsets, SymInt[] sizes) -> Tensor[]");
}

BackendCall lowerToBackendCall(Rewriter& rewriter, NodeId flexGemm, Name device) {
    const Graph& graph = rewriter.graph();
    if (graph.subgraphOf(flexGemm) != SubgraphId::Root) refuse("it is in a subgraph");
    GemmProblem problem = readFlexGemm(graph, flexGemm);
    if (problem.operandType() == DType::Float32) refuse("it multiplies float32");
    if (!problem.a.isAligned() || !problem.b[0].isAligned())
        refuse("the rows of a matrix do not start on 16 bytes");
    if (needsStatedStrides(graph, flexGemm, problem))
        refuse("a result would get other strides, and the graph calls as_strided");
    std::vector<Argument> tensors;
    for (const StridedView& view : problem.viewsRead()) {
        const TensorMeta* root = graph[view.root].stated.tensor();
        if (root->device != device || !root->stride)
            refuse(fmt::format("{} is not on {}", graph[view.root].name, device.text()));
        tensors.emplace_back(view.root);
    }
    const Sizes sizes = symbolicSizes(rewriter, flexGemm, problem);
    const std::string identity = identityOf(problem);
    const std::hash<std::string> hash;
    const std::string key = fmt::format("{:016x}{:016x}", hash(identity), hash("2" + identity));

    CallInserter inserter(rewriter, flexGemm, graph[flexGemm].origin);
    std::vector<Argument> sizeArguments;
    sizeArguments.reserve(sizes.size());
    for (const Sym& size : sizes) sizeArguments.push_back(inserter.size(size));
    const NodeId call = inserter.call(
        "fxlens_gemm",
        {Op::CallFunction,
         "torch.ops.fxlens.gemm.default",
         {Argument::string(key), Argument::list(std::move(tensors)),
          integers(byteOffsetsOf(problem)), Argument::list(std::move(sizeArguments))}});
    Value::List matrices;
    for (const GemmProblem::Output& output : problem.outputs) {
        const Sizes shape{
            problem.runtimeM ? sizes.back() : problem.batch * problem.m / output.height,
            problem.columnsOf(output)};
        matrices.emplace_back(TensorMeta{output.dtype, shape, contiguousStrides(shape), 0, device});
    }
    rewriter.setStated(call, matrices);
    for (const NodeId item : std::vector(graph.users(flexGemm))) {
        const std::size_t index = itemIndexOf(graph, item);
        const Sizes shape = graph[item].stated.tensor()->shape;
        rewriter.replaceUses(
            item, shaped(inserter, inserter.item(call, index), shape, problem.outputs.at(index)));
        rewriter.erase(item);
    }
    const std::vector<NodeId> inputs = graph.inputs(flexGemm);
    const NodeId named = graph[flexGemm].call.args[1].node();
    const SubgraphId body = graph.subgraphNamedBy(named);
    rewriter.erase(flexGemm);
    rewriter.erase(named);
    rewriter.eraseSubgraph(body);
    for (const NodeId input : inputs) eraseIfUnused(rewriter, input);
    return {key, std::move(problem)};
}

Json launchJson(const GemmProblem& problem, const KernelConfig& config, const Target& target) {
    Json first = Json::array(), tensors = wordsJson(tensorsParameter(problem), problem);
    if (config.isHopper())
        for (const auto& boxes : tensorBoxes(problem, config))
            first.push_back(mapJson(boxes, problem));
    else
        first = wordsJson(matricesParameter(problem), problem);
    const std::size_t sizes = problem.captures.size() + 1;
    for (std::size_t i = 0; i < sizes; ++i)
        tensors[sizes + problem.outputs.size() + i] = {{"size", i}};
    Json results = Json::array();
    for (const GemmProblem::Output& output : problem.outputs)
        results.push_back({{"dtype", infoOf(output.dtype).name},
                           {"height", output.height},
                           {"columns", problem.columnsOf(output)}});
    Json passes = Json::array();
    for (const PassLaunch& pass : passLaunches(problem, "fused_gemm"))
        passes.push_back(
            {{"kernel", pass.kernel}, {"blocks", pass.blocks}, {"threads", PassLaunch::kThreads}});
    return {{"passes", std::move(passes)},
            {"blocks", blocksOf(problem, config, target)},
            {"threads", config.threads()},
            {"shared_bytes", config.sharedBytes()},
            {"batch", problem.batch},
            {"results", std::move(results)},
            {"parameters", Json::array({std::move(first), std::move(tensors)})}};
}

}  // namespace fxlens
