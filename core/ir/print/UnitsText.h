#pragma once

#include "core/ir/Sym.h"

namespace fxlens {

/// "1.5 MiB" and "2.1 GFLOP"; a symbolic amount as it is.
std::string bytesText(const Sym& bytes);
std::string flopsText(const Sym& flops);

}  // namespace fxlens
