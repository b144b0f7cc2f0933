#pragma once

#include <optional>

#include "kernels/runtime/Nvrtc.h"

/// Compiled kernels on disk, in $XDG_CACHE_HOME/fxlens/kernels. `key` is all that the compiler was
/// given. A cache that is damaged or cannot be written only costs time.
namespace fxlens::kernel_cache {

std::optional<Cubin> find(const std::string& key);
void keep(const std::string& key, const Cubin& cubin);

}  // namespace fxlens::kernel_cache
