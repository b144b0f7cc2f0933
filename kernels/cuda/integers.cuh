// ---- Integers and bits. Each function gives a value in the range of `type`, as PyTorch's wrap.

DEVICE unsigned encode(Type type, float x);
DEVICE float decode(Type type, unsigned bits);

namespace integers {

using Bits = unsigned long long;

DEVICE Integer cast(Type type, Bits x) {
    if (type == I8) return (signed char)x;
    if (type == U8) return (unsigned char)x;
    if (type == I16) return (short)x;
    if (type == U16) return (unsigned short)x;
    if (type == I32) return (int)x;
    return type == U32 ? (unsigned)x : x;
}

// Conversions of 32 bits are several times as quick as those of 64.
DEVICE float to_float(Type type, Integer x) {
    return type == I64 ? float(x) : type == U32 ? float(unsigned(x)) : float(int(x));
}
DEVICE Integer to_integer(Type type, float x) {
    return cast(type, type == I64 || type == U32 ? Integer(x) : int(x));
}

DEVICE Integer to_bits(Type type, float x) {
    return cast(type == F32 ? U32 : type == BF16 || type == F16 ? U16 : U8, encode(type, x));
}
DEVICE float from_bits(Type type, Integer bits) { return decode(type, unsigned(bits)); }

DEVICE Integer add(Type type, Bits a, Bits b) { return cast(type, a + b); }
DEVICE Integer subtract(Type type, Bits a, Bits b) { return cast(type, a - b); }
DEVICE Integer multiply(Type type, Bits a, Bits b) { return cast(type, a * b); }
DEVICE Integer bit_and(Type type, Bits a, Bits b) { return cast(type, a & b); }
DEVICE Integer bit_or(Type type, Bits a, Bits b) { return cast(type, a | b); }
DEVICE Integer bit_xor(Type type, Bits a, Bits b) { return cast(type, a ^ b); }
DEVICE Integer shift_left(Type type, Bits a, Bits b) { return b < 64 ? cast(type, a << b) : 0; }
DEVICE Integer shift_right(Type type, Integer a, Bits b) {
    return cast(type, a >> (b < 64 ? b : 63));
}
DEVICE Integer larger(Type type, Integer a, Integer b) { return cast(type, a > b ? a : b); }
DEVICE Integer smaller(Type type, Integer a, Integer b) { return cast(type, a < b ? a : b); }
DEVICE float equal(Type, Integer a, Integer b) { return a == b; }
DEVICE float less(Type, Integer a, Integer b) { return a < b; }
DEVICE Integer choose(Type type, float condition, Integer a, Integer b) {
    return cast(type, condition != 0 ? a : b);
}

// These two round towards zero, and the next two down. A division of 64 bits would be a function
// call, which serialises wgmma.
DEVICE Integer divide(Type type, Integer a, Integer b) {
    return cast(type, type == I64 || type == U32 ? a / b : int(a) / int(b));
}
DEVICE Integer modulo(Type type, Integer a, Integer b) { return a - divide(type, a, b) * b; }
DEVICE Integer floor_divide(Type type, Integer a, Integer b) {
    return divide(type, a, b) - (modulo(type, a, b) != 0 && (a < 0) != (b < 0));
}
DEVICE Integer remainder(Type type, Integer a, Integer b) {
    return a - floor_divide(type, a, b) * b;
}

}  // namespace integers
