// ---- Copying the operands that the kernel cannot read in place.

// A copy of a matrix of any strides into rows of `pitch` elements, a multiple of 8. A thread
// writes a run of 8.
struct Packing {
    Operand* to;
    const Operand* from;
    long long runs, outer, inner, pitch, batch_stride, outer_stride, inner_stride;
};

// One launch serves both operands, as a small product takes little more than its launches.
extern "C" __global__ void pack_operands(Packing first, Packing second) {
    for (long long both = blockIdx.x * (long long)blockDim.x + threadIdx.x;
         both < first.runs + second.runs; both += (long long)gridDim.x * blockDim.x) {
        const Packing copy = both < first.runs ? first : second;
        const long long index = both < first.runs ? both : both - first.runs;
        const long long line = index / (copy.pitch / 8), start = index * 8 - line * copy.pitch;
        const Operand* source = copy.from + line / copy.outer * copy.batch_stride +
                                line % copy.outer * copy.outer_stride;
        Run<Operand, 8> run;
#pragma unroll
        for (int i = 0; i < 8; ++i)
            run.at[i] = start + i < copy.inner ? source[(start + i) * copy.inner_stride] : 0;
        ((Run<Operand, 8>*)copy.to)[index] = run;
    }
}
