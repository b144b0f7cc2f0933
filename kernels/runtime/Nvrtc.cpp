#include "kernels/runtime/Nvrtc.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "core/base/Strings.h"
#include "kernels/runtime/CudaLibrary.h"
#include "kernels/runtime/KernelCache.h"

namespace fxlens {
namespace {

using namespace cuda;

std::pair<int, int> versionOf(const CudaLibrary& nvrtc) {
    std::pair<int, int> version;
    nvrtc.call(nvrtcVersion, &version.first, &version.second);
    return version;
}

std::string versionText(const CudaLibrary& nvrtc) {
    const auto [major, minor] = versionOf(nvrtc);
    return fmt::format("{}.{}", major, minor);
}

/// Why it cannot compile for such a card; empty if it can.
std::string objectionTo(const CudaLibrary& nvrtc, int capability) {
    int count = 0;
    nvrtc.call(nvrtcGetNumSupportedArchs, &count);
    std::vector<int> known(static_cast<std::size_t>(std::max(count, 1)));
    nvrtc.call(nvrtcGetSupportedArchs, known.data());
    if (std::ranges::count(known, capability) > 0) return {};
    const int newest = std::ranges::max(known);
    return capability > newest
               ? fmt::format("NVRTC {} is too old for sm_{}, as it knows no card after sm_{}",
                             versionText(nvrtc), capability, newest)
               : fmt::format("NVRTC {} does not know sm_{}", versionText(nvrtc), capability);
}

const CudaLibrary& nvrtcFor(const Target& target) {
    static std::mutex mutex;
    static std::map<int, CudaLibrary> chosen;
    const std::scoped_lock lock(mutex);
    if (const auto known = chosen.find(target.capability); known != chosen.end())
        return known->second;
    const CudaLibrary nvrtc = CudaLibrary::search("nvrtc", "NVRTC", [&](const CudaLibrary& found) {
        return objectionTo(found, target.capability);
    });
    // NVRTC asks the loader for these by name, and 13.0 does not look beside itself.
    CudaLibrary::open(nvrtc.file().replace_filename("libnvrtc-builtins.so." + versionText(nvrtc)));
    return chosen.emplace(target.capability, nvrtc).first->second;
}

/// The 168 of "Used 168 registers", for the words " registers".
int numberBefore(std::string_view log, std::string_view words) {
    if (!contains(log, words)) return 0;
    log = log.substr(0, log.find(words));
    return static_cast<int>(toInteger(log.substr(log.rfind(' ') + 1)).value_or(0));
}

}  // namespace

Cubin readAssemblerLog(std::string_view log) {
    // Each pass has a report too, and remarks that come before the reports speak of registers.
    const std::size_t start = log.find("Function properties for fused_gemm\n");
    const std::string_view report = log.substr(start == std::string_view::npos ? 0 : start);
    const std::string_view used = report.substr(std::min(report.find("Used "), report.size()));
    Cubin cubin{.registers = numberBefore(used, " registers"),
                .spillBytes = numberBefore(report, " bytes spill stores"),
                .serialised = contains(log, "instructions are serialized")};
    std::vector<std::string> flaws;
    if (cubin.serialised) {
        flaws.emplace_back("its wgmma is serialised");
        // Accumulators that never got into registers do not count as spills in the report.
        cubin.spillBytes = std::max(cubin.spillBytes, numberBefore(report, " bytes stack frame"));
    }
    if (contains(log, "C7508")) flaws.emplace_back("its setmaxnreg is ignored");
    if (cubin.spillBytes > 0) flaws.push_back(fmt::format("it spills {} bytes", cubin.spillBytes));
    cubin.flaw = joined(flaws, " and ");
    return cubin;
}

std::string nvrtcVersionFor(const Target& target) { return versionText(nvrtcFor(target)); }

Cubin compileCuda(const std::string& source, const Target& target) {
    const CudaLibrary& nvrtc = nvrtcFor(target);
    const std::string key =
        fmt::format("{} {}\n{}", versionText(nvrtc), target.architecture(), source);
    if (auto known = kernel_cache::find(key)) return std::move(*known);

    nvrtcProgram program = nullptr;
    if (nvrtc.call(nvrtcCreateProgram, &program, source.c_str(), "fxlens.cu", 0, nullptr, nullptr))
        throw GpuError("NVRTC could not start");
    const Owned<nvrtcProgram> cleanup(
        program, [&](nvrtcProgram done) { nvrtc.call(nvrtcDestroyProgram, &done); });
    const auto fetch = [&](auto sizeFunction, auto dataFunction) {
        std::size_t size = 0;
        nvrtc.call(sizeFunction, program, &size);
        std::string data(size, '\0');
        nvrtc.call(dataFunction, program, data.data());
        return data;
    };

    const std::string architecture = "-arch=" + target.architecture();
    std::vector<const char*> options{architecture.c_str(), "-std=c++17", "--ptxas-options=-v"};
    // The kernels use no textures and no device runtime, whose headers take time to read.
    if (versionOf(nvrtc) >= std::pair(12, 4)) options.push_back("-minimal");
    // From 12.9 on NVRTC has a cache, and a hit comes without the assembler's report.
    if (versionOf(nvrtc) >= std::pair(12, 9)) options.push_back("-no-cache");
    const nvrtcResult status =
        nvrtc.call(nvrtcCompileProgram, program, static_cast<int>(options.size()), options.data());
    const std::string log = fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    if (status != 0) throw GpuError("NVRTC refused the kernel: " + abbreviated(log, 2000));

    Cubin cubin = readAssemblerLog(log);
    cubin.image = fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN);
    kernel_cache::keep(key, cubin);
    return cubin;
}

}  // namespace fxlens
