#pragma once

#include <cstddef>
#include <cstdint>

// What fxlens uses of cuda.h, nvrtc.h and cublasLt.h, so that it builds without them. The tables
// have NVIDIA's own names, and tests/kernels/runtime/NvidiaHeaders.cpp compiles them against those
// headers.

// clang-format off
#define FXLENS_CUDA_HANDLES(X)                                                                   \
    X(CUcontext) X(CUstream) X(CUmodule) X(CUfunction) X(CUgraph) X(CUgraphExec) X(CUevent)      \
    X(nvrtcProgram) X(cublasLtHandle_t) X(cublasLtMatmulDesc_t) X(cublasLtMatrixLayout_t)        \
    X(cublasLtMatmulPreference_t)

#define FXLENS_CUDA_ENUMS(X)                                                                     \
    X(CUresult) X(CUdevice_attribute) X(CUfunction_attribute) X(CUstream_flags)                  \
    X(CUstreamCaptureMode) X(CUlaunchAttributeID) X(CUtensorMapDataType) X(CUtensorMapSwizzle)   \
    X(CUtensorMapInterleave) X(CUtensorMapL2promotion) X(CUtensorMapFloatOOBfill) X(nvrtcResult) \
    X(cublasStatus_t) X(cudaDataType) X(cublasComputeType_t) X(cublasOperation_t)                \
    X(cublasLtEpilogue_t) X(cublasLtMatmulDescAttributes_t) X(cublasLtMatrixLayoutAttribute_t)   \
    X(cublasLtMatmulPreferenceAttributes_t) X(cublasLtMatmulMatrixScale_t)

