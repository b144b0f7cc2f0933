#include <algorithm>
#include <map>

#include "core/base/Strings.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"

namespace fxlens::meta {

using Category = DTypeInfo::Category;

std::optional<DType> dtypeCalled(std::string_view name) {
    using enum DType;
    static const std::map<std::string_view, DType> aliases{
        {"float", Float32}, {"double", Float64}, {"half", Float16}, {"long", Int64},
        {"int", Int32},     {"short", Int16},    {"char", Int8},    {"byte", UInt8}};
    const auto alias = aliases.find(withoutPrefix(name, "torch."));
    return alias == aliases.end() ? dtypeNamed(name) : alias->second;
}

std::optional<DType> dtypeIn(const Argument& argument) {
    // Python's own `float` and `int` are wider than torch's.
    const std::string& text = argument.name().text();
    const bool named = argument.kind() == Argument::Kind::Verbatim && text.starts_with("torch.");
    return named ? dtypeCalled(text) : std::nullopt;
}

bool isFloat(DType dtype) { return infoOf(dtype).category == Category::Float; }
bool isComplex(DType dtype) { return infoOf(dtype).category == Category::Complex; }
bool isIntegral(DType dtype) { return infoOf(dtype).category <= Category::Integer; }

DType promote(DType a, DType b) {
    if (a == b) return a;
    if (infoOf(a).category < infoOf(b).category) std::swap(a, b);
    const auto isWideUnsigned = [](DType d) { return d >= DType::UInt16 && d <= DType::UInt64; };
    const auto isNarrowFloat = [](DType d) { return isFloat(d) && infoOf(d).bytes == 1; };
    require(!isNarrowFloat(a) && !isNarrowFloat(b) && infoOf(a).category != Category::Bits &&
                (isFloat(a) || (!isWideUnsigned(a) && !isWideUnsigned(b))),
            "{} and {} have no common dtype", a, b);
    if (isComplex(a) && !isIntegral(b)) return complexOf(promote(realOf(a), realOf(b)));
    if (infoOf(a).category != infoOf(b).category) return a;
    if (infoOf(a).bytes != infoOf(b).bytes) return infoOf(a).bytes > infoOf(b).bytes ? a : b;
    return isFloat(a) ? DType::Float32 : DType::Int16;
}

DType floating(DType dtype) { return isIntegral(dtype) ? DType::Float32 : dtype; }

DType accumulated(DType dtype) {
    return isFloat(dtype) && infoOf(dtype).bytes < 4 ? DType::Float32 : dtype;
}

DType realOf(DType dtype) {
    switch (dtype) {
        case DType::Complex32: return DType::Float16;
        case DType::BComplex32: return DType::BFloat16;
        case DType::Complex64: return DType::Float32;
        case DType::Complex128: return DType::Float64;
        default: return dtype;
    }
}

DType complexOf(DType dtype) {
    switch (realOf(dtype)) {
        case DType::Float16: return DType::Complex32;
        case DType::BFloat16: return DType::BComplex32;
        case DType::Float64: return DType::Complex128;
        default: return DType::Complex64;
    }
}

}  // namespace fxlens::meta
