#pragma once

#include <filesystem>

#include "kernels/backend/BackendPlan.h"
#include "kernels/profile/Stopwatch.h"

namespace fxlens {

/// The backend's kernels for one model of card. Each is a file named by its key: a line of JSON
/// with its times and its launch, and then the cubin. The card is started only if one is missing.
class KernelStore {
public:
    explicit KernelStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

    /// Compiles, tunes and checks those that are not there yet. Throws NoGpu.
    std::map<std::string, KernelTimes> measure(const KernelRequests& requests);

private:
    std::optional<KernelTimes> find(const std::string& key) const;

    std::filesystem::path folder_;
    std::optional<Gpu> gpu_;
    std::optional<Stopwatch> stopwatch_;
    double bytesPerMicrosecond_ = 0;
};

}  // namespace fxlens
