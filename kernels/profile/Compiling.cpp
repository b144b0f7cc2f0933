#include "kernels/profile/Compiling.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <tuple>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "kernels/generate/AssemblySource.h"
#include "kernels/generate/Candidates.h"
#include "kernels/runtime/CudaLibrary.h"

namespace fxlens {
namespace {

/// A flaw mostly comes with the tile, so other tiles are the first to stand in.
std::vector<KernelConfig> newTilesFirst(const std::vector<KernelConfig>& configs) {
    std::vector<KernelConfig> tiles, repeats;
    for (const KernelConfig& config : configs) {
        const bool seen = std::ranges::any_of(
            tiles, [&](const KernelConfig& other) { return other.hasTileOf(config); });
        (seen ? repeats : tiles).push_back(config);
    }
    tiles.insert(tiles.end(), repeats.begin(), repeats.end());
    return tiles;
}

}  // namespace

bool isLessFlawed(const Cubin& cubin, const Cubin& other) {
    const auto badness = [](const Cubin& of) {
        return std::tuple(of.serialised, of.spillBytes, !of.flaw.empty());
    };
    return badness(cubin) < badness(other);
}

void requireAssembles(const GemmProblem& problem, const Target& target) {
    for (const Assembly& assembly : problem.assemblies) {
        try {
            compileCuda(assemblyTrialSource(assembly), target);
        } catch (const GpuError& error) {
            // The assembler's first line is "ptxas ..., line 20; error   : THE CAUSE".
            std::string_view log = error.what();
            const std::string_view line = takeLine(log);
            throw InputError(
                assembly.line,
                fmt::format("cannot fuse '{}': its assembly is not valid for {}: {}", assembly.node,
                            target.architecture(), trimmed(line.substr(line.rfind(" : ") + 2))));
        }
    }
}

Compiling compileAll(const GemmProblem& problem, const Target& target,
                     const std::vector<KernelConfig>& configs, MathMode mode) {
    Compiling kernels;
    kernels.reserve(configs.size());
    for (const KernelConfig& config : configs)
        kernels.emplace_back(std::async(
            std::launch::async, [target, config, source = fusedSource(problem, config, mode)] {
                return CompiledKernel{config, source, compileCuda(source, target)};
            }));
    return kernels;
}

CompiledKernel compileFirstSound(const GemmProblem& problem, const Target& target,
                                 const std::vector<KernelConfig>& candidates, MathMode mode,
                                 Compiling& unneeded) {
    const std::vector<KernelConfig> configs = newTilesFirst(candidates);
    const std::ptrdiff_t atOnce = std::clamp(std::thread::hardware_concurrency() / 2, 1U, 5U);
    std::optional<CompiledKernel> leastBad;
    for (auto next = configs.begin(); next != configs.end();) {
        const auto end = next + std::min(atOnce, configs.end() - next);
        const Compiling round = compileAll(problem, target, {next, end}, mode);
        unneeded.insert(unneeded.end(), round.begin(), round.end());
        for (const auto& kernel : round) {
            if (kernel.get().cubin.flaw.empty()) return kernel.get();
            if (!leastBad || isLessFlawed(kernel.get().cubin, leastBad->cubin))
                leastBad = kernel.get();
        }
        next = end;
    }
    return leastBad.value();
}

CompiledKernel compileDefault(const GemmProblem& problem, const Target& target, MathMode mode) {
    requireAssembles(problem, target);
    Compiling unneeded;
    return compileFirstSound(problem, target, candidateConfigs(problem, target), mode, unneeded);
}

}  // namespace fxlens
