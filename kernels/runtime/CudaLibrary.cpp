#include "kernels/runtime/CudaLibrary.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <vector>

namespace fxlens {

CudaLibrary::CudaLibrary(const std::string& stem, std::initializer_list<int> versions,
                         const std::string& missing) {
    std::vector<std::string> folders{""};
    for (const char* home : {static_cast<const char*>(std::getenv("CUDA_HOME")), "/usr/local/cuda"})
        for (const char* lib : {"lib64", "lib"})
            if (home) folders.push_back(fmt::format("{}/{}/", home, lib));
    for (const std::string& folder : folders) {
        for (const int version : versions) {
            handle_ = dlopen(fmt::format("{}lib{}.so.{}", folder, stem, version).c_str(), RTLD_NOW);
            if (handle_) return;
        }
    }
    throw NoGpu(missing);
}

void* CudaLibrary::find(const char* name) const {
    void* function = dlsym(handle_, name);
    if (!function) throw NoGpu(fmt::format("{} is missing; CUDA 12 or later is needed", name));
    return function;
}

}  // namespace fxlens
