#pragma once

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
    };

    /// `support` is the compiled `supportSource`.
    Workload(Gpu& gpu, const GemmProblem& problem, GpuModule support, const GivenMemory& given);

    /// Includes the copies that operands need if the kernel cannot read them in place.
    Fused fused(const KernelConfig& config, const std::string& cubin);
    Call unfused();
    Call bareGemm();
    /// Empty if cuBLASLt has no algorithm for it.
    Call libraryFused(const LibraryEpilogue& epilogue);

    /// Runs `fused` on poisoned outputs and compares every element with a float32 reference.
    Accuracy check(const Call& fused);
    /// The results of the last fused call.
    std::vector<HostTensor> results();

private:
    template <class... Arguments>
    void launchSupport(const char* name, std::int64_t threads, const Arguments&... arguments);
    void placeTensors(const GivenMemory& given);
    DevicePointer addressOf(const StridedView& view) const;
    PlacedOperand place(const GemmOperand& operand, bool inPlace);
    void enqueueCopies(const PlacedOperand& a, const PlacedOperand& b);
    std::vector<DeviceBuffer> allocateOutputs(std::optional<DType> as = {});
    /// The products of all parts of B, one after the other.
    std::function<void(DevicePointer)> cublasInto(DType resultType);
    void enqueueEpilogue(const char* kernel, DevicePointer product,
                         const std::vector<DeviceBuffer>& outputs);
    DevicePointer addressOf(const TensorName& name, const std::vector<DeviceBuffer>& outputs) const;
    std::vector<DevicePointer> parameter(const std::vector<Word>& words,
                                         const std::vector<DeviceBuffer>& outputs) const;
    std::vector<TensorMap> tensorMaps(const KernelConfig& config);

    Gpu& gpu_;
    const GemmProblem& problem_;
    GpuModule support_;
    std::map<NodeId, DeviceBuffer> roots_;
    std::vector<DeviceBuffer> scratch_, fusedOutputs_, unfusedOutputs_, exactOutputs_;
    PlacedOperand alignedA_, alignedB_, denseA_, denseB_;
    DeviceBuffer product_;
    std::function<void(DevicePointer)> cublas_;
};

}  // namespace fxlens
