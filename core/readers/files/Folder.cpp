#include "core/readers/files/Folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "core/base/Diagnostic.h"

namespace fxlens {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFolderEntries = 50'000;

FolderFile describe(const fs::directory_entry& entry, std::string name) {
    std::error_code gone;
    const std::size_t size = entry.file_size(gone);
    return {std::move(name), gone ? 0 : size,
            entry.last_write_time(gone).time_since_epoch().count()};
}

}  // namespace

std::vector<FolderFile> filesIn(const std::string& folder, const Progress& progress) {
    std::vector<FolderFile> files;
    std::error_code error, ignored;
    std::size_t visited = 0;
    for (fs::recursive_directory_iterator at(folder, fs::directory_options::skip_permission_denied,
                                             error);
         !error && at != fs::recursive_directory_iterator(); at.increment(error)) {
        progress.throwIfCancelled();
        if (++visited > kMaxFolderEntries)
            throw InputError(
                1, fmt::format("the folder is over the limit of {} files; open one inside it",
                               kMaxFolderEntries));
        if (at->path().filename().string().starts_with('.'))
            at.disable_recursion_pending();
        else if (at->is_regular_file(ignored))
            files.push_back(describe(*at, at->path().lexically_relative(folder)));
    }
    if (error) throw InputError(1, "cannot read the folder: " + error.message());
    std::ranges::sort(files, [](const FolderFile& a, const FolderFile& b) {
        return strverscmp(a.path.c_str(), b.path.c_str()) < 0;
    });
    return files;
}

DiskState diskStateOf(const std::string& path, const Progress& progress) {
    std::error_code ignored;
    const fs::directory_entry entry(path, ignored);
    std::vector<FolderFile> files;
    try {
        if (entry.is_regular_file(ignored)) files.push_back(describe(entry, {}));
        if (entry.is_directory(ignored)) files = filesIn(path, progress);
    } catch (const InputError&) {
        return {};
    }
    DiskState state;
    for (const FolderFile& file : files) {
        state.bytes += file.size;
        state.stamp = std::hash<std::string>{}(
            fmt::format("{} {} {} {}", state.stamp, file.path, file.size, file.modified));
    }
    return state;
}

}  // namespace fxlens
