#pragma once

#include <filesystem>
#include <functional>

namespace fxlens {

/// Offers each folder that may hold CUDA's libraries, the best first, until `take` returns true.
/// An empty path stands for the loader's own search.
bool searchCudaFolders(const std::function<bool(const std::filesystem::path&)>& take);

}  // namespace fxlens
