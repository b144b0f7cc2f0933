#pragma once

#include <functional>
#include <set>

#include "core/base/Json.h"
#include "core/gemm/problem/GemmProblem.h"

namespace fxlens {

/// What the card said of the best kernel for a problem. Times are in microseconds.
struct KernelTimes {
    double fused = 0;
    double gemm = 0;                 ///< cuBLASLt's bare product.
    double bytesPerMicrosecond = 1;  ///< The most that the card reads.
    std::string failure;             ///< Not empty if there is no kernel, as a clause.
    bool mayPass = false;            ///< Another try may succeed, as when memory was short.
};

struct KernelRequest {
    GemmProblem problem;
    /// Only a deferred norm needs it. Most of those lose, so it is not worth a long search.
    bool isSpeculative = false;
};
using KernelRequests = std::map<std::string, KernelRequest>;

/// Gives the times for each of the requests, by their keys.
using MeasureKernels = std::function<std::map<std::string, KernelTimes>(const KernelRequests&)>;

struct BackendOptions {
    Name device;
    std::set<std::string> skipped;  ///< The `skip` of each trial that was lost.
};

/// The steps that put `fxlens.gemm` wherever it might be faster than what Inductor would run, the
/// trials that must show whether it is, and what was decided for each product. docs/backend.md has
/// the format. Each symbol of `graph` must have a value, or the products that depend on it are left
/// alone.
Json planForBackend(Graph graph, BackendOptions options, const MeasureKernels& measure);

}  // namespace fxlens
