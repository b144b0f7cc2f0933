#pragma once

#include <memory>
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
    /// Tries `lib<stem>.so.<version>` for each version: on the loader's path, then under
    /// $CUDA_HOME and /usr/local/cuda. Throws NoGpu with the message `missing`.
    CudaLibrary(const std::string& stem, std::initializer_list<int> versions,
                const std::string& missing);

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
    void* find(const char* name) const;

    void* handle_ = nullptr;
};

}  // namespace fxlens
