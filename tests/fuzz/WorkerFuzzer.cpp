// What the GPU worker and the window say to each other, and safetensors files.
#include "core/gemm/protocol/GpuProtocol.h"
#include "kernels/profile/Safetensors.h"
#include "tests/fuzz/Fuzzing.h"

void fxlens::fuzz::tryInput(std::string_view bytes) {
    const std::string line(bytes);
    isAccepted<std::invalid_argument>([&] { gpu::decodeRequest(line); });
    if (const auto event = gpu::decodeEvent(line)) {
        const std::string said = gpu::encode(*event);
        require(gpu::encode(gpu::decodeEvent(said).value()) == said,
                "an event reads back as it was");
        if (const auto* report = std::get_if<gpu::Report>(&*event)) report->details();
    }
    HostTensors tensors;
    if (isAccepted([&] { tensors = parseSafetensors(bytes); }))
        require(parseSafetensors(printSafetensors(tensors)).size() == tensors.size(),
                "tensors read back as they were written");
}
