#pragma once

#include "kernels/generate/LibraryEpilogue.h"
#include "kernels/runtime/Gpu.h"

namespace fxlens {

/// An operand and the address of its first element.
struct PlacedOperand {
    GemmOperand layout;
    DevicePointer address = 0;
    /// Block scales, if it has any. Those of 1x128 lie by steps of K and then by rows, and those of
    /// 128x128 the other way round, with the steps padded to a multiple of 4.
    DevicePointer scales = 0;
    std::int64_t scaleRows = 1;
};

struct CublasOptions {
    LibraryEpilogue epilogue;
    DevicePointer bias = 0;
    bool fastAccumulation = false;
};

/// A row-major product through cuBLASLt, with the first algorithm that its heuristic offers.
class CublasGemm {
public:
    /// Both operands must be dense. Throws NoGpu without the library, and GpuError.
    CublasGemm(Gpu& gpu, const PlacedOperand& a, const PlacedOperand& b, DType resultType,
               const CublasOptions& options = {});

    void enqueue(DevicePointer result) const;

private:
    Gpu& gpu_;
    DevicePointer a_, b_;
    DeviceBuffer workspace_;
    Owned<cuda::cublasLtHandle_t> library_;
    Owned<cuda::cublasLtMatmulDesc_t> operation_;
    Owned<cuda::cublasLtMatrixLayout_t> aLayout_, bLayout_, resultLayout_;
    cuda::cublasLtMatmulHeuristicResult_t chosen_{};
};

}  // namespace fxlens
