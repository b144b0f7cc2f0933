#include "kernels/runtime/Gpu.h"

#include <array>

#include <fmt/format.h>

namespace fxlens {
namespace {

using namespace cuda;

/// With this much, a block has a multiprocessor to itself, as the Hopper kernel's do.
constexpr int kMostOfSharedMemory = 200 << 10;
constexpr const char* kIdleKernel =
    ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry idle() { ret; }";

const CudaLibrary& driver() {
    static const std::optional<CudaLibrary> library = CudaLibrary::open(CudaLibrary::kDriver);
    if (!library) throw NoGpu(fmt::format("no NVIDIA driver was found ({})", CudaLibrary::kDriver));
    return *library;
}

std::string errorText(CUresult status) {
    const char* text = nullptr;
    driver().call(cuGetErrorString, status, &text);
    return text ? text : fmt::format("error {}", static_cast<int>(status));
}

template <class... Parameters>
void cu(EntryPoint<CUresult(Parameters...)> function,
        std::type_identity_t<Parameters>... arguments) {
    if (const CUresult status = driver().call(function, arguments...))
        throw GpuError(fmt::format("{} failed: {}", function.name, errorText(status)));
}

int attribute(CUdevice device, CUdevice_attribute which) {
    int value = 0;
    cu(cuDeviceGetAttribute, &value, which, device);
    return value;
}

}  // namespace

Gpu::Gpu() {
    if (const CUresult status = driver().call(cuInit, 0U))
        throw NoGpu("the NVIDIA driver found no usable GPU: " + errorText(status));
    CUdevice device = 0;
    cu(cuDeviceGet, &device, 0);
    std::array<char, 256> name{};
    cu(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
    name_ = name.data();
    target_.capability = 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    if (target_.capability < 80)
        throw NoGpu(fmt::format("the kernels need sm_80 or later, and {} is sm_{}", name_,
                                target_.capability));
    threadsPerMultiprocessor_ =
        attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    target_.clusters[0] = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    CUcontext context = nullptr;
    cu(cuDevicePrimaryCtxRetain, &context, device);
    cu(cuCtxSetCurrent, context);
    CUstream stream = nullptr;
    cu(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    stream_ = driver().owned(stream, cuStreamDestroy_v2);
    if (!target_.isHopper()) return;
    const Kernel idle = kernel(loadModule(kIdleKernel), "idle", kMostOfSharedMemory);
    for (std::size_t i = 1; i < target_.clusters.size(); ++i)
        target_.clusters.at(i) = residentClusters(idle, static_cast<int>(i) + 1);
}

std::string Gpu::driverVersion() {
    int version = 0;
    cu(cuDriverGetVersion, &version);
    return fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
}

DeviceBuffer Gpu::allocate(std::size_t bytes) {
    DevicePointer memory = 0;
    if (const CUresult status = driver().call(cuMemAlloc_v2, &memory, bytes))
        throw GpuError(
            fmt::format("cannot allocate {} MiB on {}: {}", bytes >> 20, name_, errorText(status)));
    return {memory, bytes, {nullptr, [memory](void*) { driver().call(cuMemFree_v2, memory); }}};
}

void Gpu::fill(const DeviceBuffer& buffer, unsigned char byte) {
    cu(cuMemsetD8Async, buffer.address, byte, buffer.bytes, stream());
}

void Gpu::upload(const DeviceBuffer& buffer, std::string_view bytes) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size goes with it
    cu(cuMemcpyHtoDAsync_v2, buffer.address, bytes.data(), std::min(bytes.size(), buffer.bytes),
       stream());
    synchronize();
}

std::string Gpu::download(const DeviceBuffer& buffer) {
    std::string bytes(buffer.bytes, '\0');
    synchronize();
    cu(cuMemcpyDtoH_v2, bytes.data(), buffer.address, buffer.bytes);
    return bytes;
}

void Gpu::synchronize() { cu(cuStreamSynchronize, stream()); }

GpuModule Gpu::loadModule(const std::string& cubin) {
    CUmodule module = nullptr;
    cu(cuModuleLoadData, &module, cubin.data());
    return driver().owned(module, cuModuleUnload);
}

Kernel Gpu::kernel(const GpuModule& module, const char* name, int sharedBytes) {
    Kernel kernel{nullptr, module};
    cu(cuModuleGetFunction, &kernel.function, module.get(), name);
    if (sharedBytes > 0)
        cu(cuFuncSetAttribute, kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
           sharedBytes);
    return kernel;
}

int Gpu::residentBlocks(const Kernel& kernel, int threads, int sharedBytes) {
    int blocks = 0;
    cu(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, kernel.function, threads, sharedBytes);
    return blocks;
}

double Gpu::occupancy(const Kernel& kernel, int threads, int sharedBytes) const {
    return static_cast<double>(residentBlocks(kernel, threads, sharedBytes) * threads) /
           threadsPerMultiprocessor_;
}

int Gpu::residentClusters(const Kernel& kernel, int blocks) const {
    const auto count = static_cast<unsigned>(blocks);
    CUlaunchAttribute size{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {count, 1, 1}};
    const CUlaunchConfig launch{count, 1, 1, 1, 1, 1, kMostOfSharedMemory, nullptr, &size, 1};
    int clusters = 0;
    cu(cuOccupancyMaxActiveClusters, &clusters, kernel.function, &launch);
    return clusters;
}

void Gpu::launch(const Kernel& kernel, int blocks, int threads, int sharedBytes,
                 const std::vector<const void*>& arguments) {
    cu(cuLaunchKernel, kernel.function, blocks, 1, 1, threads, 1, 1, sharedBytes, stream(),
       const_cast<void**>(arguments.data()), nullptr);
}

TensorMap Gpu::tensorMap(DevicePointer address, const TensorBoxes& boxes) {
    const auto wide = [](std::int64_t count) { return static_cast<std::uint64_t>(count); };
    const std::array sizes{wide(boxes.sizes[0]), wide(boxes.sizes[1]), wide(boxes.sizes[2])};
    const std::array byteStrides{wide(boxes.strides[0] * 2), wide(boxes.strides[1] * 2)};
    const std::array boxSizes{64U, static_cast<unsigned>(boxes.lines), 1U}, steps{1U, 1U, 1U};
    TensorMap map{};
    cu(cuTensorMapEncodeTiled, &map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 3, asPointer(address),
       sizes.data(), byteStrides.data(), boxSizes.data(), steps.data(),
       CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
       boxes.widePieces ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
       CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return map;
}

GpuGraph Gpu::capture(const std::function<void()>& enqueue) {
    cu(cuStreamBeginCapture_v2, stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    CUgraph graph = nullptr;
    try {
        enqueue();
    } catch (...) {
        driver().call(cuStreamEndCapture, stream(), &graph);
        throw;
    }
    cu(cuStreamEndCapture, stream(), &graph);
    const auto recorded = driver().owned(graph, cuGraphDestroy);
    CUgraphExec executable = nullptr;
    cu(cuGraphInstantiateWithFlags, &executable, graph, 0ULL);
    return driver().owned(executable, cuGraphExecDestroy);
}

void Gpu::launch(const GpuGraph& graph) { cu(cuGraphLaunch, graph.get(), stream()); }

GpuEvent Gpu::createEvent() {
    CUevent event = nullptr;
    cu(cuEventCreate, &event, 0U);
    return driver().owned(event, cuEventDestroy_v2);
}

void Gpu::record(const GpuEvent& event) { cu(cuEventRecord, event.get(), stream()); }

double Gpu::microsecondsBetween(const GpuEvent& start, const GpuEvent& stop) {
    float milliseconds = 0;
    cu(cuEventElapsedTime, &milliseconds, start.get(), stop.get());
    return 1e3 * milliseconds;
}

}  // namespace fxlens
