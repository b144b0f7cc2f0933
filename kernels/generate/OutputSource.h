#pragma once

#include "core/gemm/problem/GemmProblem.h"

namespace fxlens {

/// `result_layout` and `reordered`, which say where the elements of each output go.
std::string outputLayoutsSource(const GemmProblem& problem);

/// A launch that follows that of the kernel `first`, with the same parameters as
/// `separate_epilogue`.
struct PassLaunch {
    static constexpr int kThreads = 256;

    std::string kernel;
    int blocks;
};

std::vector<PassLaunch> passLaunches(const GemmProblem& problem, std::string_view first);

/// The kernels of those launches. They need kernels/cuda/passes.cuh. With `reference` they compute
/// exactly, and on float32.
std::string passKernelsSource(const GemmProblem& problem, std::string_view first, bool reference);

}  // namespace fxlens
