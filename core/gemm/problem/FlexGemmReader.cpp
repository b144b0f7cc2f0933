#include "core/gemm/problem/FlexGemmReader.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/Strings.h"
#include "core/gemm/problem/EpilogueReader.h"
#include "core/gemm/problem/Passes.h"
#include "core/gemm/problem/ProductReader.h"
#include "core/ops/Aliases.h"
#include "core/ops/Effects.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxBodyNodes = 1000;
constexpr std::size_t kMaxOutputs = 8;
constexpr std::int64_t kMaxParts = 4, kMaxSections = 16;

class FlexGemmReader {
public:
    FlexGemmReader(const Graph& graph, NodeId node) : graph_(graph) {
        problem_.node = node;
        problem_.name = graph.pathOf(node);
    }

    GemmProblem read() && {
        const SubgraphId body = readCall();
        readProduct(graph_, operands_, gemm_, problem_);
        // How the columns are divided shows only as the body is read, so reading may start over.
        for (GemmProblem divided = problem_;;) {
            try {
                return withEpilogue(divided, body);
            } catch (const FinerColumns& need) {
                divided = dividedAs(need, divided);
            }
        }
    }

private:
    GemmProblem withEpilogue(GemmProblem problem, SubgraphId body) const {
        EpilogueReader epilogue(graph_, operands_, gemm_, problem);
        graph_[graph_.last(body)].call.forEachNode([&](NodeId id) { epilogue.addOutput(id); });
        if (problem.outputs.empty() || problem.outputs.size() > kMaxOutputs)
            refuse(problem.node, fmt::format("its body must return 1 to {} tensors", kMaxOutputs));
        problem = withPasses(std::move(problem), FirstKernel::Fused);
        if (problem.widestGroup() * problem.parts() > kWidestGroup)
            refuse(problem.node,
                   fmt::format("its body combines more than {} columns", kWidestGroup));
        if (problem.groups && problem.combinesRows())
            refuse(problem.node,
                   "its body takes rows in runs of a fixed length, and groups start on any row");
        return problem;
    }

    GemmProblem dividedAs(const FinerColumns& need, const GemmProblem& before) const {
        const std::int64_t count = need.group / need.step;
        const std::int64_t group = before.parts() > 1    ? problem_.n
                                   : before.sections > 1 ? before.sections * before.sectionWidth
                                                         : need.group;
        if (group != need.group || problem_.n % group != 0 ||
            count <= before.parts() * before.sections)
            refuse(need.node, "it slices the product in a second way, or across its rows");
        GemmProblem divided = problem_;
        if (group == problem_.n && count <= kMaxParts && before.sections == 1) {
            divided.n = need.step;
            divided.b = partsOfB(count);
            if (!std::ranges::all_of(divided.b, &GemmOperand::isAligned))
                refuse(need.node, "the parts of B that it makes need rows that start on 16 bytes");
            return divided;
        }
        if (need.step % 8 != 0 || count > kMaxSections ||
            std::lcm(group, kChunkColumns) > kWidestGroup)
            refuse(need.node,
                   fmt::format("it cuts {} columns into slices of {}; a whole row may be cut into "
                               "up to {} equal parts, and a head whose least common multiple with "
                               "{} is at most {} into multiples of 8",
                               group, need.step, kMaxParts, kChunkColumns, kWidestGroup));
        divided.sections = count;
        divided.sectionWidth = need.step;
        return divided;
    }

    /// Where B is a `cat` of just these parts, they are read where they lie, and not from the copy.
    std::vector<GemmOperand> partsOfB(std::int64_t count) const {
        std::vector<GemmOperand> parts(static_cast<std::size_t>(count), problem_.b[0]);
        for (std::size_t i = 0; i < parts.size(); ++i) {
            StridedView& view = parts[i].view;
            view.shape[1] /= count;
            view.offset += static_cast<std::int64_t>(i) * view.shape[1] * view.stride[1];
        }
        const std::vector<GemmOperand> joined = concatenatedInB();
        const auto fits = [&](const GemmOperand& part) {
            return part.view.shape == parts[0].view.shape &&
                   part.view.dtype == parts[0].view.dtype &&
                   part.view.stride == joined[0].view.stride && part.isAligned();
        };
        return joined.size() == parts.size() && std::ranges::all_of(joined, fits) ? joined : parts;
    }

