#include "core/ops/Numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace fxlens::eval {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// A float that is narrower than float32.
struct Format {
    enum class Overflow : std::uint8_t { Infinity, Saturates, NaN };

    int fractionBits, bias;
    double largest;
    Overflow overflow;
    std::uint64_t nan;
};

const Format* formatOf(DType dtype) {
    using enum Format::Overflow;
    static constexpr Format half{10, 15, 65504, Infinity, 0x7e00},
        brain{7, 127, 0x1.fep127, Infinity, 0x7fc0}, e4m3{3, 7, 448, Saturates, 0x7f},
        e4m3Uz{3, 8, 240, NaN, 0x80}, e5m2{2, 15, 57344, Infinity, 0x7f},
        e5m2Uz{2, 16, 57344, NaN, 0x80};
    switch (dtype) {
        case DType::Float16: return &half;
        case DType::BFloat16: return &brain;
        case DType::Float8E4M3Fn: return &e4m3;
        case DType::Float8E4M3FnUz: return &e4m3Uz;
        case DType::Float8E5M2: return &e5m2;
        case DType::Float8E5M2FnUz: return &e5m2Uz;
        default: return nullptr;
    }
}

double powerOfTwo(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
}

int exponentIn(const Format& format, double value) {
    const int exponent = static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52U & 0x7ffU);
    return std::max(exponent - 1023, 1 - format.bias);
}

double rounded(const Format& format, double value) {
    if (std::isfinite(value)) {
        // Adding a number whose last bit is the format's rounds to even.
        const double shift = 1.5 * powerOfTwo(exponentIn(format, value) - format.fractionBits + 52);
        value = std::copysign(value + shift - shift, value);
    }
    if (format.overflow == Format::Overflow::NaN && value == 0) return 0;
    if (!(std::fabs(value) > format.largest)) return value;
    if (format.overflow == Format::Overflow::NaN) return kNaN;
    return std::copysign(format.overflow == Format::Overflow::Infinity ? kInfinity : format.largest,
                         value);
}

/// e8m0 is an exponent alone; ties go up.
double roundedToPower(double value) {
    if (!std::isfinite(value)) return kNaN;
    value = std::fabs(value);
    if (value <= 0x1p-127) return 0x1p-127;
    const double below = powerOfTwo(std::ilogb(value));
    const double result = value >= 1.5 * below || value < 0x1p-126 ? 2 * below : below;
    return result > 0x1p127 ? kNaN : result;
}

unsigned widthOf(DType dtype) { return 8U * static_cast<unsigned>(infoOf(dtype).bytes); }

bool isSigned(DType dtype) {
    return dtype == DType::Int8 || dtype == DType::Int16 || dtype == DType::Int32 ||
           dtype == DType::Int64;
}

double exactly(double whole) {
    // The limits of int64 stand for "no bound" in many graphs, and are told apart all the same.
    if (std::fabs(whole) > 0x1p53 && std::fabs(whole) != 0x1p63)
        throw NotEvaluable("an integer beyond 2^53 cannot be held exactly");
    return whole;
}

}  // namespace

double roundTo(DType dtype, double value) {
    if (dtype == DType::Float64) return value;
    if (dtype == DType::Bool) return value != 0 ? 1 : 0;
    const double single = static_cast<float>(value);
    if (dtype == DType::Float32) return single;
    if (const Format* format = formatOf(dtype)) return rounded(*format, single);
    if (dtype == DType::Float8E8M0FnU) return roundedToPower(single);
    const double whole = std::isfinite(value) ? exactly(std::trunc(value)) + 0.0 : -0x1p63;
    return dtype == DType::Int64 ? whole : fromBits(dtype, bitsOf(dtype, whole));
}

double epsilonOf(DType dtype) {
    if (const Format* format = formatOf(dtype)) return powerOfTwo(-format->fractionBits);
    if (dtype == DType::Float32) return 0x1p-23;
    return dtype == DType::Float64 ? 0x1p-52 : 0;
}

double largestOf(DType dtype) {
    if (const Format* format = formatOf(dtype)) return format->largest;
    return dtype == DType::Float64 ? std::numeric_limits<double>::max()
                                   : std::numeric_limits<float>::max();
}

std::uint64_t bitsOf(DType dtype, double value) {
    if (dtype == DType::Float64) return std::bit_cast<std::uint64_t>(value);
    if (dtype == DType::Float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    if (dtype == DType::Float8E8M0FnU)
        return std::isnan(value) ? 0xffU : static_cast<std::uint64_t>(std::ilogb(value) + 127);
    const Format* format = formatOf(dtype);
    if (!format)
        return value >= 0x1p63 ? ~0ULL >> 1U
                               : static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
    value = roundTo(dtype, value);
    if (std::isnan(value)) return format->nan;
    const double size = std::isinf(value) ? powerOfTwo(format->bias + 1) : std::fabs(value);
    const int exponent = exponentIn(*format, size);
    // The leading bit of a normal number carries into the exponent.
    const double code = std::ldexp(exponent + format->bias - 1, format->fractionBits) +
                        std::ldexp(size, format->fractionBits - exponent);
    return static_cast<std::uint64_t>(code) |
           (std::signbit(value) ? 1ULL << (widthOf(dtype) - 1) : 0);
}

double fromBits(DType dtype, std::uint64_t bits) {
    if (dtype == DType::Float64) return std::bit_cast<double>(bits);
    if (dtype == DType::Float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    const unsigned spare = 64 - widthOf(dtype);
    bits = bits << spare >> spare;
    if (dtype == DType::Float8E8M0FnU)
        return bits == 0xff ? kNaN : powerOfTwo(static_cast<int>(bits) - 127);
    const Format* format = formatOf(dtype);
    if (!format)
        return exactly(isSigned(dtype)
                           ? static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare)
                           : static_cast<double>(bits));
    if (bits == format->nan) return kNaN;
    const std::uint64_t sign = 1ULL << (widthOf(dtype) - 1), unit = 1ULL << format->fractionBits;
    const auto exponent = static_cast<int>((bits & ~sign) / unit);
    double size = std::ldexp(static_cast<double>(bits % unit + (exponent > 0 ? unit : 0)),
                             std::max(exponent, 1) - format->bias - format->fractionBits);
    if (size > format->largest) size = bits % unit == 0 ? kInfinity : kNaN;
    return (bits & sign) != 0 ? -size : size;
}

}  // namespace fxlens::eval
