#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fxlens {

enum class DType : std::uint8_t {
    Bool,
    UInt8,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt16,
    UInt32,
    UInt64,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Float8E4M3Fn,
    Float8E4M3FnUz,
    Float8E5M2,
    Float8E5M2FnUz,
    Float8E8M0FnU,
    Float4E2M1FnX2,
    Complex32,
    BComplex32,
    Complex64,
    Complex128,
    Bits1x8,
    Bits2x4,
    Bits4x2,
    Bits8,
    Bits16,
};

struct DTypeInfo {
    enum class Category : std::uint8_t { Bool, Integer, Float, Complex, Bits };
    DType dtype;
    std::string_view name;          ///< "bfloat16"
    std::string_view abbreviation;  ///< "bf16"
    int bytes;
    Category category;
};

const DTypeInfo& infoOf(DType dtype);

/// From "bfloat16" or "torch.bfloat16".
std::optional<DType> dtypeNamed(std::string_view name);
std::optional<DType> dtypeAbbreviated(std::string_view abbreviation);

}  // namespace fxlens
