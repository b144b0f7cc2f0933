#pragma once

#include <array>

#include "kernels/generate/LibraryEpilogue.h"
#include "kernels/runtime/Gpu.h"

namespace fxlens {

/// An operand and the address of its first element.
struct PlacedOperand {
    GemmOperand layout;
    DevicePointer address = 0;
};

/// A row-major product through cuBLASLt, with the first algorithm that its heuristic offers.
class CublasGemm {
public:
    /// Both operands must be dense. Throws NoGpu without the library, and GpuError.
    CublasGemm(Gpu& gpu, const PlacedOperand& a, const PlacedOperand& b, DType resultType,
               LibraryEpilogue epilogue = {}, DevicePointer bias = 0);

    void enqueue(DevicePointer result) const;

private:
    struct Heuristic {
        std::array<std::uint64_t, 8> algorithm;
        std::array<std::uint64_t, 4> rest;
    };

    Gpu& gpu_;
    DevicePointer a_, b_;
    DeviceBuffer workspace_;
    Handle library_, operation_, aLayout_, bLayout_, resultLayout_;
    Heuristic chosen_{};
};

}  // namespace fxlens
