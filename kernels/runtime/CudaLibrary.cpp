#include "kernels/runtime/CudaLibrary.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include "kernels/runtime/CudaFolders.h"

namespace fxlens {
namespace {

/// Empty without a driver, where kernels can only be compiled.
std::optional<int> driversMajorVersion() {
    const auto driver = CudaLibrary::open(CudaLibrary::kDriver);
    int version = 0;
    if (!driver || driver->call(cuda::cuDriverGetVersion, &version) != 0) return std::nullopt;
    return version / 1000;
}

}  // namespace

std::optional<CudaLibrary> CudaLibrary::open(const std::filesystem::path& file) {
    void* handle = dlopen(file.c_str(), RTLD_NOW);
    return handle ? std::optional(CudaLibrary(handle)) : std::nullopt;
}

CudaLibrary CudaLibrary::search(const std::string& stem, const std::string& title,
                                const Objection& objection) {
    const std::optional<int> newest = driversMajorVersion();
    if (newest && *newest < 12)
        throw NoGpu(
            fmt::format("the NVIDIA driver runs CUDA {} at most, and 12 is needed", *newest));
    std::optional<CudaLibrary> library;
    std::string refusal;
    const auto take = [&](const std::filesystem::path& folder) {
        for (const int major : {13, 12}) {
            library = open(folder / fmt::format("lib{}.so.{}", stem, major));
            if (!library) continue;
            const std::string why =
                major > newest.value_or(major)
                    ? fmt::format("{} {} needs a newer driver, as this one runs CUDA {} at most",
                                  title, major, *newest)
                    : objection(*library);
            if (why.empty()) return true;
            if (refusal.empty()) refusal = fmt::format("{} ({})", why, library->file().string());
            dlclose(library->handle_);
        }
        return false;
    };
    if (searchCudaFolders(take)) return *library;
    throw NoGpu(fmt::format(
        "{}; activate a Python environment that has PyTorch for this card, or set CUDA_HOME to a "
        "CUDA Toolkit {}",
        refusal.empty() ? title + " was not found" : refusal, newest == 12 ? "12" : "12 or 13"));
}

std::filesystem::path CudaLibrary::file() const {
    const link_map* loaded = nullptr;
    return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0 ? loaded->l_name : "";
}

void* CudaLibrary::find(const char* name) const {
    void* function = dlsym(handle_, name);
    if (!function) throw NoGpu(fmt::format("{} is missing; CUDA 12 or later is needed", name));
    return function;
}

}  // namespace fxlens
