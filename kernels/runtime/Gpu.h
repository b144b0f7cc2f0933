#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "kernels/generate/Launch.h"
#include "kernels/runtime/CudaLibrary.h"

namespace fxlens {

using DevicePointer = cuda::CUdeviceptr;
using GpuModule = Owned<cuda::CUmodule>;
using GpuGraph = Owned<cuda::CUgraphExec>;
using GpuEvent = Owned<cuda::CUevent>;
/// Tells TMA how to cut boxes from a three-dimensional tensor of 16-bit elements.
using TensorMap = cuda::CUtensorMap;

/// As cuBLASLt and TMA take an address.
inline void* asPointer(DevicePointer address) {
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

struct DeviceBuffer {
    DevicePointer address = 0;
    std::size_t bytes = 0;
    std::shared_ptr<void> owner;
};

struct Kernel {
    cuda::CUfunction function = nullptr;
    GpuModule module;
};

/// The first visible card, through the CUDA driver. All work goes in order to one stream.
/// Every method throws GpuError.
class Gpu {
public:
    /// Throws NoGpu unless there is a card from sm_80 on.
    Gpu();

    const std::string& name() const { return name_; }
    /// The newest CUDA that the driver runs: "CUDA 13.0".
    static std::string driverVersion();
    const Target& target() const { return target_; }
    cuda::CUstream stream() const { return stream_.get(); }

    DeviceBuffer allocate(std::size_t bytes);
    void fill(const DeviceBuffer& buffer, unsigned char byte);
    void upload(const DeviceBuffer& buffer, std::string_view bytes);
    std::string download(const DeviceBuffer& buffer);
    void synchronize();

    GpuModule loadModule(const std::string& cubin);
    Kernel kernel(const GpuModule& module, const char* name, int sharedBytes = 0);
    /// How many of its blocks a multiprocessor holds at once.
    static int residentBlocks(const Kernel& kernel, int threads, int sharedBytes);
    /// The share of a multiprocessor's threads that the kernel can keep resident.
    double occupancy(const Kernel& kernel, int threads, int sharedBytes) const;
    /// `arguments` point to the values, each exactly as wide as its parameter.
    void launch(const Kernel& kernel, int blocks, int threads, int sharedBytes,
                const std::vector<const void*>& arguments);

    TensorMap tensorMap(DevicePointer address, const TensorBoxes& boxes);

    /// Records what `enqueue` launches as a CUDA graph, without running it.
    GpuGraph capture(const std::function<void()>& enqueue);
    void launch(const GpuGraph& graph);

    GpuEvent createEvent();
    void record(const GpuEvent& event);
    double microsecondsBetween(const GpuEvent& start, const GpuEvent& stop);

private:
    int residentClusters(const Kernel& kernel, int blocks) const;

    std::string name_;
    Target target_;
    int threadsPerMultiprocessor_ = 0;
    Owned<cuda::CUstream> stream_;
};

}  // namespace fxlens
