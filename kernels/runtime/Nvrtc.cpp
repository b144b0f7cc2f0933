#include "kernels/runtime/Nvrtc.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "core/base/Strings.h"
#include "kernels/runtime/CudaLibrary.h"
#include "kernels/runtime/KernelCache.h"

namespace fxlens {
namespace {

using namespace cuda;

const CudaLibrary& nvrtc() {
    static const CudaLibrary library(
        "nvrtc", {13, 12},
        "NVRTC was not found; install the CUDA Toolkit 12 or 13, or set CUDA_HOME");
    return library;
}

std::string fetch(nvrtcProgram program, auto sizeFunction, auto dataFunction) {
    std::size_t size = 0;
    nvrtc().call(sizeFunction, program, &size);
    std::string data(size, '\0');
    nvrtc().call(dataFunction, program, data.data());
    return data;
}

/// The 168 of "Used 168 registers", for the words " registers".
int numberBefore(std::string_view log, std::string_view words) {
    if (!contains(log, words)) return 0;
    log = log.substr(0, log.find(words));
    return static_cast<int>(toInteger(log.substr(log.rfind(' ') + 1)).value_or(0));
}

}  // namespace

Cubin compileCuda(const std::string& source, const std::string& architecture) {
    int major = 0, minor = 0;
    nvrtc().call(nvrtcVersion, &major, &minor);
    const std::string key = fmt::format("{}.{} {}\n{}", major, minor, architecture, source);
    if (auto known = kernel_cache::find(key)) return std::move(*known);

    nvrtcProgram program = nullptr;
    if (nvrtc().call(nvrtcCreateProgram, &program, source.c_str(), "fxlens.cu", 0, nullptr,
                     nullptr) != 0)
        throw GpuError("NVRTC could not start");
    const Owned<nvrtcProgram> cleanup(
        program, [](nvrtcProgram done) { nvrtc().call(nvrtcDestroyProgram, &done); });

    const std::string target = "-arch=" + architecture;
    std::vector<const char*> options{target.c_str(), "-std=c++17", "--ptxas-options=-v"};
    // The kernels use no textures and no device runtime, whose headers take time to read.
    if (major * 100 + minor >= 1204) options.push_back("-minimal");
    // From 12.9 on NVRTC has a cache, and a hit comes without the assembler's report.
    if (major * 100 + minor >= 1209) options.push_back("-no-cache");
    const int status = nvrtc().call(nvrtcCompileProgram, program, static_cast<int>(options.size()),
                                    options.data());
    const std::string log = fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    if (status != 0) throw GpuError("NVRTC refused the kernel: " + abbreviated(log, 2000));

    // Remarks that come before the report speak of registers too.
    const auto used = std::string_view(log).substr(std::min(log.find("Used "), log.size()));
    Cubin cubin{fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN), numberBefore(used, " registers"),
                numberBefore(log, " bytes spill stores")};
    if (cubin.spillBytes > 0) cubin.flaw = fmt::format("it spills {} bytes", cubin.spillBytes);
    if (contains(log, "instructions are serialized")) {
        cubin.flaw = "its wgmma is serialised";
        // Accumulators that never got into registers do not count as spills in the report.
        cubin.spillBytes = std::max(cubin.spillBytes, numberBefore(log, " bytes stack frame"));
    }
    if (contains(log, "C7508")) cubin.flaw = "its setmaxnreg is ignored";
    kernel_cache::keep(key, cubin);
    return cubin;
}

}  // namespace fxlens
