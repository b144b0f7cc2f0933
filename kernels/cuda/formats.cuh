// ---- Number formats. All arithmetic is float32; these get values in and out of it.

DEVICE constexpr int bytes_of(Type type) {
    if (type == BF16 || type == F16 || type == I16 || type == U16) return 2;
    return type == F32 || type == I32 || type == U32 ? 4 : type == I64 ? 8 : 1;
}

// The epilogue reads these as integers, and all else as floats.
DEVICE bool is_wide_integer(Type type) { return type >= I16; }

// The bits, without the sign, of the nearest float with MANTISSA bits, ties to even.
template <int MANTISSA, int BIAS>
DEVICE unsigned minifloat(float x, float limit) {
    const float size = fminf(fabsf(x), limit);
    constexpr unsigned LEAST_EXPONENT = 128 - BIAS;
    const unsigned power = max(__float_as_uint(size) & 0x7F800000, LEAST_EXPONENT << 23);
    // Adding a number this much larger leaves the rounded significand in the lowest bits.
    const unsigned sum = __float_as_uint(fmaf(__uint_as_float(power), 1 << (23 - MANTISSA), size));
    return (sum + (power >> (23 - MANTISSA)) - (LEAST_EXPONENT << MANTISSA)) & 0x7F;
}

template <int MANTISSA, int BIAS>
DEVICE float from_minifloat(unsigned byte) {
    return __uint_as_float((byte & 0x80) << 24 | (byte & 0x7F) << (23 - MANTISSA)) *
           __uint_as_float((254 - BIAS) << 23);
}

// Adding this puts a whole number in the lowest bits, which is quicker than a conversion.
constexpr float INTEGER_BASE = 3 << 22;

// cvt.rn.satfinite.e2m1x2.f32, which no card before Blackwell has.
DEVICE float pack_e2m1(float high, float low) {
    const unsigned signs = __float_as_uint(high) >> 24 & 0x80 | __float_as_uint(low) >> 28 & 8;
    const unsigned byte = minifloat<1, 1>(high, 6) * 16 + minifloat<1, 1>(low, 6) | signs;
    return __uint_as_float(__float_as_uint(INTEGER_BASE) | byte) - INTEGER_BASE;
}

// As in PyTorch, e4m3 saturates and e5m2 overflows to infinity.
DEVICE unsigned to_byte(Type type, float x) {
    if (type == BOOL) return x != 0;
    if (type == U8 || type == I8) return __float_as_uint(x + INTEGER_BASE) & 0xFF;
    if (type == E8M0) {  // an exponent alone; ties go up, but 2^-127 is exact
        const unsigned bits = __float_as_uint(x) & 0x7FFFFFFF;
        return bits <= 0x400000 ? 0 : min((bits + 0x400000) >> 23, 0xFF);
    }
    const unsigned size = type == E4M3 ? minifloat<3, 7>(x, 448) : minifloat<2, 15>(x, 65536);
    return (isnan(x) ? 0x7F : size) | __float_as_uint(x) >> 31 << 7;
}

// Two values of one or two bytes each, `low` at the lower address.
DEVICE unsigned pack(Type type, float low, float high) {
    unsigned bits;
    if (type == BF16)
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    else if (type == F16)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
#if HOPPER
    else if (type == E4M3)
        asm("{ .reg .b16 both; cvt.rn.satfinite.e4m3x2.f32 both, %1, %2; cvt.u32.u16 %0, both; }"
            : "=r"(bits)
            : "f"(high), "f"(low));
#endif
    else if (type == I16 || type == U16)
        bits = __byte_perm(__float_as_uint(low + INTEGER_BASE),
                           __float_as_uint(high + INTEGER_BASE), 0x5410);
    else
        bits = to_byte(type, low) | to_byte(type, high) << 8;
    return bits;
}

DEVICE unsigned encode(Type type, float x) {
    return type == F32 ? __float_as_uint(x) : pack(type, x, 0.0f);
}

// `bits` holds nothing above the value.
DEVICE float decode(Type type, unsigned bits) {
    const unsigned size = bits & 0x7F;
    if (type == F32) return __uint_as_float(bits);
    if (type == BF16) return __uint_as_float(bits << 16);
    if (type == BOOL) return bits != 0;
    if (type == U8 || type == U16) return bits;
    if (type == I16) return (short)bits;
    if (type == E8M0) return __uint_as_float(bits == 0xFF ? ~0u : max(bits << 23, 0x400000));
    if (type == I8) return (signed char)bits;
    if (type == E4M3) return size == 0x7F ? __uint_as_float(~0u) : from_minifloat<3, 7>(bits);
    float x;  // e5m2 is the upper half of a float16
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"((unsigned short)(type == E5M2 ? bits << 8 : bits)));
    return x;
}

// For the two 16-bit types.
DEVICE float2 unpack(Type type, unsigned bits) {
    if (type == BF16) return {__uint_as_float(bits << 16), __uint_as_float(bits & 0xFFFF0000)};
    return {decode(type, bits & 0xFFFF), decode(type, bits >> 16)};
}

DEVICE float rounded(Type type, float x) { return decode(type, encode(type, x)); }
