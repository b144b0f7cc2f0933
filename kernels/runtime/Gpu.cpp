#include "kernels/runtime/Gpu.h"

#include <array>

#include <fmt/core.h>

namespace fxlens {
namespace {

// From cuda.h.
constexpr int kAttributeMultiprocessors = 16;
constexpr int kAttributeThreadsPerMultiprocessor = 39;
constexpr int kAttributeMajor = 75;
constexpr int kAttributeMinor = 76;
constexpr int kMaxDynamicSharedBytes = 8;
constexpr unsigned kStreamNonBlocking = 1;
constexpr int kCaptureThreadLocal = 1;
constexpr int kMapTypeUInt16 = 1;
constexpr int kSwizzle128Bytes = 3;
constexpr int kPromote128Bytes = 2;
constexpr int kPromote256Bytes = 3;
constexpr int kClusterDimension = 4;

/// With this much, a block has a multiprocessor to itself, as the Hopper kernel's do.
constexpr int kMostOfSharedMemory = 200 << 10;
constexpr const char* kIdleKernel =
    ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry idle() { ret; }";

const CudaLibrary& driver() {
    static const CudaLibrary library("cuda", {1}, "no NVIDIA driver was found (libcuda.so.1)");
    return library;
}

std::string errorText(int status) {
    const char* text = nullptr;
    driver().call("cuGetErrorString", status, &text);
    return text ? text : fmt::format("error {}", status);
}

template <class... Arguments>
void cu(const char* function, Arguments... arguments) {
    if (const int status = driver().call(function, arguments...))
        throw GpuError(fmt::format("{} failed: {}", function, errorText(status)));
}

Handle owned(void* object, const char* release) {
    return {object, [release](void* handle) { driver().call(release, handle); }};
}

int attribute(int device, int which) {
    int value = 0;
    cu("cuDeviceGetAttribute", &value, which, device);
    return value;
}

}  // namespace

Gpu::Gpu() {
    if (const int status = driver().call("cuInit", 0U))
        throw NoGpu("the NVIDIA driver found no usable GPU: " + errorText(status));
    int device = 0;
    cu("cuDeviceGet", &device, 0);
    std::array<char, 256> name{};
    cu("cuDeviceGetName", name.data(), static_cast<int>(name.size()), device);
    name_ = name.data();
    target_.capability =
        10 * attribute(device, kAttributeMajor) + attribute(device, kAttributeMinor);
    if (target_.capability < 80)
        throw NoGpu(fmt::format("the kernels need sm_80 or later, and {} is sm_{}", name_,
                                target_.capability));
    threadsPerMultiprocessor_ = attribute(device, kAttributeThreadsPerMultiprocessor);
    target_.clusters[0] = attribute(device, kAttributeMultiprocessors);
    void* context = nullptr;
    cu("cuDevicePrimaryCtxRetain", &context, device);
    cu("cuCtxSetCurrent", context);
    void* stream = nullptr;
    cu("cuStreamCreate", &stream, kStreamNonBlocking);
    stream_ = owned(stream, "cuStreamDestroy_v2");
    if (!target_.isHopper()) return;
    const Kernel idle = kernel(loadModule(kIdleKernel), "idle", kMostOfSharedMemory);
    for (std::size_t i = 1; i < target_.clusters.size(); ++i)
        target_.clusters.at(i) = residentClusters(idle, static_cast<int>(i) + 1);
}

std::string Gpu::driverVersion() {
    int version = 0;
    cu("cuDriverGetVersion", &version);
    return fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
}

DeviceBuffer Gpu::allocate(std::size_t bytes) {
    void* memory = nullptr;
    if (const int status = driver().call("cuMemAlloc_v2", &memory, bytes))
        throw GpuError(
            fmt::format("cannot allocate {} MiB on {}: {}", bytes >> 20, name_, errorText(status)));
    return {reinterpret_cast<DevicePointer>(memory), bytes, owned(memory, "cuMemFree_v2")};
}

void Gpu::fill(const DeviceBuffer& buffer, unsigned char byte) {
    cu("cuMemsetD8Async", buffer.address, byte, buffer.bytes, stream());
}

void Gpu::upload(const DeviceBuffer& buffer, std::string_view bytes) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size goes with it
    cu("cuMemcpyHtoDAsync_v2", buffer.address, bytes.data(), std::min(bytes.size(), buffer.bytes),
       stream());
    synchronize();
}

