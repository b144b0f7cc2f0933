#include "kernels/runtime/CublasGemm.h"

#include <fmt/format.h>

namespace fxlens {
namespace {

using namespace cuda;

constexpr std::size_t kWorkspaceBytes = 32 << 20;  // what NVIDIA recommends for Hopper

const CudaLibrary& cublasLt() {
    static const CudaLibrary library = CudaLibrary::search("cublasLt", "cuBLASLt");
    return library;
}

template <class... Parameters>
void lt(EntryPoint<cublasStatus_t(Parameters...)> function,
        std::type_identity_t<Parameters>... arguments) {
    if (const cublasStatus_t status = cublasLt().call(function, arguments...))
        throw GpuError(fmt::format("{} failed: {}", function.name,
                                   cublasLt().call(cublasLtGetStatusString, status)));
}

template <class Handle, class... Parameters>
Owned<Handle> create(EntryPoint<cublasStatus_t(Handle*, Parameters...)> function,
                     EntryPoint<cublasStatus_t(Handle)> destroy,
                     std::type_identity_t<Parameters>... arguments) {
    Handle object = nullptr;
    lt(function, &object, arguments...);
    return cublasLt().owned(object, destroy);
}

/// The value must be as wide as cublasLt.h says of the attribute.
void set(auto function, const auto& object, auto attribute, auto value) {
    lt(function, object.get(), attribute, &value, sizeof value);
}

Owned<cublasLtMatrixLayout_t> columnMajor(DType dtype, std::int64_t rows, std::int64_t columns,
                                          std::int64_t pitch, std::int64_t batch,
                                          std::int64_t batchStride) {
    const cudaDataType type = dtype == DType::BFloat16       ? CUDA_R_16BF
                              : dtype == DType::Float16      ? CUDA_R_16F
                              : dtype == DType::Float8E4M3Fn ? CUDA_R_8F_E4M3
                              : dtype == DType::Float8E5M2   ? CUDA_R_8F_E5M2
                                                             : CUDA_R_32F;
    auto layout =
        create(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, type, rows, columns, pitch);
    constexpr auto kOfLayout = cublasLtMatrixLayoutSetAttribute;
    set(kOfLayout, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int>(batch));
    set(kOfLayout, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, batchStride);
    return layout;
}

Owned<cublasLtMatrixLayout_t> layoutOf(const GemmOperand& operand) {
    return columnMajor(operand.view.dtype, operand.inner(), operand.outer(), operand.pitch(),
                       operand.view.shape[0], operand.batchStride());
}

cublasLtMatmulMatrixScale_t scaleModeOf(const PlacedOperand& operand) {
    return operand.scaleRows == 1 ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F
                                  : CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
}

std::uint32_t alignmentOf(DevicePointer address) {
    const auto bits = static_cast<std::uint32_t>(address | 256);
    return bits & -bits;
}

}  // namespace

// cuBLAS is column-major, so it is asked for the transposed product, with B first.
CublasGemm::CublasGemm(Gpu& gpu, const PlacedOperand& a, const PlacedOperand& b, DType resultType,
                       const CublasOptions& options)
    : gpu_(gpu),
      a_(a.address),
      b_(b.address),
      workspace_(gpu.allocate(kWorkspaceBytes)),
      library_(create(cublasLtCreate, cublasLtDestroy)),
      operation_(create(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, CUBLAS_COMPUTE_32F,
                        CUDA_R_32F)),
      aLayout_(layoutOf(a.layout)),
      bLayout_(layoutOf(b.layout)) {
    const std::int64_t m = a.layout.view.shape[1], n = b.layout.view.shape[1];
    resultLayout_ = columnMajor(resultType, n, m, n, a.layout.view.shape[0], m * n);
    constexpr auto kOfOperation = cublasLtMatmulDescSetAttribute;
    set(kOfOperation, operation_, CUBLASLT_MATMUL_DESC_TRANSA,
        b.layout.kMajor ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(kOfOperation, operation_, CUBLASLT_MATMUL_DESC_TRANSB,
        a.layout.kMajor ? CUBLAS_OP_N : CUBLAS_OP_T);
    if (options.fastAccumulation)
        set(kOfOperation, operation_, CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
    if (a.scales != 0) {
        set(kOfOperation, operation_, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, b.scales);
        set(kOfOperation, operation_, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, scaleModeOf(b));
        set(kOfOperation, operation_, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, a.scales);
        set(kOfOperation, operation_, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, scaleModeOf(a));
    }
    using enum LibraryEpilogue::Activation;
    const LibraryEpilogue& epilogue = options.epilogue;
    const int extras = (epilogue.bias ? +CUBLASLT_EPILOGUE_BIAS : 0) |
                       (epilogue.activation == Relu ? +CUBLASLT_EPILOGUE_RELU : 0) |
                       (epilogue.activation == Gelu ? +CUBLASLT_EPILOGUE_GELU : 0);
    if (extras != 0) set(kOfOperation, operation_, CUBLASLT_MATMUL_DESC_EPILOGUE, extras);
    if (epilogue.bias)
        set(kOfOperation, operation_, CUBLASLT_MATMUL_DESC_BIAS_POINTER, options.bias);

    const auto preference = create(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
    constexpr auto kOfPreference = cublasLtMatmulPreferenceSetAttribute;
    set(kOfPreference, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
    set(kOfPreference, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignmentOf(b_));
    set(kOfPreference, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignmentOf(a_));
    int found = 0;
    lt(cublasLtMatmulAlgoGetHeuristic, library_.get(), operation_.get(), bLayout_.get(),
       aLayout_.get(), resultLayout_.get(), resultLayout_.get(), preference.get(), 1, &chosen_,
       &found);
    if (found == 0) throw GpuError("cuBLASLt has no algorithm for this product");
}

void CublasGemm::enqueue(DevicePointer result) const {
    const float one = 1, zero = 0;
    lt(cublasLtMatmul, library_.get(), operation_.get(), &one, asPointer(b_), bLayout_.get(),
       asPointer(a_), aLayout_.get(), &zero, asPointer(result), resultLayout_.get(),
       asPointer(result), resultLayout_.get(), &chosen_.algo, asPointer(workspace_.address),
       workspace_.bytes, gpu_.stream());
}

}  // namespace fxlens
