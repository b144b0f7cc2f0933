#include "core/gemm/problem/ProductReader.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/gemm/problem/Routing.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Scaling.h"

namespace fxlens {
namespace {

constexpr std::int64_t kMaxDimension = std::int64_t{1} << 30;
constexpr std::int64_t kMaxGroups = 1024;

bool isFloat8(DType dtype) { return dtype == DType::Float8E4M3Fn || dtype == DType::Float8E5M2; }

class ProductReader {
public:
    ProductReader(const Graph& graph, const BodyOperands& operands, NodeId gemm,
                  GemmProblem& problem)
        : graph_(graph), operands_(operands), gemm_(gemm), problem_(problem) {}

    void read() const {
        const Call& call = graph_[gemm_].call;
        const auto arguments = BoundArguments::bind(operatorOf(call)->schema, call);
        if (!arguments) refuse("its arguments do not fit the operator");
        const GemmOperands matrices(call);
        StridedView a = tensor(matrices.a), b = tensor(matrices.b);
        const bool ofGroups = problem_.op == "_grouped_mm";
        if (ofGroups && b.shape.size() == 2)
            refuse(fmt::format("its groups divide {}, and a kernel takes only groups of rows",
                               a.shape.size() == 2 ? "K" : "N"));
        if (ofGroups && !(*arguments)["bias"].isNone()) refuse("PyTorch takes no bias for groups");
        const bool hasOffsets = ofGroups && a.shape.size() == 2;
        const std::size_t rank = ofGroups || problem_.op.starts_with('b') ? 3 : 2;
        a = batched(std::move(a), hasOffsets ? 2 : rank);
        b = permuted(batched(std::move(b), rank), {0, 2, 1});
        if ((a.shape[0] != b.shape[0] && !hasOffsets) || a.shape[2] != b.shape[2])
            refuse("the shapes of its matrices do not agree");
        problem_.gemm = gemm_;
        problem_.batch = a.shape[0];
        problem_.m = a.shape[1];
        problem_.n = b.shape[1];
        problem_.k = a.shape[2];
        problem_.a = GemmOperand::of(std::move(a));
        problem_.b = {GemmOperand::of(std::move(b))};

        const StridedView stated = wholeOf(graph_, gemm_);
        const auto spread = broadcastTo(stated, {problem_.batch, problem_.m, problem_.n});
        if (!spread || stated.elements() != spread->elements())
            refuse("its stated shape is not that of the product");
        if (arguments->find("scale_a"))
            readScales(*arguments, stated.dtype);
        else
            readFloatTypes((*arguments)["out_dtype"].isNone() ? problem_.operandType()
                                                              : stated.dtype);
        if (hasOffsets) readGroups((*arguments)["offs"].node());
    }

private:
    [[noreturn]] void refuse(std::string_view why) const { refuseToFuse(graph_, gemm_, why); }

    [[noreturn]] void refuseTypes(std::string_view allowed) const {
        refuse(fmt::format("both matrices must be {}, not {} and {}", allowed,
                           infoOf(problem_.a.view.dtype).name,
                           infoOf(problem_.b[0].view.dtype).name));
    }

    void readFloatTypes(DType result) const {
        const DType operand = problem_.operandType();
        if (!isFloatType(operand) || problem_.b[0].view.dtype != operand)
            refuseTypes("bfloat16, float16 or float32");
        if (result != operand && result != DType::Float32)
            refuse("its out_dtype must be float32, or that of its matrices");
        problem_.dtype = result;
    }