std::string Gpu::download(const DeviceBuffer& buffer) {
    std::string bytes(buffer.bytes, '\0');
    synchronize();
    cu("cuMemcpyDtoH_v2", bytes.data(), buffer.address, buffer.bytes);
    return bytes;
}

void Gpu::synchronize() { cu("cuStreamSynchronize", stream()); }

Handle Gpu::loadModule(const std::string& cubin) {
    void* module = nullptr;
    cu("cuModuleLoadData", &module, cubin.data());
    return owned(module, "cuModuleUnload");
}

Kernel Gpu::kernel(const Handle& module, const char* name, int sharedBytes) {
    Kernel kernel{nullptr, module};
    cu("cuModuleGetFunction", &kernel.function, module.get(), name);
    if (sharedBytes > 0)
        cu("cuFuncSetAttribute", kernel.function, kMaxDynamicSharedBytes, sharedBytes);
    return kernel;
}

double Gpu::occupancy(const Kernel& kernel, int threads, int sharedBytes) const {
    int blocks = 0;
    cu("cuOccupancyMaxActiveBlocksPerMultiprocessor", &blocks, kernel.function, threads,
       static_cast<std::size_t>(sharedBytes));
    return static_cast<double>(blocks * threads) / threadsPerMultiprocessor_;
}

int Gpu::residentClusters(const Kernel& kernel, int blocks) const {
    struct {  // CUlaunchAttribute
        int id;
        alignas(8) std::array<int, 16> value;
    } size{kClusterDimension, {blocks, 1, 1}};
    const struct {  // CUlaunchConfig
        std::array<int, 3> grid, block;
        int sharedBytes;
        void *stream, *attributes;
        unsigned attributeCount;
    } launch{{blocks, 1, 1}, {1, 1, 1}, kMostOfSharedMemory, nullptr, &size, 1};
    int clusters = 0;
    cu("cuOccupancyMaxActiveClusters", &clusters, kernel.function, &launch);
    return clusters;
}

void Gpu::launch(const Kernel& kernel, int blocks, int threads, int sharedBytes,
                 const std::vector<const void*>& arguments) {
    cu("cuLaunchKernel", kernel.function, blocks, 1, 1, threads, 1, 1, sharedBytes, stream(),
       arguments.data(), nullptr);
}

TensorMap Gpu::tensorMap(DevicePointer address, const TensorBoxes& boxes) {
    const int promotion = boxes.widePieces ? kPromote256Bytes : kPromote128Bytes;
    const std::array<std::int64_t, 2> byteStrides{boxes.strides[0] * 2, boxes.strides[1] * 2};
    const std::array<int, 3> boxSizes{64, boxes.lines, 1}, steps{1, 1, 1};
    TensorMap map;
    cu("cuTensorMapEncodeTiled", &map, kMapTypeUInt16, 3U, address, boxes.sizes.data(),
       byteStrides.data(), boxSizes.data(), steps.data(), 0, kSwizzle128Bytes, promotion, 0);
    return map;
}

Handle Gpu::capture(const std::function<void()>& enqueue) {
    cu("cuStreamBeginCapture_v2", stream(), kCaptureThreadLocal);
    void* graph = nullptr;
    try {
        enqueue();
    } catch (...) {
        driver().call("cuStreamEndCapture", stream(), &graph);
        throw;
    }
    cu("cuStreamEndCapture", stream(), &graph);
    const Handle recorded = owned(graph, "cuGraphDestroy");
    void* executable = nullptr;
    cu("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
    return owned(executable, "cuGraphExecDestroy");
}

void Gpu::launch(const Handle& graph) { cu("cuGraphLaunch", graph.get(), stream()); }

Handle Gpu::createEvent() {
    void* event = nullptr;
    cu("cuEventCreate", &event, 0U);
    return owned(event, "cuEventDestroy_v2");
}

void Gpu::record(const Handle& event) { cu("cuEventRecord", event.get(), stream()); }

double Gpu::microsecondsBetween(const Handle& start, const Handle& stop) {
    float milliseconds = 0;
    cu("cuEventElapsedTime", &milliseconds, start.get(), stop.get());
    return 1e3 * milliseconds;
}

}  // namespace fxlens
