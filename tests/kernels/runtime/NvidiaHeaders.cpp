// Compiles only if kernels/runtime/CudaApi.h agrees with NVIDIA's headers. Outside fxlens::cuda,
// the names in its tables are NVIDIA's.
#include "kernels/runtime/CudaApi.h"

#include <cublasLt.h>
#include <cuda.h>
#include <nvrtc.h>

#include <string_view>
#include <type_traits>

namespace ours = fxlens::cuda;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define IS_HANDLE(Name) static_assert(std::is_pointer_v<Name>);
FXLENS_CUDA_HANDLES(IS_HANDLE)

#define IS_ENUM(Name) static_assert(std::is_enum_v<Name> && sizeof(Name) == sizeof(ours::Name));
FXLENS_CUDA_ENUMS(IS_ENUM)

#define HAS_VALUE(Type, name, value) \
    static_assert(std::is_same_v<decltype(name), Type> && name == value);
FXLENS_CUDA_CONSTANTS(HAS_VALUE)

// A name that a macro replaces is an outdated symbol. But drivers before 12.8 have only the first
// cuEventElapsedTime, whose type is that of the second.
#define SPELLED(name) std::string_view(#name)
#define HAS_TYPE(name, Signature)                             \
    static_assert(std::is_same_v<decltype(name), Signature>); \
    static_assert(SPELLED(name) == #name || SPELLED(name) == "cuEventElapsedTime_v2");
FXLENS_CUDA_FUNCTIONS(HAS_TYPE)

#define HAS_FIELD(Name, field)                                                                  \
    static_assert(sizeof(Name) == sizeof(ours::Name) && alignof(Name) <= alignof(ours::Name) && \
                  offsetof(Name, field) == offsetof(ours::Name, field));
HAS_FIELD(CUtensorMap, opaque)
HAS_FIELD(CUlaunchAttribute, value)
HAS_FIELD(CUlaunchConfig, blockDimX)
HAS_FIELD(CUlaunchConfig, sharedMemBytes)
HAS_FIELD(CUlaunchConfig, attrs)
HAS_FIELD(CUlaunchConfig, numAttrs)
HAS_FIELD(cublasLtMatmulAlgo_t, data)
HAS_FIELD(cublasLtMatmulHeuristicResult_t, algo)
// NOLINTEND(bugprone-macro-parentheses)

static_assert(std::is_same_v<CUdevice, ours::CUdevice>);
static_assert(std::is_same_v<CUdeviceptr, ours::CUdeviceptr>);
// CublasGemm joins the parts of an epilogue in this way.
static_assert(CUBLASLT_EPILOGUE_RELU_BIAS == (CUBLASLT_EPILOGUE_RELU | CUBLASLT_EPILOGUE_BIAS));
static_assert(CUBLASLT_EPILOGUE_GELU_BIAS == (CUBLASLT_EPILOGUE_GELU | CUBLASLT_EPILOGUE_BIAS));