    /// Empty unless B is the whole of a `cat` along N.
    std::vector<GemmOperand> concatenatedInB() const {
        const StridedView& b = problem_.b[0].view;
        const Call& call = graph_[b.root].call;
        const StridedView whole = wholeOf(graph_, b.root);
        const std::size_t rank = whole.shape.size();
        if (!isCat(call) || call.args.empty() || rank < 2 || rank > 3) return {};
        const Argument* named = call.args.size() > 1 ? &call.args[1] : call.kwarg("dim");
        const auto along = wrapDimension(named ? named->asInteger().value_or(3) : 0, rank);
        const std::size_t n = along ? *along + 3 - rank : 0;
        const auto operandOf = [&](StridedView view) {
            view.shape.insert(view.shape.begin(), 3 - rank, 1);
            view.stride.insert(view.stride.begin(), 3 - rank, 0);
            return GemmOperand::of(permuted(view, {0, n, 3 - n}));
        };
        if (n == 0 || operandOf(whole).view != b) return {};
        std::vector<GemmOperand> parts;
        for (const Argument& item : call.args[0].items()) {
            if (item.node() == NodeId::None || isWrittenTo(item.node())) return {};
            const StridedView view = resolveView(graph_, item.node());
            if (view.shape.size() != rank) return {};
            parts.push_back(operandOf(view));
        }
        return isWrittenTo(b.root) ? std::vector<GemmOperand>() : parts;
    }

    /// Before the flex_gemm. Then a copy and its source may differ by the time that it runs.
    bool isWrittenTo(NodeId id) const {
        return std::ranges::any_of(writersOf(graph_, id), [&](NodeId writer) {
            return graph_.precedes(writer, problem_.node);
        });
    }

    [[noreturn]] void refuse(NodeId id, std::string_view why) const {
        refuseToFuse(graph_, id, why);
    }

    /// flex_gemm(gemm_op, body, operands, gemm_kwargs, kernel_options)
    SubgraphId readCall() {
        const NodeId node = problem_.node;
        const auto& args = graph_[node].call.args;
        if (args.size() != 5 || args[1].node() == NodeId::None || !args[2].isSequence())
            refuse(node, "expected (gemm_op, body, operands, gemm_kwargs, kernel_options)");
        readOptions(args[3], args[4]);
        const Call product{Op::CallFunction, args[0].name()};
        if (!isGemm(product))
            refuse(node, "the product must be mm, addmm, bmm, baddbmm, _scaled_mm or _grouped_mm");
        problem_.op = withoutPrefix(packetOf(product), "aten.");
        const SubgraphId body = graph_.subgraphNamedBy(args[1].node());
        if (body == SubgraphId::None)
            refuse(node, "its body is not in the file; print the graph with print_readable()");
        if (graph_.size(body) > kMaxBodyNodes)
            refuse(node, fmt::format("its body is over the limit of {} nodes", kMaxBodyNodes));

        for (const NodeId id : graph_.nodes(body)) {
            const Call& call = graph_[id].call;
            if (call.calls(args[0].name()) && gemm_ == NodeId::None) gemm_ = id;
            if (effectsOf(graph_, id).doesWrite())
                refuse(id, "a body may not change a tensor in place");
            if (call.op != Op::Placeholder) continue;
            const std::size_t position = operands_.size();
            if (position == args[2].items().size())
                refuse(node, "its body takes more inputs than it is given");
            operands_[id] = &args[2].items()[position];
        }
        if (gemm_ == NodeId::None)
            refuse(node, fmt::format("its body has no call of {}", args[0].name().text()));
        return body;
    }

    void readOptions(const Argument& gemmOptions, const Argument& kernelOptions) {
        if (gemmOptions.kind() != Argument::Kind::Dict ||
            kernelOptions.kind() != Argument::Kind::Dict)
            refuse(problem_.node, "gemm_kwargs and kernel_options must be dicts");
        gemmOptions.forEachNode([this](NodeId id) {
            if (graph_[id].stated.tensor())
                refuse(problem_.node, "a tensor belongs among the operands, not in gemm_kwargs");
        });
        const Argument* backend = kernelOptions.at("backend");
        problem_.backend = backend ? backend->name().text() : "TRITON";
        if (problem_.backend != "TRITON" && problem_.backend != "QUACK" &&
            problem_.backend != "NVGEMM")
            refuse(problem_.node, "its backend must be 'TRITON', 'QUACK' or 'NVGEMM'");
        const Argument* fastMath = kernelOptions.at("fast_math");
        problem_.fastMath =
            problem_.backend == "QUACK" && fastMath && *fastMath == Argument::boolean(true);
    }

    const Graph& graph_;
    GemmProblem problem_;
    NodeId gemm_ = NodeId::None;
    BodyOperands operands_;
};

}  // namespace

GemmProblem readFlexGemm(const Graph& graph, NodeId node) {
    return FlexGemmReader(graph, node).read();
}

}  // namespace fxlens
