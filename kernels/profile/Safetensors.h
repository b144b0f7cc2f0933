#pragma once

#include <map>

#include "core/gemm/problem/StridedView.h"

namespace fxlens {

/// Row-major.
struct HostTensor {
    DType dtype = DType::Float32;
    Extents shape;
    std::string bytes;
};

using HostTensors = std::map<std::string, HostTensor>;

/// Tensors of a dtype that no kernel reads are left out. Throws InputError.
HostTensors parseSafetensors(std::string_view file);
std::string printSafetensors(const HostTensors& tensors);

/// The memory of a tensor that has the same values as `tensor`, and the strides of `layout`.
std::string scattered(const HostTensor& tensor, const StridedView& layout);
/// The inverse, for a layout with no gaps.
HostTensor gathered(const std::string& memory, const StridedView& layout);

}  // namespace fxlens
