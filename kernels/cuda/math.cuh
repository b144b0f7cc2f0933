// ---- Arithmetic. An epilogue's functions can cost more than fusion saves, so they come in
// grades, chosen by the precision of the results.

// These two pass NaN on, as PyTorch's do.
DEVICE float maximum(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE float minimum(float a, float b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

// Hides from the compiler and the assembler that they have computed with this value before, so that
// they do so again. Every grid has one dimension.
DEVICE float anew(float x) { return __uint_as_float(__float_as_uint(x) | blockIdx.y); }

// CUDA's library functions.
struct ExactMath {
    static DEVICE float div(float a, float b) { return a / b; }
    static DEVICE float sqrt(float x) { return sqrtf(x); }
    static DEVICE float exp(float x) { return expf(x); }
    static DEVICE float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }
    static DEVICE float tanh(float x) { return tanhf(x); }
    static DEVICE float erf(float x) { return erff(x); }
};

// Hardware approximations with errors near 1e-7: good for float16 results.
struct FineMath {
    static DEVICE float reciprocal(float x) {
        asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
        return x;
    }
    static DEVICE float exp2(float x) {
        asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
        return x;
    }
    static DEVICE float sqrt(float x) {
        asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
        return x;
    }
    static DEVICE float div(float a, float b) { return a * reciprocal(b); }
    static DEVICE float exp(float x) { return exp2(x * 1.44269504f); }
    static DEVICE float sigmoid(float x) { return reciprocal(1.0f + exp2(x * -1.44269504f)); }
    static DEVICE float tanh(float x) {
        return 1.0f - 2.0f * reciprocal(1.0f + exp2(x * 2.88539008f));
    }
    // Abramowitz and Stegun, formula 7.1.26.
    static DEVICE float erf(float x) {
        const float t = reciprocal(1.0f + 0.3275911f * fabsf(x));
        float sum = 1.061405429f;
        sum = sum * t - 1.453152027f;
        sum = sum * t + 1.421413741f;
        sum = sum * t - 0.284496736f;
        sum = sum * t + 0.254829592f;
        return copysignf(1.0f - sum * t * exp2(x * x * -1.44269504f), x);
    }
};

// The hardware's tanh is off by up to 2^-11: good for bfloat16 results.
struct CoarseMath : FineMath {
    static DEVICE float tanh(float x) {
        asm("tanh.approx.f32 %0, %0;" : "+f"(x));
        return x;
    }
    // A minimax fit of atanh(erf(x)), which adds 4e-5 to that error.
    static DEVICE float erf(float x) {
        const float square = fminf(x * x, 16.0f);
        return tanh(x * (1.12814338f + square * (0.10408119f - square * 0.00178647f)));
    }
};

// For a node that asks for fast_math. It loses the relative precision of a tiny sigmoid.
struct FastMath : CoarseMath {
    static DEVICE float sigmoid(float x) { return tanh(x * 0.5f) * 0.5f + 0.5f; }
};
