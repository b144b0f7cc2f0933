#include "core/ir/DType.h"

#include <algorithm>
#include <array>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

using Category = DTypeInfo::Category;

constexpr auto kTable = std::to_array<DTypeInfo>({
    {DType::Bool, "bool", "b8", 1, Category::Bool},
    {DType::UInt8, "uint8", "u8", 1, Category::Integer},
    {DType::Int8, "int8", "i8", 1, Category::Integer},
    {DType::Int16, "int16", "i16", 2, Category::Integer},
    {DType::Int32, "int32", "i32", 4, Category::Integer},
    {DType::Int64, "int64", "i64", 8, Category::Integer},
    {DType::UInt16, "uint16", "u16", 2, Category::Integer},
    {DType::UInt32, "uint32", "u32", 4, Category::Integer},
    {DType::UInt64, "uint64", "u64", 8, Category::Integer},
    {DType::Float16, "float16", "f16", 2, Category::Float},
    {DType::BFloat16, "bfloat16", "bf16", 2, Category::Float},
    {DType::Float32, "float32", "f32", 4, Category::Float},
    {DType::Float64, "float64", "f64", 8, Category::Float},
    {DType::Float8E4M3Fn, "float8_e4m3fn", "f8e4m3fn", 1, Category::Float},
    {DType::Float8E4M3FnUz, "float8_e4m3fnuz", "f8e4m3fnuz", 1, Category::Float},
    {DType::Float8E5M2, "float8_e5m2", "f8e5m2", 1, Category::Float},
    {DType::Float8E5M2FnUz, "float8_e5m2fnuz", "f8e5m2fnuz", 1, Category::Float},
    {DType::Float8E8M0FnU, "float8_e8m0fnu", "f8e8m0fnu", 1, Category::Float},
    {DType::Float4E2M1FnX2, "float4_e2m1fn_x2", "f4e2m1fnx2", 1, Category::Float},
    {DType::Complex32, "complex32", "c32", 4, Category::Complex},
    {DType::BComplex32, "bcomplex32", "bc32", 4, Category::Complex},
    {DType::Complex64, "complex64", "c64", 8, Category::Complex},
    {DType::Complex128, "complex128", "c128", 16, Category::Complex},
    {DType::Bits1x8, "bits1x8", "b1x8", 1, Category::Bits},
    {DType::Bits2x4, "bits2x4", "b2x4", 1, Category::Bits},
    {DType::Bits4x2, "bits4x2", "b4x2", 1, Category::Bits},
    {DType::Bits8, "bits8", "b8x1", 1, Category::Bits},
    {DType::Bits16, "bits16", "b16x1", 2, Category::Bits},
});
static_assert(std::ranges::is_sorted(kTable, {}, &DTypeInfo::dtype) &&
              kTable.size() == static_cast<std::size_t>(DType::Bits16) + 1);

std::optional<DType> findBy(std::string_view DTypeInfo::* field, std::string_view text) {
    const auto* found = std::ranges::find(kTable, text, field);
    return found == kTable.end() ? std::nullopt : std::optional(found->dtype);
}

}  // namespace

const DTypeInfo& infoOf(DType dtype) { return kTable.at(static_cast<std::size_t>(dtype)); }

std::optional<DType> dtypeNamed(std::string_view name) {
    return findBy(&DTypeInfo::name, withoutPrefix(name, "torch."));
}

std::optional<DType> dtypeAbbreviated(std::string_view abbreviation) {
    return findBy(&DTypeInfo::abbreviation, abbreviation);
}

}  // namespace fxlens
