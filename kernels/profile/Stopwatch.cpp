#include "kernels/profile/Stopwatch.h"

#include <algorithm>
#include <thread>

#include "kernels/runtime/CublasGemm.h"

namespace fxlens {
namespace {

constexpr std::size_t kFlushBytes = 256 << 20;  // more than any L2 holds
constexpr int kBlocks = 2048, kThreads = 256;

}  // namespace

Stopwatch::Stopwatch(Gpu& gpu, const GpuModule& support)
    : gpu_(gpu),
      readAll_(gpu.kernel(support, "read_all")),
      fillRandom_(gpu.kernel(support, "fill_random")),
      zeros_(gpu.allocate(kFlushBytes)) {
    gpu.fill(zeros_, 0);
}

gpu::Timing Stopwatch::time(const std::function<void()>& enqueue, const Schedule& schedule) {
    const GpuGraph graph = gpu_.capture(enqueue);
    std::vector<std::pair<GpuEvent, GpuEvent>> spans(schedule.warmUps + schedule.repeats);
    for (auto& span : spans) span = {gpu_.createEvent(), gpu_.createEvent()};
    gpu_.synchronize();
    std::this_thread::sleep_for(schedule.rest);
    for (const auto& [start, stop] : spans) {
        readAll(zeros_);
        gpu_.record(start);
        gpu_.launch(graph);
        gpu_.record(stop);
    }
    gpu_.synchronize();
    std::vector<double> times;
    for (std::size_t i = schedule.warmUps; i < spans.size(); ++i)
        times.push_back(gpu_.microsecondsBetween(spans[i].first, spans[i].second));
    std::ranges::sort(times);
    return {times[times.size() / 2], times.front(), times.back()};
}

gpu::Ceilings Stopwatch::measureCeilings(DType dtype) {
    constexpr std::int64_t kSide = 8192, kDepth = 4096, kElements = kSide * kDepth;
    // cuBLASLt does not multiply e5m2 by itself.
    const bool float8 = infoOf(dtype).bytes == 1;
    if (float8) dtype = DType::Float8E4M3Fn;
    const DeviceBuffer large = gpu_.allocate(2 * kFlushBytes);
    gpu_.fill(large, 0);
    const double reading = time([&] { readAll(large); }, kComparing).median;

    // Zeros would need less power than real data, and so run at a higher clock.
    const int type = kernelTypeCode(dtype), seed = 1;
    const float scale = 1;
    gpu_.launch(fillRandom_, kBlocks, kThreads, 0,
                {&large.address, &type, &kElements, &scale, &seed});
    const StridedView view{.dtype = dtype, .shape = {1, kSide, kDepth}, .stride = {0, kDepth, 1}};
    const CublasGemm gemm(gpu_, {{view}, large.address}, {{view}, large.address},
                          float8 ? DType::BFloat16 : dtype, {.fastAccumulation = float8});
    const double multiplying =
        time([&] { gemm.enqueue(large.address + kFlushBytes); }, kComparing).median;
    return {2.0 * kSide * kElements / multiplying / 1e6,
            static_cast<double>(large.bytes) / reading / 1e3};
}

void Stopwatch::readAll(const DeviceBuffer& buffer) {
    const std::size_t count = buffer.bytes / 16;
    gpu_.launch(readAll_, kBlocks, kThreads, 0, {&buffer.address, &count});
}

}  // namespace fxlens
