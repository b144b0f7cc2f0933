#pragma once

#include <chrono>

#include "core/gemm/protocol/GpuProtocol.h"
#include "core/ir/DType.h"
#include "kernels/runtime/Gpu.h"

namespace fxlens {

/// Times calls by the method of docs/profiling.md.
class Stopwatch {
public:
    struct Schedule {
        std::chrono::milliseconds rest;  ///< A card slows down after 50 ms of unbroken GEMMs.
        std::size_t warmUps, repeats;
    };
    static constexpr Schedule kMeasuring{std::chrono::milliseconds(200), 5, 25};
    static constexpr Schedule kComparing{std::chrono::milliseconds(50), 2, 9};

    /// `support` is any compiled `supportSource`.
    Stopwatch(Gpu& gpu, const GpuModule& support);

    gpu::Timing time(const std::function<void()>& enqueue, const Schedule& schedule);
    /// How fast the card reads its memory, and how fast cuBLASLt multiplies large matrices on it.
    gpu::Ceilings measureCeilings(DType dtype);

private:
    void readAll(const DeviceBuffer& buffer);

    Gpu& gpu_;
    Kernel readAll_, fillRandom_;
    DeviceBuffer zeros_;
};

}  // namespace fxlens
