#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "kernels/generate/Launch.h"
#include "kernels/runtime/CudaLibrary.h"

namespace fxlens {

using DevicePointer = std::uint64_t;

/// A driver object, released with its last copy.
using Handle = std::shared_ptr<void>;

struct DeviceBuffer {
    DevicePointer address = 0;
    std::size_t bytes = 0;
    Handle owner;
};

struct Kernel {
    void* function = nullptr;
    Handle module;
};

/// Tells TMA how to cut boxes from a three-dimensional tensor of 16-bit elements.
struct alignas(64) TensorMap {
    std::array<unsigned char, 128> opaque{};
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
    void* stream() const { return stream_.get(); }

    DeviceBuffer allocate(std::size_t bytes);
    void fill(const DeviceBuffer& buffer, unsigned char byte);
    void upload(const DeviceBuffer& buffer, std::string_view bytes);
    std::string download(const DeviceBuffer& buffer);
    void synchronize();

    Handle loadModule(const std::string& cubin);
    Kernel kernel(const Handle& module, const char* name, int sharedBytes = 0);
    /// The share of a multiprocessor's threads that the kernel can keep resident.
    double occupancy(const Kernel& kernel, int threads, int sharedBytes) const;
    /// `arguments` point to the values, each exactly as wide as its parameter.
    void launch(const Kernel& kernel, int blocks, int threads, int sharedBytes,
                const std::vector<const void*>& arguments);

    TensorMap tensorMap(DevicePointer address, const TensorBoxes& boxes);

    /// Records what `enqueue` launches as a CUDA graph, without running it.
    Handle capture(const std::function<void()>& enqueue);
    void launch(const Handle& graph);

    Handle createEvent();
    void record(const Handle& event);
    double microsecondsBetween(const Handle& start, const Handle& stop);

private:
    int residentClusters(const Kernel& kernel, int blocks) const;

    std::string name_;
    Target target_;
    int threadsPerMultiprocessor_ = 0;
    Handle stream_;
};

}  // namespace fxlens
