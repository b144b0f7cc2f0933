#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "kernels/runtime/CudaApi.h"

namespace fxlens {

/// The driver, a suitable card or a part of the toolkit is missing.
struct NoGpu : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A CUDA call failed, or a kernel gave a wrong result.
struct GpuError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// An object of a CUDA library, released with its last copy.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// A CUDA library, loaded at run time so that fxlens builds and starts without one.
class CudaLibrary {
public:
    static constexpr const char* kDriver = "libcuda.so.1";
    /// Says why a library will not do; empty if it will.
    using Objection = std::function<std::string(const CudaLibrary&)>;

    static std::optional<CudaLibrary> open(const std::filesystem::path& file);
    /// The first `lib<stem>.so` in CUDA's folders that the driver can run and that meets no
    /// objection. Throws NoGpu, which calls it `title`.
    static CudaLibrary search(
        const std::string& stem, const std::string& title,
        const Objection& objection = [](const CudaLibrary&) { return std::string(); });

    std::filesystem::path file() const;

    template <class Result, class... Parameters>
    Result call(cuda::EntryPoint<Result(Parameters...)> function,
                std::type_identity_t<Parameters>... arguments) const {
        return reinterpret_cast<Result (*)(Parameters...)>(find(function.name))(arguments...);
    }

    template <class Result, class Handle>
    Owned<Handle> owned(Handle object, cuda::EntryPoint<Result(Handle)> release) const {
        return {object, [this, release](Handle handle) { call(release, handle); }};
    }

private:
    explicit CudaLibrary(void* handle) : handle_(handle) {}
    void* find(const char* name) const;

    void* handle_;
};

}  // namespace fxlens