#define FXLENS_CUDA_CONSTANTS(X)                                                                 \
    X(CUdevice_attribute, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                          \
    X(CUdevice_attribute, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)                \
    X(CUdevice_attribute, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                      \
    X(CUdevice_attribute, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                      \
    X(CUfunction_attribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                  \
    X(CUstream_flags, CU_STREAM_NON_BLOCKING, 1)                                                 \
    X(CUstreamCaptureMode, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                               \
    X(CUlaunchAttributeID, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)                             \
    X(CUtensorMapDataType, CU_TENSOR_MAP_DATA_TYPE_UINT16, 1)                                    \
    X(CUtensorMapInterleave, CU_TENSOR_MAP_INTERLEAVE_NONE, 0)                                   \
    X(CUtensorMapSwizzle, CU_TENSOR_MAP_SWIZZLE_128B, 3)                                         \
    X(CUtensorMapL2promotion, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)                             \
    X(CUtensorMapL2promotion, CU_TENSOR_MAP_L2_PROMOTION_L2_256B, 3)                             \
    X(CUtensorMapFloatOOBfill, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, 0)                             \
    X(cudaDataType, CUDA_R_32F, 0)                                                               \
    X(cudaDataType, CUDA_R_16F, 2)                                                               \
    X(cudaDataType, CUDA_R_16BF, 14)                                                             \
    X(cudaDataType, CUDA_R_8F_E4M3, 28)                                                          \
    X(cudaDataType, CUDA_R_8F_E5M2, 29)                                                          \
    X(cublasComputeType_t, CUBLAS_COMPUTE_32F, 68)                                               \
    X(cublasOperation_t, CUBLAS_OP_N, 0)                                                         \
    X(cublasOperation_t, CUBLAS_OP_T, 1)                                                         \
    X(cublasLtEpilogue_t, CUBLASLT_EPILOGUE_RELU, 2)                                             \
    X(cublasLtEpilogue_t, CUBLASLT_EPILOGUE_BIAS, 4)                                             \
    X(cublasLtEpilogue_t, CUBLASLT_EPILOGUE_GELU, 32)                                            \
    X(cublasLtMatmulDescAttributes_t, CUBLASLT_MATMUL_DESC_TRANSA, 3)                            \
    X(cublasLtMatmulDescAttributes_t, CUBLASLT_MATMUL_DESC_TRANSB, 4)                            \
    X(cublasLtMatmulDescAttributes_t, CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                          \
    X(cublasLtMatmulDescAttributes_t, CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)                      \
    X(cublasLtMatmulDescAttributes_t, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, 17)                  \
    X(cublasLtMatmulDescAttributes_t, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, 18)                  \
    X(cublasLtMatmulDescAttributes_t, CUBLASLT_MATMUL_DESC_FAST_ACCUM, 25)                       \
    X(cublasLtMatmulDescAttributes_t, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, 31)                     \
    X(cublasLtMatmulDescAttributes_t, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, 32)                     \
    X(cublasLtMatmulMatrixScale_t, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F, 4)                   \
    X(cublasLtMatmulMatrixScale_t, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F, 5)               \
    X(cublasLtMatrixLayoutAttribute_t, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                    \
    X(cublasLtMatrixLayoutAttribute_t, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)           \
    X(cublasLtMatmulPreferenceAttributes_t, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)         \
    X(cublasLtMatmulPreferenceAttributes_t, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)       \
    X(cublasLtMatmulPreferenceAttributes_t, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)

// A name is that of the symbol, where cuda.h has a macro that adds "_v2".
#define FXLENS_CUDA_FUNCTIONS(X)                                                                 \
    X(cuInit, CUresult(unsigned))                                                                \
    X(cuGetErrorString, CUresult(CUresult, const char**))                                        \
    X(cuDriverGetVersion, CUresult(int*))                                                        \
    X(cuDeviceGet, CUresult(CUdevice*, int))                                                     \
    X(cuDeviceGetName, CUresult(char*, int, CUdevice))                                           \
    X(cuDeviceGetAttribute, CUresult(int*, CUdevice_attribute, CUdevice))                        \
    X(cuDevicePrimaryCtxRetain, CUresult(CUcontext*, CUdevice))                                  \
    X(cuCtxSetCurrent, CUresult(CUcontext))                                                      \
    X(cuStreamCreate, CUresult(CUstream*, unsigned))                                             \
    X(cuStreamDestroy_v2, CUresult(CUstream))                                                    \
    X(cuStreamSynchronize, CUresult(CUstream))                                                   \
    X(cuStreamBeginCapture_v2, CUresult(CUstream, CUstreamCaptureMode))                          \
    X(cuStreamEndCapture, CUresult(CUstream, CUgraph*))                                          \
    X(cuMemAlloc_v2, CUresult(CUdeviceptr*, std::size_t))                                        \
    X(cuMemFree_v2, CUresult(CUdeviceptr))                                                       \
    X(cuMemsetD8Async, CUresult(CUdeviceptr, unsigned char, std::size_t, CUstream))              \
    X(cuMemcpyHtoDAsync_v2, CUresult(CUdeviceptr, const void*, std::size_t, CUstream))           \
    X(cuMemcpyDtoH_v2, CUresult(void*, CUdeviceptr, std::size_t))                                \
    X(cuModuleLoadData, CUresult(CUmodule*, const void*))                                        \
    X(cuModuleUnload, CUresult(CUmodule))                                                        \
    X(cuModuleGetFunction, CUresult(CUfunction*, CUmodule, const char*))                         \
    X(cuFuncSetAttribute, CUresult(CUfunction, CUfunction_attribute, int))                       \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, CUresult(int*, CUfunction, int, std::size_t)) \
    X(cuOccupancyMaxActiveClusters, CUresult(int*, CUfunction, const CUlaunchConfig*))           \
    X(cuLaunchKernel, CUresult(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,     \
        unsigned, unsigned, CUstream, void**, void**))                                           \
    X(cuTensorMapEncodeTiled, CUresult(CUtensorMap*, CUtensorMapDataType, std::uint32_t, void*,  \
        const std::uint64_t*, const std::uint64_t*, const std::uint32_t*, const std::uint32_t*,  \
        CUtensorMapInterleave, CUtensorMapSwizzle, CUtensorMapL2promotion,                       \
        CUtensorMapFloatOOBfill))                                                                \
    X(cuGraphInstantiateWithFlags, CUresult(CUgraphExec*, CUgraph, unsigned long long))          \
    X(cuGraphLaunch, CUresult(CUgraphExec, CUstream))                                            \
    X(cuGraphDestroy, CUresult(CUgraph))                                                         \
    X(cuGraphExecDestroy, CUresult(CUgraphExec))                                                 \
    X(cuEventCreate, CUresult(CUevent*, unsigned))                                               \
    X(cuEventDestroy_v2, CUresult(CUevent))                                                      \
    X(cuEventRecord, CUresult(CUevent, CUstream))                                                \
    X(cuEventElapsedTime, CUresult(float*, CUevent, CUevent))                                    \
    X(nvrtcVersion, nvrtcResult(int*, int*))                                                     \
    X(nvrtcGetNumSupportedArchs, nvrtcResult(int*))                                              \
    X(nvrtcGetSupportedArchs, nvrtcResult(int*))                                                 \
    X(nvrtcCreateProgram, nvrtcResult(nvrtcProgram*, const char*, const char*, int,              \
        const char* const*, const char* const*))                                                 \
    X(nvrtcDestroyProgram, nvrtcResult(nvrtcProgram*))                                           \
    X(nvrtcCompileProgram, nvrtcResult(nvrtcProgram, int, const char* const*))                   \
    X(nvrtcGetProgramLogSize, nvrtcResult(nvrtcProgram, std::size_t*))                           \
    X(nvrtcGetProgramLog, nvrtcResult(nvrtcProgram, char*))                                      \
    X(nvrtcGetCUBINSize, nvrtcResult(nvrtcProgram, std::size_t*))                                \
    X(nvrtcGetCUBIN, nvrtcResult(nvrtcProgram, char*))                                           \
    X(cublasLtGetStatusString, const char*(cublasStatus_t))                                      \
    X(cublasLtCreate, cublasStatus_t(cublasLtHandle_t*))                                         \
    X(cublasLtDestroy, cublasStatus_t(cublasLtHandle_t))                                         \
    X(cublasLtMatrixLayoutCreate, cublasStatus_t(cublasLtMatrixLayout_t*, cudaDataType,          \
        std::uint64_t, std::uint64_t, std::int64_t))                                             \
    X(cublasLtMatrixLayoutDestroy, cublasStatus_t(cublasLtMatrixLayout_t))                       \
    X(cublasLtMatrixLayoutSetAttribute, cublasStatus_t(cublasLtMatrixLayout_t,                   \
        cublasLtMatrixLayoutAttribute_t, const void*, std::size_t))                              \
    X(cublasLtMatmulDescCreate, cublasStatus_t(cublasLtMatmulDesc_t*, cublasComputeType_t,       \
        cudaDataType))                                                                           \
    X(cublasLtMatmulDescDestroy, cublasStatus_t(cublasLtMatmulDesc_t))                           \
    X(cublasLtMatmulDescSetAttribute, cublasStatus_t(cublasLtMatmulDesc_t,                       \
        cublasLtMatmulDescAttributes_t, const void*, std::size_t))                               \
    X(cublasLtMatmulPreferenceCreate, cublasStatus_t(cublasLtMatmulPreference_t*))               \
    X(cublasLtMatmulPreferenceDestroy, cublasStatus_t(cublasLtMatmulPreference_t))               \
    X(cublasLtMatmulPreferenceSetAttribute, cublasStatus_t(cublasLtMatmulPreference_t,           \
        cublasLtMatmulPreferenceAttributes_t, const void*, std::size_t))                         \
    X(cublasLtMatmulAlgoGetHeuristic, cublasStatus_t(cublasLtHandle_t, cublasLtMatmulDesc_t,     \
        cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,                  \
        cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int,                                 \
        cublasLtMatmulHeuristicResult_t*, int*))                                                 \
    X(cublasLtMatmul, cublasStatus_t(cublasLtHandle_t, cublasLtMatmulDesc_t, const void*,        \
        const void*, cublasLtMatrixLayout_t, const void*, cublasLtMatrixLayout_t, const void*,   \
        const void*, cublasLtMatrixLayout_t, void*, cublasLtMatrixLayout_t,                      \
        const cublasLtMatmulAlgo_t*, void*, std::size_t, CUstream))
// clang-format on

namespace fxlens::cuda {

using CUdevice = int;
using CUdeviceptr = unsigned long long;

// NOLINTBEGIN(bugprone-macro-parentheses, performance-enum-size)
#define FXLENS_HANDLE(Name) using Name = struct Name##Object*;
#define FXLENS_ENUM(Name) enum Name : int;
FXLENS_CUDA_HANDLES(FXLENS_HANDLE)
FXLENS_CUDA_ENUMS(FXLENS_ENUM)

struct alignas(128) CUtensorMap {
    std::uint64_t opaque[16];
};

struct CUlaunchAttribute {
    CUlaunchAttributeID id;
    alignas(8) unsigned value[16];
};

struct CUlaunchConfig {
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    CUstream hStream;
    CUlaunchAttribute* attrs;
    unsigned numAttrs;
};

struct cublasLtMatmulAlgo_t {
    std::uint64_t data[8];
};

struct cublasLtMatmulHeuristicResult_t {
    cublasLtMatmulAlgo_t algo;
    std::uint64_t rest[4];
};

/// A function's name and type, for CudaLibrary::call.
template <class Signature>
struct EntryPoint {
    const char* name;
};

#define FXLENS_CONSTANT(Type, name, value) constexpr Type name{value};
#define FXLENS_FUNCTION(name, Signature) constexpr EntryPoint<Signature> name{#name};
FXLENS_CUDA_CONSTANTS(FXLENS_CONSTANT)
FXLENS_CUDA_FUNCTIONS(FXLENS_FUNCTION)
// NOLINTEND(bugprone-macro-parentheses, performance-enum-size)

}  // namespace fxlens::cuda
