#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/Progress.h"

namespace fxlens {

struct FolderFile {
    std::string path;  ///< Below the folder.
    std::size_t size = 0;
    std::int64_t modified = 0;
};

/// The regular files at any depth, but for hidden ones and those behind a link to a folder. Numbers
/// in names sort by their value. Throws InputError and Cancelled.
std::vector<FolderFile> filesIn(const std::string& folder, const Progress& progress = {});

/// How a file or folder stands on disk.
struct DiskState {
    std::size_t bytes = 0;
    std::size_t stamp = 0;  ///< Changes with any write. 0 for a pipe, or if nothing is there.

    bool operator==(const DiskState&) const = default;
};

/// Throws Cancelled.
DiskState diskStateOf(const std::string& path, const Progress& progress = {});

}  // namespace fxlens
