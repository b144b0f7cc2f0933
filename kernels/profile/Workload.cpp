#include "kernels/profile/Workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace fxlens {
namespace {

constexpr int kSupportThreads = 256;
/// Enough threads to fill a card, for kernels that reduce.
constexpr std::int64_t kReducingThreads = 1 << 19;

/// As in kernels/cuda/support.cuh.
struct Errors {
    double referenceSquares, fusedSquares, unfusedSquares, outliers;
};

std::size_t bytesOf(DType dtype, std::int64_t elements) {
    return static_cast<std::size_t>(elements * infoOf(dtype).bytes);
}

/// For float32, this is how far two orders of summing `terms` products differ.
double roundingOf(DType dtype, std::int64_t terms) {
    if (dtype == DType::BFloat16 || dtype == DType::Float16)
        return dtype == DType::BFloat16 ? 0x1p-9 : 0x1p-12;
    return 0x1p-20 + 0x1p-23 * std::sqrt(static_cast<double>(terms));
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

Workload::Workload(Gpu& gpu, const GemmProblem& problem, GpuModule support,
                   const GivenMemory& given)
    : gpu_(gpu), problem_(problem), support_(std::move(support)) {
    placeTensors(given);
    alignedA_ = place(problem.a, problem.a.isAligned());
    alignedB_ = place(problem.b[0], problem.b[0].isAligned());
    denseA_ = place(problem.a, problem.a.isDense());
    denseB_ = place(problem.b[0], problem.b[0].isDense());
    fusedOutputs_ = allocateOutputs();
    unfusedOutputs_ = allocateOutputs();
    exactOutputs_ = allocateOutputs(DType::Float32);
    product_ = gpu.allocate(bytesOf(problem.dtype, problem.elements() * problem.parts()));
    cublas_ = cublasInto(problem.dtype);
    unfused()();

    const DeviceBuffer wide =
        gpu.allocate(bytesOf(DType::Float32, problem.elements() * problem.parts()));
    const auto exact = cublasInto(DType::Float32);
    exact(wide.address);
    enqueueEpilogue("reference_epilogue", wide.address, exactOutputs_);
    gpu.synchronize();
}

Workload::Fused Workload::fused(const KernelConfig& config, const std::string& cubin) {
    const Kernel kernel = gpu_.kernel(gpu_.loadModule(cubin), "fused_gemm", config.sharedBytes());
    const std::int64_t blocks = blocksOf(problem_, config, gpu_.target());
    const auto maps = config.isHopper() ? tensorMaps(config) : std::vector<TensorMap>();
    const auto matrices = parameter(matricesParameter(problem_), fusedOutputs_);
    std::vector<DevicePointer> tensors = parameter(tensorsParameter(problem_), fusedOutputs_);
    DeviceBuffer splitMemory;
    if (config.splits > 1) {
        const SplitMemory sizes = splitMemoryOf(problem_, config);
        splitMemory = gpu_.allocate(sizes.sumBytes + sizes.counterBytes);
        gpu_.fill(splitMemory, 0);
        tensors.end()[-3] = splitMemory.address;
        tensors.end()[-2] = splitMemory.address + sizes.sumBytes;
    }
    const auto call = [this, kernel, config, blocks, maps, matrices, tensors, splitMemory] {
        enqueueCopies(alignedA_, alignedB_);
        gpu_.launch(kernel, static_cast<int>(blocks), config.threads(), config.sharedBytes(),
                    {config.isHopper() ? static_cast<const void*>(maps.data()) : matrices.data(),
                     tensors.data()});
    };
    return {call, gpu_.occupancy(kernel, config.threads(), config.sharedBytes())};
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
        cublas_(product_.address);
    };
}

Workload::Call Workload::libraryFused(const LibraryEpilogue& epilogue) {
    try {
        const CublasGemm gemm(gpu_, denseA_, denseB_, problem_.dtype, epilogue,
                              epilogue.bias ? addressOf(problem_.captures[0].view) : 0);
        gemm.enqueue(product_.address);
        return [this, gemm] {
            enqueueCopies(denseA_, denseB_);
            gemm.enqueue(product_.address);
        };
    } catch (const GpuError&) {
        return {};
    }
}

Workload::Accuracy Workload::check(const Call& fused) {
    for (const DeviceBuffer& output : fusedOutputs_) gpu_.fill(output, 0xFF);  // NaN in every type
    fused();
    const DeviceBuffer sums = gpu_.allocate(sizeof(Errors));
    Accuracy accuracy;
    for (std::size_t i = 0; i < fusedOutputs_.size() && accuracy.fault.empty(); ++i) {
        const DType dtype = problem_.outputs[i].dtype;
        const std::int64_t elements = problem_.elementsOf(problem_.outputs[i]);
        const auto count = static_cast<double>(elements);
        const auto compare = [&](double typical) {
            gpu_.fill(sums, 0);
            launchSupport("compare", kReducingThreads, fusedOutputs_[i].address,
                          unfusedOutputs_[i].address, exactOutputs_[i].address,
                          kernelTypeCode(dtype), elements, static_cast<float>(typical),
                          sums.address);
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
        if (errors.outliers >
            (smooth ? 0 : std::ceil(count * (infoOf(dtype).bytes == 1 ? 1e-3 : 1e-4))))
            accuracy.fault = fmt::format("{} of the {} elements of result {} are wrong",
                                         errors.outliers, count, i);
        else if (smooth && !(error <= 2.5 * usual + roundingOf(dtype, problem_.k)))
            accuracy.fault = fmt::format(
                "result {} is off by {:.1e}, and the unfused one by {:.1e}", i, error, usual);
    }
    return accuracy;
}

std::vector<HostTensor> Workload::results() {
    std::vector<HostTensor> tensors;
    tensors.reserve(fusedOutputs_.size());
    for (std::size_t i = 0; i < fusedOutputs_.size(); ++i) {
        const GemmProblem::Output& output = problem_.outputs[i];
        tensors.push_back(
            gathered(gpu_.download(fusedOutputs_[i]),
                     {.dtype = output.dtype, .shape = output.shape, .stride = output.stride}));
    }
    return tensors;
}

void Workload::placeTensors(const GivenMemory& given) {
    std::vector<StridedView> views = problem_.viewsRead();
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
        const bool isWeight = std::ranges::any_of(
            problem_.b, [&](const GemmOperand& part) { return part.view.root == view.root; });
        const double scale = isWeight ? 1 / std::sqrt(static_cast<double>(problem_.k)) : 1;
        launchSupport("fill_random", view.span(), memory.address, kernelTypeCode(view.dtype),
                      view.span(), static_cast<float>(scale), static_cast<int>(roots_.size()));
    }
}

DevicePointer Workload::addressOf(const StridedView& view) const {
    return roots_.at(view.root).address + bytesOf(view.dtype, view.offset);
}

PlacedOperand Workload::place(const GemmOperand& operand, bool inPlace) {
    if (inPlace) return {operand, addressOf(operand.view)};
    scratch_.push_back(gpu_.allocate(bytesOf(problem_.dtype, packingOf(operand)[0] * 8)));
    return {operand.packed(), scratch_.back().address};
}

void Workload::enqueueCopies(const PlacedOperand& a, const PlacedOperand& b) {
    // `Packing` of kernels/cuda/packing.cuh.
    const auto packing = [this](const PlacedOperand& to, const GemmOperand& from) {
        const DevicePointer source = addressOf(from.view);
        std::vector fields{static_cast<std::int64_t>(to.address),
                           static_cast<std::int64_t>(source)};
        std::ranges::copy(to.address == source ? Packing() : packingOf(from),
                          std::back_inserter(fields));
        return fields;
    };
    const auto first = packing(a, problem_.a), second = packing(b, problem_.b[0]);
    if (const std::int64_t runs = first[2] + second[2]; runs > 0)
        launchSupport("pack_operands", runs, first, second);
}

std::vector<DeviceBuffer> Workload::allocateOutputs(std::optional<DType> as) {
    std::vector<DeviceBuffer> buffers;
    buffers.reserve(problem_.outputs.size());
    for (const GemmProblem::Output& output : problem_.outputs)
        buffers.push_back(
            gpu_.allocate(bytesOf(as.value_or(output.dtype), problem_.elementsOf(output))));
    return buffers;
}

std::function<void(DevicePointer)> Workload::cublasInto(DType resultType) {
    std::vector<CublasGemm> gemms{{gpu_, denseA_, denseB_, resultType}};
    for (std::size_t i = 1; i < problem_.b.size(); ++i)
        gemms.emplace_back(gpu_, denseA_, place(problem_.b[i], true), resultType);
    return [gemms, bytes = bytesOf(resultType, problem_.elements())](DevicePointer results) {
        for (std::size_t i = 0; i < gemms.size(); ++i) gemms[i].enqueue(results + i * bytes);
    };
}

void Workload::enqueueEpilogue(const char* kernel, DevicePointer product,
                               const std::vector<DeviceBuffer>& outputs) {
    launchSupport(kernel, problem_.elements() / 8, product,
                  parameter(tensorsParameter(problem_), outputs));
}

DevicePointer Workload::addressOf(const TensorName& name,
                                  const std::vector<DeviceBuffer>& outputs) const {
    if (name.of == TensorName::Of::Output) return outputs[name.index].address;
    if (name.of == TensorName::Of::Capture) return addressOf(problem_.captures[name.index].view);
    if (name.index > 1) return addressOf(problem_.b[name.index - 1].view);
    return (name.index == 0 ? alignedA_ : alignedB_).address;
}

std::vector<DevicePointer> Workload::parameter(const std::vector<Word>& words,
                                               const std::vector<DeviceBuffer>& outputs) const {
    std::vector<DevicePointer> values;
    values.reserve(words.size());
    for (const Word& word : words) {
        const auto* name = std::get_if<TensorName>(&word);
        values.push_back(name ? addressOf(*name, outputs)
                              : static_cast<DevicePointer>(std::get<std::int64_t>(word)));
    }
    return values;
}

std::vector<TensorMap> Workload::tensorMaps(const KernelConfig& config) {
    std::vector<TensorMap> maps;
    for (const std::optional<TensorBoxes>& boxes : tensorBoxes(problem_, config))
        maps.push_back(boxes ? gpu_.tensorMap(addressOf(*boxes, fusedOutputs_), *boxes)
                             : TensorMap());
    return maps;
}

}  // namespace fxlens
