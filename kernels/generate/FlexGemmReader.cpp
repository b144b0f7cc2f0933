#include "kernels/generate/FlexGemmReader.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

using Id = ScalarProgram::Id;

constexpr std::size_t kMaxBodyNodes = 1000;
constexpr std::size_t kMaxInstructions = 20'000;
constexpr std::size_t kMaxCaptures = 16;
constexpr std::size_t kMaxOutputs = 8;
constexpr std::int64_t kMaxDimension = std::int64_t{1} << 30;

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

bool isHalf(DType dtype) { return dtype == DType::BFloat16 || dtype == DType::Float16; }
bool isSupported(DType dtype) {
    return isHalf(dtype) || dtype == DType::Float32 || dtype == DType::Bool;
}

/// Makes the stride of a dimension of size 1, which means nothing, one that TMA accepts.
GemmOperand operandFrom(StridedView view) {
    const bool rowsAreDense = view.stride[1] == 1 && view.shape[1] > 1;
    const bool kIsDense = view.stride[2] == 1 && view.shape[2] > 1;
    GemmOperand operand{std::move(view), kIsDense || !rowsAreDense};
    Extents& stride = operand.view.stride;
    if (operand.view.shape[0] == 1) stride[0] = 0;
    if (operand.inner() == 1) stride[operand.kMajor ? 2 : 1] = 1;
    if (operand.outer() == 1) stride[operand.kMajor ? 1 : 2] = operand.packed().pitch();
    return operand;
}

class FlexGemmReader {
public:
    FlexGemmReader(const Graph& graph, NodeId node) : graph_(graph) {
        problem_.node = node;
        problem_.name = graph.pathOf(node);
    }

    GemmProblem read() && {
        const SubgraphId body = readCall();
        readProduct();
        graph_[graph_.last(body)].call.forEachNode([this](NodeId result) { readOutput(result); });
        if (problem_.outputs.empty() || problem_.outputs.size() > kMaxOutputs)
            refuse(problem_.node, fmt::format("its body must return 1 to {} tensors", kMaxOutputs));
        return std::move(problem_);
    }

private:
    /// The nodes between a value and the epilogue's element grid, outermost first: views, and
    /// pointwise nodes below a view, which broadcast.
    using Route = std::vector<NodeId>;

    [[noreturn]] void refuse(NodeId id, std::string_view why) const {
        throw InputError(graph_[id].origin.line,
                         fmt::format("cannot fuse '{}' ({}): {}", graph_[id].name,
                                     graph_[id].call.shortTarget(), why));
    }

    DType dtypeOf(NodeId id) const { return wholeOf(graph_, id).dtype; }

    std::string_view packetOf(NodeId id) const {
        const Operator* op = operatorOf(graph_[id].call);
        return op ? std::string_view(op->packet) : std::string_view();
    }

    /// flex_gemm(gemm_op, body, operands, gemm_kwargs, kernel_options)
    SubgraphId readCall() {
        const NodeId node = problem_.node;
        const auto& args = graph_[node].call.args;
        if (args.size() != 5 || args[1].node() == NodeId::None || !args[2].isSequence())
            refuse(node, "expected (gemm_op, body, operands, gemm_kwargs, kernel_options)");
        const SubgraphId body = graph_.subgraphNamedBy(args[1].node());
        if (body == SubgraphId::None)
            refuse(node, "its body is not in the file; print the graph with print_readable()");
        if (graph_.size(body) > kMaxBodyNodes)
            refuse(node, fmt::format("its body is over the limit of {} nodes", kMaxBodyNodes));
        const Argument* fastMath = args[4].at("fast_math");
        problem_.fastMath = fastMath && *fastMath == Argument::boolean(true);

        for (const NodeId id : graph_.nodes(body)) {
            if (graph_[id].call.calls(args[0].name()) && gemm_ == NodeId::None) gemm_ = id;
            if (graph_[id].call.op != Op::Placeholder) continue;
            const std::size_t position = operands_.size();
            if (position == args[2].items().size())
                refuse(node, "its body takes more inputs than it is given");
            operands_[id] = &args[2].items()[position];
        }
        if (gemm_ == NodeId::None)
            refuse(node, fmt::format("its body has no call of {}", args[0].name().text()));
        if (!isOneOf(packetOf(gemm_), {"aten.mm", "aten.addmm", "aten.bmm", "aten.baddbmm"}))
            refuse(gemm_, "the product must be mm, addmm, bmm or baddbmm");
        problem_.op = withoutPrefix(packetOf(gemm_), "aten.");
        return body;
    }

