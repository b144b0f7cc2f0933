#include "kernels/profile/Workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/gemm/problem/Passes.h"
#include "kernels/generate/OutputSource.h"
#include "kernels/profile/Marks.h"

namespace fxlens {
namespace {

/// Enough threads to fill a card, for kernels that reduce.
constexpr std::int64_t kReducingThreads = 1 << 19;

/// As in kernels/cuda/support.cuh.
struct Errors {
    double referenceSquares, fusedSquares, unfusedSquares, outliers;
};

std::size_t bytesOf(DType dtype, std::int64_t elements) {
    return static_cast<std::size_t>(elements * infoOf(dtype).bytes);
}

/// What a right result may be off by, however good the unfused one happens to be.
double roundingOf(DType dtype, const GemmProblem& problem) {
    // Tensor cores truncate each sum of 32 bytes of K: of fp8 to 14 bits, and else to 24.
    const double sums = problem.promotes() ? 4 : static_cast<double>(problem.depth()) / 16;
    const double truncation = !problem.scales.empty()                  ? 0x1p-14 * sums
                              : problem.dtype != problem.operandType() ? 0x1p-24 * sums
                                                                       : 0;
    if (dtype == DType::BFloat16 || dtype == DType::Float16)
        return truncation + (dtype == DType::BFloat16 ? 0x1p-9 : 0x1p-12);
    // This is how far two orders of summing differ.
    return truncation + 0x1p-20 + 0x1p-23 * std::sqrt(static_cast<double>(problem.k));
}

}  // namespace

Workload::Workload(Gpu& gpu, const GemmProblem& problem, GpuModule support,
                   const GivenMemory& given)
    : gpu_(gpu),
      problem_(problem),
      separate_(withPasses(problem, FirstKernel::Separate)),
      support_(std::move(support)) {
    placeTensors(given);
    if (problem_.groups) readGroups(*problem_.groups);
    alignedA_ = place(problem.a, problem.a.isAligned());
    alignedB_ = place(problem.b[0], problem.b[0].isAligned());
    denseA_ = place(problem.a, problem.a.isDense());
    denseB_ = place(problem.b[0], problem.b[0].isDense());
    fusedOutputs_ = allocateOutputs(problem_);
    unfusedOutputs_ = allocateOutputs(separate_);
    exactOutputs_ = allocateOutputs(separate_, DType::Float32);
    product_ = gpu.allocate(bytesOf(problem.dtype, problem.elements() * problem.parts()));
    bareGemm_ = productCall();
    unfused()();

    const DeviceBuffer wide = exactProduct();
    enqueueEpilogue("reference_epilogue", wide.address, exactOutputs_);
    gpu.synchronize();
}

Workload::Fused Workload::fused(const KernelConfig& config, const std::string& cubin,
                                const DeviceBuffer& log) {
    return launchOf(problem_, config, cubin, fusedOutputs_, log);
}

Workload::Fused Workload::launchOf(const GemmProblem& problem, const KernelConfig& config,
                                   const std::string& cubin,
                                   const std::vector<DeviceBuffer>& outputs,
                                   const DeviceBuffer& log) {
    const GpuModule module = gpu_.loadModule(cubin);
    const Kernel kernel = gpu_.kernel(module, "fused_gemm", config.sharedBytes());
    const std::int64_t blocks = blocksOf(problem, config, gpu_.target());
    const auto maps =
        config.isHopper() ? tensorMaps(problem, config, outputs) : std::vector<TensorMap>();
    const auto matrices = parameter(matricesParameter(problem), outputs);
    std::vector<DevicePointer> tensors = parameter(tensorsParameter(problem), outputs);
    DeviceBuffer splitMemory;
    if (config.splits > 1) {
        const SplitMemory sizes = splitMemoryOf(problem, config);
        splitMemory = gpu_.allocate(sizes.sumBytes + sizes.counterBytes);
        gpu_.fill(splitMemory, 0);
        tensors.end()[-3] = splitMemory.address;
        tensors.end()[-2] = splitMemory.address + sizes.sumBytes;
    }
    const Call passes = passesOf(problem, module, "fused_gemm", 0, tensors);
    const auto call = [this, kernel, config, blocks, maps, matrices, tensors, splitMemory, passes,
                       log] {
        const std::array<std::uint64_t, 2> logParameter{log.address, log.bytes / sizeof(Mark)};
        std::vector<const void*> arguments{
            config.isHopper() ? static_cast<const void*>(maps.data()) : matrices.data(),
            tensors.data()};
        if (log.bytes > 0) arguments.push_back(logParameter.data());
        enqueueCopies(alignedA_, alignedB_);
        gpu_.launch(kernel, static_cast<int>(blocks), config.threads(), config.sharedBytes(),
                    arguments);
        passes();
    };
    return {call, gpu_.occupancy(kernel, config.threads(), config.sharedBytes()),
            Gpu::residentBlocks(kernel, config.threads(), config.sharedBytes())};
}

Workload::Call Workload::unfused() {
    return [this] {
        bareGemm_();
        enqueueEpilogue("separate_epilogue", product_.address, unfusedOutputs_);
    };
}

Workload::Call Workload::libraryFused(const LibraryEpilogue& epilogue) {
    try {
        const CublasGemm gemm(gpu_, denseA_, denseB_, problem_.dtype,
                              {epilogue, epilogue.bias ? addressOf(problem_.captures[0].view) : 0});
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
    for (std::size_t i = 0; i < problem_.results().size() && accuracy.fault.empty(); ++i) {
        const DType dtype = problem_.outputs[i].storedAs;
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
        else if (smooth && !(error <= 2.5 * usual + roundingOf(dtype, problem_)))
            accuracy.fault = fmt::format(
                "result {} is off by {:.1e}, and the unfused one by {:.1e}", i, error, usual);
    }
    return accuracy;
}

std::vector<HostTensor> Workload::results() {
    std::vector<HostTensor> tensors;
    tensors.reserve(fusedOutputs_.size());
    for (std::size_t i = 0; i < problem_.results().size(); ++i) {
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
        if (const auto bytes = madeUpFor(view)) {
            gpu_.upload(memory, *bytes);
            continue;
        }
        // This gives the product a variance of 1, where activations do their work.
        const bool isWeight = problem_.scales.empty() &&
                              std::ranges::any_of(problem_.b, [&](const GemmOperand& part) {
                                  return part.view.root == view.root;
                              });
        const double scale = isWideInteger(view.dtype)
                                 ? static_cast<double>(problem_.leastGathered.value_or(problem_.n))
                             : isWeight ? 1 / std::sqrt(static_cast<double>(problem_.k))
                                        : 1;
        launchSupport("fill_random", view.span(), memory.address, kernelTypeCode(view.dtype),
                      view.span(), static_cast<float>(scale), static_cast<int>(roots_.size()));
    }
}

DevicePointer Workload::addressOf(const StridedView& view) const {
    return roots_.at(view.root).address + bytesOf(view.dtype, view.offset);
}

PlacedOperand Workload::place(const GemmOperand& operand, bool inPlace) {
    if (inPlace) return {operand, addressOf(operand.view)};
    scratch_.push_back(gpu_.allocate(bytesOf(operand.view.dtype, packingOf(operand)[0] * 8)));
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

std::vector<DeviceBuffer> Workload::allocateOutputs(const GemmProblem& problem,
                                                    std::optional<DType> as) {
    std::vector<DeviceBuffer> buffers;
    buffers.reserve(problem.outputs.size());
    for (const GemmProblem::Output& output : problem.outputs)
        buffers.push_back(
            gpu_.allocate(bytesOf(as.value_or(output.dtype), problem.elementsOf(output))));
    return buffers;
}

void Workload::enqueueEpilogue(const char* kernel, DevicePointer product,
                               const std::vector<DeviceBuffer>& outputs) {
    const std::vector<DevicePointer> tensors = parameter(tensorsParameter(separate_), outputs);
    if (!std::ranges::all_of(separate_.outputs, &GemmProblem::Output::late))
        launchSupport(kernel, problem_.elements() / 8, product, tensors);
    passesOf(separate_, support_, kernel, product, tensors)();
}

Workload::Call Workload::passesOf(const GemmProblem& problem, const GpuModule& module,
                                  const char* first, DevicePointer product,
                                  const std::vector<DevicePointer>& tensors) {
    std::vector<std::pair<Kernel, int>> launches;
    for (const PassLaunch& pass : passLaunches(problem, first))
        launches.emplace_back(gpu_.kernel(module, pass.kernel.c_str()), pass.blocks);
    return [this, launches, product, tensors] {
        for (const auto& [kernel, blocks] : launches)
            gpu_.launch(kernel, blocks, PassLaunch::kThreads, 0, {&product, tensors.data()});
    };
}

DevicePointer Workload::addressOf(const TensorName& name,
                                  const std::vector<DeviceBuffer>& outputs) const {
    if (name.of == TensorName::Of::Output) return outputs[name.index].address;
    if (name.of == TensorName::Of::Capture) return addressOf(problem_.captures[name.index].view);
    if (name.of == TensorName::Of::Auxiliary) return addressOf(problem_.auxiliaries()[name.index]);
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

std::vector<TensorMap> Workload::tensorMaps(const GemmProblem& problem, const KernelConfig& config,
                                            const std::vector<DeviceBuffer>& outputs) {
    std::vector<TensorMap> maps;
    for (const std::optional<TensorBoxes>& boxes : tensorBoxes(problem, config))
        maps.push_back(boxes ? gpu_.tensorMap(addressOf(*boxes, outputs), *boxes) : TensorMap());
    return maps;
}

}  // namespace fxlens