    void readScales(const BoundArguments& arguments, DType result) const {
        if (!isFloat8(problem_.a.view.dtype) || !isFloat8(problem_.b[0].view.dtype))
            refuseTypes("float8_e4m3fn or float8_e5m2");
        const auto suitsTensorCores = [](const GemmOperand& operand) {
            return operand.kMajor && operand.isAligned() && operand.inner() % 16 == 0;
        };
        if (!suitsTensorCores(problem_.a) || !suitsTensorCores(problem_.b[0]) ||
            problem_.n % 16 != 0)
            refuse(
                "as on CUDA, A must be row-major and B column-major, and N and K multiples of 16");
        if (!isFloatType(result) && !isFloat8(result)) refuse("its out_dtype is no float");
        if (isFloat8(result) && !arguments["scale_result"].isNone())
            refuse("PyTorch's versions and devices differ in what they do with scale_result");
        for (const std::size_t side : {0U, 1U})
            problem_.scales.push_back(scalesOf(arguments, side));
        // With few rows, or K in one block, a shape does not show that its scales are of blocks.
        const bool inBlocks = std::ranges::any_of(problem_.scales, &Scales::inBlocks);
        for (Scales& scales : problem_.scales) {
            if (!inBlocks || scales.inBlocks) continue;
            scales.view.shape.resize(2, 1);
            scales.view.stride = {scales.view.shape[0] > 1 ? scales.view.stride[0] : 0, 0};
            scales = {scales.view, 1, true};
        }
        // Scales that are left to the epilogue leave the product too large for float16.
        const bool holdsIt =
            result == DType::Float32 || (result == DType::Float16 && problem_.hasBlockScales());
        problem_.dtype = holdsIt ? result : DType::BFloat16;
        problem_.fastAccumulation =
            arguments["use_fast_accum"].asNumber() == 1.0 && !problem_.hasBlockScales();
    }

    Scales scalesOf(const BoundArguments& arguments, std::size_t side) const {
        constexpr std::string_view kKnown =
            "its scales must be float32, for the tensor, for each row, or for blocks of 1x128 or "
            "128x128; those of MX and NVFP4 need Blackwell's tensor cores";
        const ArgumentNamed argument = [&](const char* name) { return arguments[name]; };
        const auto given = scalesIn(argument);
        if (!given) refuse(kKnown);
        StridedView view = tensor(given->at(side).node());
        if (view.shape.size() == 2 && scalesStartWithK(argument, side))
            view = permuted(view, {1, 0});
        const auto scaling =
            scalingOf(argument, side, view.shape, side == 0 ? problem_.m : problem_.n, problem_.k);
        if (!scaling || view.dtype != DType::Float32) refuse(kKnown);
        return {std::move(view), scaling->rows, scaling->inBlocks};
    }

    void readGroups(NodeId offsets) const {
        const std::int64_t count = problem_.b[0].view.shape[0];
        if (offsets == NodeId::None) refuse("it needs offsets");
        StridedView view = tensor(offsets);
        if (view.dtype != DType::Int32 || view.shape != Extents{count} ||
            (count > 1 && view.stride[0] != 1))
            refuse("its offsets must be contiguous int32, one for each matrix of B");
        if (count > kMaxGroups) refuse(fmt::format("it has more than {} groups", kMaxGroups));
        // TMA starts on 16 bytes, and a group on any row.
        if (!problem_.a.kMajor) refuse("with groups of rows, A must be row-major");
        problem_.groups = {std::move(view), routedRows({}, problem_.m, count)};
    }

    /// An argument of the product, which the body may only have viewed.
    StridedView tensor(NodeId id) const {
        if (id == NodeId::None) refuse("its matrices must be tensors");
        std::vector<NodeId> route;
        for (; !operands_.contains(id); id = viewedTensor(graph_, id)) {
            if (!isPlainView(graph_, id))
                refuseToFuse(graph_, id, "it comes before the product, and only an epilogue fuses");
            route.push_back(id);
        }
        return operandThrough(graph_, operands_, id, route);
    }

    /// With a batch dimension in front.
    StridedView batched(StridedView view, std::size_t rank) const {
        const auto fits = [](std::int64_t size) { return size > 0 && size <= kMaxDimension; };
        if (view.shape.size() != rank || !std::ranges::all_of(view.shape, fits))
            refuse(fmt::format("each matrix needs {} sizes between 1 and 2^30", rank));
        view.shape.insert(view.shape.begin(), 3 - rank, 1);
        view.stride.insert(view.stride.begin(), 3 - rank, 0);
        return view;
    }

    const Graph& graph_;
    const BodyOperands& operands_;
    NodeId gemm_;
    GemmProblem& problem_;
};

}  // namespace

void readProduct(const Graph& graph, const BodyOperands& operands, NodeId gemm,
                 GemmProblem& problem) {
    ProductReader(graph, operands, gemm, problem).read();
}

}  // namespace fxlens
