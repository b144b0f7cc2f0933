#include <cuda.h>
#include <cuda_runtime.h>

extern "C" unsigned long fused_gemm_workspace_bytes() { return WORKSPACE.bytes; }

static cudaError_t check_arguments(const void* a, const void* b, const void* const* captures,
                                   void* const* results, const void* workspace) {
    constexpr int CAPTURED = INPUTS + PRODUCTS - 1 + AUXILIARIES, READ = 2 + CAPTURED,
                  ALL = READ + RESULT_COUNT + 1;
    if (!results || (CAPTURED > 0 && !captures)) return cudaErrorInvalidValue;
    const void* pointers[ALL] = {a, b};
    for (int i = 0; i < CAPTURED; ++i) pointers[2 + i] = captures[i];
    for (int i = 0; i < RESULT_COUNT; ++i) pointers[READ + i] = results[i];
    pointers[ALL - 1] = workspace;
    for (int i = 0; i < ALL; ++i) {
        const Extent extent = i < ALL - 1 ? TENSORS[i] : WORKSPACE;
        const unsigned long start = (unsigned long)pointers[i];
        if (extent.bytes == 0) continue;
        if (start == 0) return cudaErrorInvalidValue;
        if (start % extent.alignment != 0) return cudaErrorMisalignedAddress;
        for (int j = 0; i >= READ && j < i; ++j) {
            const unsigned long other = (unsigned long)pointers[j];
            if (start < other + TENSORS[j].bytes && other < start + extent.bytes)
                return cudaErrorInvalidValue;
        }
    }
    return cudaSuccess;
}

// Copies into the workspace those operands that need it, and points to the copies.
static cudaError_t pack_if_needed(const void** operands, void* workspace, cudaStream_t stream) {
    Packing copies[2] = {PACKINGS[0], PACKINGS[1]};
    for (int i = 0; i < 2; ++i) {
        if (copies[i].runs == 0) continue;
        copies[i].from = (const Operand*)operands[i];
        operands[i] = copies[i].to = (Operand*)((char*)workspace + OFFSETS[i]);
    }
    const long long runs = copies[0].runs + copies[1].runs;
    if (runs == 0) return cudaSuccess;
    const unsigned blocks = runs < (1 << 28) ? runs / 256 + 1 : 1 << 20;
    pack_operands<<<blocks, 256, 0, stream>>>(copies[0], copies[1]);
    return cudaGetLastError();
}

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

// How many clusters the current card runs at once.
static cudaError_t count_resident(int& count) {
    if (CLUSTER > 1) {
        const cudaLaunchConfig_t launch = {CLUSTER, THREADS, SHARED_BYTES};
        return cudaOccupancyMaxActiveClusters(&count, fused_gemm, &launch);
    }
    int device = 0;
    if (const cudaError_t error = cudaGetDevice(&device)) return error;
    return cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device);
}
#endif

extern "C" cudaError_t launch_fused_gemm(const void* a, const void* b, const void* const* captures,
                                         void* const* results, void* workspace,
                                         cudaStream_t stream) {
    if (const cudaError_t error = check_arguments(a, b, captures, results, workspace)) return error;
    Tensors tensors = {};
    for (int i = 0; i < INPUTS; ++i) tensors.in[i] = captures[i];
    for (int i = 0; i < OUTPUTS; ++i)
        tensors.out[i] =
            i < RESULT_COUNT ? results[i] : (char*)workspace + OFFSETS[2 + i - RESULT_COUNT];
    for (int i = 0; i < AUXILIARIES; ++i)
        tensors.auxiliary[i] = captures[INPUTS + PRODUCTS - 1 + i];
    tensors.sizes[INPUTS] = M;
    tensors.partial_sums = (float4*)workspace;
    tensors.arrivals = (unsigned*)((char*)workspace + SUM_BYTES);
    if (const cudaError_t error = cudaFuncSetAttribute(
            fused_gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, SHARED_BYTES))
        return error;
    const void* operands[1 + PRODUCTS] = {a, b};
    for (int i = 1; i < PRODUCTS; ++i) operands[1 + i] = captures[INPUTS + i - 1];
    if (const cudaError_t error = pack_if_needed(operands, workspace, stream)) return error;
#if HOPPER
    const void* const* addresses[] = {nullptr, operands, tensors.out, captures};
    Maps maps = {};
    TensorMap* map = (TensorMap*)&maps;
    for (const Boxes& boxes : BOXES) {
        if (boxes.among != NONE && !encode_map(boxes, addresses[boxes.among][boxes.index], *map))
            return cudaErrorInvalidValue;
        ++map;
    }
    int resident = 0;
    if (const cudaError_t error = count_resident(resident)) return error;
    if (resident < SPLITS) return cudaErrorLaunchOutOfResources;
    // Blocks that share K wait for each other, so a launch has only as many as run at once. A card
    // with fewer multiprocessors than the kernel was made for then needs several.
    const int at_once = resident / SPLITS;
    for (int first = 0; first < TILES; first += SPLITS > 1 ? at_once : TILES) {
        const int tiles = at_once < TILES - first ? at_once : TILES - first;
        tensors.first_tile = first;
        fused_gemm<<<tiles * SPLITS * CLUSTER, THREADS, SHARED_BYTES, stream>>>(maps, tensors);
    }
#else
    Matrices matrices = {{(const Operand*)operands[0], A_PITCH, A_BATCH_STRIDE}};
    for (int i = 0; i < PRODUCTS; ++i)
        matrices.b[i] = {(const Operand*)operands[1 + i], B_PITCH, B_BATCH_STRIDE};
    fused_gemm<<<TILES, 128, SHARED_BYTES, stream>>>(matrices, tensors);
#endif
    launch_passes(tensors, stream);
    return cudaGetLastError();
}