    void readProduct() {
        const Call& call = graph_[gemm_].call;
        const auto arguments = BoundArguments::bind(operatorOf(call)->schema, call);
        const std::size_t first = contains(problem_.op, "add") ? 1 : 0;
        if (!arguments || call.args.size() < first + 2)
            refuse(gemm_, "its arguments do not fit the operator");
        StridedView a = matrix(call.args[first].node());
        StridedView b = matrix(call.args[first + 1].node());
        std::swap(b.shape[1], b.shape[2]);
        std::swap(b.stride[1], b.stride[2]);
        if (a.shape[0] != b.shape[0] || a.shape[2] != b.shape[2])
            refuse(gemm_, "the shapes of its matrices do not agree");
        if (!isHalf(a.dtype) || b.dtype != a.dtype)
            refuse(gemm_, fmt::format("both matrices must be bfloat16 or float16, not {} and {}",
                                      infoOf(a.dtype).name, infoOf(b.dtype).name));
        problem_.dtype = a.dtype;
        problem_.batch = a.shape[0];
        problem_.m = a.shape[1];
        problem_.n = b.shape[1];
        problem_.k = a.shape[2];
        problem_.a = operandFrom(std::move(a));
        problem_.b = operandFrom(std::move(b));
        grid_ = {problem_.batch, problem_.m, problem_.n};
        const auto stated = broadcastTo(wholeOf(graph_, gemm_), grid_);
        if (!stated || wholeOf(graph_, gemm_).elements() != stated->elements())
            refuse(gemm_, "its stated shape is not that of the product");

        ScalarProgram& program = problem_.epilogue;
        Id& value = values_[gemm_] = program.input(0);
        if (first == 0) return;
        value = program.apply("mul", {value, scalar(gemm_, (*arguments)["alpha"])});
        const Id beta = scalar(gemm_, (*arguments)["beta"]);
        if (program.constantOf(beta) == 0.0) return;  // PyTorch then ignores NaN in the bias
        value = program.apply("add",
                              {value, program.apply("mul", {scalar(gemm_, call.args[0]), beta})});
    }

    /// An operand of the product, with a batch dimension in front.
    StridedView matrix(NodeId id) {
        if (id == NodeId::None) refuse(gemm_, "its matrices must be tensors");
        Route route;
        for (; !operands_.contains(id); id = graph_.inputs(id)[0]) {
            if (!isView(id)) refuse(id, "it comes before the product, and only an epilogue fuses");
            route.push_back(id);
        }
        StridedView view = operandThrough(id, route);
        const std::size_t rank = problem_.op.starts_with('b') ? 3 : 2;
        const auto fits = [](std::int64_t size) { return size > 0 && size <= kMaxDimension; };
        if (view.shape.size() != rank || !std::ranges::all_of(view.shape, fits))
            refuse(gemm_, fmt::format("each matrix needs {} sizes between 1 and 2^30", rank));
        view.shape.insert(view.shape.begin(), 3 - rank, 1);
        view.stride.insert(view.stride.begin(), 3 - rank, 0);
        return view;
    }

    void readOutput(NodeId id) {
        const StridedView stated = wholeOf(graph_, id);
        if (!isSupported(stated.dtype))
            refuse(id, fmt::format("a {} result is not supported", infoOf(stated.dtype).name));
        // A reshape at the very end only renames the dimensions of a row-major result.
        while (isView(id) &&
               isOneOf(packetOf(id), {"aten.view", "aten._unsafe_view", "aten.reshape"}))
            id = graph_.inputs(id)[0];
        Id value = valueOf(id, {});
        if (stated.elements() != problem_.elements() || !broadcastTo(wholeOf(graph_, id), grid_))
            refuse(id, "a result must have the shape of the product");
        // The store rounds anyway.
        const auto& last = problem_.epilogue.instructions()[value];
        if (last.primitive &&
            last.primitive->name == fmt::format("round_{}", infoOf(stated.dtype).abbreviation))
            value = last.operands[0];
        problem_.outputs.push_back({value, stated.dtype, stated.shape});
    }

    bool isView(NodeId id) const {
        const Operator* op = operatorOf(graph_[id].call);
        return op && op->family == Family::View && !graph_.inputs(id).empty() &&
               op->name != "aten.view.dtype";
    }

