#include <algorithm>

#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"

namespace fxlens::meta {

using Category = DTypeInfo::Category;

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
