#include <cuda.h>
#include <cuda_runtime.h>

// Fill the workspace with zeros once. Each launch leaves it ready for the next.
extern "C" unsigned long fused_gemm_workspace_bytes() { return SUM_BYTES + COUNTER_BYTES; }

#if HOPPER
static bool encode_map(const Boxes& boxes, const void* address, TensorMap& map) {
    const unsigned box[3] = {64, boxes.lines, 1}, steps[3] = {1, 1, 1};
    return cuTensorMapEncodeTiled((CUtensorMap*)&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 3,
                                  (void*)address, boxes.sizes, boxes.byte_strides, box, steps,
                                  CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                  boxes.wide_pieces ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B
                                                    : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

static int resident_clusters() {
    int count = 0;
    if (CLUSTER == 1) {
        int device = 0;
        cudaGetDevice(&device);
        cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device);
    } else {
        const cudaLaunchConfig_t launch = {CLUSTER, THREADS, SHARED_BYTES};
        cudaOccupancyMaxActiveClusters(&count, fused_gemm, &launch);
    }
    return count;
}
#endif

extern "C" cudaError_t launch_fused_gemm(const void* a, const void* b, const void* const* captures,
                                         void* const* results, void* workspace,
                                         cudaStream_t stream) {
    Tensors tensors = {};
    for (int i = 0; i < INPUTS; ++i) tensors.in[i] = captures[i];
    for (int i = 0; i < OUTPUTS; ++i) tensors.out[i] = results[i];
    tensors.partial_sums = (float4*)workspace;
    tensors.arrivals = (unsigned*)((char*)workspace + SUM_BYTES);
    if (const cudaError_t error = cudaFuncSetAttribute(
            fused_gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, SHARED_BYTES))
        return error;
#if HOPPER
    const void* operands[] = {a, b};
    const void* const* addresses[] = {nullptr, operands, results, captures};
    Maps maps = {};
    TensorMap* map = (TensorMap*)&maps;
    for (const Boxes& boxes : BOXES) {
        if (boxes.among != NONE && !encode_map(boxes, addresses[boxes.among][boxes.index], *map))
            return cudaErrorInvalidValue;
        ++map;
    }
    const int resident = resident_clusters();
    if (SPLITS > 1 && resident < JOBS) return cudaErrorLaunchOutOfResources;
    const int blocks = (resident < JOBS ? resident : JOBS) * CLUSTER;
    fused_gemm<<<blocks, THREADS, SHARED_BYTES, stream>>>(maps, tensors);
#else
    const Matrices matrices = {{(const Operand*)a, A_PITCH, A_BATCH_STRIDE},
                               {(const Operand*)b, B_PITCH, B_BATCH_STRIDE}};
    fused_gemm<<<TILES, 128, SHARED_BYTES, stream>>>(matrices, tensors);
#endif
    return cudaGetLastError();
}
