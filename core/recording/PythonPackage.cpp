#include "core/recording/PythonPackage.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "core/base/Diagnostic.h"
#include "core/base/Files.h"

namespace fxlens {
namespace {

namespace fs = std::filesystem;

bool holds(const fs::path& path, std::string_view text) {
    try {
        return readFile(path, text.size()) == text;
    } catch (const InputError&) {
        return false;
    }
}

std::string unpackInto(const fs::path& parent) {
    const fs::path folder = parent / "fxlens";
    fs::create_directories(folder);
    for (const auto& [name, text] : embedded::pythonPackage())
        if (!holds(folder / name, text)) writeFile(folder / name, text);
    return folder;
}

/// Empty if the user has none.
fs::path cacheFolder() {
    if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache == '/') return cache;
    const char* home = std::getenv("HOME");
    return home && *home == '/' ? fs::path(home) / ".cache" : fs::path();
}

std::string unpackIntoNewFolder() {
    std::string folder = fs::temp_directory_path() / "fxlens-XXXXXX";
    if (!mkdtemp(folder.data()))
        throw std::system_error(errno, std::generic_category(), "cannot unpack the recorder");
    return unpackInto(folder);
}

}  // namespace

std::string unpackedPackage() {
    std::string whole;
    for (const auto& [name, text] : embedded::pythonPackage()) whole.append(name).append(text);
    const fs::path cache = cacheFolder();
    if (cache.empty()) return unpackIntoNewFolder();
    try {
        return unpackInto(cache / "fxlens" /
                          fmt::format("python-{:016x}", std::hash<std::string>{}(whole)));
    } catch (const std::system_error&) {
        return unpackIntoNewFolder();
    }
}

std::string pythonFor(const Command& command) {
    const std::string program = command.empty() ? "" : fs::path(command[0]).filename().string();
    const bool isPython = program.starts_with("python") &&
                          program.find_first_not_of("0123456789.t", 6) == std::string::npos;
    return isPython ? command[0] : "python3";
}

}  // namespace fxlens
