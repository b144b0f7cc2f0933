#include "kernels/profile/Workload.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/generate/KernelSource.h"

namespace fxlens {
namespace {

constexpr int kSupportThreads = 256;
constexpr std::size_t kFlushBytes = 256 << 20;
/// Enough threads to fill a card, for kernels that reduce.
constexpr std::int64_t kReducingThreads = 1 << 19;

/// As in kernels/cuda/support.cuh.
struct Errors {
    double referenceSquares, fusedSquares, unfusedSquares, outliers;
};

std::size_t bytesOf(DType dtype, std::int64_t elements) {
    return static_cast<std::size_t>(elements * infoOf(dtype).bytes);
}

double roundingOf(DType dtype) {
    return dtype == DType::BFloat16 ? 0x1p-9 : dtype == DType::Float16 ? 0x1p-12 : 0x1p-20;
}

}  // namespace

template <class... Arguments>
void Workload::launchSupport(const char* name, std::int64_t threads,
                             const Arguments&... arguments) {
    const auto blocks = std::min<std::int64_t>(threads / kSupportThreads + 1, 1 << 20);
    const auto pointerTo = []<class Value>(const Value& value) -> const void* {
        if constexpr (std::is_class_v<Value>)
            return value.data();
        else
            return &value;
    };
    gpu_.launch(gpu_.kernel(support_, name), static_cast<int>(blocks), kSupportThreads, 0,
                {pointerTo(arguments)...});
}

Workload::Workload(Gpu& gpu, const GemmProblem& problem, const std::string& support,
                   const GivenMemory& given)
    : gpu_(gpu), problem_(problem), support_(gpu.loadModule(support)) {
    placeTensors(given);
    tmaA_ = place(problem.a, problem.a.isAligned());
    tmaB_ = place(problem.b, problem.b.isAligned());
    denseA_ = place(problem.a, problem.a.isDense());
    denseB_ = place(problem.b, problem.b.isDense());
    fusedOutputs_ = allocateOutputs();
    unfusedOutputs_ = allocateOutputs();
    exactOutputs_ = allocateOutputs(DType::Float32);
    product_ = gpu.allocate(bytesOf(problem.dtype, problem.elements()));
    cublas_.emplace(gpu, denseA_, denseB_, problem.dtype);
    unfused()();

    const DeviceBuffer wide = gpu.allocate(bytesOf(DType::Float32, problem.elements()));
    const CublasGemm exact(gpu, denseA_, denseB_, DType::Float32);
    exact.enqueue(wide.address);
    enqueueEpilogue("reference_epilogue", wide.address, exactOutputs_);
    gpu.synchronize();
}

Workload::Call Workload::fused(const KernelConfig& config, const std::string& cubin) {
    const int bLines = problem_.b.kMajor ? config.tileN : KernelConfig::kTileK;
    std::vector<TensorMap> maps{
        operandMap(tmaA_, problem_.a.kMajor ? config.tileM : KernelConfig::kTileK),
        operandMap(tmaB_, bLines / config.cluster)};
    for (std::size_t i = 0; i < fusedOutputs_.size(); ++i)
        maps.push_back(storesThroughTma(problem_, problem_.outputs[i])
                           ? gpu_.tensorMap(fusedOutputs_[i].address,
                                            {problem_.n, problem_.m, problem_.batch},
                                            {problem_.n, problem_.m * problem_.n}, {64, 16})
                           : TensorMap());
    const auto clusters = std::min<std::int64_t>(config.clusterTiles(problem_),
                                                 gpu_.multiprocessors() / config.cluster);
    return [this, maps, config, blocks = static_cast<int>(clusters) * config.cluster,
            kernel = gpu_.kernel(gpu_.loadModule(cubin), "fused_gemm", config.sharedBytes())] {
        enqueueCopies(tmaA_, tmaB_);
        gpu_.launch(kernel, blocks, KernelConfig::kThreads, config.sharedBytes(),
                    {maps.data(), tensorArgument(fusedOutputs_).data()});
    };
}

Workload::Call Workload::unfused() {
    return [this] {
        bareGemm()();
        enqueueEpilogue("separate_epilogue", product_.address, unfusedOutputs_);
    };
}

Workload::Call Workload::bareGemm() {
    return [this] {
        enqueueCopies(denseA_, denseB_);
        if (cublas_) cublas_->enqueue(product_.address);
    };
}

Workload::Call Workload::cacheFlush() {
    const DeviceBuffer zeros = gpu_.allocate(kFlushBytes);
    gpu_.fill(zeros, 0);
    return [this, zeros] {
        launchSupport("read_all", kReducingThreads, zeros.address, zeros.bytes / 16);
    };
}

Workload::Accuracy Workload::check(const Call& fused) {
    for (const DeviceBuffer& output : fusedOutputs_) gpu_.fill(output, 0xFF);  // NaN in every type
    fused();
    const DeviceBuffer sums = gpu_.allocate(sizeof(Errors));
    const auto count = static_cast<double>(problem_.elements());
    Accuracy accuracy;
    for (std::size_t i = 0; i < fusedOutputs_.size() && accuracy.fault.empty(); ++i) {
        const DType dtype = problem_.outputs[i].dtype;
        const auto compare = [&](double typical) {
            gpu_.fill(sums, 0);
            launchSupport("compare", kReducingThreads, fusedOutputs_[i].address,
                          unfusedOutputs_[i].address, exactOutputs_[i].address, cudaTypeCode(dtype),
                          static_cast<float>(typical), sums.address);
            Errors errors{};
            std::memcpy(&errors, gpu_.download(sums).data(), sizeof errors);
            return errors;
        };
        const Errors errors = compare(std::sqrt(compare(0).referenceSquares / count));
        const double size = errors.referenceSquares > 0 ? errors.referenceSquares : count;
        const double error = std::sqrt(errors.fusedSquares / size);
        const double usual = std::sqrt(errors.unfusedSquares / size);
        accuracy.relativeError = std::max(accuracy.relativeError, error);
        // At a jump or a pole, another order of summation alone changes a few elements a lot.
        const bool smooth = problem_.isSmooth();
        if (errors.outliers > (smooth ? 0 : std::ceil(count * 1e-4)))
            accuracy.fault = fmt::format("{} of the {} elements of result {} are wrong",
                                         errors.outliers, count, i);
        else if (smooth && !(error <= 2.5 * usual + roundingOf(dtype)))
            accuracy.fault = fmt::format(
                "result {} is off by {:.1e}, and the unfused one by {:.1e}", i, error, usual);
    }
    return accuracy;
}

std::vector<HostTensor> Workload::results() {
    std::vector<HostTensor> tensors;
    tensors.reserve(fusedOutputs_.size());
    for (std::size_t i = 0; i < fusedOutputs_.size(); ++i)
        tensors.push_back({problem_.outputs[i].dtype, problem_.outputs[i].shape,
                           gpu_.download(fusedOutputs_[i])});
    return tensors;
}

void Workload::placeTensors(const GivenMemory& given) {
    std::vector<StridedView> views = problem_.captures;
    views.insert(views.end(), {problem_.a.view, problem_.b.view});
    std::ranges::stable_sort(views, std::greater(), &StridedView::span);
    for (const StridedView& view : views) {
        if (roots_.contains(view.root)) continue;
        const DeviceBuffer& memory = roots_[view.root] =
            gpu_.allocate(bytesOf(view.dtype, view.span()));
        if (const auto bytes = given.find(view.root); bytes != given.end()) {
            gpu_.upload(memory, bytes->second);
            continue;
        }
        // This gives the product a variance of 1, where activations do their work.
        const double scale =
            view.root == problem_.b.view.root ? 1 / std::sqrt(static_cast<double>(problem_.k)) : 1;
        launchSupport("fill_random", view.span(), memory.address, cudaTypeCode(view.dtype),
                      view.span(), static_cast<float>(scale), static_cast<int>(roots_.size()));
    }
}

DevicePointer Workload::addressOf(const StridedView& view) const {
    return roots_.at(view.root).address + bytesOf(view.dtype, view.offset);
}

PlacedOperand Workload::place(const GemmOperand& operand, bool inPlace) {
    if (inPlace) return {operand, addressOf(operand.view)};
    const GemmOperand copy = operand.packed();
    const std::int64_t batches = copy.batchStride() == 0 ? 1 : problem_.batch;
    scratch_.push_back(
        gpu_.allocate(bytesOf(problem_.dtype, batches * copy.outer() * copy.pitch())));
    return {copy, scratch_.back().address};
}

void Workload::enqueueCopies(const PlacedOperand& a, const PlacedOperand& b) {
    for (const auto& [to, from] : {std::pair{&a, &problem_.a}, {&b, &problem_.b}}) {
        const DevicePointer source = addressOf(from->view);
        if (to->address == source) continue;
        const GemmOperand& copy = to->layout;
        const std::int64_t batches = copy.batchStride() == 0 ? 1 : problem_.batch;
        launchSupport("pack_operand", batches * copy.outer() * copy.pitch() / 8, to->address,
                      source, static_cast<int>(batches), static_cast<int>(copy.outer()),
                      static_cast<int>(copy.inner()), static_cast<int>(copy.pitch()),
                      from->batchStride(), from->pitch(), from->view.stride[from->kMajor ? 2 : 1]);
    }
}

std::vector<DeviceBuffer> Workload::allocateOutputs(std::optional<DType> as) {
    std::vector<DeviceBuffer> buffers;
    buffers.reserve(problem_.outputs.size());
    for (const GemmProblem::Output& output : problem_.outputs)
        buffers.push_back(gpu_.allocate(bytesOf(as.value_or(output.dtype), problem_.elements())));
    return buffers;
}

void Workload::enqueueEpilogue(const char* kernel, DevicePointer product,
                               const std::vector<DeviceBuffer>& outputs) {
    launchSupport(kernel, problem_.elements() / 8, product, tensorArgument(outputs));
}

/// `Tensors` of kernels/cuda/tensors.cuh.
std::vector<DevicePointer> Workload::tensorArgument(
    const std::vector<DeviceBuffer>& outputs) const {
    std::vector<DevicePointer> pointers(problem_.captures.size() + 1);
    std::ranges::transform(problem_.captures, pointers.begin(),
                           [this](const StridedView& view) { return addressOf(view); });
    std::ranges::transform(outputs, std::back_inserter(pointers), &DeviceBuffer::address);
    return pointers;
}

TensorMap Workload::operandMap(const PlacedOperand& operand, int lines) {
    const GemmOperand& layout = operand.layout;
    const bool batched = layout.batchStride() != 0;
    return gpu_.tensorMap(
        operand.address, {layout.inner(), layout.outer(), batched ? problem_.batch : 1},
        {layout.pitch(), batched ? layout.batchStride() : layout.pitch()}, {64, lines});
}

}  // namespace fxlens