    Id scalar(NodeId user, const Argument& argument) {
        if (const auto number = argument.asNumber()) return problem_.epilogue.constant(*number);
        if (argument.node() == NodeId::None)
            refuse(user, "an argument is not a number or a tensor");
        return valueOf(argument.node(), {});
    }

    Id valueOf(NodeId id, const Route& route) {
        if (problem_.epilogue.instructions().size() > kMaxInstructions)
            refuse(id, fmt::format("the epilogue is over {} operations", kMaxInstructions));
        if (!route.empty()) return compute(id, route);
        if (const auto known = values_.find(id); known != values_.end()) return known->second;
        const Id value = compute(id, route);
        return values_[id] = value;
    }

    Id compute(NodeId id, Route route) {
        if (id == gemm_)
            refuse(route.front(), "it rearranges the product, and only pointwise epilogues fuse");
        const auto operand = operands_.find(id);
        const Argument given = operand != operands_.end() ? *operand->second : Argument(id);
        if (const auto number = given.asNumber()) return problem_.epilogue.constant(*number);
        if (const auto size = sizeOf(graph_, given); size && size->constant())
            return problem_.epilogue.constant(static_cast<double>(size->constant().value_or(0)));
        if (operand != operands_.end()) return capture(id, operandThrough(id, route));
        if (!isView(id)) return pointwise(id, std::move(route));

        const NodeId base = graph_.inputs(id)[0];
        const StridedView whole = wholeOf(graph_, base);
        const auto viewed = throughView(graph_, id, whole);
        if (!viewed || viewed->shape != whole.shape ||
            broadcastTo(*viewed, whole.shape) != broadcastTo(whole, whole.shape))
            route.push_back(id);
        return valueOf(base, route);
    }

    Id pointwise(NodeId id, Route route) {
        if (!route.empty()) route.push_back(id);
        Id value = 0;
        try {
            value = problem_.epilogue.lower(graph_[id].call,
                                            [&](NodeId input) { return valueOf(input, route); });
        } catch (const NotPointwise& error) {
            refuse(id, error.what());
        }
        const DType dtype = dtypeOf(id);
        const bool wholeConstant = problem_.epilogue.constantOf(value) && graph_.inputs(id).empty();
        if (!isSupported(dtype) && !wholeConstant)
            refuse(id, fmt::format("{} arithmetic is not supported", infoOf(dtype).name));
        // Arithmetic stays in fp32. Only a cast that the user wrote rounds.
        const bool cast =
            isOneOf(packetOf(id), {"aten._to_copy", "aten.to", "prims.convert_element_type"});
        return cast || dtype == DType::Bool ? problem_.epilogue.roundTo(dtype, value) : value;
    }

    /// The tensor that the caller passes for `input`, as seen at the end of `route`.
    StridedView operandThrough(NodeId input, const Route& route) const {
        const NodeId outer = operands_.at(input)->node();
        if (outer == NodeId::None) refuse(input, "it must be a tensor");
        StridedView view = resolveView(graph_, outer);
        for (auto id = route.rbegin(); id != route.rend(); ++id) {
            const auto next = isView(*id) ? throughView(graph_, *id, view)
                                          : broadcastTo(view, concreteShape(graph_, *id));
            if (!next) refuse(*id, "its view of an operand cannot be followed");
            view = *next;
        }
        return view;
    }

    Id capture(NodeId input, const StridedView& view) {
        if (!isSupported(view.dtype))
            refuse(input, fmt::format("a {} operand is not supported", infoOf(view.dtype).name));
        const auto spread = broadcastTo(view, grid_);
        if (!spread) refuse(input, "it does not broadcast to the shape of the product");
        auto& captures = problem_.captures;
        const auto index =
            static_cast<std::size_t>(std::ranges::find(captures, *spread) - captures.begin());
        if (index == kMaxCaptures)
            refuse(input, fmt::format("an epilogue may read {} tensors at most", kMaxCaptures));
        if (index == captures.size()) captures.push_back(*spread);
        return problem_.epilogue.input(index + 1);
    }

    const Graph& graph_;
    GemmProblem problem_;
    NodeId gemm_ = NodeId::None;
    Extents grid_;
    std::map<NodeId, const Argument*> operands_;  ///< What the caller passes for each body input.
    std::map<NodeId, Id> values_;
};

}  // namespace

GemmProblem readFlexGemm(const Graph& graph, NodeId node) {
    return FlexGemmReader(graph, node).read();
}

}  // namespace fxlens
