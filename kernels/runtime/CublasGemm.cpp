#include "kernels/runtime/CublasGemm.h"

#include <fmt/core.h>

namespace fxlens {
namespace {

// From cublasLt.h and library_types.h.
constexpr int kReal32F = 0;
constexpr int kReal16F = 2;
constexpr int kReal16BF = 14;
constexpr int kCompute32F = 68;
constexpr int kTransposeFirst = 3;
constexpr int kTransposeSecond = 4;
constexpr int kEpilogue = 7, kBiasPointer = 8;
constexpr int kWithRelu = 2, kWithBias = 4, kWithGelu = 32;
constexpr int kBatchCount = 5;
constexpr int kBatchStride = 6;
constexpr int kMaxWorkspace = 1;
constexpr int kFirstAlignment = 5;  // those of the other three matrices follow

constexpr std::size_t kWorkspaceBytes = 32 << 20;  // what NVIDIA recommends for Hopper

const CudaLibrary& cublasLt() {
    static const CudaLibrary library(
        "cublasLt", {13, 12},
        "cuBLASLt was not found; install the CUDA Toolkit 12 or 13, or set CUDA_HOME");
    return library;
}

template <class... Arguments>
void lt(const std::string& function, Arguments... arguments) {
    const std::string name = "cublasLt" + function;
    if (const int status = cublasLt().call(name.c_str(), arguments...))
        throw GpuError(
            fmt::format("{} failed: {}", name,
                        cublasLt().call<const char*>("cublasLtGetStatusString", status)));
}

template <class... Arguments>
Handle create(const std::string& kind, Arguments... arguments) {
    void* object = nullptr;
    lt(kind + "Create", &object, arguments...);
    return {object, [destroy = "cublasLt" + kind + "Destroy"](void* handle) {
                cublasLt().call(destroy.c_str(), handle);
            }};
}

template <class Value>
void set(const std::string& kind, const Handle& object, int attribute, Value value) {
    lt(kind + "SetAttribute", object.get(), attribute, &value, sizeof value);
}

Handle columnMajor(DType dtype, std::int64_t rows, std::int64_t columns, std::int64_t pitch,
                   std::int64_t batch, std::int64_t batchStride) {
    const int type = dtype == DType::BFloat16  ? kReal16BF
                     : dtype == DType::Float16 ? kReal16F
                                               : kReal32F;
    Handle layout = create("MatrixLayout", type, rows, columns, pitch);
    set("MatrixLayout", layout, kBatchCount, static_cast<int>(batch));
    set("MatrixLayout", layout, kBatchStride, batchStride);
    return layout;
}

Handle layoutOf(const GemmOperand& operand) {
    return columnMajor(operand.view.dtype, operand.inner(), operand.outer(), operand.pitch(),
                       operand.view.shape[0], operand.batchStride());
}

std::uint32_t alignmentOf(DevicePointer address) {
    const auto bits = static_cast<std::uint32_t>(address | 256);
    return bits & -bits;
}

}  // namespace

// cuBLAS is column-major, so it is asked for the transposed product, with B first.
CublasGemm::CublasGemm(Gpu& gpu, const PlacedOperand& a, const PlacedOperand& b, DType resultType,
                       LibraryEpilogue epilogue, DevicePointer bias)
    : gpu_(gpu),
      a_(a.address),
      b_(b.address),
      workspace_(gpu.allocate(kWorkspaceBytes)),
      library_(create("")),
      operation_(create("MatmulDesc", kCompute32F, kReal32F)),
      aLayout_(layoutOf(a.layout)),
      bLayout_(layoutOf(b.layout)) {
    const std::int64_t m = a.layout.view.shape[1], n = b.layout.view.shape[1];
    resultLayout_ = columnMajor(resultType, n, m, n, a.layout.view.shape[0], m * n);
    set("MatmulDesc", operation_, kTransposeFirst, b.layout.kMajor ? 1 : 0);
    set("MatmulDesc", operation_, kTransposeSecond, a.layout.kMajor ? 0 : 1);
    using enum LibraryEpilogue::Activation;
    const int extras = (epilogue.bias ? kWithBias : 0) |
                       (epilogue.activation == Relu ? kWithRelu : 0) |
                       (epilogue.activation == Gelu ? kWithGelu : 0);
    if (extras != 0) set("MatmulDesc", operation_, kEpilogue, extras);
    if (epilogue.bias) set("MatmulDesc", operation_, kBiasPointer, bias);

    const Handle preference = create("MatmulPreference");
    set("MatmulPreference", preference, kMaxWorkspace, kWorkspaceBytes);
    set("MatmulPreference", preference, kFirstAlignment, alignmentOf(b_));
    set("MatmulPreference", preference, kFirstAlignment + 1, alignmentOf(a_));
    int found = 0;
    lt("MatmulAlgoGetHeuristic", library_.get(), operation_.get(), bLayout_.get(), aLayout_.get(),
       resultLayout_.get(), resultLayout_.get(), preference.get(), 1, &chosen_, &found);
    if (found == 0) throw GpuError("cuBLASLt has no algorithm for this product");
}

void CublasGemm::enqueue(DevicePointer result) const {
    const float one = 1, zero = 0;
    lt("Matmul", library_.get(), operation_.get(), &one, b_, bLayout_.get(), a_, aLayout_.get(),
       &zero, result, resultLayout_.get(), result, resultLayout_.get(), &chosen_.algorithm,
       workspace_.address, workspace_.bytes, gpu_.stream());
}

}  // namespace fxlens
