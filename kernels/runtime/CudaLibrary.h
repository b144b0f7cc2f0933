#pragma once

#include <stdexcept>
#include <string>

namespace fxlens {

/// The driver, a suitable card or a part of the toolkit is missing.
struct NoGpu : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A CUDA call failed, or a kernel gave a wrong result.
struct GpuError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A CUDA library, loaded at run time so that fxlens builds and starts without one.
class CudaLibrary {
public:
    /// Tries `lib<stem>.so.<version>` for each version: on the loader's path, then under
    /// $CUDA_HOME and /usr/local/cuda. Throws NoGpu with the message `missing`.
    CudaLibrary(const std::string& stem, std::initializer_list<int> versions,
                const std::string& missing);

    /// Calls a C function. No header declares it, so each argument must have exactly the width of
    /// its parameter.
    template <class Result = int, class... Arguments>
    Result call(const char* name, Arguments... arguments) const {
        return reinterpret_cast<Result (*)(Arguments...)>(find(name))(arguments...);
    }

private:
    void* find(const char* name) const;

    void* handle_ = nullptr;
};

}  // namespace fxlens
