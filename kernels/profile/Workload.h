#pragma once

#include <algorithm>

#include "kernels/generate/KernelConfig.h"
#include "kernels/profile/Safetensors.h"
#include "kernels/runtime/CublasGemm.h"

namespace fxlens {

/// The memory of the tensors that operands are views of, by node. Others get random values.
using GivenMemory = std::map<NodeId, std::string>;

/// One problem's tensors on the card, and the ways to compute its results.
class Workload {
public:
    struct Accuracy {
        double relativeError = 0;  ///< The largest over the outputs of |fused - exact| / |exact|.
        std::string fault;         ///< Empty if the result is right.
    };
    /// Enqueues one whole call.
    using Call = std::function<void()>;

    struct Fused {
        Call call;
        double occupancy = 0;
        int blocksTogether = 0;  ///< That fit on one multiprocessor.
    };

    /// `support` is the compiled `supportSource`.
    Workload(Gpu& gpu, const GemmProblem& problem, GpuModule support, const GivenMemory& given);

    /// With the sizes that its groups have on the card.
    const GemmProblem& problem() const { return problem_; }

    /// Includes the copies that operands need if the kernel cannot read them in place.
    /// A build with timers needs a `log` for its marks.
    Fused fused(const KernelConfig& config, const std::string& cubin, const DeviceBuffer& log = {});
    Call unfused();
    const Call& bareGemm() const { return bareGemm_; }
    /// Empty if cuBLASLt has no algorithm for it.
    Call libraryFused(const LibraryEpilogue& epilogue);

    /// Runs `fused` on poisoned outputs and compares every element with a float32 reference.
    Accuracy check(const Call& fused);
    /// The results of the last fused call.
    std::vector<HostTensor> results();

private:
    template <class... Arguments>
    void launchSupport(const char* name, std::int64_t threads, const Arguments&... arguments);
    Fused launchOf(const GemmProblem& problem, const KernelConfig& config, const std::string& cubin,
                   const std::vector<DeviceBuffer>& outputs, const DeviceBuffer& log = {});
    void placeTensors(const GivenMemory& given);
    DevicePointer addressOf(const StridedView& view) const;
    PlacedOperand place(const GemmOperand& operand, bool inPlace);
    void enqueueCopies(const PlacedOperand& a, const PlacedOperand& b);
    std::vector<DeviceBuffer> allocateOutputs(const GemmProblem& problem,
                                              std::optional<DType> as = {});
    void enqueueEpilogue(const char* kernel, DevicePointer product,
                         const std::vector<DeviceBuffer>& outputs);
    /// The launches that follow that of the kernel `first`.
    Call passesOf(const GemmProblem& problem, const GpuModule& module, const char* first,
                  DevicePointer product, const std::vector<DevicePointer>& tensors);
    DevicePointer addressOf(const TensorName& name, const std::vector<DeviceBuffer>& outputs) const;
    std::vector<DevicePointer> parameter(const std::vector<Word>& words,
                                         const std::vector<DeviceBuffer>& outputs) const;
    std::vector<TensorMap> tensorMaps(const GemmProblem& problem, const KernelConfig& config,
                                      const std::vector<DeviceBuffer>& outputs);

    // WorkloadProduct.cpp
    /// The memory of scales and offsets, for which normal values would not do.
    std::optional<std::string> madeUpFor(const StridedView& view) const;
    void readGroups(Groups& groups);
    /// These two give the products of all parts of B, one after the other.
    Call productCall();
    DeviceBuffer exactProduct();
    PlacedOperand densePart(std::int64_t part);
    /// An fp8 operand as float32, with its block scales applied. `side` is 0 for A.
    PlacedOperand widened(const PlacedOperand& operand, std::size_t side, std::int64_t firstRow,
                          std::vector<DeviceBuffer>& copies);
    /// With a copy of them in the layout that cuBLASLt wants.
    PlacedOperand withBlockScales(PlacedOperand operand, std::size_t side, std::int64_t firstRow);

    Gpu& gpu_;
    GemmProblem problem_;
    GemmProblem separate_;  ///< With the passes that the unfused epilogue and the reference need.
    GpuModule support_;
    std::map<NodeId, DeviceBuffer> roots_;
    std::vector<DeviceBuffer> scratch_, fusedOutputs_, unfusedOutputs_, exactOutputs_;
    PlacedOperand alignedA_, alignedB_, denseA_, denseB_;
    DeviceBuffer product_;
    Call bareGemm_;
};

template <class... Arguments>
void Workload::launchSupport(const char* name, std::int64_t threads,
                             const Arguments&... arguments) {
    constexpr int kSupportThreads = 256;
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

}  // namespace fxlens
